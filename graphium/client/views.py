"""Named subsets of a graph."""

from contextlib import suppress
from functools import partial

from graphium.client.connection import path, show_step
from graphium.client.reads import Reads
from graphium.errors import Conflict, NotFound
from graphium.models.api import View
from graphium.util.progress import Progress, silent


class Views(Reads):
    def views(self, graph: str) -> list[View]:
        return self._http.get(list[View], path("graphs/{}/views", graph))

    def create_view(
        self,
        name: str,
        graph: str,
        *,
        where: str | None = None,
        area: str | None = None,
        progress: Progress = silent,
    ) -> None:
        route = path("graphs/{}/views/{}", graph, name)
        reply = self._http.send("POST", route, {"where": where, "area": area}, wait=False)
        self._http.follow(reply, partial(show_step, progress))

    def delete_view(self, name: str) -> None:
        views = (view for each in self.all_views().values() for view in each)
        if not (graph := next((view.graph for view in views if view.name == name), None)):
            raise NotFound(f"there is no view {name}")
        self._http.send("DELETE", path("graphs/{}/views/{}", graph, name))

    def all_views(self) -> dict[str, list[View]]:
        """Return every graph that is not itself a view, with its views."""
        found = {}
        for graph in self.graphs():
            with suppress(Conflict):
                found[graph] = self.views(graph)
        return found
