"""Records as JSON: in a plain list, or as the `xInfo` of segments and connections."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import orjson
import pyarrow as pa

from graphium.formats.user_tables.aliases import DEFAULTS, OWN_FIELDS, RESERVED, STRETCH, spelled
from graphium.graph.columnar.batches import ids_of, replaced
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.fields import ROUTING_FIELDS, reserved_in
from graphium.layers.lsm import LayerStore
from graphium.layers.scopes import split_scope
from graphium.util.json_lists import PIECE_BYTES, json_list

Members = dict[str, Any]


def record_list(layer: str, blocks: Iterable[pa.Table]) -> Iterator[bytes]:
    """Yield a list of records in the form that a write takes."""
    return json_list(_record(layer, row) for row in _each(blocks))


def orphan_list(layer: str, rows: pa.Table, versions: Mapping[int, str]) -> Iterator[bytes]:
    """Yield a list of logged records, each with where and when it was written."""
    return json_list(
        {
            "version": versions[abs(row["origin"])],
            "written": row["written"] // 1000,
            "lon": row["lon"] / UNITS_PER_DEGREE,
            "lat": row["lat"] / UNITS_PER_DEGREE,
            "record": _record(layer, row),
        }
        for row in _each([rows])
    )


def xinfo_document(
    layer: str, blocks: Iterable[pa.Table], embedded: Iterable[Members]
) -> Iterator[bytes]:
    """Yield the document of the xinfo routes: some segments, in order of id, and these rows."""

    def id_of(item: Members) -> int:
        return int(item["segment_id"] if "segment_id" in item else item["id"])

    def segment(id: int, items: list[Members]) -> Members:
        start = {"id": id, "connection": []} if "segment_id" in items[0] else items.pop(0)
        return add_xinfo(start, ((layer, row) for row in items), new_turns=True)

    merged = heapq.merge(embedded, _each(blocks), key=id_of)
    segments = (segment(id, list(items)) for id, items in groupby(merged, id_of))
    yield b'{"basesegment":'
    yield from json_list(segments)
    yield b"}"


def add_xinfo(
    segment: Members, rows: Iterable[tuple[str, Members]], new_turns: bool = False
) -> Members:
    """Add placed rows, each with its layer, to a segment and its connections."""
    for layer, row in rows:
        owner: Members | None = segment
        if row["to_id"] is not None:
            turn = {"nodeId": row["node_id"], "toSegmentId": row["to_id"]}
            connections = segment.setdefault("connection", [])
            owner = next((each for each in connections if turn.items() <= each.items()), None)
            if owner is None and new_turns:
                connections.append(owner := turn)
        if owner is not None:
            xinfo = owner["xInfo"] = owner.get("xInfo") or {}
            earlier = xinfo.get(layer) or []
            xinfo[layer] = [
                *(earlier if isinstance(earlier, list) else [earlier]),
                _info(layer, row),
            ]
    return segment


def with_xinfo(batch: pa.RecordBatch, store: LayerStore) -> pa.RecordBatch:
    """Return segments with their records in `extra`, from where the writers take them."""
    ids = ids_of(batch)
    found: dict[int, list[tuple[str, Members]]] = {}
    for layer in store.names:
        for row in _each([store.rows(layer, ids)]):
            found.setdefault(row["segment_id"], []).append((layer, row))
    extras = batch["extra"].to_pylist()
    for position, id in enumerate(ids.tolist()):
        if id in found:
            extra = add_xinfo(orjson.loads(extras[position] or "{}"), found[id], new_turns=True)
            extras[position] = orjson.dumps(extra)
    return replaced(batch, "extra", pa.array(extras, batch["extra"].type))


def _info(layer: str, row: Members) -> Members:
    tow = row["direction_tow"] if row["to_id"] is None else None
    place = shares(row) if tow is None else {"directionTow": tow} | shares(row)
    return _with_fields(place, layer, row, (*STRETCH, OWN_FIELDS))


def _record(layer: str, row: Members) -> Members:
    place = {"segmentId": row["segment_id"]}
    if row["direction_tow"] is not None:
        place["directionTow"] = row["direction_tow"]
    if row["to_id"] is not None:
        place |= {"toSegmentId": row["to_id"], "toTow": row["to_tow"]}
    return _with_fields(place | shares(row), layer, row, RESERVED)


def shares(row: Members) -> Members:
    is_whole = (row["start"], row["end"]) == (0, 1)
    return {} if is_whole else {"startShare": row["start"], "endShare": row["end"]}


def _with_fields(place: Members, layer: str, row: Members, reserved: tuple[str, ...]) -> Members:
    """Add a row's own fields so that a write takes none of them for its place or scope."""
    if layer in ROUTING_FIELDS:
        scope, fields = split_scope(row["data"])
        place, reserved = place | scope.members, reserved_in(layer, reserved)
    else:
        fields = orjson.loads(row["data"])
    displaced = {name: fields.pop(name) for name in reserved if name in fields}
    taken = spelled((*place, *fields), reserved)
    members = {name: place.get(name, DEFAULTS.get(name)) for name in taken} | fields
    return members | {OWN_FIELDS: displaced} if displaced else members


def _each(blocks: Iterable[pa.Table]) -> Iterator[Members]:
    for rows in filter(len, blocks):
        for batch in rows.to_batches(PIECE_BYTES * len(rows) // rows.nbytes + 1):
            yield from batch.to_pylist()
