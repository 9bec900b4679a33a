"""The sets of states between which a mode can travel there and back, obeying the turns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from graphium.graph.columnar.arrays import Ints, distinct
from graphium.routing.profiles import PROFILES, Profile
from graphium.routing.request import Mode
from graphium.routing.topology.turns import Links, Turns, links_between


def profile_of(mode: Mode, tracks: bool) -> Profile:
    return replace(PROFILES[mode], tracks=tracks)


@dataclass(frozen=True)
class Connectivity:
    """Turn i leads from the state `tails[i]` to the state `heads[i]`."""

    tails: Ints
    heads: Ints
    rows: Ints
    """The segment of each state."""

    @classmethod
    def of(cls, turns: Turns) -> Self:
        return cls(turns.onward.tails(), turns.onward.heads, turns.arcs // 2)

    @cached_property
    def labels(self) -> Ints:
        """The strong component of each state."""
        matrix = _matrix(self.tails, self.heads, len(self.rows))
        return np.asarray(connected_components(matrix, connection="strong")[1])

    def memberships(self) -> tuple[Ints, Ints]:
        """Return components, rising, and their segments. A lone state is no network."""
        in_a_cycle = np.bincount(self.labels)[self.labels] > 1
        count = self.rows.max(initial=0) + 1
        pairs = distinct((self.labels.astype(np.int64) * count + self.rows)[in_a_cycle])
        return pairs // count, pairs % count

    def reached(self, starts: Ints, backward: bool = False) -> Ints:
        """Return the states that some states lead to, or else those that lead to them."""
        tails, heads = (self.heads, self.tails) if backward else (self.tails, self.heads)
        return reached(links_between(tails, heads.astype(np.int32), len(self.rows)), starts)


def strong_components(links: Links) -> Ints:
    """Return the component of each state, with little memory. No link may be there twice."""
    return np.asarray(connected_components(_unweighted(links), connection="strong")[1])


def reached(links: Links, starts: Ints) -> Ints:
    """Return the states that some states lead to, and those themselves."""
    offsets, heads = links
    root = len(offsets) - 1
    heads = np.concatenate([heads, starts], dtype=np.int32, casting="same_kind")
    matrix = _unweighted(Links(np.append(offsets, len(heads)), heads))
    return np.asarray(breadth_first_order(matrix, root, return_predecessors=False)[1:])


def _unweighted(links: Links) -> csr_array:
    count, weights = len(links.offsets) - 1, np.broadcast_to(1.0, len(links.heads))
    return csr_array((weights, links.heads, links.offsets.astype(np.int32)), (count, count))


def _matrix(tails: Ints, heads: Ints, count: int) -> csr_array:
    """This also merges repeated turns, which the search for strong components needs."""
    return csr_array((np.ones(len(tails)), (tails, heads)), shape=(count, count))
