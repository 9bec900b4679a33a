"""Reading the lines of a few segments, which for so few is faster than Arrow's `take`."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints
from graphium.graph.geometry.polylines import Polylines
from graphium.util.jit import compiled


class LineReader:
    """Picks lines out of a table without copying it, at a cost that its size does not change."""

    def __init__(self, table: pa.Table) -> None:
        batches = table.select(["length_cm", "lons", "lats"]).to_batches()
        self._first_rows = np.cumsum([0, *map(len, batches)])
        self._columns = [
            [view.to_numpy() for view in (cm, lons.offsets, lons.values, lats.offsets, lats.values)]
            for cm, lons, lats in (batch.columns for batch in batches)
        ]

    def read(self, rows: Ints) -> tuple[Polylines, Ints]:
        """Return the lines in one or more rows, and their stored lengths in centimetres."""
        batches = self._first_rows.searchsorted(rows, "right") - 1
        within = rows - self._first_rows[batches]
        cuts = [0, *((batches[1:] != batches[:-1]).nonzero()[0] + 1).tolist(), len(rows)]
        pieces = [_pick(within[a:b], *self._columns[batches[a]]) for a, b in pairwise(cuts)]
        lengths, counts, lons, lats = map(np.concatenate, zip(*pieces, strict=True))
        return Polylines(np.append(0, counts.cumsum()), lons, lats), lengths


@compiled
def _pick(
    rows: Ints, lengths: Ints, lon_offsets: Ints, lons: Ints, lat_offsets: Ints, lats: Ints
) -> tuple[Ints, Ints, NDArray[np.int32], NDArray[np.int32]]:
    """Return the lengths of some lines, their numbers of points, and the points."""
    own_lengths, counts, total = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64), 0
    for n, row in enumerate(rows):
        own_lengths[n], counts[n] = lengths[row], lon_offsets[row + 1] - lon_offsets[row]
        total += counts[n]
    own_lons, own_lats, at = np.empty(total, np.int32), np.empty(total, np.int32), 0
    for n, row in enumerate(rows):
        for point in range(counts[n]):
            own_lons[at] = lons[lon_offsets[row] + point]
            own_lats[at] = lats[lat_offsets[row] + point]
            at += 1
    return own_lengths, counts, own_lons, own_lats
