"""Taking places out of records, and the log entry that does so."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, Mask, distinct, is_among
from graphium.graph.columnar.batches import array, rows_with
from graphium.graph.columnar.lists import equal_pairs
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.fields import ROUTING_FIELDS
from graphium.layers.lsm import LayerStore
from graphium.layers.periods import ALWAYS, Period, during, period_of
from graphium.layers.placing import Placer
from graphium.layers.records import LOGGED, in_direction, only, removals, with_columns, with_new_ids
from graphium.layers.scopes import scopes_of
from graphium.util.times import zone_at

Row = dict[str, Any]

_ROWS_AT_A_TIME = 8192
_SLIVER = 1e-5
"""What is left of a record is dropped below this share, where it can only come of rounding."""


def overlapping(
    placed: LayerStore, records: LayerStore, layer: str, places: pa.Table, any_scope: bool = False
) -> pa.Table:
    """Return the logged records that have a piece at any of the places."""
    if layer not in placed.names or layer not in records.names:
        return LOGGED.empty_table()
    ids, hit = array(places, "segment_id"), [np.empty(0, np.int64)]
    for nearby in placed.blocks_with(layer, np.unique(ids)):
        first, last = array(nearby, "segment_id")[[0, -1]]
        near = only(places, (first <= ids) & (ids <= last))
        keys, _, place_keys = _keys(nearby, near, layer, any_scope)
        nearby = only(nearby, is_among(keys, np.sort(place_keys)))
        logged = records.rows(layer, np.unique(array(nearby, "id")))
        nearby = nearby.filter(pc.is_in(nearby["id"], logged["id"]))
        points = logged.select(["lon", "lat"]).take(pc.index_in(nearby["id"], logged["id"]))
        pieces = with_columns(nearby, LOGGED, lon=points["lon"], lat=points["lat"])
        _, is_hit = subtract(pieces, near, layer, any_scope)
        hit.append(array(nearby, "id")[is_hit])
    found = records.blocks_with(layer, np.unique(np.concatenate(hit)))
    return pa.concat_tables([LOGGED.empty_table(), *found])


def erasure(
    hit: pa.Table, placer: Placer, layer: str, places: pa.Table, any_scope: bool = False
) -> pa.Table:
    """Return the log's rows that remove these records, and add back what remains of them."""
    placement = placer.place(hit)
    rest, _ = subtract(placement.pieces, places, layer, any_scope)
    return pa.concat_tables(
        [removals(hit), with_new_ids(pa.concat_tables([rest, placement.orphans]))]
    )


def subtract(
    pieces: pa.Table, places: pa.Table, layer: str, any_scope: bool = False
) -> tuple[pa.Table, Mask]:
    """Return what is left of pieces without some places, and which pieces lost anything.

    Among closures and speeds a place counts only for its period, which without one is all time,
    and only for records of its scope. With `any_scope`, a place that has none counts for all.
    """
    keys, places, place_keys = _keys(pieces, places, layer, any_scope)
    is_stretch = np.asarray(pieces["to_id"].is_null())
    is_gone = is_stretch.copy()
    is_apart = np.ones(len(pieces), bool)
    is_whole = (
        (array(places, "start") == 0)
        & (array(places, "end") == 1)
        & np.asarray(places["to_id"].is_null())
        & ~(_may_have_period(places) & (layer in ROUTING_FIELDS))
    )
    for direction in (True, False):  # whole segments, the usual case, need no loop
        along, across = in_direction(places, direction), ~in_direction(pieces, direction)
        is_gone &= across | is_among(keys, np.sort(place_keys[along & is_whole]))
        is_apart &= across | ~is_among(keys, np.sort(place_keys[along]))

    doubtful = np.flatnonzero(~is_gone & ~is_apart)
    is_hit, left = is_gone, [pieces.filter(is_apart)]
    near = places.drop_columns(["id", "key"]).add_column(0, "key", [place_keys])
    near = only(near, is_among(place_keys, np.sort(keys[doubtful]))).sort_by("key").combine_chunks()
    for start in range(0, len(doubtful), _ROWS_AT_A_TIME):
        rows = doubtful[start : start + _ROWS_AT_A_TIME]
        block = pieces.slice(rows[0], rows[-1] + 1 - rows[0]).take(rows - rows[0])
        _, cutters = rows_with(near, np.unique(keys[rows]))
        remains, is_hit[rows] = _cut(block, keys[rows], cutters, layer)
        left.append(remains)
    return pa.concat_tables(left), is_hit


def _keys(
    pieces: pa.Table, places: pa.Table, layer: str, any_scope: bool
) -> tuple[Ints, pa.Table, Ints]:
    """Return the pieces' keys, the places and their keys. A place cuts only pieces of its key.

    A key stands for a segment and a scope. A place that counts for many scopes is repeated.
    """
    ids, place_ids = array(pieces, "segment_id"), array(places, "segment_id")
    if layer not in ROUTING_FIELDS:
        return ids, places, place_ids
    scopes, codes = scopes_of(pa.concat_tables([pieces.select(["data"]), places.select(["data"])]))
    if not any(map(any, scopes)):
        return ids, places, place_ids
    segments = np.unique(np.append(ids, place_ids), return_inverse=True)[1]
    keys, place_keys = np.split(segments * len(scopes) + codes, [len(pieces)])
    is_for_all = np.array([any_scope and not any(each) for each in scopes])[codes[len(pieces) :]]
    known = distinct(keys)
    rows, found = equal_pairs(place_keys[is_for_all] // len(scopes), known // len(scopes))
    places = pa.concat_tables([only(places, ~is_for_all), places.filter(is_for_all).take(rows)])
    return keys, places, np.append(place_keys[~is_for_all], known[found])


def _cut(
    pieces: pa.Table, keys: Ints, places: pa.RecordBatch, layer: str
) -> tuple[pa.Table, list[bool]]:
    """Do what `subtract` does, a row at a time."""
    cutters: defaultdict[int, list[Row]] = defaultdict(list)
    for place in places.to_pylist():
        cutters[place["key"]].append(place | {"period": _period(place, layer)})
    is_hit = []
    remains: list[Row] = []
    for piece, key in zip(pieces.to_pylist(), keys.tolist(), strict=True):
        since, until = piece["period"] = _period(piece, layer)
        left = [piece]
        for place in cutters[key]:
            if place["period"][0] < until and since < place["period"][1]:
                left = [rest for part in left for rest in _without(part, place)]
        is_hit.append(left != [piece])
        remains += (
            part if part["period"] == (since, until) else _with_period(part) for part in left
        )
    return pa.Table.from_pylist(remains, pieces.schema), is_hit


def _without(piece: Row, place: Row) -> Iterator[Row]:
    start, end = max(piece["start"], place["start"]), min(piece["end"], place["end"])
    (begins, ends), (since, until) = piece["period"], place["period"]
    is_point = piece["start"] == piece["end"]
    directions = {piece["direction_tow"], place["direction_tow"]}
    if (
        (piece["to_id"], piece["to_tow"]) != (place["to_id"], place["to_tow"])
        or directions == {True, False}
        or not (since < ends and begins < until)
        or not (start <= end if is_point else start < end)
    ):
        yield piece
        return
    if piece["direction_tow"] is None and place["direction_tow"] is not None:
        yield piece | {"direction_tow": not place["direction_tow"]}
        piece = piece | {"direction_tow": place["direction_tow"]}
    if start - piece["start"] > _SLIVER:
        yield piece | {"end": start}
    if piece["end"] - end > _SLIVER:
        yield piece | {"start": end}
    if begins < since:
        yield piece | {"start": start, "end": end, "period": (begins, since)}
    if until < ends:
        yield piece | {"start": start, "end": end, "period": (until, ends)}


def _may_have_period(rows: pa.Table) -> Mask:
    return np.asarray(pc.match_substring(rows["data"], '"valid'), bool)


def _period(row: Row, layer: str) -> Period:
    def zone() -> tzinfo:
        return zone_at(row["lon"] / UNITS_PER_DEGREE, row["lat"] / UNITS_PER_DEGREE)

    return period_of(orjson.loads(row["data"]), layer, zone) if layer in ROUTING_FIELDS else ALWAYS


def _with_period(piece: Row) -> Row:
    return piece | {"data": orjson.dumps(during(orjson.loads(piece["data"]), piece["period"]))}
