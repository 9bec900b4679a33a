"""The junctions that a leg passes, each with all the roads of the mode that meet there."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.lists import spread
from graphium.graph.schema import Access, FormOfWay
from graphium.osrm.guidance.roads import Road, bearings, read_roads
from graphium.routing.options import RouteOptions
from graphium.routing.results import Leg
from graphium.routing.topology.turns import NOWHERE, Links, TurnsBothWays
from graphium.store.unpacked import Unpacked

if TYPE_CHECKING:
    from graphium.routing.router import Router

_STREET_CLASSES = range(8)
"""The functional road classes above those of driveways, tracks and paths."""


class Branch(NamedTuple):
    """A road as it leads away from a junction."""

    road: Road
    bearing: int
    angle: int
    """How far the traveller would turn into it: from -180, which is to the left, up to 179."""
    is_exit: bool
    """Whether the traveller may take it."""


class Junction(NamedTuple):
    branches: list[Branch]
    """By bearing."""
    back: Branch
    """The one by which the traveller comes."""
    taken: Branch
    has_street_for_cars: bool = False
    """On a roundabout, whether cars may turn off here, even if the traveller may not."""

    @property
    def others(self) -> list[Branch]:
        return [each for each in self.branches if each is not self.back and each is not self.taken]


def read_junctions(
    router: "Router", leg: Leg, options: RouteOptions
) -> tuple[list[Road], list[Junction]]:
    """Return the road of each arc of a leg, and the junction after each but the last."""
    before, after = leg.arcs[:-1].astype(np.int64), leg.arcs[1:].astype(np.int64)
    is_at_node = leg.ends[:-1] == 1  # or else the traveller turns back at a via point
    numbers, arcs = _meeting(router.network(options.mode).turns, before, after, is_at_node)
    roads = read_roads(router, options.mode, np.append(leg.arcs, arcs))
    if not len(before):
        return [roads[int(leg.arcs[0])]], []
    directions = bearings(router, arcs, np.where(is_at_node, 0, leg.starts[1:])[numbers])
    pairs = list(zip(arcs.tolist(), directions.tolist(), strict=True))
    offsets = numbers.searchsorted(np.arange(len(before) + 1)).tolist()

    junctions = []
    for number, exits in enumerate(router.exits(before, options)):
        meeting = dict(pairs[offsets[number] : offsets[number + 1]])
        back, taken = int(before[number]) ^ 1, int(after[number])
        branches = {
            arc: Branch(
                roads[arc], bearing, (bearing - meeting[back]) % 360 - 180, arc in (taken, *exits)
            )
            for arc, bearing in meeting.items()
        }
        by_bearing = sorted(branches.values(), key=lambda branch: branch.bearing)
        has_street = roads[taken].is_roundabout and _cars_turn_off(router.graph, back ^ 1, taken)
        junctions.append(Junction(by_bearing, branches[back], branches[taken], has_street))
    return [roads[arc] for arc in leg.arcs.tolist()], junctions


def _cars_turn_off(graph: Unpacked, before: int, after: int) -> bool:
    """Ask the graph, since a mode's network lacks the roads that are closed to the mode."""
    rows = np.array([before // 2, after // 2])
    own_ids = graph.ids[rows].tolist()
    others = graph.find(
        turn["to_id"]
        for turn in graph.columns(["connections"], rows[:1])["connections"][0].as_py()
        if turn["from_tow"] == before % 2
        and turn["access"] & Access.PRIVATE_CAR
        and turn["to_id"] not in own_ids
    )
    if not len(others):
        return False
    streets = graph.columns(["frc", "form_of_way"], others).to_pylist()
    return any(
        each["frc"] in _STREET_CLASSES and each["form_of_way"] != FormOfWay.PART_OF_ROUNDABOUT
        for each in streets
    )


def _meeting(
    turns: TurnsBothWays, before: Ints, after: Ints, is_at_node: np.ndarray
) -> tuple[Ints, Ints]:
    """Return the rising numbers of junctions, and beside each an arc that leads away from it.

    The network knows no nodes. Its turns, followed back and forth, reach the roads that the
    traveller may not take: those that only lead here, and those that a turn ban closes.
    """
    numbers = np.flatnonzero(is_at_node)
    arriving, leaving = (_open(turns, numbers, arcs[numbers]) for arcs in (before, after))
    leaving = _distinct(leaving, _linked(turns.onward, arriving))
    arriving = _distinct(arriving, _linked(turns.backward, leaving))
    leaving = _distinct(leaving, _linked(turns.onward, arriving))
    everywhere = np.arange(len(before))
    numbers, arcs = _distinct(
        np.array([leaving[0], turns.arcs[leaving[1]]]),
        np.array([arriving[0], turns.arcs[arriving[1]] ^ 1]),
        np.array([everywhere, before ^ 1]),
        np.array([everywhere, after]),
    )
    return numbers, arcs


def _open(turns: TurnsBothWays, numbers: Ints, arcs: Ints) -> Ints:
    """Return rows of junctions and states. A matched trace may have arcs that have no state."""
    states = turns.base_states(arcs)
    return np.array([numbers, states])[:, states != NOWHERE]


def _linked(links: Links, pairs: Ints) -> Ints:
    """Follow the links of states, given and returned as rows of junctions and of states."""
    numbers, states = pairs
    firsts = links.offsets[states].astype(np.int64)
    owners, positions = spread(firsts, links.offsets[states + 1] - firsts)
    return np.array([numbers[owners], links.heads[positions]])


def _distinct(*pairs: Ints) -> Ints:
    numbers, values = np.concatenate(pairs, axis=1, dtype=np.int64)
    return np.array(np.divmod(np.unique(numbers << 32 | values), 1 << 32))
