"""Shortcuts for a table: those that any table nearby can use are kept, and the rest are its own."""

import hashlib
import threading
from collections.abc import Hashable, Sequence
from typing import NamedTuple, Self

import numpy as np
from cachetools import LRUCache

from graphium.graph.columnar.arrays import Floats, Ints, distinct
from graphium.graph.columnar.lists import offsets_of, spread
from graphium.routing.kernels.arrays import PHASES, TARGET, Labels, Shortcuts
from graphium.routing.kernels.shortcuts import EDGE, Known, contract
from graphium.routing.kernels.ways_back import ways_to
from graphium.routing.searching.search import PreparedTargets, Search, Seed

_NODES = 2**19
_BYTES_KEPT = 128 << 20
_SEARCHES_EXPECTED = 100
_OWN_EFFORT_DIVISOR = 10
"""The nodes that are left for a table have many edges, so taking one out pays less often."""
_RADII_COVERED, _RADII_NEEDED = 3, 1.5
"""In radii of a table's points. A search from the boundary goes as far out as it must go in."""
_NO_EDGES = np.empty(0, EDGE)
_NOTHING_KNOWN = Known(Shortcuts.empty(0, 0), _NO_EDGES, np.empty(0, np.int64))


class _Region(NamedTuple):
    """Shortcuts past all nodes that were worth taking out. Threads share it, and only read."""

    shortcuts: Shortcuts
    replaced: np.ndarray
    offsets: Ints
    """Of each node's edges among the replaced ones, which are ordered by head."""

    @classmethod
    def around(cls, search: Search, seeds: Sequence[Seed], ball: tuple[Floats, float]) -> Self:
        shortcuts = _collected(search, seeds, _NOTHING_KNOWN, ball)
        replaced = np.empty(len(shortcuts.heads), EDGE)
        replaced = replaced[
            : contract(shortcuts, np.empty(0, TARGET), _SEARCHES_EXPECTED, replaced)
        ]
        counts = np.bincount(replaced["head"], minlength=len(shortcuts.region.made))
        by_head = replaced.take(replaced["head"].argsort(kind="stable"))
        return cls(_trimmed(shortcuts), by_head, offsets_of(counts))

    def size(self) -> int:
        region, *arrays = self.shortcuts
        pages = len(distinct(region.made["state"].astype(np.int64) // 1024))
        slots = len(PHASES) * 4096 * pages  # The system gives memory only to those that are used.
        return slots + sum(a.nbytes for a in (region.records, *arrays, self.replaced, self.offsets))

    def towards(self, states: Ints) -> Known:
        """Add direct edges to the nodes of some states, in place of those that were replaced."""
        made, pieces = self.shortcuts.region.made, [_NO_EDGES]
        labels, found = Labels.empty(len(made), len(made)), np.empty(len(made), EDGE)
        for node in np.flatnonzero(np.isin(made["state"], states)).tolist():
            pieces.append(found[: ways_to(node, self.replaced, self.offsets, labels, found)].copy())
        edges = np.concatenate(pieces, dtype=EDGE)
        edges = edges.take(edges["tail"].argsort())
        return Known(self.shortcuts, edges, edges["tail"].astype(np.int64))


class _Key(NamedTuple):
    conditions: Hashable
    centre: tuple[float, ...]
    radius: float


class ShortcutCache:
    """Those of one network, for any number of threads."""

    def __init__(self) -> None:
        self._regions: LRUCache[_Key, _Region] = LRUCache(_BYTES_KEPT, _Region.size)
        self._lock = threading.Lock()

    def added_to(
        self, prepared: PreparedTargets, search: Search, searches: Sequence[Sequence[Seed]]
    ) -> PreparedTargets:
        """Speed up the searches from each of some seeds. Their labels then give no `path`."""
        seeds, targets = [seed for own in searches for seed in own], prepared.goal.targets
        ends = search.network.entries[[*(s.state for s in seeds), *targets["state"]]].astype(float)
        centre = (ends.min(axis=0) + ends.max(axis=0)) / 2
        radius = float(np.linalg.norm(ends - centre, axis=1).max())
        conditions, ball = _conditions(search), (centre, _RADII_COVERED * radius)
        region = self._covering(conditions, centre, _RADII_NEEDED * radius)
        if region is None:
            region = _Region.around(search, seeds, ball)
            if region.size() <= self._regions.maxsize:
                with self._lock:
                    self._regions[_Key(conditions, tuple(centre), ball[1])] = region
        shortcuts = _collected(search, seeds, region.towards(targets["state"]), ball)
        contract(shortcuts, targets, len(searches) // _OWN_EFFORT_DIVISOR, _NO_EDGES)
        return prepared._replace(goal=prepared.goal._replace(shortcuts=shortcuts))

    def _covering(self, conditions: Hashable, centre: Floats, radius: float) -> _Region | None:
        with self._lock:
            for key in self._regions:
                apart = np.linalg.norm(centre - key.centre)
                if key.conditions == conditions and apart + radius <= key.radius:
                    return self._regions[key]
        return None


def _conditions(search: Search) -> Hashable:
    """Return a value that differs whenever an edge could."""
    c, digest = search.context, hashlib.sha256()
    moments = c.closed.begins, c.closed.ends, c.closed.turn_begins, c.closed.turn_ends
    have_passed = (each <= c.departure for each in moments)
    for values in (*c.closed, *have_passed, c.speeds.first, c.speeds.states, c.avoided):
        digest.update(b"%d:" % values.nbytes)
        digest.update(np.ascontiguousarray(values.ravel()).data)
    return search.rules, c.by_length, c.exclude, c.until, digest.digest()


def _collected(
    search: Search, seeds: Sequence[Seed], known: Known, ball: tuple[Floats, float]
) -> Shortcuts:
    states = len(search.network.entries)
    shortcuts = Shortcuts.empty(states, min(len(PHASES) * states, _NODES))
    search.collect(shortcuts, seeds, known, ball)
    return shortcuts


def _trimmed(s: Shortcuts) -> Shortcuts:
    """Return a copy without the room and the notes that only the making of shortcuts needs."""
    nodes, none = s.nodes[: len(s.region.made)].copy(), _NOTHING_KNOWN.shortcuts
    _, edges = spread(nodes["first"], nodes["count"])
    nodes["first"] = np.where(nodes["first"] < 0, -1, offsets_of(nodes["count"])[:-1])
    region = Labels.empty(0, 0)._replace(
        slots=s.region.slots, records=s.region.made.copy(), sizes=s.region.sizes
    )
    heads, weights, others = s.heads[edges], s.weights[edges], s.others.take(edges, axis=0)
    return none._replace(region=region, nodes=nodes, heads=heads, weights=weights, others=others)
