"""The Web Mercator grid of tiles, counted from the north-west."""

import math
from dataclasses import dataclass

import numpy as np

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.geometry.distance import HALF_TURN, TURN
from graphium.graph.geometry.polylines import Box
from graphium.graph.geometry.rtree import boxes_of

EXTENT = 4096
"""The units along a tile's side."""
MARGIN = 64
"""How far lines go on beyond the border, so that wide strokes join up."""
WHOLE_ZOOM = 14
"""From this zoom on, a tile has every segment."""
FINEST_ZOOM = 16
"""A unit is 15 cm at most here, so clients may enlarge these tiles."""
LAST_ZOOM = 22
LAST_LATITUDE = 85.0511287


@dataclass(frozen=True)
class Tile:
    z: int
    x: int
    y: int

    def __post_init__(self) -> None:
        if not 0 <= self.z <= LAST_ZOOM:
            raise InvalidInput(f"the zoom must be from 0 to {LAST_ZOOM}")
        if not (0 <= self.x < 2**self.z and 0 <= self.y < 2**self.z):
            raise InvalidInput(f"at zoom {self.z}, x and y must be from 0 to {2**self.z - 1}")

    @property
    def world(self) -> int:
        """The units once round the earth."""
        return EXTENT << self.z

    def boxes(self) -> list[Box]:
        """Return what the tile covers with its margin, on this side of the antimeridian."""
        sides = np.array([-MARGIN, EXTENT + MARGIN])
        west, east = np.clip((self.x * EXTENT + sides) / self.world * 360 - 180, -180, 180)
        heights = math.pi * (1 - 2 * (self.y * EXTENT + sides) / self.world)
        north, south = np.degrees(np.arctan(np.sinh(heights)))
        return boxes_of(west, south, east, north)

    def xs(self, lons: Ints) -> Floats:
        return np.asarray((lons / TURN + 0.5) * self.world - self.x * EXTENT)

    def ys(self, lats: Ints) -> Floats:
        heights = np.arcsinh(np.tan(lats * (math.pi / HALF_TURN)))
        return np.asarray((0.5 - heights / math.tau) * self.world - self.y * EXTENT)
