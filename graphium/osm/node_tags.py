"""The tags of nodes that routing needs, and at which points of each segment they stand."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, find
from graphium.graph.columnar.lists import grouped, rows_of, unnest
from graphium.graph.columnar.spilling import spilled
from graphium.graph.schema import NODE_TAG
from graphium.osm.findings import Findings
from graphium.osm.holidays import report_holidays
from graphium.osm.input.snapshot import Snapshot
from graphium.osm.input.tags import Tagged
from graphium.osm.rules import node_keys
from graphium.osm.segments import Segments
from graphium.osm.unknown_tags import TIMED_KEYS, report_unknown


@dataclass(frozen=True)
class NodeTags:
    tagged: Tagged
    positions: Ints
    """Where each node of the map is in `tagged`, or -1."""

    @classmethod
    def of(cls, snapshot: Snapshot, segments: Segments, findings: Findings) -> Self:
        tagged = snapshot.tagged_nodes
        is_plain = np.array([_is_plain(**tag) for tag in tagged.tags.to_pylist()], np.bool_)
        binds = tagged.has_key(node_keys.GUARD_KEYS) & snapshot.is_guard[tagged.rows]
        passages, cases = tagged.apply(node_keys.is_passage, node_keys.PASSAGE_KEYS)
        binds |= tagged.has_key(["wheelchair"]) & np.array(passages, np.bool_)[cases][tagged.rows]
        tagged = tagged.only(is_plain[tagged.codes] | binds)
        positions = np.full(len(snapshot.nodes.ids), -1, np.int32)
        nodes = find(snapshot.nodes.ids, tagged.ids)[0]
        positions[nodes] = np.arange(len(tagged.ids))
        on_road = np.zeros(len(tagged.ids) + 1, np.bool_)
        on_road[positions[segments.points]] = True
        report_unknown(tagged, on_road[:-1], findings)
        report_holidays(tagged, on_road[:-1], findings, TIMED_KEYS, snapshot.nodes, nodes.take)
        return cls(tagged, spilled(positions))

    def lists(self, offsets: Ints, nodes: Ints) -> pa.LargeListArray:
        """Return the column `node_tags` for segments with these nodes."""
        positions = self.positions.take(nodes)
        points = np.flatnonzero(positions >= 0)
        tag_offsets, tags = unnest(self.tagged.lists(positions[points]))
        points = points[rows_of(tag_offsets)]
        rows = np.searchsorted(offsets, points, "right") - 1
        fields = [(points - offsets[rows]).astype(np.int32), *tags.flatten()]
        items = pa.StructArray.from_arrays(fields, fields=list(NODE_TAG))
        return grouped(rows, items, len(offsets) - 1)


def _is_plain(key: str, value: str) -> bool:
    return value in node_keys.VALUES.get(key, ()) or bool(re.match(node_keys.PLAIN_KEY, key))
