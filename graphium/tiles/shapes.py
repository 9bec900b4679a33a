"""Lines as a tile holds them: projected, cut at its margin, simplified and in whole units."""

from dataclasses import dataclass

import numpy as np
import shapely

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.columnar.lists import offsets_of
from graphium.graph.geometry.distance import HALF_TURN, eastward
from graphium.graph.geometry.polylines import Polylines
from graphium.tiles.grid import EXTENT, FINEST_ZOOM, MARGIN, Tile

_TOLERANCE = 2  # a quarter of a pixel


@dataclass(frozen=True)
class Shapes:
    """Part i has the points `offsets[i]` up to `offsets[i + 1]`: two or more, none repeated."""

    lines: Ints
    """The line that each part is from, in rising order. One outside the tile has no part."""
    offsets: Ints
    points: Ints
    """A row of x and y for each."""


def shapes(tile: Tile, lines: Polylines, shares: tuple[Floats, Floats] | None = None) -> Shapes:
    """Shape lines, or the stretch of each between two shares of its length."""
    owners = lines.owners
    first_lons = lines.lons[lines.offsets[:-1]][owners]
    lons = first_lons + eastward(first_lons, lines.lons)
    points = np.stack([tile.xs(lons), tile.ys(lines.lats)], axis=1)
    if shares:
        points = lines.clamped(points, *shares)
    whole = shapely.linestrings(points, indices=owners)
    numbers = np.arange(len(whole))
    for side in (-1, 1):  # what goes beyond the antimeridian is also drawn on its other side
        beyond = np.unique(owners[side * lons > HALF_TURN])
        copies = shapely.transform(whole[beyond], np.array([-side * tile.world, 0]).__add__)
        whole, numbers = np.append(whole, copies), np.append(numbers, beyond)
    order = np.argsort(numbers, kind="stable")
    whole, numbers = whole[order], numbers[order]

    low, high = -MARGIN, EXTENT + MARGIN
    bounds = shapely.bounds(whole)
    leaving = ((bounds < low) | (bounds > high)).any(axis=1)
    whole[leaving] = shapely.clip_by_rect(whole[leaving], low, low, high, high)
    if tile.z < FINEST_ZOOM:
        bent = np.flatnonzero(
            (shapely.get_num_coordinates(whole) > 2) & (shapely.length(whole) > 0)
        )
        whole[bent] = shapely.simplify(whole[bent], _TOLERANCE, preserve_topology=False)
    parts, sources = shapely.get_parts(whole, return_index=True)
    exact, owners = shapely.get_coordinates(parts, return_index=True)
    return _rounded(exact, owners, numbers[sources])


def _rounded(exact: Floats, parts: Ints, lines: Ints) -> Shapes:
    """A part that shrinks to a point gets the length of one unit, and so shows as a dot."""
    points = np.rint(exact).astype(np.int64)
    moves = np.diff(parts, prepend=-1) > 0
    moves[1:] |= (points[1:] != points[:-1]).any(axis=1)
    points = points[moves]
    present, counts = np.unique(parts[moves], return_counts=True)
    dots = np.cumsum(counts)[counts == 1]
    points = np.insert(points, dots, points[dots - 1] + np.array([1, 0]), axis=0)
    return Shapes(lines[present], offsets_of(np.maximum(counts, 2)), points)
