"""The routes that answer queries, on the central and on satellites."""

from functools import cache
from typing import TYPE_CHECKING, Any, Self

import orjson
from fastapi import APIRouter, Request, Response
from pydantic import model_validator

from graphium.analysis.query.limits import MAX_QUERY_LENGTH, check_length
from graphium.errors import InvalidInput
from graphium.models.accounts import Role
from graphium.models.base import Model
from graphium.models.queries import Predicate
from graphium.models.versions import RDF
from graphium.server.exports import short_read
from graphium.server.settings import ServerSettings
from graphium.server.versions import VersionSource
from graphium.server.worker import Worker
from graphium.web.authorization import guarded
from graphium.web.errors import problem, reply
from graphium.web.routes.metadata import VERSION

if TYPE_CHECKING:
    from graphium.server.queries import QueryRunner

_TEXT = {"type": "string", "maxLength": MAX_QUERY_LENGTH}
_BODY = {"requestBody": {"required": True, "content": {"text/plain": {"schema": _TEXT}}}}


class GraphQLRequest(Model):
    query: str
    variables: dict[str, Any] | None = None
    operation_name: str | None = None

    @model_validator(mode="after")
    def _check_text(self) -> Self:
        """JSON can spell half a character, which no reply could repeat."""
        self.model_dump_json()
        return self


def query_routes(source: VersionSource, worker: Worker, settings: ServerSettings) -> APIRouter:
    router = guarded(Role.READER, "Queries")

    @cache
    def queries() -> "QueryRunner":
        from graphium.server.queries import QueryRunner  # the engine loads only when asked

        return QueryRunner(source, worker, settings)

    @router.post("/graphql" + VERSION, response_model=dict[str, Any])
    async def query_graphql(graph: str, version: str, asked: GraphQLRequest) -> Response:
        """Standard GraphQL on one version of a road graph. Introspection tells the schema."""
        found = await source.version(graph, version)
        body, refusal = await queries().graphql(
            found, asked.query, asked.variables, asked.operation_name
        )
        if refusal is None:
            return Response(orjson.dumps(body), 200, found.headers, "application/json")
        content = orjson.dumps(problem(refusal).model_dump() | body)
        return Response(content, reply(refusal).status_code, found.headers, "application/json")

    @router.post("/query" + VERSION, response_model=dict[str, Any], openapi_extra=_BODY)
    async def query_dialect(graph: str, version: str, request: Request) -> Response:
        """A query in DGraph's dialect, on one version of RDF or roads. The body is its text."""
        body = b""
        async for chunk in request.stream():
            check_length(len(body := body + chunk))
        try:
            text = body.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InvalidInput("a query must be UTF-8 text") from None
        found = await source.version(graph, version)
        answer = await queries().dialect(found, text)
        return Response(answer, headers=found.headers, media_type="application/json")

    @router.get("/query" + VERSION + "/predicates")
    async def list_predicates(graph: str, version: str, response: Response) -> list[Predicate]:
        """The predicates of a version of RDF."""
        from graphium.analysis.query.postings import Postings

        found = await source.version(graph, version)
        if found.require_manifest().kind != RDF:
            raise InvalidInput(f"{graph} holds roads: GraphQL's introspection tells their fields")
        response.headers.update(found.headers)
        triples = (await source.segments(found)).copy.table
        return await short_read(lambda: Postings(triples).predicates())

    return router
