"""Reading from a central or a satellite."""

from collections.abc import Iterable
from typing import Any

from graphium.client.connection import VERSION, Calls, path
from graphium.errors import NotFound
from graphium.models.api import ServerStatus
from graphium.models.streets import DEFAULT_STREETS, Street, Streets
from graphium.models.versions import CURRENT, Metadata
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent


class Reads(Calls):
    def status(self) -> ServerStatus:
        return self._http.get(ServerStatus, "status")

    def graphs(self) -> list[str]:
        """Return the names of all graphs and views."""
        return self._http.get(list[str], "metadata/graphs")

    def versions(self, graph: str) -> list[Metadata]:
        found = self._http.get(list[Metadata], path("metadata/graphs/{}/versions", graph))
        if not found and graph not in self.graphs():
            raise NotFound(f"there is no graph or view {graph}")
        return found

    def metadata(self, graph: str, version: str = CURRENT) -> Metadata:
        return self._http.get(Metadata, path("metadata/" + VERSION, graph, version))

    def segments(
        self,
        graph: str,
        version: str = CURRENT,
        *,
        ids: Iterable[int] | None = None,
        bbox: tuple[float, float, float, float] | None = None,
        layers: bool = True,
    ) -> list[dict[str, Any]]:
        """Return all segments, those with some ids, or those in (west, south, east, north).

        With `layers` they have their records as `xInfo`.
        """
        lists = {"ids": ids, "bbox": bbox}
        query = {key: ",".join(map(str, each)) for key, each in lists.items() if each is not None}
        route = path("segments/" + VERSION, graph, version)
        document = self._http.get(dict[str, Any], route, layers=layers, **query)
        return list(document.get(document["graphVersionMetadata"]["type"], []))

    def search(
        self,
        graph: str,
        text: str,
        version: str = CURRENT,
        *,
        near: tuple[float, float] | None = None,
        limit: int = DEFAULT_STREETS,
    ) -> list[Street]:
        """Find streets by a name, a ref or "way/ID". `near` is (longitude, latitude)."""
        route, place = path("search/" + VERSION, graph, version), near and f"{near[0]},{near[1]}"
        return self._http.get(Streets, route, text=text, near=place, limit=limit).results

    def export(
        self, graph: str, version: str, target: Location, progress: Progress = silent
    ) -> None:
        """Save a whole version as Graphium JSON, without the layers."""
        route = path("segments/" + VERSION + "?layers=false", graph, version)
        self._http.save(route, target, progress)
