"""Comparing stored versions, and the checks before publishing."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import httpx

from graphium.checks.settings import CheckSettings, ReferenceRoute, Thresholds
from graphium.checks.verdicts import Assessment
from graphium.client.connection import VERSION, Calls, body_of, path
from graphium.models.diff import DiffSummary
from graphium.routing.request import Mode, check_points
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent

if TYPE_CHECKING:
    import pyarrow as pa

_BETWEEN = VERSION + "/to/{}"


class Checks(Calls):
    def diff(self, graph: str, old: str, new: str) -> DiffSummary:
        """Return how much changed between two versions of a graph or view."""
        return self._http.get(DiffSummary, path("diff/" + _BETWEEN, graph, old, new))

    def export_diff(
        self,
        graph: str,
        old: str,
        new: str,
        target: Location,
        format: Literal["json", "geojson"] = "json",
        progress: Progress = silent,
    ) -> None:
        """Save every change between two versions."""
        route = httpx.URL(path("diff/" + _BETWEEN, graph, old, new), params={"format": format})
        self._http.save(str(route), target, progress)

    def lineage(self, graph: str, old: str, new: str) -> "pa.Table":
        """Return which stretch of each old segment became which stretch of a new one."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        route = path("lineage/" + _BETWEEN, graph, old, new)
        content = self._http.send("GET", route, format="parquet").content
        return pq.ParquetFile(pa.BufferReader(content)).read()

    def check(self, graph: str, version: str) -> Assessment:
        """Return what the checks say of a version, against the one that is current now."""
        return self._http.get(Assessment, path("checks/" + VERSION, graph, version))

    def check_settings(self, graph: str) -> CheckSettings:
        return self._http.get(CheckSettings, path("graphs/{}/checks", graph))

    def set_thresholds(self, graph: str, **percent: float | None) -> None:
        """Set some thresholds, such as `length_lost=3`. None turns a check off."""
        route = path("graphs/{}/checks/thresholds", graph)
        self._http.send("PATCH", route, body_of(Thresholds, percent))

    def add_reference_route(
        self,
        graph: str,
        name: str,
        points: Iterable[tuple[float, float]],
        mode: Mode | str = Mode.CAR,
    ) -> None:
        """Add a route through (lon, lat) points, or replace the one of that name."""
        check_points(points := list(points))
        body = body_of(ReferenceRoute, {"name": name, "points": points, "mode": mode})
        self._http.send("POST", path("graphs/{}/checks/routes", graph), body)

    def remove_reference_route(self, graph: str, name: str) -> None:
        self._http.send("DELETE", path("graphs/{}/checks/routes/{}", graph, name))
