"""Which streets were cut off through a graph's versions and closures, and for how long."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from graphium.analysis.components.cut_off import Lost, OpenRoads, inherited, relatives
from graphium.analysis.components.report import Cause, CutOffStreet
from graphium.errors import TooLarge
from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.batches import array, rows_with
from graphium.models.streets import street_label
from graphium.routing.live.closures import Closures
from graphium.routing.request import Mode

MAX_STREETS = 100_000

_NEVER = np.iinfo(np.int64).min
_BY_CLOSURES, _BY_UPDATE, _CLOSED = 1, 2, 4
"""Why a segment cannot be reached at one time, as bits."""

State = tuple[int, pa.Table, Closures]
"""A time, and what holds from then on. The states of one version share their table."""


def cut_off_streets(
    states: Iterable[State], mode: Mode, tracks: bool = True, start: int | None = None
) -> list[CutOffStreet]:
    """Return each period of each street, by time and then the longest street first.

    What a version cuts off stays so until a later one joins it again. A period also covers
    the adjoining times in which the street is closed itself.
    """
    periods = _Periods()
    roads: OpenRoads | None = None
    by_updates: Lost | None = None
    for time, graph, closures in states:
        if roads is None or graph is not periods.graph:
            old, roads = roads, OpenRoads(graph, mode, tracks)
            kin = None if old is None else relatives(periods.graph, graph)
            by_updates = roads.lost_since(old, kin[0], by_updates) if old and kin else None
        else:
            kin = None
        why = np.zeros(len(graph), np.int8)
        if closures:
            why[roads.closed_by(closures)] = _CLOSED
            why[roads.lost_under(closures).either] = _BY_CLOSURES
        if by_updates:
            why[by_updates.either] = _BY_UPDATE
        periods.step(time, graph, kin, why)
    found = [
        each if start is None else _from(start, each)
        for each in periods.finish()
        if start is None or each.until is None or each.until > start
    ]
    return sorted(found, key=lambda each: (each.since, -each.length, each.street))


def answers_at(streets: Sequence[CutOffStreet], times: Iterable[int]) -> Iterator[dict[str, Any]]:
    """Yield what is cut off at each time, in the form of an analyser's answer."""
    for time in times:
        metres, segments = defaultdict[str, float](float), 0
        for each in streets:
            if _holds(time, each.since, each.until) and not any(
                _holds(time, *part) for part in each.closed
            ):
                metres[each.street] += each.length
                segments += each.segments
        longest = sorted(metres, key=lambda street: -metres[street])
        amounts = {"cutOff": segments, "kilometres": round(sum(metres.values(), 0.0) / 1000, 3)}
        yield {"time": time, "windowsize": None, **amounts, "streets": longest}


def _holds(time: int, since: int, until: int | None) -> bool:
    return since <= time and (until is None or time < until)


def _from(start: int, street: CutOffStreet) -> CutOffStreet:
    closed = [(max(a, start), b) for a, b in street.closed if b is None or b > start]
    since = max(street.since, start)
    return street.replace(since=since, began_earlier=street.since < start, closed=closed)


class _Periods:
    """Since when each segment of the latest version is unreachable, and the periods that ended."""

    graph: pa.Table = None

    def __init__(self) -> None:
        self._since: Ints = np.empty(0, np.int64)
        self._reasons: Ints = np.empty(0, np.int64)
        """All that have applied since then."""
        self._changes: dict[int, tuple[int, ...]] = {}
        """By row, the times at which it was closed and opened in turn."""
        self._over: list[CutOffStreet] = []

    def step(
        self, time: int, graph: pa.Table, kin: tuple[Ints, Ints] | None, why: np.ndarray
    ) -> None:
        if self.graph is None:
            self._since, self._reasons = np.full(len(graph), _NEVER), why
        parents, children = kin or (np.arange(len(graph)),) * 2
        since = inherited(self._since, parents, _NEVER)
        goes_on = (why != 0) & (since != _NEVER)
        is_over = ~inherited(goes_on, children, False)
        is_over[parents[goes_on]] = False
        self._end(is_over, time)
        self._reasons = why | goes_on * inherited(self._reasons, parents, 0)
        earlier, self._changes = self._changes, {}
        for row in np.flatnonzero(self._reasons & _CLOSED).tolist():
            times = earlier.get(parents[row], ()) if goes_on[row] else ()
            self._changes[row] = (
                times if len(times) % 2 == (why[row] == _CLOSED) else (*times, time)
            )
        self._since, self.graph = np.select([goes_on, why != 0], [since, time], _NEVER), graph

    def finish(self) -> list[CutOffStreet]:
        self._end(np.ones(len(self._since), bool), None)
        return self._over

    def _end(self, marked: Mask, until: int | None) -> None:
        if not len(rows := np.flatnonzero(marked & (self._reasons & ~_CLOSED != 0))):
            return
        columns = self.graph.select(["id", "way_id", "name", "length_cm"])
        segments = rows_with(columns, array(columns, "id")[rows])[1].to_pylist()
        streets = defaultdict[tuple[str, int, Cause, tuple[int, ...]], list[dict[str, Any]]](list)
        for row, segment in zip(rows.tolist(), segments, strict=True):
            label = street_label(segment["name"], segment["way_id"])
            cause = Cause.BOTH if self._reasons[row] & _BY_UPDATE else Cause.CLOSURES
            cause = Cause.UPDATE if self._reasons[row] == _BY_UPDATE else cause
            streets[label, int(self._since[row]), cause, self._changes.get(row, ())].append(segment)
        self._over += (
            CutOffStreet(
                street=street,
                since=since,
                until=until,
                closed=list(zip_longest(changes[::2], changes[1::2], fillvalue=until)),
                cause=cause,
                segments=len(own),
                length=sum(segment["length_cm"] for segment in own) / 100,
                way_ids=sorted({segment["way_id"] for segment in own} - {None}),
            )
            for (street, since, cause, changes), own in streets.items()
        )
        if len(self._over) > MAX_STREETS:
            raise TooLarge(
                f"streets were cut off more than {MAX_STREETS:,} times: "
                "give a start and an end that lie closer together"
            )
