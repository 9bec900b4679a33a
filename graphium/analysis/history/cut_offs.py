"""Which streets were cut off through a graph's versions and closures, and for how long."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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

State = tuple[int, pa.Table, Closures]
"""A time, and what holds from then on. The states of one version share their table."""


def cut_off_streets(
    states: Iterable[State], mode: Mode, tracks: bool = True, start: int | None = None
) -> list[CutOffStreet]:
    """Return each period of each street, by time and then the longest street first.

    What a version cuts off stays so until a later one joins it again.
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
        is_cut = by_update = by_updates.either if by_updates else np.zeros(len(graph), bool)
        if closures:
            is_cut = is_cut | roads.lost_under(closures).either
        periods.step(time, graph, kin, is_cut, by_update)
    found = [
        each if start is None else each.replace(since=max(each.since, start))
        for each in periods.finish()
        if start is None or each.until is None or each.until > start
    ]
    return sorted(found, key=lambda each: (each.since, -each.length, each.street))


def answers_at(streets: Sequence[CutOffStreet], times: Iterable[int]) -> Iterator[dict[str, Any]]:
    """Yield what is cut off at each time, in the form of an analyser's answer."""
    for time in times:
        metres, segments = defaultdict[str, float](float), 0
        for each in streets:
            if each.since <= time and (each.until is None or time < each.until):
                metres[each.street] += each.length
                segments += each.segments
        longest = sorted(metres, key=lambda street: -metres[street])
        amounts = {"cutOff": segments, "kilometres": round(sum(metres.values(), 0.0) / 1000, 3)}
        yield {"time": time, "windowsize": None, **amounts, "streets": longest}


class _Periods:
    """Since when each segment of the latest version is cut off, and the periods that are over."""

    graph: pa.Table = None

    def __init__(self) -> None:
        self._since: Ints = np.empty(0, np.int64)
        self._by_update: Mask = np.empty(0, bool)
        self._over: list[CutOffStreet] = []

    def step(
        self,
        time: int,
        graph: pa.Table,
        kin: tuple[Ints, Ints] | None,
        is_cut: Mask,
        by_update: Mask,
    ) -> None:
        if self.graph is None:
            self._since, self._by_update = np.full(len(graph), _NEVER), by_update
        parents, children = kin or (np.arange(len(graph)),) * 2
        since = inherited(self._since, parents, _NEVER)
        goes_on = is_cut & (since != _NEVER)
        is_over = ~inherited(goes_on, children, False)
        is_over[parents[goes_on]] = False
        self._end(is_over, time)
        self._by_update = np.where(goes_on, inherited(self._by_update, parents, False), by_update)
        self._since, self.graph = np.select([goes_on, is_cut], [since, time], _NEVER), graph

    def finish(self) -> list[CutOffStreet]:
        self._end(np.ones(len(self._since), bool), None)
        return self._over

    def _end(self, marked: Mask, until: int | None) -> None:
        if not len(rows := np.flatnonzero(marked & (self._since != _NEVER))):
            return
        columns = self.graph.select(["id", "way_id", "name", "length_cm"])
        segments = rows_with(columns, array(columns, "id")[rows])[1].to_pylist()
        streets = defaultdict[tuple[str, int, bool], list[dict[str, Any]]](list)
        for row, segment in zip(rows.tolist(), segments, strict=True):
            label = street_label(segment["name"], segment["way_id"])
            streets[label, int(self._since[row]), bool(self._by_update[row])].append(segment)
        self._over += (
            CutOffStreet(
                street=street,
                since=since,
                until=until,
                cause=Cause.UPDATE if by_update else Cause.CLOSURES,
                segments=len(own),
                length=sum(segment["length_cm"] for segment in own) / 100,
                way_ids=sorted({segment["way_id"] for segment in own} - {None}),
            )
            for (street, since, by_update), own in streets.items()
        )
        if len(self._over) > MAX_STREETS:
            raise TooLarge(
                f"streets were cut off more than {MAX_STREETS:,} times: "
                "give a start and an end that lie closer together"
            )
