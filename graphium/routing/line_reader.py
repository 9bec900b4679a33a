"""Reading the lines of a few segments, which for so few is faster than Arrow's `take`."""

from bisect import bisect_right

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints
from graphium.graph.geometry.polylines import Polylines


class LineReader:
    """Picks lines out of a table without copying it, at a cost that its size does not change."""

    def __init__(self, table: pa.Table) -> None:
        self._first_rows, self._columns = [], []
        row = 0
        for batch in table.select(["length_cm", "lons", "lats"]).to_batches():
            lengths, lons, lats = batch.columns
            views = lengths, lons.offsets, lons.values, lats.offsets, lats.values
            self._first_rows.append(row)
            self._columns.append([view.to_numpy() for view in views])
            row += len(batch)

    def read(self, rows: Ints) -> tuple[Polylines, Ints]:
        """Return the lines in one or more rows, and their stored lengths in centimetres."""
        lengths, lons, lats = [], [], []
        for row in rows.tolist():
            batch = bisect_right(self._first_rows, row) - 1
            all_lengths, lon_offsets, all_lons, lat_offsets, all_lats = self._columns[batch]
            at = row - self._first_rows[batch]
            lengths.append(all_lengths[at])
            lons.append(all_lons[lon_offsets[at] : lon_offsets[at + 1]])
            lats.append(all_lats[lat_offsets[at] : lat_offsets[at + 1]])
        offsets = np.cumsum([0, *map(len, lons)])
        return Polylines(offsets, np.concatenate(lons), np.concatenate(lats)), np.array(lengths)
