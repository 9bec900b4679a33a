"""Queries on a central or a satellite."""

from collections.abc import Mapping
from typing import Any

from graphium.client.connection import VERSION, Calls, path
from graphium.models.versions import CURRENT


class Queries(Calls):
    def query(self, graph: str, query: str, version: str = CURRENT) -> dict[str, Any]:
        """Ask in DGraph's dialect, of RDF or of roads."""
        route = path("query/" + VERSION, graph, version)
        with self._http.stream("POST", route, content=query.encode()) as reply:
            reply.read()
        return self._http.parse(dict[str, Any], reply)

    def graphql(
        self,
        graph: str,
        query: str,
        version: str = CURRENT,
        *,
        variables: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Return the `data` of a GraphQL query on roads."""
        body = {"query": query, "variables": dict(variables or {})}
        reply = self._http.send("POST", path("graphql/" + VERSION, graph, version), body)
        return dict(self._http.parse(dict[str, Any], reply)["data"])
