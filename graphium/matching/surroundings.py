"""The segments around a trace, as a small graph in which nothing is quite forbidden."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Floats, Ints, distinct
from graphium.graph.columnar.batches import end_nodes
from graphium.graph.geometry.distance import metres_per_unit, unwrapped
from graphium.graph.geometry.polylines import Boxes, Polylines
from graphium.graph.geometry.rtree import boxes_of
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.matching.fixes import in_metres
from graphium.matching.kernels.arrays import Fixes, Links, Roads
from graphium.matching.kernels.limits import LONGEST_JUMP, MOST_OUTLIERS, TOP_SPEED
from graphium.matching.model import Model
from graphium.routing.building.states import last_points
from graphium.routing.kernels.arrays import frozen
from graphium.routing.network import Network
from graphium.routing.request import Mode
from graphium.routing.router import Router
from graphium.routing.rules.kinds import Use
from graphium.routing.turns import NOWHERE, links_between

_PATHS = pa.array(["footway", "path", "cycleway", "bridleway", "steps", "corridor", "platform"])
_MOST_MARGIN_METRES, _BOX_METRES = 700, 500
_SLOWEST = 3  # times the usual pace, since a track or a ferry may be faster than the rules say
_NO_LINKS = Links._make(
    frozen(np.zeros(0, kind)) for kind in (np.int32, np.int64, np.int32, np.float32, np.uint8)
)


class Rules(NamedTuple):
    """Which of a mode's rules make a road unlikely."""

    mode: Mode | None
    one_ways: bool = True
    travels: bool = True
    """Whether speeds, turn bans and limits to local traffic count, as they do for a traveller."""


class Surroundings(NamedTuple):
    rows: Ints
    """Rising. Everything else numbers the segments by their position here."""
    lines: Polylines
    boxes: Boxes
    roads: Roads
    near: Ints
    ranges: Ints
    """For each fix, the start and the end of the part of `near` that has its segments."""

    def arcs_in_graph(self, arcs: Ints) -> Ints:
        return np.asarray(2 * self.rows[arcs // 2] + arcs % 2)


def surroundings(router: Router, fixes: Fixes, rules: Rules, model: Model) -> Surroundings | None:
    """Return None if there is no segment."""
    counts, areas = zip(*_areas(fixes, model), strict=True)
    found = [router.graph.near(boxes_of(*area))[0] for area in areas]
    if not len(rows := distinct(*found)):
        return None
    bounds = np.cumsum([0, *map(len, found)])
    ranges = np.column_stack([bounds[:-1], bounds[1:]]).repeat(counts, axis=0)
    lines, _ = router.reader.read(rows)
    roads, near = (
        _roads(router, rows, lines, rules, model),
        rows.searchsorted(np.concatenate(found)),
    )
    return Surroundings(rows, lines, lines.bounds(), roads, near, ranges)


def _areas(fixes: Fixes, model: Model) -> Iterator[tuple[int, list[float]]]:
    """Yield for runs of fixes their number, and a box in degrees with the ways that lead there."""
    places = np.column_stack([unwrapped(fixes.lons), fixes.lats])
    radii = model.radius * fixes.accuracies
    lows, highs, margins = places.copy(), places.copy(), radii.copy()
    is_alone = np.ones(len(places), bool)
    for back in range(1, min(MOST_OUTLIERS + 2, len(places))):
        metres = np.linalg.norm(fixes.points[back:] - fixes.points[:-back], axis=1)
        seconds = fixes.clock[back:] - fixes.clock[:-back]
        reach = np.minimum(TOP_SPEED * seconds + radii[back:] + radii[:-back], LONGEST_JUMP)
        joined = np.flatnonzero((metres <= reach) & is_alone[back:])
        later, spare = joined + back, model.speed * seconds[joined] / 2
        lows[later] = np.minimum(lows[later], places[joined])
        highs[later] = np.maximum(highs[later], places[joined])
        margins[later] += np.minimum(spare, _MOST_MARGIN_METRES) + metres[joined] / 5
        is_alone[later] = False
    scales = np.column_stack(metres_per_unit(fixes.lats)).clip(1e-6)
    lows, highs = lows - margins[:, None] / scales, highs + margins[:, None] / scales
    travelled = np.linalg.norm(np.diff(fixes.points, axis=0, prepend=0), axis=1).cumsum()
    firsts = np.flatnonzero(np.diff(travelled // _BOX_METRES, prepend=-1))
    boxes = np.hstack([np.minimum.reduceat(lows, firsts), np.maximum.reduceat(highs, firsts)])
    counts = np.diff(firsts, append=len(places))
    return zip(counts.tolist(), (boxes / UNITS_PER_DEGREE).tolist(), strict=True)


def _roads(router: Router, rows: Ints, lines: Polylines, rules: Rules, model: Model) -> Roads:
    columns = router.graph.columns(["node_ids", "street_type"], rows)
    nodes, junction = np.unique(np.column_stack(end_nodes(columns)).ravel(), return_inverse=True)
    arcs = np.arange(2 * len(rows), dtype=np.int32)
    last = last_points(lines, arcs)
    metres = np.abs(lines.metres[last] - lines.metres[last[arcs ^ 1]]).clip(0.001)
    states, links = np.full(len(arcs), NOWHERE), _NO_LINKS
    pace, entry = np.full(len(arcs), 1 / model.speed), np.zeros(len(arcs))
    effort = pace.copy()
    if rules.mode is not None:
        network = router.network(rules.mode)
        own = network.turns.base_states(2 * rows.repeat(2) + arcs % 2).astype(np.int64)
        entry = _entry_costs(network, own, columns["street_type"], rules, model)
        if rules.travels:
            states, links = own, _links(network)
            like = np.where(own == NOWHERE, own[arcs ^ 1], own)
            known = np.flatnonzero(like != NOWHERE)
            slowest = _SLOWEST / model.speed
            pace[known] = np.minimum(network.seconds[like[known]] / metres[known], slowest)
            effort[known] = np.minimum(pace[known] * network.factor[like[known]], slowest)
    rate = effort * model.speed / model.travel_metres + entry / model.restricted_metres
    ends = in_metres(lines.lons[last], lines.lats[last])
    exits = links_between(junction[arcs ^ 1], arcs, len(nodes))
    return Roads(states, metres, pace, rate, entry, ends, junction, *exits, rate.min(), links)


def _links(network: Network) -> Links:
    arrays = network.turns.arcs, *network.turns.onward, network.turn_seconds, network.turn_use
    return Links._make(map(frozen, arrays))


def _entry_costs(
    network: Network, states: Ints, street_types: pa.Array, rules: Rules, model: Model
) -> Floats:
    is_open = states != NOWHERE
    has_open_arc = is_open.reshape(-1, 2).any(axis=1).repeat(2)
    costs = np.where(has_open_arc, model.wrong_way * rules.one_ways, model.closed)
    if rules.mode in (Mode.CAR, Mode.TRUCK, Mode.BUS):
        costs[np.asarray(pc.is_in(street_types, _PATHS)).repeat(2) & ~has_open_arc] = model.path
    by_use = np.zeros(len(Use))
    if rules.travels:
        by_use[[Use.LOCAL, Use.PRIVATE]] = model.local, model.private
    costs[is_open] = by_use[network.use[states[is_open]]]
    return costs
