"""What closures do to a road network."""

from collections.abc import Iterable
from typing import Any

from graphium.client.connection import VERSION, Calls, path
from graphium.models.versions import CURRENT
from graphium.routing.request import Mode
from graphium.util.times import for_query


class Connectivity(Calls):
    def cut_off(
        self,
        graph: str,
        version: str = CURRENT,
        *,
        close: Iterable[int] = (),
        mode: Mode | str = Mode.CAR,
        closures: bool = True,
        time: str | int | None = None,
        tracks: bool = True,
    ) -> dict[str, Any]:
        """Return as GeoJSON what the closures cut off, together with the segments in `close`."""
        route = path("connectivity/" + VERSION + "/cutoff", graph, version)
        query = {"mode": mode, "closures": closures, "time": for_query(time), "tracks": tracks}
        return self._http.get(dict[str, Any], route, close=",".join(map(str, close)), **query)
