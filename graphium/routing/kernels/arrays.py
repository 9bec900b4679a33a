"""The arrays that the kernels read and write, in tuples that numba can take."""

from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.routing.topology.turns import States

LEAVING, BETWEEN, ARRIVING = PHASES = range(3)
"""A leg's phases: before its first through road, then among them, and after the last."""

DONE, TIME_WINDOW_EXCEEDED = 0, -1
"""What a kernel returns in place of a rule: the latter if it has come to `Context.until`."""

_EDGES_PER_NODE = 12

A = TypeVar("A", bound=np.ndarray)


def frozen(values: A) -> A:
    """Return a read-only view, since numba would compile anew for an array that may be written."""
    view = values.view()
    view.flags.writeable = False
    return view


class NetworkArrays(NamedTuple):
    """Those of a `Network`."""

    arcs: States
    offsets: NDArray[np.int64]
    heads: States
    back_offsets: NDArray[np.int64]
    tails: States
    use: NDArray[np.uint8]
    classes: NDArray[np.uint16]
    rule: NDArray[np.int32]
    centimetres: NDArray[np.float32]
    seconds: NDArray[np.float32]
    delay: NDArray[np.float32]
    factor: NDArray[np.float32]
    """That of the criterion."""
    entries: NDArray[np.int32]
    turn_seconds: NDArray[np.float32]
    turn_use: NDArray[np.uint8]
    turn_rule: NDArray[np.int32]
    landmarks: NDArray[np.float32]
    least_per_cm: float
    """These two are in the criterion's weight."""


class RulePeriods(NamedTuple):
    """What each rule means for one vehicle, in periods. A rule's last period never ends."""

    firsts: NDArray[np.int32]
    """The first period of each rule, or -1 while the rule has not been evaluated."""
    ends: Floats
    uses: NDArray[np.uint8]
    top_speeds: NDArray[np.float32]


class ClosureArrays(NamedTuple):
    """Those of `Closures`."""

    arcs: Ints
    shares: Floats
    begins: Floats
    ends: Floats
    turns: Ints
    turn_begins: Floats
    turn_ends: Floats


class SpeedArrays(NamedTuple):
    """Those of `TravelTimes`."""

    first: NDArray[np.float32]
    states: States
    offsets: Ints
    begins: Floats
    values: NDArray[np.float32]


class Context(NamedTuple):
    """All that decides where one traveller may go, and at what cost."""

    roads: NetworkArrays
    periods: RulePeriods
    closed: ClosureArrays
    speeds: SpeedArrays
    avoided: Ints
    """Arcs, rising."""
    by_length: bool
    least_ratio: float
    """No state weighs less than this share of what the network says."""
    exclude: int
    departure: float
    until: float
    """The rules and layers are known up to this moment."""


_COSTS = [("weight", "f8"), ("elapsed", "f8"), ("metres", "f8")]

SEED = np.dtype(
    [("state", "i4"), ("phase", "i4"), ("share", "f8"), ("weight", "f8"), ("elapsed", "f8")]
)
"""Where a search begins, and what it took to get there."""

TARGET = np.dtype(
    [("state", "i4"), ("last_phase", "i4"), ("share", "f8"), ("lower_bound", "f8"), ("last", "f8")]
)
"""Where it may end. A path through a label weighs at least the label's key plus `lower_bound`,
and the part on the target's own state at least `last`."""

ARRIVAL = np.dtype([("target", "i4"), ("label", "i4"), *_COSTS])
"""The best way to a group of targets. Its weight is infinite if there is none."""

LABEL = np.dtype([("state", "i4"), ("phase", "i4"), ("parent", "i4"), ("position", "i4"), *_COSTS])
"""The best known way to enter a state in a phase. Its position in the queue is -1 once it left."""


class Labels(NamedTuple):
    """One search's labels, in the order in which they were made, and its queue.

    A slot counts only if it names a label that exists and names it back. So nothing needs to be
    cleared, and memory is touched only where a search goes.
    """

    slots: NDArray[np.int32]
    """By phase and state."""
    records: np.ndarray
    keys: Floats
    queue: NDArray[np.int32]
    """A binary heap of labels, ordered by `keys`."""
    sizes: Ints
    """How many labels there are, and how many are queued."""

    @classmethod
    def empty(cls, states: int, most: int) -> Self:
        slots = np.zeros((len(PHASES), states), np.int32)
        queue = np.empty(most + 1), np.empty(most + 1, np.int32)
        return cls(slots, np.empty(most, LABEL), *queue, np.zeros(2, np.int64))

    @property
    def made(self) -> np.ndarray:
        return self.records[: self.sizes[0]]


NODE = np.dtype(
    [(name, "i4") for name in ("first", "count", "room", "last_in", "ins", "mark", "is_kept")]
)
"""Its edges begin at `first`, or that is -1. `ins` counts edges into it, or is -1 if it is out."""


class Shortcuts(NamedTuple):
    """See `kernels.shortcuts`. There are none while the region is empty."""

    region: Labels
    """Numbers the nodes."""
    nodes: np.ndarray
    best: Floats
    """For each node, the least weight that a shortcut has offered it in the present search."""
    heads: NDArray[np.uint32]
    weights: Floats
    others: NDArray[np.float32]
    """The seconds and metres of each edge."""
    tails: NDArray[np.int32]
    """Linked lists of the nodes that lead to a node: a tail, and the entry before."""
    sizes: Ints
    """How many nodes have been looked at, and how many edges and tails there are."""

    @classmethod
    def empty(cls, states: int, nodes: int) -> Self:
        edges = _EDGES_PER_NODE * nodes
        return cls(
            Labels.empty(states, nodes),
            np.empty(nodes, NODE),
            np.empty(nodes),
            np.empty(edges, np.uint32),
            np.empty(edges),
            np.empty((edges, 2), np.float32),
            np.empty((edges, 2), np.int32),
            np.zeros(3, np.int64),
        )


class Goal(NamedTuple):
    """What a search looks for, and what guides it."""

    targets: np.ndarray
    groups: Ints
    """Group n is the targets from `groups[n]` up to `groups[n + 1]`. The best of each is wanted."""
    position: NDArray[np.int32]
    landmarks: Floats
    is_guided: bool
    """Whether to head for the position, and by the landmarks: see `Search.prepare_targets`."""
    shortcuts: Shortcuts
    bound_offsets: Labels
    """Labels whose weights, all below 0, are added to keys: see `backward_bounds`."""
    may_arrive: bool
    """Whether the phase `ARRIVING` is of any use."""
    most_seconds: float
    most_key: Floats
    """One number, which the search lowers once it has come to `most_seconds`."""
