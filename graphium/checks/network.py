"""Roads that still exist, but have left the largest strongly connected car network.

Tracks are no part of it. Most are open to cars for want of a tag, and one over a mountain would
hide that a valley's only road is cut.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.checks.components import Components
from graphium.checks.pair import (
    Pair,
    greatest,
    kilometres,
    longest_ways,
    metres_of,
    naming,
    place,
    rows_at,
)
from graphium.checks.verdicts import MAX_PLACES, Check, Place, Verdict
from graphium.graph.columnar.arrays import Floats, Ints, Mask, components, distinct, is_among
from graphium.graph.columnar.batches import array, side_by_side
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.columnar.plain import differ
from graphium.graph.neighbours import referring_to
from graphium.routing.request import Mode
from graphium.routing.topology.connectivity import profile_of
from graphium.routing.topology.turns import build_turns

_PLACES_OF_A_PIECE = 3
_CARS = profile_of(Mode.CAR, tracks=False)
_ACCESS = ["street_type", "access_tow", "access_bkw"]
_TOPOLOGY = [*_ACCESS, "connections", "forbidden_paths"]


@dataclass(frozen=True)
class Networks:
    """What became of the old version's car network, in metres of each of the pair's rows.

    The segments that are not among those have stayed inside or outside.
    """

    pair: Pair
    was_inside: Mask
    """For every old segment."""
    stayed: Floats
    left: Floats
    """Still open to cars, but outside the network."""
    closed: Floats

    @classmethod
    def of(cls, pair: Pair) -> Self:
        """The new network is the heir of the old one, even if another island has outgrown it."""
        survey, new_survey = pair.surveys
        if survey.car_network is None:
            survey.car_network = _components(pair.old).holding_most(metres_of(pair.old))
        was_inside = survey.car_network
        inherited = pair.handed_on(was_inside)
        metres = pair.metres * was_inside[pair.rows[pair.sources]]
        if _is_same_for_cars(pair):
            inherited[pair.targets[was_inside[pair.rows[pair.sources]]]] = True
            is_inside = new_survey.car_network = inherited
        else:
            new, lengths = _components(pair.new), metres_of(pair.new)
            new_survey.car_network = new.holding_most(lengths)
            lengths *= inherited
            np.add.at(lengths, pair.targets, metres)
            is_inside = new.holding_most(lengths)
            cut_off = array(pair.new, "id")[inherited & ~is_inside]
            pair = pair.including(array(pair.old, "id").searchsorted(cut_off))
            metres = pair.metres * was_inside[pair.rows[pair.sources]]
        stays, is_open = is_inside[pair.targets], _is_open(pair.new, pair.targets)
        return cls(
            pair,
            was_inside,
            stayed=pair.by_old_row(metres * stays),
            left=pair.by_old_row(metres * (is_open & ~stays)),
            closed=pair.by_old_row(metres * ~is_open),
        )

    def network_left(self, threshold: float) -> Verdict:
        return self._judge(Check.NETWORK_LEFT, self.left, threshold, "cut off", self._cuts())

    def network_closed(self, threshold: float) -> Verdict:
        places = longest_ways(self.pair.old, self.pair.rows, self.closed)
        return self._judge(Check.NETWORK_CLOSED, self.closed, threshold, "closed to cars", places)

    def _judge(
        self, check: Check, metres: Floats, threshold: float, fate: str, places: list[Place]
    ) -> Verdict:
        if not (before := metres_of(self.pair.old, self.was_inside).sum()):
            return Verdict.skipped(check, "the current version has no car network")
        lost = metres[metres > 0].sum()
        message = f"{kilometres(lost)} of the car network's {kilometres(before)} are {fate}"
        message += naming(self.pair.old, self.pair.rows, metres)
        return Verdict.measured(check, min(100 * lost / before, 100), threshold, message, places)

    def _cuts(self) -> list[Place]:
        """Return the segments by which the largest pieces that left used to hang on the rest."""
        if not self.left.any():
            return []
        graph, listed = self.pair.old, self.pair.rows
        are_lost = self.stayed < 0.99 * metres_of(graph, listed) * self.was_inside[listed]
        concerned = listed[are_lost | (self.left > 0)]
        rows = _with_neighbours(graph, concerned)
        is_lost, left = is_among(rows, listed[are_lost]), np.zeros(len(rows))
        left[rows.searchsorted(listed[self.left > 0])] = self.left[self.left > 0]
        is_kept = self.was_inside[rows] & (metres_of(graph, rows) > 0) & ~is_lost
        turns = build_turns(rows_at(graph, _TOPOLOGY, rows), _CARS)
        tails, heads = turns.arcs[turns.onward.tails()] // 2, turns.arcs[turns.onward.heads] // 2
        within = is_lost[tails] & is_lost[heads]
        pieces = components(tails[within], heads[within], len(rows))
        on_border = np.zeros(len(rows), bool)
        on_border[tails[is_kept[heads]]] = on_border[heads[is_kept[tails]]] = True

        found: list[int] = []
        for piece in greatest(np.bincount(pieces, left)):
            own = np.flatnonzero(pieces == piece)
            own = own[np.lexsort((left[own] > 0, ~on_border[own]))]  # the gone ones first
            found.extend(rows[own[: np.clip(on_border[own].sum(), 1, _PLACES_OF_A_PIECE)]])
        return [place(graph, row) for row in found[:MAX_PLACES]]


def _components(graph: pa.Table) -> Components:
    return Components.of(build_turns(graph, _CARS))


def _is_open(graph: pa.Table, rows: Ints) -> Mask:
    arcs = [_CARS.may_travel(batch) for batch in rows_at(graph, _ACCESS, rows).to_batches()]
    return np.asarray(np.concatenate([np.zeros(0, bool), *arcs]).reshape(-1, 2).any(axis=1))


def _is_same_for_cars(pair: Pair) -> bool:
    """Tell whether the roads for cars have kept their ids, lines, directions and turns."""
    old, new = pair.old, pair.new
    ids = array(old, "id")[pair.rows[_is_open(old, pair.rows)]]
    new_ids = array(new, "id")[pair.new_rows[_is_open(new, pair.new_rows)]]
    moved = pair.lineage.filter(pc.not_equal(pair.lineage["by"], "unchanged"))
    if not np.array_equal(ids, new_ids) or is_among(array(moved, "old_id"), ids).any():
        return False
    columns = ["id", "length_cm", *_TOPOLOGY]
    return not any(
        (_CARS.may_travel(before) != _CARS.may_travel(after)).any()
        or differ(before["length_cm"], after["length_cm"]).any()
        or differ(before["forbidden_paths"], after["forbidden_paths"]).any()
        or not np.array_equal(_car_turns(before), _car_turns(after))
        for before, after in side_by_side(old.select(columns), new.select(columns), ids)
    )


def _car_turns(batch: pa.RecordBatch) -> Ints:
    offsets, turns = unnest(batch["connections"])
    to_ids, from_tow, to_tow, modes = map(np.asarray, turns.flatten())
    return np.stack([rows_of(offsets), to_ids, from_tow, to_tow])[:, modes & _CARS.access != 0]


def _with_neighbours(graph: pa.Table, rows: Ints) -> Ints:
    """Return some rows, and those that a turn joins to them."""
    ids, own = array(graph, "id"), rows_at(graph, ["connections"], rows)
    onward = [unnest(turns)[1].field("to_id").to_numpy() for turns in own["connections"].chunks]
    found = distinct(ids[rows], *onward, referring_to(graph, ids[rows]))
    return ids.searchsorted(found[is_among(found, ids)])
