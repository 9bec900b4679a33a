"""Moving records from one version to another, along a lineage."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Floats, Ints, Mask, runs
from graphium.graph.columnar.batches import array, rows_with
from graphium.graph.columnar.lists import rows_of, unnest

PLACES = pa.schema(
    [
        ("segment_id", pa.int64()),
        ("direction_tow", pa.bool_()),  # null: both
        ("start", pa.float64()),  # shares of the length along the line, equal for a point
        ("end", pa.float64()),
    ]
)
TURNS = pa.schema(
    [
        ("segment_id", pa.int64()),
        ("from_tow", pa.bool_()),
        ("to_id", pa.int64()),
        ("to_tow", pa.bool_()),
    ]
)

_ROUNDING = 1e-5
"""A record that passes the end of a stretch by less than this share is meant to end there."""


@dataclass(frozen=True)
class Carried:
    """In both tables `row` is the record's position in the input, and never falls."""

    places: pa.Table
    """`row` and the input's columns on the new version: several rows where a record was split."""

    lost: pa.Table
    """`row`, `start` and `end` of each stretch without a successor, on the old segment."""


def carry(places: pa.Table, lineage: pa.Table) -> Carried:
    """Move records that have the columns of `PLACES`. The cost does not grow with the graph."""
    start, end = array(places, "start").astype(float), array(places, "end").astype(float)
    if not ((start >= 0) & (start <= end) & (end <= 1)).all():
        raise InvalidInput("a place needs a start and an end with 0 ≤ start ≤ end ≤ 1")
    rows, links = _links(lineage, array(places, "segment_id"))
    link_start, link_end = array(links, "old_start"), array(links, "old_end")
    low, high = np.maximum(start[rows], link_start), np.minimum(end[rows], link_end)
    is_point = (end - start <= 2 * _ROUNDING)[rows]
    meets = np.where(is_point, low <= high, high - low > 0)
    meets &= is_point | (high - low > _ROUNDING) | ((low > start[rows]) & (high < end[rows]))
    meeting = np.flatnonzero(meets)
    # A point on the border of two stretches goes with the first alone.
    meeting = meeting[~is_point[meeting] | (np.diff(rows[meeting], prepend=-1) > 0)]
    rows, links, low, high = rows[meeting], links.take(meeting), low[meeting], high[meeting]

    ids, flipped = array(links, "new_id"), array(links, "flipped")
    entry, exit_ = _onward(low, links), _onward(high, links)
    goes_on = (np.diff(rows) == 0) & (np.diff(ids) == 0) & (flipped[1:] == flipped[:-1])
    firsts, lasts = runs(goes_on & (entry[1:] == exit_[:-1]), len(rows))
    directions = places["direction_tow"].cast(pa.bool_())
    is_tow, is_both = np.asarray(directions.fill_null(False)), np.asarray(directions.is_null())
    carried = {
        "row": rows[firsts],
        "segment_id": ids[firsts],
        "direction_tow": pa.array((is_tow[rows] ^ flipped)[firsts], mask=is_both[rows[firsts]]),
        "start": np.minimum(entry[firsts], exit_[lasts]),
        "end": np.maximum(entry[firsts], exit_[lasts]),
    }
    return Carried(pa.table(carried), _remainder(start, end, rows, low, high))


def carry_turns(turns: pa.Table, lineage: pa.Table, new: pa.Table) -> Carried:
    """Move records that have the columns of `TURNS`. A lost one has the start 0 and the end 1."""
    from_ids, from_last, arrives = _carried_ends(
        lineage, array(turns, "segment_id"), array(turns, "from_tow").astype(bool)
    )
    to_ids, to_last, leaves = _carried_ends(
        lineage, array(turns, "to_id"), ~array(turns, "to_tow").astype(bool)
    )
    rows = np.flatnonzero(arrives & leaves)
    askers, segments = rows_with(new.select(["id", "connections"]), from_ids[rows])
    offsets, connections = unnest(segments["connections"])
    asked = rows[askers[rows_of(offsets)]]
    listed = pa.RecordBatch.from_struct_array(connections)
    exists = (array(listed, "to_id") == to_ids[asked]) & (array(listed, "to_tow") != to_last[asked])
    is_kept = np.zeros(len(turns), bool)
    is_kept[asked[exists & (array(listed, "from_tow") == from_last[asked])]] = True

    rows, lost = np.flatnonzero(is_kept), np.flatnonzero(~is_kept)
    columns = rows, from_ids[rows], from_last[rows], to_ids[rows], ~to_last[rows]
    return Carried(
        pa.table(list(columns), ["row", *TURNS.names]),
        pa.table({"row": lost, "start": np.zeros(len(lost)), "end": np.ones(len(lost))}),
    )


def _links(lineage: pa.Table, ids: Ints) -> tuple[Ints, pa.RecordBatch]:
    """Return the matched stretches of some segments, and which of them each belongs to."""
    rows, links = rows_with(lineage.drop_columns("by"), ids.astype(np.int64))
    is_matched = np.asarray(links["new_id"].is_valid())
    return rows[is_matched], links.filter(is_matched)


def _onward(shares: Floats, links: pa.RecordBatch) -> Floats:
    """Return the new share for an old one in each link. Ends become ends exactly."""
    start, end = array(links, "old_start"), array(links, "old_end")
    low, high, flipped = array(links, "new_start"), array(links, "new_end"), array(links, "flipped")
    entry, exit_ = np.where(flipped, high, low), np.where(flipped, low, high)
    moved = np.clip(entry + (shares - start) / (end - start) * (exit_ - entry), low, high)
    return np.where(shares == end, exit_, moved)


def _remainder(start: Floats, end: Floats, rows: Ints, low: Floats, high: Floats) -> pa.Table:
    """Return what is left of records, given the carried parts in order."""
    counts = np.bincount(rows, minlength=len(start))
    owners = np.repeat(np.arange(len(start)), counts + 1)
    gap_start, gap_end, before = start[owners], end[owners], rows + np.arange(len(rows))
    gap_end[before], gap_start[before + 1] = low, high
    is_lost = (counts[owners] == 0) | (gap_end - gap_start > 2 * _ROUNDING)
    return pa.table({"row": owners[is_lost], "start": gap_start[is_lost], "end": gap_end[is_lost]})


def _carried_ends(lineage: pa.Table, ids: Ints, is_last: Mask) -> tuple[Ints, Mask, Mask]:
    """Follow the first or last point of segments, and tell which are still the end of one."""
    rows, links = _links(lineage, ids)
    last = is_last[rows]
    new_last = last ^ array(links, "flipped")
    holds = np.where(last, array(links, "old_end") == 1, array(links, "old_start") == 0)
    holds &= np.where(new_last, array(links, "new_end") == 1, array(links, "new_start") == 0)
    new_ids, at_last, found = (np.zeros(len(ids), kind) for kind in (np.int64, bool, bool))
    rows = rows[holds]
    new_ids[rows], at_last[rows], found[rows] = array(links, "new_id")[holds], new_last[holds], True
    return new_ids, at_last, found
