"""A graph made ready for one mode: its turns, what they cost and where they are."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import numbered_batches
from graphium.graph.columnar.lists import rows_of
from graphium.graph.geometry.distance import to_cartesian
from graphium.graph.geometry.polylines import Polylines
from graphium.graph.schema import BATCH_ROWS
from graphium.routing.profiles import Profile
from graphium.routing.turns import Turns, build_turns

# The ellipsoid's least radius of curvature: no chord of this sphere is longer than the road.
_RADIUS_CM = 633_543_900
# Rounding can make a tiny segment seem a short cut, which would weaken the bound for the whole
# graph. It is overlooked, and the margin makes up for that on every segment above 3 m.
_ROUNDING_CM = 3
_MARGIN = 0.99


class Costs(NamedTuple):
    """What a search minimises."""

    of_state: NDArray[np.float32]
    """The cost of travelling the whole of each state's segment."""
    least_per_cm: float
    """No path costs less for each centimetre as the crow flies. Raising costs keeps that true."""


@dataclass(frozen=True)
class Network:
    turns: Turns
    entries: NDArray[np.int32]
    """Where each state's arc begins, as `in_centimetres` gives it."""
    centimetres: Costs
    seconds: Costs


def in_centimetres(lons: Ints, lats: Ints) -> NDArray[np.int32]:
    """Return x, y and z, by which a search estimates how far it has to go."""
    return np.asarray(np.rint(to_cartesian(lons, lats, _RADIUS_CM)), np.int32)


def build_network(table: pa.Table, profile: Profile) -> Network:
    turns = build_turns(table, profile)
    entries = np.empty((len(turns.arcs), 3), np.int32)
    centimetres, seconds = np.empty((2, len(turns.arcs)), np.float32)
    plain_arcs = turns.arcs[: turns.base_count]
    for row, batch in numbered_batches(table):
        states = slice(*plain_arcs.searchsorted(np.array([row, row + len(batch)], np.int32) * 2))
        arcs = plain_arcs[states] - 2 * row
        lines = Polylines.of(batch)
        first = np.where(arcs % 2, lines.offsets[arcs // 2], lines.offsets[arcs // 2 + 1] - 1)
        entries[states] = in_centimetres(lines.lons[first], lines.lats[first])
        centimetres[states] = batch["length_cm"].to_numpy()[arcs // 2]
        seconds[states] = centimetres[states] / 100 / profile.speeds(batch)[arcs]
    for column in (entries, centimetres, seconds):
        turns.copy_to_via_states(column)

    reach = _reach(turns, entries)
    return Network(turns, entries, _costs(centimetres, reach), _costs(seconds, reach))


def _reach(turns: Turns, entries: NDArray[np.int32]) -> NDArray[np.float32]:
    """Return how far each state carries a traveller at most, as the crow flies."""
    offsets, heads = turns.onward
    reach = np.zeros(len(entries), np.float32)
    for first in range(0, len(entries), BATCH_ROWS):
        bounds = offsets[first : first + BATCH_ROWS + 1]
        tails = first + rows_of(bounds)
        jumps = entries[heads[bounds[0] : bounds[-1]]] - entries[tails]
        np.maximum.at(reach, tails, np.linalg.norm(jumps, axis=1).astype(np.float32))
    return reach - _ROUNDING_CM


def _costs(of_state: NDArray[np.float32], reach: NDArray[np.float32]) -> Costs:
    """Measure the bound instead of assuming it: an imported graph may have gaps at its turns."""
    moves = reach > 0
    least = float((of_state[moves] / reach[moves]).min()) if moves.any() else 0.0
    return Costs(of_state, least * _MARGIN)
