"""The graph of a map, held as compact arrays and unfolded into batches on demand."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.spilling import spilled
from graphium.graph.geometry.distance import lengths_cm
from graphium.graph.schema import BATCH_ROWS, CLOSED, FULL_SCHEMA
from graphium.osm.findings import Findings
from graphium.osm.network import Network
from graphium.osm.node_tags import NodeTags
from graphium.osm.restrictions import Restrictions
from graphium.osm.segments import Segments
from graphium.osm.turns import connections
from graphium.osm.way_attributes import WayAttributes

_FASTEST_FERRY = 100


@dataclass(frozen=True)
class OsmGraph:
    attributes: WayAttributes
    network: Network
    restrictions: Restrictions
    node_tags: NodeTags

    def __len__(self) -> int:
        return len(self.network.segments.ids)

    def batches(self) -> Iterator[pa.RecordBatch]:
        for start in range(0, len(self), BATCH_ROWS):
            yield self._batch(start, min(start + BATCH_ROWS, len(self)))

    def _batch(self, start: int, stop: int) -> pa.RecordBatch:
        segments, restrictions = self.network.segments, self.restrictions
        offsets, points = segments.shapes(slice(start, stop))
        points = points.astype(np.intp)
        lons, lats = segments.nodes.lons.take(points), segments.nodes.lats.take(points)
        columns = {
            "id": segments.ids[start:stop],
            "node_ids": pa.LargeListArray.from_arrays(offsets, segments.nodes.ids.take(points)),
            "lons": pa.LargeListArray.from_arrays(offsets, lons),
            "lats": pa.LargeListArray.from_arrays(offsets, lats),
            "length_cm": lengths_cm(offsets, lons, lats),
            "connections": connections(self.network, restrictions, start, stop),
            "forbidden_paths": restrictions.paths.lists(start, stop),
            "turn_restrictions": restrictions.untold.lists(start, stop),
            "node_tags": self.node_tags.lists(offsets, points),
            "extra": pa.nulls(stop - start, pa.large_string()),
            **self.attributes.columns(segments.ways[start:stop].astype(np.intp)),
        }
        return pa.RecordBatch.from_pydict(columns, FULL_SCHEMA)


def time_ferries(
    attributes: WayAttributes, segments: Segments, is_whole: Mask, findings: Findings
) -> None:
    """Give each whole ferry with a `duration` the speed at which it takes that long."""
    is_too_fast = np.zeros(len(is_whole), np.bool_)
    for column, seconds in zip(("bkw", "tow"), attributes.ferry_seconds.T, strict=True):
        rows = np.flatnonzero(((seconds > 0) & is_whole)[segments.ways])
        offsets, points = segments.shapes(rows)
        lengths = lengths_cm(offsets, segments.nodes.lons[points], segments.nodes.lats[points])
        ferries, positions = np.unique(segments.ways[rows], return_inverse=True)
        kmh = np.bincount(positions, lengths) / 100 / seconds[ferries] * 3.6
        is_too_fast[ferries[kmh > _FASTEST_FERRY]] = True
        speeds: Ints = attributes.numbers[f"calc_speed_{column}"].copy()
        usable = (speeds[ferries] != CLOSED) & (kmh <= _FASTEST_FERRY)
        speeds[ferries[usable]] = np.maximum(1, np.rint(kmh[usable]))
        attributes.numbers[f"calc_speed_{column}"] = spilled(speeds)
    reason = f"tag ignored: duration would take more than {_FASTEST_FERRY} km/h"
    findings.add_ways(reason, attributes.ways.ids[is_too_fast])
