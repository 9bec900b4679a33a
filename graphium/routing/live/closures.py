"""What the layer `closures` closes for a mode, as arrays of arcs."""

import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Self

import numpy as np
import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Floats, Ints, Mask, is_among
from graphium.graph.columnar.batches import array
from graphium.layers.lsm import Cursor, LayerStore
from graphium.layers.records import in_direction, only
from graphium.layers.scopes import scopes_of
from graphium.models.layers import CLOSURES
from graphium.routing.live.periods import BLOCK_BYTES, Periods, window_around, zones_of_segments
from graphium.routing.request import Mode
from graphium.routing.topology.turns import turn_keys
from graphium.store.unpacked import Unpacked
from graphium.util.times import parse_time

_KEPT_WINDOWS, _KEPT_ENTRIES = 32, 1 << 22
_ARRAYS = "arcs", "shares", "begins", "ends", "turns", "turn_begins", "turn_ends"

_no_ints, _no_floats = np.empty(0, np.int64).copy, np.empty(0).copy


@dataclass(frozen=True)
class Closures:
    """Each stretch or turn is closed from its begin until before its end, in milliseconds."""

    arcs: Ints = field(default_factory=_no_ints)
    """The arc of each closed stretch, rising. One that recurs is here once for each time."""
    shares: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """Where each stretch begins and ends, in the direction of travel."""
    begins: Floats = field(default_factory=_no_floats)
    ends: Floats = field(default_factory=_no_floats)
    turns: Ints = field(default_factory=_no_ints)
    """As `turn_keys` gives them, rising."""
    turn_begins: Floats = field(default_factory=_no_floats)
    turn_ends: Floats = field(default_factory=_no_floats)
    since: float = -math.inf
    until: float = math.inf
    """Between these times, no closure is missing."""

    @classmethod
    def during(
        cls, since: float, until: float, mode: Mode, store: LayerStore, graph: Unpacked
    ) -> Self:
        """Return what is closed between some milliseconds, and perhaps more."""
        parts, earliest, latest = [], -math.inf, math.inf
        for records, periods in _blocks(mode, store, graph):
            earliest = periods.ends[periods.ends <= since].max(initial=earliest)
            if (periods.recur & (since < periods.ends)).any():
                earliest, latest = since, until
            rows, begins, ends = periods.unfolded(since, until)
            parts.append(cls._of(records.drop_columns("data").take(rows), begins, ends, graph))
        return replace(cls._joined(parts), since=float(earliest), until=latest)

    @classmethod
    def at(cls, moment: float | str, mode: Mode, store: LayerStore, graph: Unpacked) -> Self:
        """Return what is closed at some milliseconds, or at a time that is local to each road."""
        parts = []
        for records, periods in _blocks(mode, store, graph):
            at = _locally(moment, periods, records, graph) if isinstance(moment, str) else moment
            hold = periods.hold_at(at)
            parts.append(
                cls._of(only(records, hold), periods.begins[hold], periods.ends[hold], graph)
            )
        return cls._joined(parts)

    def with_segments(self, rows: Iterable[int]) -> Self:
        """Return these closures and some whole segments, in both directions and for good."""
        more = np.array([2 * row + tow for row in rows for tow in (0, 1)], np.int64)
        arcs, for_good = np.append(self.arcs, more), np.full(len(more), math.inf)
        order = np.argsort(arcs, kind="stable")
        return replace(
            self,
            arcs=arcs[order],
            shares=np.vstack([self.shares, np.tile([0.0, 1.0], (len(more), 1))])[order],
            begins=np.append(self.begins, -for_good)[order],
            ends=np.append(self.ends, for_good)[order],
        )

    def __bool__(self) -> bool:
        return bool(len(self.arcs) or len(self.turns))

    def ban(self, arcs: Ints, to_arcs: Ints) -> Mask:
        """Tell for each of some turns whether it is among the closed ones."""
        return is_among(turn_keys(arcs, to_arcs), self.turns)

    @classmethod
    def _of(cls, records: pa.Table, begins: Floats, ends: Floats, graph: Unpacked) -> Self:
        """Return closures whose turns are yet to be sorted."""
        is_turn = np.asarray(records["to_id"].is_valid(), bool)
        rows = graph.positions(array(records, "segment_id"))
        along = np.column_stack([array(records, "start"), array(records, "end")])
        tow, bkw = (np.flatnonzero(in_direction(records, way) & ~is_turn) for way in (True, False))
        arcs = np.append(2 * rows[tow] + 1, 2 * rows[bkw])
        order = np.argsort(arcs, kind="stable")
        shares, own = np.vstack([along[tow], 1 - along[bkw, ::-1]]), np.append(tow, bkw)[order]
        turns = _turns(records.filter(is_turn), graph), begins[is_turn], ends[is_turn]
        return cls(arcs[order], shares[order], begins[own], ends[own], *turns)

    @classmethod
    def _joined(cls, parts: list[Self]) -> Self:
        """Empty the list. Its memory is let go an array at a time."""
        pieces = {name: [getattr(part, name) for part in [cls(), *parts]] for name in _ARRAYS}
        parts.clear()
        arcs, shares, begins, ends, *turns = (np.concatenate(pieces.pop(name)) for name in _ARRAYS)
        order = np.argsort(turns[0], kind="stable")
        return cls(arcs, shares, begins, ends, turns[0][order], turns[1][order], turns[2][order])


class CurrentClosures:
    """A graph's closures, kept in step with their store. Modes share them unless one is named."""

    def __init__(self, graph: Unpacked) -> None:
        self._graph = graph
        self._lock = threading.Lock()
        self._cursor: Cursor | None = None
        self._names_modes = False
        self._windows: list[tuple[Mode, Closures]] = []
        """From the one that was used longest ago."""

    def during(self, since: float, until: float, mode: Mode, store: LayerStore) -> Closures:
        """Return the same object for as long as it will do."""
        with self._lock:
            if (cursor := store.cursor(CLOSURES)) != self._cursor:
                blocks = store.blocks(CLOSURES, BLOCK_BYTES)
                self._names_modes = any(one.modes for each in blocks for one in scopes_of(each)[0])
                self._windows, self._cursor = [], cursor
            mode = mode if self._names_modes else Mode.CAR
            for at, (its_mode, found) in enumerate(self._windows):
                if its_mode == mode and found.since <= since and until <= found.until:
                    self._windows.append(self._windows.pop(at))
                    return found
            self._make_room()
            found = Closures.during(*window_around(since, until), mode, store, self._graph)
            self._windows.append((mode, found))
            return found

    def _make_room(self) -> None:
        del self._windows[:-_KEPT_WINDOWS]
        while sum(len(each.arcs) + len(each.turns) for _, each in self._windows) > _KEPT_ENTRIES:
            del self._windows[0]


def closing(graph: pa.Table, ids: Iterable[int], closures: Closures | None = None) -> Closures:
    """Return closures that also have some whole segments, in both directions."""
    known, wanted, closures = array(graph, "id"), np.fromiter(ids, np.int64), closures or Closures()
    if len(unknown := wanted[~is_among(wanted, known)]):
        is_way = graph["way_id"].index(int(unknown[0])).as_py() >= 0
        hint = f", but a way, which `graphium cutoff` takes as way/{unknown[0]}" * is_way
        raise InvalidInput(
            f"cannot close {unknown[0]}: the graph has no segment with that id{hint}"
        )
    return closures.with_segments(known.searchsorted(wanted))


def _blocks(mode: Mode, store: LayerStore, graph: Unpacked) -> Iterator[tuple[pa.Table, Periods]]:
    for records in store.blocks(CLOSURES, BLOCK_BYTES):
        scopes, codes = scopes_of(records)
        counts = np.array([scope.is_for(mode) for scope in scopes])[codes]
        if len(records := only(records, counts)):
            yield records, Periods.of_closures(records, scopes, codes[counts], graph.table)


def _locally(time: str, periods: Periods, records: pa.Table, graph: Unpacked) -> Floats:
    """Return the moment at which each record's road has a local time, where that matters."""
    moments, in_zone = np.zeros(len(records)), cache(partial(parse_time, time))
    zones = zones_of_segments(graph.table, array(records, "segment_id")[periods.are_timed])
    moments[periods.are_timed] = np.fromiter(map(in_zone, zones), float)
    return moments


def _turns(records: pa.Table, graph: Unpacked) -> Ints:
    arcs, to_arcs = (
        2 * graph.positions(array(records, segment)) + array(records, tow)
        for segment, tow in (("segment_id", "direction_tow"), ("to_id", "to_tow"))
    )
    return turn_keys(arcs, to_arcs)
