"""Choosing the segments that a tile shows, by their bounding boxes alone."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.geometry.polylines import Boxes
from graphium.tiles.grid import EXTENT, MARGIN, WHOLE_ZOOM, Tile

MAX_SEGMENTS = 12_000
"""In a tile below `WHOLE_ZOOM`."""

_PIXEL = EXTENT // 512
_SIDE = (EXTENT + 2 * MARGIN) // _PIXEL + 1
_BLOCK = 8  # pixels
_BLOCKS = _SIDE // _BLOCK + 1
_LAST_RANK = 11
_WEIGHTS = 2.0 ** np.minimum(np.arange(_LAST_RANK + 1), 6)
"""By frc. Main roads outlast local streets, which outlast only the paths right beside them."""


def thinned(tile: Tile, boxes: Boxes, frc: Ints) -> Ints:
    """Return the rows to draw, the most important last.

    1. Of the segments that lie in the same few pixels, the most important stands for all.
    2. If there are still too many, minor roads go, first where the map is most crowded. Were
       whole classes dropped, the borders between tiles would show.
    """
    ranks = frc.astype(np.uint16)  # so that -1, for no class, comes last
    rows: Ints = np.argsort(ranks, kind="stable")
    if tile.z >= WHOLE_ZOOM:
        return rows[::-1]
    west, south, east, north = boxes.take(rows, axis=0).T
    left, top = _pixels(tile.xs(west)), _pixels(tile.ys(north))
    width, height = _pixels(tile.xs(east)) - left, _pixels(tile.ys(south)) - top

    spans = np.maximum(width, height)
    small = np.flatnonzero(spans <= 1)
    places = ((top * _SIDE + left) * 4 + width * 2 + height)[small]
    first = np.full(4 * _SIDE**2, len(rows))
    np.minimum.at(first, places, small)
    # One that lies within a pixel is a dot, which is needed only where no line passes.
    lines = first.reshape(-1, 4)
    lines[lines[:, 0] > np.minimum(np.minimum(*lines.T[1:3]), lines[:, 3]), 0] = len(rows)
    shown = spans > 1
    shown[first[first < len(rows)]] = True
    rows = rows[shown]

    if len(rows) > MAX_SEGMENTS:
        blocks = (top // _BLOCK * _BLOCKS + left // _BLOCK)[shown]
        crowding = _crowding(blocks, np.minimum(ranks[rows], _LAST_RANK))
        rows = rows[np.sort(np.lexsort((-spans[shown], crowding))[:MAX_SEGMENTS])]
    return np.asarray(rows[::-1])


def _crowding(blocks: Ints, ranks: Ints) -> Floats:
    """Return how many segments near each are as important or more, weighed by its class."""
    counts = np.zeros((_BLOCKS**2, _LAST_RANK + 1))
    np.add.at(counts, (blocks, ranks), 1)
    grid = counts.cumsum(axis=1).reshape(_BLOCKS, _BLOCKS, -1)
    padded = np.pad(grid, ((2, 2), (2, 2), (0, 0)), "reflect")
    near = sliding_window_view(padded, (5, 5), (0, 1)).sum(axis=(3, 4)).reshape(counts.shape)
    return np.asarray((near * _WEIGHTS)[blocks, ranks])


def _pixels(units: Floats) -> Ints:
    return np.asarray((np.clip(units, -MARGIN, EXTENT + MARGIN) + MARGIN) / _PIXEL, np.int32)
