"""The arcs that the rules leave open to a mode, and the junctions at which they meet."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, Mask, number_values
from graphium.graph.columnar.batches import (
    end_nodes,
    no_rows,
    numbered_batches,
    optional_lists,
    tag_values,
)
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.geometry.distance import bearing, eastward
from graphium.graph.geometry.polylines import Polylines
from graphium.osm.rules import barriers
from graphium.routing.network import in_centimetres
from graphium.routing.profiles import Profile
from graphium.routing.rules.arcs import by_arc
from graphium.routing.rules.kinds import Use
from graphium.routing.rules.table import RuleTable
from graphium.routing.topology.turns import NOWHERE, Links, States, links_between

TURNING_PLACES = ("turning_circle", "turning_loop", "mini_roundabout")
"""The values of a node's `highway` tag that let a vehicle turn round."""


class StateColumns(NamedTuple):
    """What a `Network` keeps of each state."""

    use: NDArray[np.uint8]
    classes: NDArray[np.uint16]
    rule: NDArray[np.int32]
    centimetres: NDArray[np.float32]
    seconds: NDArray[np.float32]
    delay: NDArray[np.float32]
    factor: NDArray[np.float32]
    length_factor: NDArray[np.float32]
    entries: NDArray[np.int32]


class Ends(NamedTuple):
    """What else the turns need to know of each state. Headings are degrees from north."""

    access: NDArray[np.int16]
    """The modes to which the columns open the arc."""
    end_use: NDArray[np.uint8]
    end_delay: NDArray[np.float32]
    end_rule: NDArray[np.int32]
    first_heading: NDArray[np.int16]
    last_heading: NDArray[np.int16]
    ends_at_closed_barrier: Mask
    """Closed to the mode by the columns, whatever the rules say."""
    ends_at_turning_place: Mask
    is_driveway: Mask


@dataclass(frozen=True)
class BaseStates:
    arcs: States
    state_of: States
    """The state of every arc of the graph, or `NOWHERE`."""
    roads: StateColumns
    ends: Ends
    junction: Ints
    """The junction at which each state ends."""
    exits: Links
    """The states that begin at each junction."""
    degrees: Ints
    """How many ends of open segments meet at each junction."""

    def of_rows(self, first: int, count: int) -> range:
        return range(*self.arcs.searchsorted(2 * np.array([first, first + count], np.int32)))


def base_states(table: pa.Table, profile: Profile, rules: RuleTable) -> BaseStates:
    columns = _of_graph(table, profile, rules)
    arcs = columns.pop("arcs")
    state_of = np.full(2 * len(table), NOWHERE, np.int32)
    state_of[arcs] = states = np.arange(len(arcs), dtype=np.int32)
    nodes, numbers = number_values(columns.pop("nodes").ravel())
    origin, junction = numbers[::2], numbers[1::2].copy()
    one_way_origins = origin[state_of[arcs ^ 1] == NOWHERE]
    degrees = np.bincount(np.append(junction, one_way_origins)).astype(np.int32)
    exits = links_between(origin, states, len(nodes))
    roads, ends = StateColumns._make(map(columns.pop, StateColumns._fields)), Ends(**columns)
    return BaseStates(arcs, state_of, roads, ends, junction, exits, degrees)


def last_points(lines: Polylines, arcs: Ints) -> Ints:
    """Return the point at which each of some arcs of the lines ends."""
    return np.asarray(lines.offsets[(arcs + 1) // 2] - arcs % 2)


def _of_graph(table: pa.Table, profile: Profile, rules: RuleTable) -> dict[str, np.ndarray]:
    """Fill arrays that have room for every arc. The part that is never written takes no memory."""
    columns = {
        name: np.empty((2 * len(table), *values.shape[1:]), values.dtype)
        for name, values in _of_batch(0, no_rows(table.schema), profile, rules).items()
    }
    count = 0
    for row, batch in numbered_batches(table):
        found = _of_batch(row, batch, profile, rules)
        first, count = count, count + len(found["arcs"])
        for name, values in found.items():
            columns[name][first:count] = values
    return {name: values[:count] for name, values in columns.items()}


def _of_batch(
    row: int, batch: pa.RecordBatch, profile: Profile, rules: RuleTable
) -> dict[str, np.ndarray]:
    meanings = profile.arcs(batch, rules)
    arcs = np.flatnonzero(meanings.use != Use.CLOSED)
    lines, forward = Polylines.of(batch), 2 * (arcs % 2) - 1
    first, last = last_points(lines, arcs ^ 1), last_points(lines, arcs)
    nodes = np.column_stack(end_nodes(batch)).ravel()
    end_tags = _end_tags(batch, lines)
    is_driveway = pc.equal(tag_values(batch, "service"), "driveway").fill_null(False)
    return {name: values[arcs] for name, values in meanings._asdict().items()} | {
        "arcs": (2 * row + arcs).astype(np.int32),
        "nodes": np.column_stack([nodes[arcs ^ 1], nodes[arcs]]),
        "centimetres": batch["length_cm"].to_numpy()[arcs // 2].astype(np.float32),
        "entries": in_centimetres(lines.lons[first], lines.lats[first]),
        "access": by_arc(batch, "access")[arcs].astype(np.int16),
        "first_heading": _headings(lines, first, first + forward),
        "last_heading": _headings(lines, last - forward, last),
        "ends_at_closed_barrier": np.isin(arcs, _closed_barriers(end_tags, profile)),
        "ends_at_turning_place": np.isin(arcs, _turning_places(end_tags)),
        "is_driveway": np.asarray(is_driveway)[arcs // 2],
    }


def _headings(lines: Polylines, before: Ints, after: Ints) -> NDArray[np.int16]:
    east, lats = eastward(lines.lons[before], lines.lons[after]), lines.lats[before]
    return np.rint(bearing(east, lines.lats[after] - lats, lats)).astype(np.int16)


def _end_tags(batch: pa.RecordBatch, lines: Polylines) -> dict[int, dict[str, str]]:
    """Return by arc what the node at its end says of barriers and turning places."""
    offsets, tags = unnest(optional_lists(batch, "node_tags"))
    rows, points = rows_of(offsets), tags.field("point").to_numpy()
    is_end = (points == 0) | (points == np.diff(lines.offsets)[rows] - 1)
    is_wanted = pc.or_(
        pc.is_in(tags.field("key"), pa.array(barriers.KEYS, pa.large_string())),
        pc.is_in(tags.field("value"), pa.array(TURNING_PLACES, pa.large_string())),
    )
    found = np.flatnonzero(is_end & np.asarray(is_wanted))
    of_arc: defaultdict[int, dict[str, str]] = defaultdict(dict)
    arcs = 2 * rows[found] + (points[found] > 0)
    for arc, tag in zip(arcs.tolist(), tags.take(found).to_pylist(), strict=True):
        of_arc[arc][tag["key"]] = tag["value"]
    return of_arc


def _closed_barriers(end_tags: dict[int, dict[str, str]], profile: Profile) -> list[int]:
    return [arc for arc, tags in end_tags.items() if not barriers.passes(tags) & profile.access]


def _turning_places(end_tags: dict[int, dict[str, str]]) -> list[int]:
    return [arc for arc, tags in end_tags.items() if tags.get("highway") in TURNING_PLACES]
