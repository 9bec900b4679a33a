"""Records of speeds as arrays, and which of them counts where and when."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.columnar.batches import array
from graphium.graph.columnar.lists import spread
from graphium.layers.records import in_direction
from graphium.layers.scopes import MOTOR_MODES, Scope
from graphium.routing.live.periods import Periods, numbers_in
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Mode
from graphium.routing.rules.kinds import SECONDS_FOR_A_CM
from graphium.store.unpacked import Unpacked

CRAWL = 1
"""The km/h at which traffic that stands still is taken to move. A speed closes no road."""


@dataclass(frozen=True)
class SpeedRecords:
    """One mode's records on some segments, in the order of `by_precedence`."""

    rows: NDArray[np.int32]
    directions: Mask
    """Whether each is for the direction bkw, and whether for tow."""
    shares: NDArray[np.float32]
    paces: NDArray[np.float32]
    """The seconds for a centimetre."""
    periods: Periods

    @classmethod
    def of(
        cls, records: pa.Table, scopes: Sequence[Scope], codes: Ints, mode: Mode, graph: Unpacked
    ) -> Self:
        order = by_precedence(records, scopes, codes, mode)
        records, codes = records.take(order), codes[order]
        top_speeds = [
            np.inf if each.modes == (mode,) else PROFILES[mode].top_speed for each in scopes
        ]
        speeds = numbers_in(records, "speed")[0].clip(CRAWL, np.array(top_speeds)[codes])
        return cls(
            graph.positions(array(records, "segment_id")).astype(np.int32),
            np.column_stack([in_direction(records, False), in_direction(records, True)]),
            np.column_stack([array(records, "start"), array(records, "end")]).astype(np.float32),
            (SECONDS_FOR_A_CM / speeds).astype(np.float32),
            Periods.of_speeds(records, scopes, codes, graph.table),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, chosen: Mask) -> Self:
        if chosen.all():
            return self
        columns = self.rows[chosen], self.directions[chosen], self.shares[chosen]
        return type(self)(*columns, self.paces[chosen], self.periods.only(chosen))

    def timeline(self, since: float, until: float) -> tuple[Ints, Floats, Floats, Floats]:
        """Cut each arc's time wherever a record begins or ends, with a first piece from `since`.

        Return for each piece its arc, its begin, the share of the arc that has a speed, and the
        seconds for that share if the arc were a centimetre long. They rise by arc and then begin.
        """
        records, begins, ends = self.periods.unfolded(since, until)
        picked, tows = np.nonzero(self.directions[records] & (begins < until)[:, None])
        records = records[picked]
        edges = np.concatenate([[since, until], begins, ends]).clip(since, until)
        times, places = np.unique(edges, return_inverse=True)
        arcs = 2 * self.rows[records].astype(np.int64) + tows
        firsts, stops = (arcs * len(times) + each[picked] for each in np.split(places[2:], 2))
        keys, pieces = np.unique(np.append([firsts, stops], arcs * len(times)), return_inverse=True)
        firsts, stops, _ = np.split(pieces, 3)
        covered, paced = self._in_pieces(records, firsts, stops, len(keys))
        arcs, places = np.divmod(keys, len(times))
        kept = places < len(times) - 1
        return arcs[kept], times[places[kept]], covered[kept], paced[kept]

    def _in_pieces(
        self, records: Ints, firsts: Ints, stops: Ints, count: int
    ) -> tuple[Floats, Floats]:
        """Give each stretch, in each piece of time, the pace of the last record that has both."""
        is_whole = (self.shares[records] == (0, 1)).all(axis=1)
        last = last_covering(firsts[is_whole], stops[is_whole], count)
        wholes = np.append(records[is_whole], -1)[last]
        if is_whole.all():
            return (wholes >= 0).astype(float), np.where(wholes >= 0, self.paces[wholes], 0.0)
        parts, pieces = spread(firsts[~is_whole], (stops - firsts)[~is_whole])
        records = np.append(wholes[wholes >= 0], records[~is_whole][parts])
        order = np.argsort(records, kind="stable")
        records, pieces = records[order], np.append(np.flatnonzero(wholes >= 0), pieces)[order]
        starts, ends = 2.0 * pieces + self.shares[records].T  # piece n lies from 2n to 2n + 1
        edges = np.unique(np.append(starts, ends))
        last = last_covering(edges.searchsorted(starts), edges.searchsorted(ends), len(edges) - 1)
        last, shares = last[last >= 0], np.diff(edges)[last >= 0]
        paced = np.bincount(pieces[last], shares * self.paces[records[last]], count)
        return np.bincount(pieces[last], shares, count).astype(float), paced.astype(float)


def by_precedence(records: pa.Table, scopes: Sequence[Scope], codes: Ints, mode: Mode) -> Ints:
    """Return the positions of a mode's speeds, so that on a segment a later one overrules.

    That is the newer one. Of one write, it is one with modes or hours, wherever the file had it.
    """
    counts = np.array([scope.is_for(mode, MOTOR_MODES) for scope in scopes], bool)[codes]
    positions = np.flatnonzero(counts & np.asarray(records["to_id"].is_null(), bool))
    ranks = np.array([2 * bool(each.hours) + bool(each.modes) for each in scopes], np.int8)
    if len(set(ranks.tolist())) < 2:
        return positions
    keys = ranks[codes], array(records, "written"), array(records, "segment_id")
    return positions[np.lexsort([key[positions] for key in keys])]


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
