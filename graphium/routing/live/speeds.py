"""One network's seconds under the layer `speeds`, kept in step with its store."""

import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints, distinct, is_among, run_starts
from graphium.graph.columnar.batches import array
from graphium.graph.columnar.lists import equal_pairs
from graphium.layers.lsm import Cursor, LayerStore
from graphium.layers.scopes import scopes_of
from graphium.models.layers import SPEEDS
from graphium.routing.live.periods import BLOCK_BYTES, window_around
from graphium.routing.live.speed_records import SpeedRecords
from graphium.routing.network import Network
from graphium.routing.request import Mode
from graphium.store.unpacked import Unpacked

_KEPT_WINDOWS, _KEPT_BYTES = 32, 128 << 20
_MAX_ADDED_BLOCKS = 100
"""After so many small blocks of timed records, the layer is read afresh in large ones."""

_Block = tuple[Ints, SpeedRecords]
"""The rising rows of some segments, and all their records."""


@dataclass(frozen=True)
class TravelTimes:
    """A state takes the value of its last change that has begun, or else its first."""

    first: NDArray[np.float32]
    """The seconds of each state at `since`."""
    states: NDArray[np.int32]
    """Those that change later, rising."""
    offsets: NDArray[np.int64]
    begins: Floats
    """The milliseconds of each change, rising for each state."""
    values: NDArray[np.float32]
    least_ratio: float = 1.0
    """No state takes less than this share of its seconds in the network."""
    since: float = -math.inf
    until: float = math.inf
    """Between these times, no change is missing."""

    @classmethod
    def of(cls, seconds: NDArray[np.float32]) -> Self:
        """Return seconds that never change."""
        none = np.empty(0)
        return cls(seconds, none.astype(np.int32), np.zeros(1, np.int64), none, seconds[:0].copy())


class _Window(NamedTuple):
    seconds: TravelTimes
    cursor: Cursor | None


class LiveTravelTimes:
    """Searches that are under way keep the arrays they have, so a change makes new ones.

    Segments whose records always hold are worked out once. The other segments' records are kept
    as arrays, from which the seconds of a window of time are made.
    """

    def __init__(self, graph: Unpacked, network: Network, mode: Mode) -> None:
        self._graph, self._network, self._mode = graph, network, mode
        self._lock = threading.Lock()
        self._usual = TravelTimes.of(network.seconds)
        self._steady = _Window(self._usual, None)
        self._timed: list[SpeedRecords] = []
        self._added_blocks = 0
        self._windows: list[_Window] = []
        """From the one that was used longest ago."""
        turns = network.turns
        self._via_states = turns.base_count + np.argsort(turns.arcs[turns.base_count :])
        self._via_arcs = turns.arcs[self._via_states]

    def during(self, since: float, until: float, store: LayerStore) -> TravelTimes:
        """Return the same object for as long as it will do. Times are in milliseconds."""
        with self._lock:
            window = self._kept(since, until, store)
            if window is None:
                self._follow(store)
                if not self._timed:
                    return self._steady.seconds
                window = self._new_window(*window_around(since, until))
            self._windows.append(window)
            return window.seconds

    def _kept(self, since: float, until: float, store: LayerStore) -> _Window | None:
        """Take out a window that covers a time, and bring it up to date."""
        for at, (seconds, cursor) in reversed(list(enumerate(self._windows))):
            if seconds.since <= since and until <= seconds.until:
                window = self._windows.pop(at)
                if not store.has_news(SPEEDS, cursor):
                    return window
                if blocks := self._changes(cursor, store):
                    return _Window(self._with(seconds, blocks), store.cursor(SPEEDS))
                break
        return None

    def _new_window(self, since: float, until: float) -> _Window:
        blocks = ((distinct(records.rows), records) for records in self._timed)
        new = self._with(replace(self._steady.seconds, since=since, until=until), blocks)
        size = new.first.nbytes + new.begins.nbytes + new.values.nbytes
        del self._windows[: -min(_KEPT_WINDOWS, _KEPT_BYTES // (size + 1) + 1)]
        return _Window(new, self._steady.cursor)

    def _follow(self, store: LayerStore) -> None:
        """Bring the steady seconds and the timed records up to date."""
        (seconds, cursor), timed = self._steady, self._timed
        if not store.has_news(SPEEDS, cursor):
            return
        blocks = self._changes(cursor, store) if self._added_blocks < _MAX_ADDED_BLOCKS else None
        self._steady, self._timed = _Window(self._usual, None), []
        if blocks is None:
            seconds, timed, self._added_blocks = self._usual, [], 0
        added: list[SpeedRecords] = []
        changed: list[Ints] = []

        def steady() -> Iterator[_Block]:
            for rows, records in blocks or self._all(store):
                is_timed = is_among(records.rows, records.rows[records.periods.are_timed])
                added.extend([records.only(is_timed)] if is_timed.any() else [])
                changed.extend([rows] if timed else [])
                yield rows, records.only(~is_timed)

        seconds, rows = self._with(seconds, steady()), distinct(*changed)
        kept = (records.only(~is_among(records.rows, rows)) for records in timed)
        self._steady, self._timed = (
            _Window(seconds, store.cursor(SPEEDS)),
            [*filter(len, kept), *added],
        )
        self._added_blocks += bool(blocks and added)

    def _all(self, store: LayerStore) -> Iterator[_Block]:
        for rows in store.blocks(SPEEDS, BLOCK_BYTES):
            records = SpeedRecords.of(rows, *scopes_of(rows), self._mode, self._graph)
            yield distinct(records.rows), records

    def _changes(self, cursor: Cursor | None, store: LayerStore) -> Iterator[_Block] | None:
        """Return the segments that have changed since a cursor, if the store can tell."""
        if not store.can_tell_change(SPEEDS, cursor):
            return None

        def block(ids: Ints) -> _Block:
            rows = store.rows(SPEEDS, ids)
            records = SpeedRecords.of(rows, *scopes_of(rows), self._mode, self._graph)
            return self._graph.positions(ids), records

        ids = distinct(array(store.change_since(SPEEDS, cursor).rows, "segment_id"))
        cuts = np.flatnonzero(np.diff(store.sizes(ids).cumsum() // BLOCK_BYTES)) + 1
        return map(block, np.split(ids, cuts))

    def _with(self, earlier: TravelTimes, blocks: Iterable[_Block]) -> TravelTimes:
        """Set the seconds of some segments anew, from their records or else the network."""
        usual, first, ratio = self._network.seconds, earlier.first, earlier.least_ratio
        touched: list[Ints] = []
        changes = []
        for rows, records in blocks:
            _, states = self._states(np.column_stack([2 * rows, 2 * rows + 1]).ravel())
            touched.extend([states] if len(earlier.states) else [])
            if not len(records) and np.array_equal(first[states], usual[states]):
                continue
            first = first.copy() if first is earlier.first else first
            first[states] = usual[states]
            states, begins, values = self._timeline(records, earlier.since, earlier.until)
            is_first, is_faster = begins == earlier.since, values < usual[states]
            first[states[is_first]] = values[is_first]
            changes.append((states[~is_first], begins[~is_first], values[~is_first]))
            ratio = float((values[is_faster] / usual[states[is_faster]]).min(initial=ratio))
        states = earlier.states.repeat(np.diff(earlier.offsets))
        kept = ~is_among(states, distinct(*touched))
        if first is earlier.first and kept.all():
            return earlier
        changes.insert(0, (states[kept], earlier.begins[kept], earlier.values[kept]))
        states, begins, values = map(np.concatenate, zip(*changes, strict=True))
        order = np.argsort(states, kind="stable")
        starts = np.flatnonzero(run_starts(states := states[order]))
        columns = states[starts], np.append(starts, len(states)), begins[order], values[order]
        return TravelTimes(first, *columns, ratio, earlier.since, earlier.until)

    def _timeline(
        self, records: SpeedRecords, since: float, until: float
    ) -> tuple[NDArray[np.int32], Floats, NDArray[np.float32]]:
        """Return the state, the begin and the seconds of each first value and each change."""
        arcs, begins, covered, paced = records.timeline(since, until)
        differs = run_starts(arcs)
        differs[1:] |= (covered[1:] != covered[:-1]) | (paced[1:] != paced[:-1])
        pieces, states = self._states(arcs[differs])
        pieces = np.flatnonzero(differs)[pieces]
        values = paced[pieces] * self._network.centimetres[states]
        values += (1 - covered[pieces]).clip(0) * self._network.seconds[states]
        return states, begins[pieces], values.astype(np.float32)

    def _states(self, arcs: Ints) -> tuple[Ints, NDArray[np.int32]]:
        """Return all states of some arcs, each with the position of its arc among them."""
        bases = self._network.turns.base_states(arcs)
        owners, vias = equal_pairs(arcs, self._via_arcs)
        states = np.append(bases[bases >= 0], self._via_states[vias]).astype(np.int32)
        return np.append(np.flatnonzero(bases >= 0), owners), states
