"""The arrays that the kernels read and write, in tuples that numba can take."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.matching.kernels.limits import MOST_CANDIDATES
from graphium.routing.kernels.arrays import Labels
from graphium.routing.topology.turns import States


class Fixes(NamedTuple):
    lons: Ints
    lats: Ints
    """In the graph's units."""
    points: Floats
    """x, y and z in metres."""
    accuracies: Floats
    headings: Floats
    clock: Floats
    """Seconds of travel since the first fix. Without times, they are told from the distances."""


class NetworkTurns(NamedTuple):
    """The turns that the mode may take, as its `Network` has them."""

    arcs: States
    offsets: NDArray[np.int64]
    heads: States
    seconds: NDArray[np.float32]
    use: NDArray[np.uint8]


class LocalGraph(NamedTuple):
    """Both arcs of each segment around a trace, numbered from 0."""

    states: Ints
    """In the network, or `NOWHERE`."""
    metres: Floats
    pace: Floats
    """Seconds per metre."""
    rate: Floats
    """The cost per metre."""
    entry: Floats
    """The cost of coming from a road that is open."""
    ends: Floats
    """x, y and z in metres."""
    junction: Ints
    """The one at the arc's end."""
    exit_offsets: Ints
    exits: States
    """The arcs that begin at each junction."""
    least_rate: float
    links: NetworkTurns


class Workspace(NamedTuple):
    labels: Labels
    least: Floats
    """For each arc, the least cost at which the searches between two fixes have entered it."""
    stamps: Ints
    """The pair of fixes for which that holds."""
    ways: Floats
    """The cost from each candidate of one fix to each of the other."""

    @classmethod
    def empty(cls, arcs: int) -> Self:
        ways = np.empty((MOST_CANDIDATES, MOST_CANDIDATES))
        return cls(
            Labels.empty(arcs, most=arcs + 2), np.empty(arcs), np.zeros(arcs, np.int64), ways
        )


class Candidates(NamedTuple):
    """Where each key fix may have been taken. Fix n has those from `offsets[n]`."""

    offsets: Ints
    arcs: Ints
    along: Floats
    """Metres from the start of the arc."""
    distances: Floats
    costs: Floats
