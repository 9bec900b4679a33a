"""One network's seconds under the layer `speeds`, kept in step with its store and the time."""

import math
import threading
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints, distinct
from graphium.graph.columnar.batches import array
from graphium.layers.lsm import Cursor, LayerStore
from graphium.layers.records import in_direction
from graphium.models.layers import SPEEDS
from graphium.routing.network import Costs, Network
from graphium.routing.periods import BLOCK_BYTES, Periods, numbers_in
from graphium.routing.profiles import Profile
from graphium.store.unpacked import Unpacked

CRAWL = 1
"""The km/h at which traffic that stands still is taken to move. A speed closes no road."""


class CurrentSeconds:
    """Searches that are under way keep the arrays they have, so a change makes new ones."""

    def __init__(self, graph: Unpacked, network: Network, profile: Profile) -> None:
        self._graph, self._network, self._profile = graph, network, profile
        self._lock = threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._seconds = self._network.seconds
        self._cursor: Cursor | None = None
        self._periods: Floats | None = None
        """For each segment, from when and until when its seconds hold. None if all always do."""
        self._since, self._until = -math.inf, math.inf
        """When the seconds of all segments hold."""

    def at(self, moment: float, store: LayerStore) -> Costs:
        """Return the seconds at a moment in milliseconds."""
        with self._lock:
            cursor = store.cursor(SPEEDS)
            if cursor is None:
                self._forget()
            elif cursor != self._cursor or not self._since <= moment < self._until:
                try:
                    self._update(self._outdated(moment, store), moment)
                except BaseException:
                    self._forget()
                    raise
                self._cursor = cursor
            return self._seconds

    def _outdated(self, moment: float, store: LayerStore) -> Iterator[tuple[Ints, pa.Table]]:
        """Return in blocks the segments whose records have changed, begun or ended, with those."""
        cursor = store.cursor(SPEEDS)
        follows = cursor and self._cursor and cursor.stack == self._cursor.stack
        change = store.change_since(SPEEDS, self._cursor) if follows else None
        if change is None or change.is_snapshot:
            self._forget()
            blocks = store.blocks(SPEEDS, BLOCK_BYTES)
            return ((distinct(array(block, "segment_id")), block) for block in blocks)
        ids = distinct(array(change.rows, "segment_id"))
        if self._periods is not None:
            ids = distinct(ids, self._graph.ids[~Periods(*self._periods).hold_at(moment)])
        cuts = np.flatnonzero(np.diff(store.sizes(ids).cumsum() // BLOCK_BYTES)) + 1
        return ((block, store.rows(SPEEDS, block)) for block in np.split(ids, cuts))

    def _update(self, blocks: Iterator[tuple[Ints, pa.Table]], moment: float) -> None:
        """Set the seconds of some segments anew, from the records that hold or else the graph."""
        turns, usual = self._network.turns, self._network.seconds.of_state
        seconds, least = self._seconds.of_state.copy(), self._seconds.least_per_cm
        for block, records in blocks:
            for tow in (False, True):
                states = self._states(block, tow)
                seconds[states[states >= 0]] = usual[states[states >= 0]]
            records = records.filter(records["to_id"].is_null())
            periods = Periods.of_speeds(records, self._graph.table)
            self._note_periods(block, array(records, "segment_id"), periods, moment)
            if len(records := records.filter(periods.hold_at(moment))):
                (speeds,) = numbers_in(records, "speed")
                paces = 0.036 / speeds.clip(CRAWL, self._profile.top_speed)  # seconds for a cm
                least = min(least, float(paces.min()) * self._network.centimetres.least_per_cm)
                for tow in (False, True):
                    self._apply(records, paces, tow, seconds)
        turns.copy_to_via_states(seconds)
        self._seconds = Costs(seconds, least)
        if self._periods is not None:
            self._since, self._until = self._periods[0].max(), self._periods[1].min()

    def _note_periods(self, block: Ints, ids: Ints, periods: Periods, moment: float) -> None:
        edges = np.append(periods.begins, periods.ends)
        if self._periods is None:
            if np.isinf(edges).all():
                return
            self._periods = np.tile([[-math.inf], [math.inf]], len(self._graph.ids))
        self._periods[:, self._graph.positions(block)] = [[-math.inf], [math.inf]]
        rows, is_past = np.tile(self._graph.positions(ids), 2), edges <= moment
        np.maximum.at(self._periods[0], rows[is_past], edges[is_past])
        np.minimum.at(self._periods[1], rows[~is_past], edges[~is_past])

    def _apply(
        self, records: pa.Table, paces: Floats, tow: bool, seconds: NDArray[np.float32]
    ) -> None:
        """Give each stretch the pace of its newest record. State n lies from 2n to 2n + 1."""
        states = self._states(array(records, "segment_id"), tow)
        own = (states >= 0) & in_direction(records, tow)
        if not own.any():
            return
        states, numbers = np.unique(states[own], return_inverse=True)
        starts, ends = (2 * numbers + array(records, name)[own] for name in ("start", "end"))
        edges = np.unique(np.append(starts, ends))
        newest = last_covering(edges.searchsorted(starts), edges.searchsorted(ends), len(edges) - 1)
        newest, shares = newest[newest >= 0], np.diff(edges)[newest >= 0]
        covered = np.bincount(numbers[newest], shares, len(states))
        paced = np.bincount(numbers[newest], shares * paces[own][newest], len(states))
        centimetres = self._network.centimetres.of_state[states]
        seconds[states] = paced * centimetres + (1 - covered).clip(0) * seconds[states]

    def _states(self, ids: Ints, tow: bool) -> Ints:
        """Return each segment's plain state in a direction, or -1 where that is closed."""
        return self._network.turns.base_states(2 * self._graph.positions(ids) + tow)


def last_covering(firsts: Ints, stops: Ints, count: int) -> Ints:
    """Return for each of `count` places the last range that has it, or -1.

    Any range is two blocks of 2^k places. Blocks are halved until they are single places, so
    the work does not grow with how much the ranges overlap.
    """
    newest = np.full(count, -1)
    levels = np.frexp(stops - firsts)[1] - 1
    for level in range(levels.max(initial=-1), -1, -1):
        ranges, size = np.flatnonzero(levels == level), 1 << level
        np.maximum.at(newest, firsts[ranges], ranges)
        np.maximum.at(newest, stops[ranges] - size, ranges)
        if half := size // 2:
            newest[half:] = np.maximum(newest[half:], newest[:-half])
    return newest
