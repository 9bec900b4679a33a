"""The validity intervals of a stored graph, from its versions and their closures."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from operator import or_
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.analysis.history.roads import FOREVER, INTERVALS, PROPERTIES, intervals_of, merged
from graphium.errors import InvalidInput, TooLarge
from graphium.graph.columnar.arrays import Ints, distinct
from graphium.graph.columnar.batches import array, end_nodes
from graphium.layers.records import in_direction
from graphium.layers.scopes import Scope, scopes_of
from graphium.routing.live.closures import Closures
from graphium.routing.live.periods import Periods
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Mode
from graphium.routing.topology.turns import turn_keys
from graphium.store.unpacked import Unpacked
from graphium.util.times import LATEST

MAX_RECURRENCES = 1_000_000
"""The most days that recurring closures are followed for, summed over them."""

_DAY, _ALL_MODES = 86_400_000, ~0

_Changes = dict[int, Counter[tuple[bool, int]]]
"""By time, how many closures begin there less those that end, for each direction and modes."""


@dataclass(frozen=True)
class Stored:
    """A version, which holds from `since` until the next one does."""

    since: int
    unpacked: Path
    closures: pa.Table
    """The layer's records as they lie on this version."""


def stored_intervals(
    versions: Sequence[Stored], way_ids: Sequence[int] | None = None, last: int = 0
) -> pa.Table:
    """Return the intervals of all ways, or of some. The versions come in the order of `since`.

    Closures that recur are followed to the end of today, or to the time `last` if that is later.
    """
    intervals = INTERVALS.empty_table()
    for version, until in _periods(versions):
        segments = Unpacked(version.unpacked).table.select(["id", "node_ids", *PROPERTIES])
        if way_ids is not None:
            segments = segments.filter(pc.field("way_id").isin(way_ids))
        whole = _throughout(segments, version.since, until)
        closures = _closures(version, until, max(last + 1, end_of_today()))
        intervals = merged(pa.concat_tables([intervals, *_under(closures, whole)]))
    return intervals


def change_times(versions: Sequence[Stored]) -> list[int]:
    """Return when a version takes over, and when a closure begins or ends."""
    times = {version.since for version in versions}
    for version, until in _periods(versions):
        times.update(*_closures(version, until, end_of_today()).values())
    return sorted(each for each in times if each < FOREVER)


def states(
    versions: Sequence[Stored], mode: Mode, start: int | None, end: int | None, limit: int
) -> Iterator[tuple[int, pa.Table, Closures]]:
    """Yield each time at which a mode's roads change, with the graph and closures from then on.

    Until just before `start`, only versions count. Closures may change at most `limit` times.
    """
    stop = FOREVER if end is None else end + 1
    horizon, planned = end_of_today() if end is None else stop, []
    for version, until in _periods(versions):
        if version.since < stop:
            graph, until = Unpacked(version.unpacked).table, min(until, stop)
            scopes, codes = scopes_of(version.closures)
            is_for = np.array([scope.is_for(mode) for scope in scopes], bool)[codes]
            records = version.closures.filter(is_for)
            since = version.since if start is None else max(start - 1, version.since)
            periods = _within(records, graph, since, until)
            if start and start >= horizon and (periods.ends[periods.recur] > start).any():
                raise InvalidInput("closures recur after this start in the future: give an end too")
            steps = defaultdict[int, Counter[int]](Counter, {version.since: Counter()})
            for row, begin, over in _times(periods, horizon):
                steps[begin][row] += 1
                steps[over][row] -= 1
            planned.append((graph, records, sorted(s for s in steps.items() if s[0] < until)))
    if sum(len(changes) - 1 for *_, changes in planned) > limit:
        raise TooLarge(
            f"this server follows closures through {limit:,} changes at most on this graph: "
            "give a start and an end that lie closer together"
        )
    for graph, records, changes in planned:
        holding = Counter[int]()
        for moment, change in changes:
            holding += change
            yield moment, graph, _closed(records.take(np.fromiter(holding, int)), graph)


def ways_of(versions: Sequence[Stored], segment_id: int) -> list[int]:
    """Return the ways that a segment has ever been part of."""
    tables = (Unpacked(version.unpacked).table.select(["id", "way_id"]) for version in versions)
    found = (table.filter(pc.field("id") == segment_id)["way_id"].to_pylist() for table in tables)
    return [way for ways in found for way in ways]


def end_of_today() -> int:
    return (int(time.time() * 1000) // _DAY + 1) * _DAY


def _periods(versions: Sequence[Stored]) -> Iterator[tuple[Stored, int]]:
    """Yield each version with its end. Of those that begin together, only the last ever holds."""
    ends = [*(version.since for version in versions[1:]), FOREVER]
    return (pair for pair in zip(versions, ends, strict=False) if pair[0].since < pair[1])


def _throughout(segments: pa.Table, since: int, until: int) -> pa.Table:
    src, dst = end_nodes(segments)
    periods = {"since": np.full(len(src), since), "until": np.full(len(src), until)}
    return intervals_of(segments, src=src, dst=dst, **periods)


def _closed(records: pa.Table, graph: pa.Table) -> Closures:
    """Return only the arcs and the turns of some closures."""

    def arcs(rows: pa.Table, column: str) -> Ints:
        return 2 * array(graph, "id").searchsorted(array(rows, column))

    roads, turns = (records.filter(f(records["to_id"])) for f in (pc.is_null, pc.is_valid))
    closed = (arcs(roads, "segment_id")[in_direction(roads, tow)] + tow for tow in (True, False))
    tails = arcs(turns, "segment_id") + array(turns, "direction_tow")
    heads = arcs(turns, "to_id") + array(turns, "to_tow")
    return Closures(distinct(*closed), turns=distinct(turn_keys(tails, heads)))


def _closures(version: Stored, until: int, horizon: int) -> dict[int, _Changes]:
    """Return what happens to each segment while a version holds. Closed turns do not count."""
    closures: dict[int, _Changes] = defaultdict(lambda: defaultdict(Counter))
    records = version.closures.filter(version.closures["to_id"].is_null())
    scopes, codes = scopes_of(records)
    periods = _within(records, Unpacked(version.unpacked).table, version.since, until)
    places = records.select(["segment_id", "direction_tow"]).to_pylist()
    for row, begin, end in _times(periods, horizon):
        place, modes = places[row], _access(scopes[codes[row]])
        for tow in (True, False) if place["direction_tow"] is None else [place["direction_tow"]]:
            closures[place["segment_id"]][begin][tow, modes] += 1
            closures[place["segment_id"]][min(end, until)][tow, modes] -= 1
    return closures


def _within(records: pa.Table, graph: pa.Table, since: int, until: int) -> Periods:
    """A closure that names no begin counts from when it was written."""
    periods = Periods.of_closures(records, *scopes_of(records), graph)
    begins = np.where(np.isinf(periods.begins), array(records, "written") // 1000, periods.begins)
    ends = np.where(periods.ends <= min(until, LATEST), periods.ends, until)
    return replace(periods, begins=begins.clip(since), ends=ends)


def _times(periods: Periods, horizon: int) -> Iterator[tuple[int, int, int]]:
    """Yield the record, begin and end of each time that one holds, recurring until a horizon."""
    recur = periods.recur
    begins, ends = periods.begins[recur], periods.ends[recur].clip(max=horizon)
    if (ends - begins).clip(0).sum() > MAX_RECURRENCES * _DAY:
        raise TooLarge(
            f"closures would recur on more than {MAX_RECURRENCES:,} days in all: "
            "ask for earlier times, or give the closures a validFrom and a validTo"
        )
    for row, number in enumerate(periods.numbers.tolist()):
        since, until = int(periods.begins[row]), int(periods.ends[row])
        followed = min(until, horizon + 7 * _DAY)  # so that the last time ends when it should
        for begin, end in periods.schedules[number].during(since, followed).tolist():
            begin, end = max(begin, since), until if end >= followed else end
            if begin < end and (begin < horizon or not recur[row]):
                yield row, int(begin), int(end)


def _access(scope: Scope) -> int:
    """Return the modes that a closure takes away. No mode stands for wheelchairs alone."""
    modes = (Mode(mode) for mode in scope.modes if mode != Mode.PEDESTRIAN_BARRIERFREE)
    return sum(PROFILES[mode].access for mode in modes) if scope.modes else _ALL_MODES


def _under(closures: dict[int, _Changes], intervals: pa.Table) -> Iterator[pa.Table]:
    """Yield the intervals that no closure touches, then the others in pieces."""
    is_touched = np.isin(array(intervals, "id"), list(closures))
    yield intervals.filter(~is_touched)
    pieces = []
    for interval in intervals.filter(is_touched).to_pylist():
        changes, holding = closures[interval["id"]], Counter[tuple[bool, int]]()
        for since, until in pairwise(sorted({interval["since"], interval["until"], *changes})):
            holding.update(changes[since])
            along, against = (
                reduce(or_, (modes for way, modes in +holding if way == tow), 0)
                for tow in (True, False)
            )
            tow, bkw = interval["access_tow"] & ~along, interval["access_bkw"] & ~against
            closed = bool(along or against) and not (tow or bkw)
            state = {"access_tow": tow, "access_bkw": bkw, "closed": closed}
            pieces.append(interval | state | {"since": since, "until": until})
    yield pa.Table.from_pylist(pieces, INTERVALS)
