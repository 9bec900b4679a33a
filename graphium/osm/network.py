"""How segments meet.

A *leg* is a segment travelled in one direction. Segment s has the legs 2s (against its geometry)
and 2s + 1 (along it), so `leg ^ 1` is the way back.
"""

from dataclasses import dataclass

import numpy as np

from graphium.errors import TooLarge
from graphium.graph.columnar.arrays import Ints, find, sorted_with_order
from graphium.graph.columnar.lists import offsets_of
from graphium.graph.columnar.spilling import with_spilled_arrays
from graphium.osm.findings import Findings
from graphium.osm.input.tags import Tagged
from graphium.osm.rules import barriers
from graphium.osm.rules.modes import EVERYONE
from graphium.osm.segments import Segments
from graphium.osm.way_attributes import WayAttributes

MAX_SEGMENTS_AT_NODE = 128
"""The turns at a node grow with the square of this. Real junctions stay under 30."""


@dataclass(frozen=True)
class Network:
    segments: Segments
    origins: Ints
    """The node at which each leg starts."""
    access: Ints
    """The modes that may travel each leg."""
    exit_offsets: Ints
    exits: Ints
    """The legs that start at each node, rising."""
    passes: Ints
    """The modes that may pass each node."""
    barriers: Ints
    """The nodes that are barriers, rising."""


def connect(
    segments: Segments, attributes: WayAttributes, barrier_nodes: Tagged, findings: Findings
) -> Network:
    node_ids = segments.nodes.ids
    origins = segments.points[np.column_stack([segments.lasts, segments.firsts]).ravel()]
    per_way = np.column_stack([attributes.numbers["access_bkw"], attributes.numbers["access_tow"]])
    access = per_way.astype(np.int16).take(segments.ways, axis=0).ravel()

    degrees = np.bincount(origins, minlength=len(node_ids))
    if degrees.max() > MAX_SEGMENTS_AT_NODE:
        raise TooLarge(
            f"{degrees.max():,} segments meet at node/{node_ids[degrees.argmax()]}; "
            f"the limit is {MAX_SEGMENTS_AT_NODE}"
        )
    at = find(node_ids, barrier_nodes.ids)[0]
    on_road = degrees[at] > 0
    exit_offsets = offsets_of(degrees).astype(np.int32)
    del degrees
    exits = sorted_with_order(origins.astype(np.int64))[1].astype(np.int32, copy=False)

    results, cases = barrier_nodes.apply(barriers.passes, barriers.KEYS)
    passes = np.full(len(node_ids), EVERYONE, np.int16)
    passes[at] = np.array(results, np.int16)[cases]
    reason = "barrier not understood: taken to stop motor vehicles"
    barrier_nodes.report(findings, reason, ["barrier"], barriers.is_unknown, on_road)

    return with_spilled_arrays(Network(segments, origins, access, exit_offsets, exits, passes, at))
