"""Applying the rules for roads and nodes to a batch of segments."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, distinct_rows, run_starts
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.geometry.polylines import Polylines
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.routing.rules import arc_speeds, nodes, roads
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.rules.profile_tables import ProfileTables
from graphium.routing.rules.restrictions import Restriction
from graphium.routing.rules.table import RuleTable
from graphium.routing.rules.tag_groups import TagLists, distinct_texts, tags_of

_CACHED_RESULTS = 32_768
_UNASKED = SimpleNamespace(
    **arc_speeds.ArcSpeed(arc_speeds.UNKNOWN_SPEED)._asdict(), use=Use.CLOSED, classes=0
)
"""What stands for a rule's result on a closed arc."""


class Arcs(NamedTuple):
    """Two entries for each segment: against its line, and then along it."""

    use: NDArray[np.uint8]
    """The most that any vehicle gets at any time."""
    seconds: NDArray[np.float32]
    """Travelling the whole arc, without delays."""
    delay: NDArray[np.float32]
    """The seconds lost at nodes inside the arc."""
    factor: NDArray[np.float32]
    """At least 1. It multiplies the seconds in a search's weight, and not in a duration."""
    length_factor: NDArray[np.float32]
    """The same for the length."""
    classes: NDArray[np.uint16]
    rule: NDArray[np.int32]
    """Whatever depends on the vehicle or the time, on the road and at nodes inside the arc."""
    end_use: NDArray[np.uint8]
    end_delay: NDArray[np.float32]
    end_rule: NDArray[np.int32]
    """These three concern passing the node at the arc's end."""


def by_arc(segments: pa.Table | pa.RecordBatch, column: str) -> Ints:
    """Return a pair of columns as one: for each segment its value "bkw", then its value "tow"."""
    directions = [segments[f"{column}_{direction}"].to_numpy() for direction in ("bkw", "tow")]
    return np.column_stack(directions).ravel()


class _Results(NamedTuple):
    """A rule's distinct results, and the number of each arc's or node's."""

    distinct: list[Any]
    numbers: Ints

    def column(self, name: str, kind: type) -> NDArray[Any]:
        return np.array([getattr(result, name) for result in self.distinct], kind)[self.numbers]

    def restrictions(self) -> Iterator[tuple[int, tuple[Restriction, ...]]]:
        has_any = np.array([bool(result.restrictions) for result in self.distinct], np.bool_)
        for position in np.flatnonzero(has_any[self.numbers]).tolist():
            yield position, self.distinct[self.numbers[position]].restrictions


def arcs_of(profile: ProfileTables, segments: pa.RecordBatch, rules: RuleTable) -> Arcs:
    access, speed, attributes = _ask_about_roads(profile, segments)
    metres = segments["length_cm"].to_numpy().repeat(2) / 100
    classes = attributes.column("classes", np.uint16)
    durations = speed.column("duration", int) * (classes & int(RoadClass.FERRY) != 0)
    kmh = _with_ferry_durations(segments, metres, speed.column("kmh", float), durations)
    arcs = Arcs(
        use=access.column("use", np.uint8),
        seconds=(metres * 3.6 / kmh).astype(np.float32),
        delay=np.zeros(len(metres), np.float32),
        factor=speed.column("factor", np.float32),
        length_factor=speed.column("length_factor", np.float32),
        classes=classes,
        rule=np.zeros(len(metres), np.int32),
        end_use=np.full(len(metres), Use.THROUGH, np.uint8),
        end_delay=np.zeros(len(metres), np.float32),
        end_rule=np.zeros(len(metres), np.int32),
    )
    lines = Polylines.of(segments)
    inside, at_end = _pass_nodes(profile, segments, lines, arcs)
    for results in (access, speed, attributes):
        for arc, restrictions in results.restrictions():
            inside[arc] += restrictions
    for numbered, by_number in [(arcs.rule, inside), (arcs.end_rule, at_end)]:
        for arc, own in by_number.items():
            end = lines.offsets[arc // 2 + arc % 2] - arc % 2
            lon, lat = lines.lons[end] / UNITS_PER_DEGREE, lines.lats[end] / UNITS_PER_DEGREE
            numbered[arc] = rules.add(own, lon, lat)
    return arcs


def _ask_about_roads(
    profile: ProfileTables, segments: pa.RecordBatch
) -> tuple[_Results, _Results, _Results]:
    """Each rule sees only its own keys, so it has few groups. Closed arcs are not asked further."""
    keys = roads.access_keys(profile), arc_speeds.keys(profile), roads.ATTRIBUTE_KEYS
    tags = TagLists.of(*unnest(segments["tags"]), list(chain(*keys)))
    types, type_numbers = distinct_texts(segments["street_type"])
    is_tow = np.tile([False, True], len(segments))

    def ask(rule: Callable[..., Any], own_keys: list[str], among: Ints, *columns: Any) -> _Results:
        texts, text_numbers = tags.groups(own_keys)
        of_arcs = text_numbers.repeat(2), type_numbers.repeat(2), is_tow, *columns
        rows, numbers = distinct_rows(*(column[among] for column in of_arcs))
        distinct = [_result(rule, profile, texts[a], types[b], *rest) for a, b, *rest in rows]
        spread = np.full(len(is_tow), len(distinct))
        spread[among] = numbers
        return _Results([*distinct, _UNASKED], spread)

    is_open = by_arc(segments, "access") & int(profile.access) != 0
    access = ask(roads.road_access, keys[0], np.arange(len(is_tow)), is_open)
    usable = np.flatnonzero(access.column("use", np.uint8))
    speeds = by_arc(segments, "calc_speed"), by_arc(segments, "max_speed")
    forms = (np.asarray(segments[name]).repeat(2) for name in ("form_of_way", "tunnel"))
    return (
        access,
        ask(arc_speeds.arc_speed, keys[1], usable, *speeds),
        ask(roads.road_attributes, keys[2], usable, *forms),
    )


@lru_cache(maxsize=_CACHED_RESULTS)
def _result(
    rule: Callable[..., Any], profile: ProfileTables, tags: str, *columns: str | int
) -> Any:
    return rule(profile, tags_of(tags), *columns)


def _with_ferry_durations(
    segments: pa.RecordBatch, metres: NDArray[Any], kmh: NDArray[Any], durations: Ints
) -> NDArray[Any]:
    """Give ferries the exact speed of their `duration`, where `calc_speed` is that rounded.

    Elsewhere the ferry is not whole, or someone has changed its speed.
    """
    timed = np.flatnonzero(durations)
    if len(timed):
        ways = segments["way_id"].to_numpy()
        rows = np.unique(timed // 2)
        ferries, positions = np.unique(ways[rows], return_inverse=True)
        whole = np.bincount(positions, metres[2 * rows])[ferries.searchsorted(ways[timed // 2])]
        exact = whole * 3.6 / durations[timed]
        fits = (exact > 0) & (np.maximum(1, np.rint(exact)) == kmh[timed])
        fits |= (exact > 0) & (by_arc(segments, "calc_speed")[timed] < 0)
        kmh[timed[fits]] = exact[fits]
    return kmh


def _pass_nodes(
    profile: ProfileTables, segments: pa.RecordBatch, lines: Polylines, arcs: Arcs
) -> tuple[dict[int, list[Restriction]], dict[int, list[Restriction]]]:
    """Enter the nodes' uses and delays. Return their restrictions inside arcs and at the ends."""
    inside: dict[int, list[Restriction]] = defaultdict(list)
    at_end: dict[int, list[Restriction]] = defaultdict(list)
    if "node_tags" not in segments.schema.names:
        return inside, at_end
    offsets, tags = unnest(segments["node_tags"])
    if not len(tags):
        return inside, at_end
    rows, points = rows_of(offsets), tags.field("point").to_numpy()
    firsts = np.flatnonzero(run_starts(rows) | run_starts(points))
    texts, text_numbers = TagLists.of(np.append(firsts, len(tags)), tags).groups()

    # Each node is met in both directions, except by an arc that is closed or begins there.
    rows, points = rows[firsts].repeat(2), points[firsts].repeat(2)
    is_tow = np.tile([False, True], len(firsts))
    last = np.diff(lines.offsets)[rows] - 1
    own = 2 * rows + is_tow
    met = (points != np.where(is_tow, 0, last)) & (arcs.use[own] != Use.CLOSED)
    own, is_end = own[met], (points == np.where(is_tow, last, 0))[met]
    is_on_path = arcs.classes[own] & int(RoadClass.PATH) != 0
    kinds, numbers = distinct_rows(text_numbers.repeat(2)[met], is_tow[met], is_on_path)
    distinct = [_result(nodes.node_access, profile, texts[text], *rest) for text, *rest in kinds]

    at_nodes = _Results(distinct, numbers)
    uses, delays = at_nodes.column("use", np.uint8), at_nodes.column("delay", np.float32)
    np.minimum.at(arcs.use, own[~is_end], uses[~is_end])
    np.add.at(arcs.delay, own[~is_end], delays[~is_end])
    arcs.end_use[own[is_end]], arcs.end_delay[own[is_end]] = uses[is_end], delays[is_end]
    for node, restrictions in at_nodes.restrictions():
        (at_end if is_end[node] else inside)[int(own[node])] += restrictions
    return inside, at_end
