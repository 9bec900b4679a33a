"""Records as JSON: in a plain list, or as the `xInfo` of segments and connections."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from graphium.formats.user_tables.aliases import (
    DEFAULTS,
    GEOMETRY_NOTE,
    ID_NOTE,
    OWN_FIELDS,
    RESERVED,
    STRETCH,
    spelled,
)
from graphium.graph.columnar.batches import array, ids_of, replaced
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.fields import ROUTING_FIELDS, reserved_in
from graphium.layers.lsm import LayerStore
from graphium.layers.records import blocks_of
from graphium.layers.scopes import split_scope
from graphium.layers.shapes import shapes_and_streets
from graphium.util.json_lists import PIECE_BYTES, json_list

Members = dict[str, Any]

_ROAD_IS_GONE = "this version lacks its road"


def record_list(
    layer: str, blocks: Iterable[pa.Table], roads: pa.Table | None = None, ids: bool = False
) -> Iterator[bytes]:
    """Yield a list of records in the form that a write takes. `roads` give them their geometry."""

    def record(row: Members, notes: Members) -> Members:
        return _record(layer, row, notes | {ID_NOTE: f"{row['id']:016x}"} if ids else notes)

    if roads is None:
        return json_list(record(row, {}) for row in _each(blocks))
    return json_list(
        record(row, notes)
        for rows in _pieces(blocks)
        for row, notes in zip(rows.to_pylist(), _notes(rows, roads), strict=True)
    )


def orphan_list(
    layer: str, rows: pa.Table, versions: Mapping[int, str], roads: Mapping[int, pa.Table] | None
) -> Iterator[bytes]:
    """Yield a list of logged records, each with why it has no place and where it was written.

    `roads` has the graphs that are still kept, by their numbers, if geometry is wanted.
    """

    def orphan(row: Members, notes: Members) -> Members:
        note = orjson.loads(row["unplaced"] or "{}")
        lon, lat = (row[axis] and row[axis] / UNITS_PER_DEGREE for axis in ("lon", "lat"))
        if roads is not None and not notes:
            notes = {GEOMETRY_NOTE: note["geometry"] if note else f"POINT ({lon} {lat})"}
        return {
            "id": f"{row['id']:016x}",
            "reason": note["reason"] if note else _ROAD_IS_GONE,
            "candidates": note.get("candidates", []),
            "version": versions[abs(row["origin"])],
            "written": row["written"] // 1000,
            "lon": lon,
            "lat": lat,
            "record": note.get("place", {}) | _record(layer, row, notes),
        }

    def orphans(piece: pa.Table) -> Iterator[Members]:
        origins = abs(array(piece, "origin")) * np.asarray(piece["unplaced"].is_null(), bool)
        notes: dict[int, Members] = {}
        for origin, graph in (roads or {}).items():
            if len(chosen := np.flatnonzero(origins == origin)):
                notes.update(zip(chosen.tolist(), _notes(piece.take(chosen), graph), strict=True))
        return (orphan(row, notes.get(at, {})) for at, row in enumerate(piece.to_pylist()))

    return json_list(chain.from_iterable(map(orphans, _pieces([rows]))))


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


def _notes(rows: pa.Table, roads: pa.Table) -> list[Members]:
    described = zip(*shapes_and_streets(rows, roads), strict=True)
    return [{"graphiumStreet": street, GEOMETRY_NOTE: shape} for shape, street in described]


def _record(layer: str, row: Members, notes: Members | None = None) -> Members:
    place = {} if row.get("unplaced") else {"segmentId": row["segment_id"]}
    if row["direction_tow"] is not None:
        place["directionTow"] = row["direction_tow"]
    if row["to_id"] is not None:
        place |= {"toSegmentId": row["to_id"], "toTow": row["to_tow"]}
    return _with_fields(place | shares(row) | (notes or {}), layer, row, RESERVED)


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
    return chain.from_iterable(rows.to_pylist() for rows in _pieces(blocks))


def _pieces(blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for rows in filter(len, blocks):
        yield from blocks_of(rows, PIECE_BYTES * len(rows) // rows.nbytes + 1)
