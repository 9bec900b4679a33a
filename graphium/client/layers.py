"""Users' records on a graph."""

from collections.abc import Iterable, Mapping
from typing import Any

import httpx

from graphium.client.connection import VERSION, body_of, path
from graphium.client.layer_loading import LayerLoading
from graphium.models.layers import LayerChanges, LayerSummary, NewPlace, Written
from graphium.models.versions import CURRENT
from graphium.routing.request import Mode
from graphium.util.paths import Location
from graphium.util.progress import silent

_LAYER = "layers/" + VERSION + "/{}"
_ORPHANS = "orphans/" + VERSION + "/{}"


class Layers(LayerLoading):
    def layers(self, graph: str, version: str = CURRENT) -> list[LayerSummary]:
        return self._http.get(list[LayerSummary], path("layers/" + VERSION, graph, version))

    def records(
        self, graph: str, layer: str, version: str = CURRENT, *, geometry: bool = False
    ) -> list[dict[str, Any]]:
        """Return a layer's records as they lie on a version, in the form that a write takes."""
        route = path(_LAYER, graph, version, layer)
        return self._http.get(list[dict[str, Any]], route, geometry=geometry or None)

    def layer_changes(
        self,
        graph: str,
        layer: str,
        since: str | None = None,
        version: str = CURRENT,
        *,
        geometry: bool = False,
    ) -> LayerChanges:
        """Return what has changed since the revision of an earlier call, or else all records."""
        route = path(_LAYER + "/changes", graph, version, layer)
        return self._http.get(LayerChanges, route, since=since, geometry=geometry or None)

    def export_osrm_speeds(
        self,
        graph: str,
        layer: str,
        target: Location,
        version: str = CURRENT,
        *,
        mode: Mode | str = Mode.CAR,
    ) -> None:
        """Save a mode's speeds as the file that OSRM takes with --segment-speed-file."""
        route = httpx.URL(path(_LAYER + "/osrm", graph, version, layer), params={"mode": mode})
        self._http.save(str(route), target, silent)

    def erase_records(
        self, graph: str, layer: str, key: str, values: Iterable[str | int], version: str = CURRENT
    ) -> Written:
        """Erase the records whose field `key` has one of some values, wherever they lie."""
        route = path(_LAYER + "/records", graph, version, layer)
        given = [values] if isinstance(values, str) else list(values)
        return self._http.parse(Written, self._http.send("DELETE", route, key=key, value=given))

    def orphans(
        self, graph: str, layer: str, version: str = CURRENT, *, geometry: bool = False
    ) -> list[dict[str, Any]]:
        """Return the records, or stretches of them, that have no place on a version."""
        route = path(_ORPHANS, graph, version, layer)
        return self._http.get(list[dict[str, Any]], route, geometry=geometry or None)

    def place_orphan(
        self,
        graph: str,
        layer: str,
        orphan: str,
        stretches: Iterable[Mapping[str, Any]] = (),
        version: str = CURRENT,
        *,
        candidate: int | None = None,
    ) -> Written:
        """Put an orphan on stretches such as {"segmentId": 7}, or on a candidate, from 1 on."""
        route = path(_ORPHANS + "/{}", graph, version, layer, orphan)
        body = body_of(NewPlace, {"stretches": list(stretches), "candidate": candidate})
        return self._http.parse(Written, self._http.send("POST", route, body))

    def place_orphans(self, graph: str, layer: str, version: str = CURRENT) -> Written:
        """Look on a version for the roads of all records that were never placed."""
        route = path(_ORPHANS, graph, version, layer)
        return self._http.parse(Written, self._http.send("POST", route))

    def drop_orphan(self, graph: str, layer: str, orphan: str, version: str = CURRENT) -> Written:
        """Erase an orphan, also from the versions on which it has a place."""
        route = path(_ORPHANS + "/{}", graph, version, layer, orphan)
        return self._http.parse(Written, self._http.send("DELETE", route))

    def drop_orphans(self, graph: str, layer: str, version: str = CURRENT) -> Written:
        """Do so with all that are orphans on a version."""
        route = path(_ORPHANS, graph, version, layer)
        return self._http.parse(Written, self._http.send("DELETE", route))

    def count_orphans(self, graph: str, version: str = CURRENT) -> dict[str, int]:
        return self._http.get(dict[str, int], path("orphans/" + VERSION, graph, version))

    def delete_layer(self, graph: str, layer: str) -> None:
        self._http.send("DELETE", path("layers/graphs/{}/{}", graph, layer))
