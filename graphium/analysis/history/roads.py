"""Roads as events: a vertex is a junction or a dead end, and an edge is a segment.

Every source of roads first gives *intervals*: rows that tell how a segment was from `since` up to,
but not including, `until`. Those of one segment do not overlap.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.analysis.history.events import Op, event_table, together
from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.batches import array
from graphium.graph.schema import SCHEMA
from graphium.osm.input.history import OPEN_END, read_history
from graphium.osm.intervals import segment_intervals
from graphium.util.progress import Progress

FOREVER = np.iinfo(np.int64).max

PROPERTIES = (
    *("way_id", "length_cm", "name", "street_type", "frc", "tunnel", "bridge"),
    *("max_speed_tow", "max_speed_bkw", "lanes_tow", "lanes_bkw", "access_tow", "access_bkw"),
)
INTERVALS = pa.schema(
    [
        *((name, pa.int64()) for name in ("id", "since", "until", "src", "dst")),
        ("closed", pa.bool_()),  # by a closure, in every direction
        *(SCHEMA.field(name) for name in PROPERTIES),
    ]
)


def osm_intervals(paths: Sequence[Path], progress: Progress) -> pa.Table:
    history, blocks = read_history(paths, progress), []
    progress("cutting roads through time", None)
    for block in segment_intervals(history):
        until = array(block, "until")
        until = np.where(until == OPEN_END, FOREVER, until * 1000)
        blocks.append(merged(intervals_of(block, since=array(block, "since") * 1000, until=until)))
    if not sum(map(len, blocks)):
        raise InvalidInput(
            f"there are no roads with coordinates in {history.name}: "
            "with change files, give the map that they change too"
        )
    return pa.concat_tables(blocks)


def intervals_of(segments: pa.Table, **columns: object) -> pa.Table:
    """Take the columns of intervals from a table, or from those given. Missing text is empty."""
    given: dict[str, object] = {"closed": np.zeros(len(segments), bool)}
    given |= {name: segments[name] for name in segments.column_names}
    given |= {name: segments[name].fill_null("") for name in ("name", "street_type")} | columns
    return pa.table([given[name] for name in INTERVALS.names], schema=INTERVALS)


def merged(intervals: pa.Table) -> pa.Table:
    """Sort by segment and time, and join the intervals between which nothing changed."""
    intervals = intervals.sort_by([("id", "ascending"), ("since", "ascending")]).combine_chunks()
    goes_on = _goes_on(
        intervals, [name for name in INTERVALS.names if name not in ("since", "until")]
    )
    return intervals_of(
        intervals.filter(~np.roll(goes_on, 1)), until=array(intervals, "until")[~goes_on]
    )


def road_events(intervals: pa.Table) -> pa.Table:
    """Any change adds a segment anew. A closed one is no edge, but its ends stay vertices."""
    closed = intervals["closed"]
    open_, closed = intervals.filter(pc.invert(closed)), intervals.filter(closed)
    ended = open_.filter(~_goes_on(open_, ["id", "src", "dst"]) & (array(open_, "until") < FOREVER))

    def edges(op: Op, rows: pa.Table, time: str, properties: Sequence[str]) -> pa.Table:
        values = {name: rows[name] for name in properties}
        return event_table(op, array(rows, time), rows["src"], rows["dst"], rows["id"], values)

    return together(
        [
            edges(Op.ADD_EDGE, open_, "since", PROPERTIES),
            edges(Op.DELETE_EDGE, ended, "until", ()),
            event_table(Op.ADD_VERTEX, array(closed, "since"), closed["src"]),
            event_table(Op.ADD_VERTEX, array(closed, "since"), closed["dst"]),
            event_table(Op.DELETE_VERTEX, *_last_departures(intervals)),
        ]
    )


def _goes_on(intervals: pa.Table, columns: Sequence[str]) -> Mask:
    """Mark each interval that the next follows at once, with the same values in some columns."""
    goes_on, before, after = np.zeros(len(intervals), bool), intervals[:-1], intervals[1:]
    goes_on[:-1] = array(before, "until") == array(after, "since")
    for name in columns:
        goes_on[:-1] &= pc.equal(before[name], after[name]).to_numpy()
    return goes_on


def _last_departures(intervals: pa.Table) -> tuple[Ints, Ints]:
    """Return each time and vertex at which no segment is left."""
    src, dst, since, until = (array(intervals, name) for name in ("src", "dst", "since", "until"))
    vertices, times = np.concatenate([src, dst] * 2), np.concatenate([since, since, until, until])
    order = np.lexsort([times, vertices])  # being stable, it keeps arrivals before departures
    rows = order[np.cumsum(np.where(order < 2 * len(intervals), 1, -1)) == 0]
    rows = rows[times[rows] < FOREVER]
    return times[rows], vertices[rows]
