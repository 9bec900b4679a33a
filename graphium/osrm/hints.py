"""Hints, by which a later request puts a coordinate where an earlier reply put it.

As in OSRM, a hint holds only for its own coordinate, on its own data. Any other is passed over.
"""

import base64
import struct
from dataclasses import dataclass, replace

import xxhash

from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.osrm.geometry import offset
from graphium.routing.request import Location
from graphium.routing.results import Stop

_HINT = struct.Struct("<iiI")  # the stop's longitude and latitude, and a checksum
_ASIDE_METRES = 0.5


@dataclass(frozen=True)
class Hints:
    data: str
    """Names the version and the mode."""

    def make(self, location: Location, stop: Stop) -> str:
        lon, lat = (round(degrees * UNITS_PER_DEGREE) for degrees in (stop.lon, stop.lat))
        packed = _HINT.pack(lon, lat, self._checksum(location, lon, lat))
        return base64.urlsafe_b64encode(packed).decode()

    def follow(self, location: Location, hint: str) -> Location:
        """Return the location moved onto the hint's road, or as it is if the hint does not hold."""
        try:
            lon, lat, checksum = _HINT.unpack(base64.urlsafe_b64decode(hint))
        except (ValueError, struct.error):
            return location
        if checksum != self._checksum(location, lon, lat):
            return location
        lon, lat = lon / UNITS_PER_DEGREE, lat / UNITS_PER_DEGREE
        if location.curb or location.opposite:  # it must stay on its side of the road
            share = _ASIDE_METRES / max(
                offset((lon, lat), (location.lon, location.lat))[0], _ASIDE_METRES
            )
            lon, lat = lon + share * (location.lon - lon), lat + share * (location.lat - lat)
        return replace(location, lon=lon, lat=lat, radius=None, any_road=True)

    def _checksum(self, location: Location, lon: int, lat: int) -> int:
        return xxhash.xxh32_intdigest(
            f"{self.data} {location.lon:.6f} {location.lat:.6f} {lon} {lat}".encode()
        )
