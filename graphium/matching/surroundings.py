"""The segments around a trace, as a small graph in which nothing is quite forbidden."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.columnar.batches import end_nodes
from graphium.graph.geometry.polylines import Boxes, Polylines
from graphium.matching.corridor import corridor
from graphium.matching.fixes import in_metres
from graphium.matching.kernels.arrays import Fixes, LocalGraph, NetworkTurns
from graphium.matching.model import CostModel
from graphium.routing.building.states import last_points
from graphium.routing.kernels.arrays import frozen
from graphium.routing.network import Network
from graphium.routing.request import Mode
from graphium.routing.router import Router
from graphium.routing.rules.kinds import Use
from graphium.routing.topology.turns import NOWHERE, links_between

_PATHS = pa.array(["footway", "path", "cycleway", "bridleway", "steps", "corridor", "platform"])
_SLOWEST = 3  # times the usual pace, since a track or a ferry may be faster than the rules say
_NO_TURNS = NetworkTurns._make(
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
    roads: LocalGraph
    near: Ints
    ranges: Ints
    """As in `Corridor`."""

    def arcs_in_graph(self, arcs: Ints) -> Ints:
        return np.asarray(2 * self.rows[arcs // 2] + arcs % 2)


def surroundings(
    router: Router, fixes: Fixes, rules: Rules, model: CostModel
) -> Surroundings | None:
    """Return None if no segment is near."""
    turns = router.network(rules.mode).turns if rules.mode else None
    rows, near, ranges = corridor(router.graph, turns, fixes, model)
    if not len(near):
        return None
    lines, _ = router.reader.read(rows)
    roads = _roads(router, rows, lines, rules, model)
    return Surroundings(rows, lines, lines.bounds(), roads, near, ranges)


def _roads(
    router: Router, rows: Ints, lines: Polylines, rules: Rules, model: CostModel
) -> LocalGraph:
    columns = router.graph.columns(["node_ids", "street_type"], rows)
    nodes, junction = np.unique(np.column_stack(end_nodes(columns)).ravel(), return_inverse=True)
    arcs = np.arange(2 * len(rows), dtype=np.int32)
    last = last_points(lines, arcs)
    metres = np.abs(lines.metres[last] - lines.metres[last[arcs ^ 1]]).clip(0.001)
    states, links = np.full(len(arcs), NOWHERE), _NO_TURNS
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
    return LocalGraph(states, metres, pace, rate, entry, ends, junction, *exits, rate.min(), links)


def _links(network: Network) -> NetworkTurns:
    arrays = network.turns.arcs, *network.turns.onward, network.turn_seconds, network.turn_use
    return NetworkTurns._make(map(frozen, arrays))


def _entry_costs(
    network: Network, states: Ints, street_types: pa.Array, rules: Rules, model: CostModel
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
