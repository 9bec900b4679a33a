"""The arcs that the rules leave open to a mode, and the junctions at which they meet."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, Mask, distinct, number_values
from graphium.graph.columnar.batches import (
    end_nodes,
    no_rows,
    numbered_batches,
    optional_lists,
    rows_with,
    tag_values,
)
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.columnar.spilling import spilled
from graphium.graph.geometry.distance import bearing, eastward
from graphium.graph.geometry.polylines import Polylines
from graphium.osm.rules import barriers
from graphium.routing.network import in_centimetres
from graphium.routing.profiles import Profile
from graphium.routing.rules.arcs import by_arc
from graphium.routing.rules.kinds import RoadClass, Use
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


def base_states(table: pa.Table, ids: Ints, profile: Profile, rules: RuleTable) -> BaseStates:
    columns = _of_graph(table, profile, rules)
    _time_whole_ferries(table, ids, columns, profile, rules)
    for name in columns:
        columns[name] = spilled(columns[name])
    arcs = columns.pop("arcs")
    state_of = np.full(2 * len(table), NOWHERE, np.int32)
    state_of[arcs] = np.arange(len(arcs), dtype=np.int32)
    state_of = spilled(state_of)
    at_ends, degrees = _junctions(table, state_of)
    exits = links_between(at_ends[arcs ^ 1], np.arange(len(arcs), dtype=np.int32), len(degrees))
    roads, ends = StateColumns._make(map(columns.pop, StateColumns._fields)), Ends(**columns)
    return BaseStates(arcs, state_of, roads, ends, at_ends[arcs], exits, degrees)


def ferry_rows(arcs: States, classes: NDArray[np.uint16]) -> Ints:
    """Return the rising rows of those states that are ferries."""
    return distinct(arcs[classes & int(RoadClass.FERRY) != 0] // 2)


def last_points(lines: Polylines, arcs: Ints) -> Ints:
    """Return the point at which each of some arcs of the lines ends."""
    return np.asarray(lines.offsets[(arcs + 1) // 2] - arcs % 2)


def _junctions(table: pa.Table, state_of: States) -> tuple[Ints, Ints]:
    """Return the junction at the end of each arc of an open segment, and each junction's degree."""
    is_open = ((state_of[::2] != NOWHERE) | (state_of[1::2] != NOWHERE)).repeat(2)
    nodes = np.empty(len(state_of), np.int64)
    for row, batch in numbered_batches(table):
        nodes[2 * row : 2 * (row + len(batch))] = np.column_stack(end_nodes(batch)).ravel()
    nodes = nodes[is_open]
    at_ends = np.zeros(len(state_of), np.int32)
    at_ends[is_open] = numbers = number_values(nodes)[1]
    return at_ends, np.bincount(numbers).astype(np.int32)


def _time_whole_ferries(
    table: pa.Table, ids: Ints, columns: dict[str, np.ndarray], profile: Profile, rules: RuleTable
) -> None:
    """A ferry's speed follows from all segments of its way, which may lie in several batches."""
    arcs, classes = columns["arcs"], columns["classes"]
    if len(rows := ferry_rows(arcs, classes)):
        seconds = profile.arcs(rows_with(table, ids[rows])[1], rules).seconds
        states = np.flatnonzero(classes & int(RoadClass.FERRY))
        own = 2 * rows.searchsorted(arcs[states] // 2) + arcs[states] % 2
        columns["seconds"][states] = seconds[own]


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
    end_tags = _end_tags(batch, lines)
    is_driveway = pc.equal(tag_values(batch, "service"), "driveway").fill_null(False)
    return {name: values[arcs] for name, values in meanings._asdict().items()} | {
        "arcs": (2 * row + arcs).astype(np.int32),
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
    mode = int(profile.access)
    return [arc for arc, tags in end_tags.items() if not _passes(*tags.items()) & mode]


@lru_cache(maxsize=4096)
def _passes(*tags: tuple[str, str]) -> int:
    return int(barriers.passes(dict(tags)))


def _turning_places(end_tags: dict[int, dict[str, str]]) -> list[int]:
    return [arc for arc, tags in end_tags.items() if tags.get("highway") in TURNING_PLACES]
