"""What the layer `closures` closes at one time, as arrays of arcs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Self

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Floats, Ints, Mask, distinct, is_among
from graphium.graph.columnar.batches import array
from graphium.layers.lsm import LayerStore
from graphium.layers.records import in_direction
from graphium.models.layers import CLOSURES
from graphium.routing.periods import BLOCK_BYTES, Periods, zones_of_segments
from graphium.store.unpacked import Unpacked
from graphium.util.times import parse_time

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Closures:
    arcs: Ints = field(default_factory=_NONE.copy)
    """The arc of each closed stretch, rising."""
    shares: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """Where each stretch begins and ends, in the direction of travel."""
    turns: Ints = field(default_factory=_NONE.copy)
    """As `turn_keys` gives them, rising."""
    period: tuple[float, float] = (-math.inf, math.inf)
    """The milliseconds in which no closure begins or ends."""

    @classmethod
    def at(cls, moment: float | str, store: LayerStore, graph: Unpacked) -> Self:
        """Return what is closed at some milliseconds, or at a time that is local to each road."""
        arcs: list[Ints] = [_NONE]
        shares, turns, since, until = [np.empty((0, 2))], [], -math.inf, math.inf
        for records in store.blocks(CLOSURES, BLOCK_BYTES):
            periods = Periods.of_closures(records)
            if isinstance(moment, str):
                records = records.filter(_hold_locally(moment, periods, records, graph.table))
            else:
                records = records.filter(periods.hold_at(moment))
                earliest, latest = periods.unchanged_around(moment)
                since, until = max(since, earliest), min(until, latest)
            turns.append(_turns(records.filter(records["to_id"].is_valid()), graph))
            block = _stretches(records.filter(records["to_id"].is_null()), graph)
            arcs.append(block[0])
            shares.append(block[1])
        return cls(np.concatenate(arcs), np.concatenate(shares), distinct(*turns), (since, until))

    def with_segments(self, rows: Iterable[int]) -> Self:
        """Return these closures and some whole segments, in both directions."""
        more = np.array([2 * row + tow for row in rows for tow in (0, 1)], np.int64)
        arcs = np.append(self.arcs, more)
        shares = np.vstack([self.shares, np.tile([0.0, 1.0], (len(more), 1))])
        order = np.argsort(arcs, kind="stable")
        return type(self)(arcs[order], shares[order], self.turns, self.period)

    def __bool__(self) -> bool:
        return bool(len(self.arcs) or len(self.turns))

    def block(self, arc: int, start: float, end: float) -> bool:
        """Tell whether any part of an arc between two shares is closed."""
        if not (len(self.arcs) and start < end):
            return False
        lows, highs = self.shares[slice(*self.arcs.searchsorted([arc, arc + 1]))].T
        is_point = (lows == highs) & (start <= lows) & (lows <= end)
        return bool((is_point | (start < highs) & (lows < end)).any())

    def ban(self, arcs: Ints, to_arcs: Ints) -> Mask:
        """Tell for each of some turns whether it is closed."""
        return is_among(turn_keys(arcs, to_arcs), self.turns)


def turn_keys(arcs: Ints, to_arcs: Ints) -> Ints:
    return arcs.astype(np.int64) << 32 | to_arcs


def _hold_locally(time: str, periods: Periods, records: pa.Table, graph: pa.Table) -> Mask:
    moments, in_zone = np.zeros(len(records)), cache(partial(parse_time, time))
    is_timed = np.isfinite(periods.begins) | np.isfinite(periods.ends)
    zones = zones_of_segments(graph, array(records, "segment_id")[is_timed])
    moments[is_timed] = np.fromiter(map(in_zone, zones), float)
    return periods.hold_at(moments)


def _turns(records: pa.Table, graph: Unpacked) -> Ints:
    arcs, to_arcs = (
        2 * graph.positions(array(records, segment)) + array(records, tow)
        for segment, tow in (("segment_id", "direction_tow"), ("to_id", "to_tow"))
    )
    return turn_keys(arcs, to_arcs)


def _stretches(records: pa.Table, graph: Unpacked) -> tuple[Ints, Floats]:
    rows = graph.positions(array(records, "segment_id"))
    along = np.column_stack([array(records, "start"), array(records, "end")])
    tow, bkw = in_direction(records, True), in_direction(records, False)
    arcs = np.append(2 * rows[tow] + 1, 2 * rows[bkw])
    order = np.argsort(arcs, kind="stable")
    return arcs[order], np.vstack([along[tow], 1 - along[bkw, ::-1]])[order]
