"""The validity intervals of a stored graph, from its versions and their closures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.analysis.history.roads import FOREVER, INTERVALS, PROPERTIES, intervals_of, merged
from graphium.graph.columnar.batches import array, end_nodes
from graphium.store.unpacked import Unpacked
from graphium.util.times import LATEST

_Changes = dict[int, list[int]]
"""By time, how many closures begin there less those that end: along a segment, and against it."""


@dataclass(frozen=True)
class Stored:
    """A version, which holds from `since` until the next one does."""

    since: int
    unpacked: Path
    closures: pa.Table
    """The layer's records as they lie on this version."""


def stored_intervals(versions: Sequence[Stored], way_ids: Sequence[int] | None = None) -> pa.Table:
    """Return the intervals of all ways, or of some. The versions come in the order of `since`."""
    intervals = INTERVALS.empty_table()
    for version, until in _periods(versions):
        segments = Unpacked(version.unpacked).table.select(["id", "node_ids", *PROPERTIES])
        if way_ids is not None:
            segments = segments.filter(pc.field("way_id").isin(way_ids))
        whole = _throughout(segments, version.since, until)
        closures = _closures(version.closures, version.since, until)
        intervals = merged(pa.concat_tables([intervals, *_under(closures, whole)]))
    return intervals


def change_times(versions: Sequence[Stored]) -> list[int]:
    """Return when a version takes over, and when a closure begins or ends."""
    times = {version.since for version in versions}
    for version, until in _periods(versions):
        times.update(*_closures(version.closures, version.since, until).values())
    return sorted(time for time in times if time < FOREVER)


def ways_of(versions: Sequence[Stored], segment_id: int) -> list[int]:
    """Return the ways that a segment has ever been part of."""
    tables = (Unpacked(version.unpacked).table.select(["id", "way_id"]) for version in versions)
    found = (table.filter(pc.field("id") == segment_id)["way_id"].to_pylist() for table in tables)
    return [way for ways in found for way in ways]


def _periods(versions: Sequence[Stored]) -> Iterator[tuple[Stored, int]]:
    """Yield each version with its end. Of those that begin together, only the last ever holds."""
    ends = [*(version.since for version in versions[1:]), FOREVER]
    return (pair for pair in zip(versions, ends, strict=False) if pair[0].since < pair[1])


def _throughout(segments: pa.Table, since: int, until: int) -> pa.Table:
    src, dst = end_nodes(segments)
    periods = {"since": np.full(len(src), since), "until": np.full(len(src), until)}
    return intervals_of(segments, src=src, dst=dst, **periods)


def _closures(records: pa.Table, since: int, until: int) -> dict[int, _Changes]:
    """Return what happens to each segment within a period. Closed turns do not count."""
    closures: dict[int, _Changes] = defaultdict(lambda: defaultdict(lambda: [0, 0]))
    for record in records.filter(records["to_id"].is_null()).to_pylist():
        fields = orjson.loads(record["data"])
        begins = max(fields.get("validFrom", record["written"] // 1000), since)
        ends = fields.get("validTo", until)
        ends = ends if ends <= min(until, LATEST) else until
        for side, tow in enumerate((True, False)):
            if begins < ends and record["direction_tow"] in (tow, None):
                closures[record["segment_id"]][begins][side] += 1
                closures[record["segment_id"]][ends][side] -= 1
    return closures


def _under(closures: dict[int, _Changes], intervals: pa.Table) -> Iterator[pa.Table]:
    """Yield the intervals that no closure touches, then the others in pieces."""
    is_touched = np.isin(array(intervals, "id"), list(closures))
    yield intervals.filter(~is_touched)
    pieces = []
    for interval in intervals.filter(is_touched).to_pylist():
        changes, along, against = closures[interval["id"]], 0, 0
        for since, until in pairwise(sorted({interval["since"], interval["until"], *changes})):
            along, against = along + changes[since][0], against + changes[since][1]
            tow = 0 if along else interval["access_tow"]
            bkw = 0 if against else interval["access_bkw"]
            closed = bool(along or against) and not (tow or bkw)
            state = {"access_tow": tow, "access_bkw": bkw, "closed": closed}
            pieces.append(interval | state | {"since": since, "until": until})
    yield pa.Table.from_pylist(pieces, INTERVALS)
