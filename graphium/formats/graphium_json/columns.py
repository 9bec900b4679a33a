"""Turning the records of Graphium JSON into a batch."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, reduce
from itertools import chain, compress, count
from operator import iadd
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import astuple

from graphium.formats.field_names import Members
from graphium.formats.graphium_json.records import Connection, Segment
from graphium.formats.graphium_json.wkt import from_wkt
from graphium.formats.linking import BKW, EITHER, LISTED, NEITHER, TOW
from graphium.formats.validation import line_columns, refuse
from graphium.graph import schema
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.lists import grouped, offsets_of, rows_of, unnest

Column = Sequence[Any]

_WAYS = {None: EITHER, False: BKW, True: TOW}


def to_batch(segments: list[Segment], extras: dict[int, Members]) -> pa.RecordBatch:
    """Return the segments with `LISTED` connections. `extras` gains what columns cannot hold."""
    fields = _fields(Segment, segments)
    columns = {each.name: _attribute(each, fields[each.name]) for each in schema.ATTRIBUTES}
    columns |= {name: _filled(fields[name], pa.int64()) for name in ("id", "way_id")}
    ids = columns["id"]
    lines = from_wkt(ids, pa.array(fields["geometry"], pa.large_string()))
    columns |= line_columns(ids, lines.offsets, lines.degrees)
    columns |= {
        "node_ids": _node_ids(ids, fields),
        "tags": _tags(fields["tags"]),
        "connections": _connections(fields["connection"], extras),
        "forbidden_paths": _forbidden_paths(fields["forbidden_paths"]),
        "node_tags": _node_tags(fields["node_tags"]),
        "turn_restrictions": _turn_restrictions(fields["turn_restrictions"]),
    }

    for row in np.flatnonzero(lines.says_more).tolist():
        extras.setdefault(row, {})["geometry"] = fields["geometry"][row]
    for name, member, usual in (
        ("start_node_index", "startNodeIndex", 0),
        ("end_node_index", "endNodeIndex", np.diff(lines.offsets) - 1),
    ):
        differs = pc.not_equal(pa.array(fields[name], pa.int64()), usual)
        for row in pc.indices_nonzero(differs).to_pylist():
            extras.setdefault(row, {})[member] = fields[name][row]
    texts: list[bytes | None] = [None] * len(segments)
    for row, extra in extras.items():
        texts[row] = orjson.dumps(extra)
    columns["extra"] = pa.array(texts, pa.large_string())
    return pa.record_batch({name: columns[name] for name in schema.FULL_SCHEMA.names})


def _fields(kind: type[Segment | Connection], records: Column) -> dict[str, Column]:
    names = kind.__struct_fields__
    values: list[Any] = reduce(iadd, map(astuple, records), [])  # faster than chaining
    return {name: values[number :: len(names)] for number, name in enumerate(names)}


def _attribute(attribute: schema.Attribute, values: Column) -> pa.Array:
    if attribute.codes is schema.Access:
        return pa.array(_access(values))
    if attribute.codes:
        codes = {None: int(attribute.absent)} | {code.name: code.value for code in attribute.codes}
        return pa.array(_mapped(codes.__getitem__, values, np.int64), attribute.type)
    if attribute in schema.TEXTS:
        return pa.array(values, attribute.type)
    return _filled(values, attribute.type, attribute.absent)


def _filled(values: Column, kind: pa.DataType, absent: int = 0) -> pa.Array:
    array = pa.array(values, kind)
    return array.fill_null(pa.scalar(absent).cast(kind)) if array.null_count else array


def _mapped(function: Callable[[Any], int], values: Sequence[Hashable], dtype: type) -> Ints:
    return np.fromiter(map(function, values), dtype, len(values))


def _access(lists: Column) -> Ints:
    return _mapped(cache(lambda names: schema.access_of(names or ())), lists, np.int32)


def _flattened(lists: Column) -> tuple[Ints, list[Any]]:
    """Return offsets and items. A None counts as an empty list."""
    lists = [items or () for items in lists] if None in lists else lists
    return offsets_of(_mapped(len, lists, np.int64)), reduce(iadd, lists, [])


def _node_ids(ids: pa.Array, fields: dict[str, Column]) -> pa.LargeListArray:
    starts, ends = (_filled(fields[name], pa.int64()) for name in ("start_node_id", "end_node_id"))
    pairs = np.column_stack([starts, ends])
    if not any(fields["node_ids"]):
        return pa.LargeListArray.from_arrays(np.arange(len(ids) + 1) * 2, pairs.ravel())
    if not all(given := fields["node_ids"]):
        given = [nodes or pair for nodes, pair in zip(given, pairs.tolist(), strict=True)]
    offsets, items = _flattened(given)
    nodes = pa.array(items, pa.int64())
    outermost = nodes.to_numpy()[np.column_stack([offsets[:-1], offsets[1:] - 1])]
    fault = "has nodeIds that do not run from its startNodeId to its endNodeId"
    refuse(ids, (outermost != pairs).any(axis=1), fault)
    return pa.LargeListArray.from_arrays(offsets, nodes)


def _tags(objects: Column) -> pa.LargeListArray:
    offsets, keys = _flattened(objects)
    values = list(chain.from_iterable(map(dict.values, filter(None, objects))))
    parts = [pa.array(strings, pa.large_string()) for strings in (keys, values)]
    tags = pa.StructArray.from_arrays(parts, fields=list(schema.TAG))
    if not parts[1].null_count:
        return pa.LargeListArray.from_arrays(offsets, tags)
    is_set = parts[1].is_valid().to_numpy(zero_copy_only=False)
    return grouped(rows_of(offsets)[is_set], tags.filter(is_set), len(objects))


def _connections(lists: Column, extras: dict[int, Members]) -> pa.LargeListArray:
    offsets, connections = _flattened(lists)
    fields = _fields(Connection, connections)
    rows = rows_of(offsets)
    to_ids, nodes = (_filled(fields[name], pa.int64()) for name in ("to_segment_id", "node_id"))
    from_ways, to_ways = (_ways(fields[name]) for name in ("from_tow", "to_tow"))
    if barred := _barred(extras):
        keys = zip(rows.tolist(), nodes.to_pylist(), to_ids.to_pylist(), strict=True)
        from_ways[[key in barred for key in keys]] = NEITHER
    parts = [to_ids, nodes, from_ways, to_ways, _access(fields["access"])]
    listed = pa.StructArray.from_arrays(parts, fields=list(LISTED))
    if not any(fields["directions"]):
        return pa.LargeListArray.from_arrays(offsets, listed)

    sources, turns = [], []
    for at in compress(count(), fields["directions"]):
        shared = to_ids[at].as_py(), nodes[at].as_py()
        for each in fields["directions"][at]:
            ways = _WAYS[each.from_tow] & int(from_ways[at]), _WAYS[each.to_tow]
            turns.append((*shared, *ways, schema.access_of(each.access or ())))
            sources.append(at)
    places = np.concatenate([np.arange(len(listed)), sources])
    kept = np.delete(np.arange(len(places)), sources)
    order = kept[np.argsort(places[kept], kind="stable")]
    listed = pa.concat_arrays([listed, pa.array(turns, LISTED)]).take(order)
    return grouped(rows[places[order]], listed, len(lists))


def _ways(tows: Column) -> Ints:
    return np.frombuffer(bytearray(map(_WAYS.__getitem__, tows)), np.int8)


def _barred(extras: dict[int, Members]) -> set[tuple[int, int, int]]:
    """Return the connections by which an HD graph says that a lane change is forbidden."""
    return {
        (row, addition["nodeId"], addition["toSegmentId"])
        for row, extra in extras.items()
        for addition in extra.get("connection", ())
        if isinstance(tags := addition.get("tags"), dict)
        and tags.get("connectionType") == "connects_forbidden"
    }


def _forbidden_paths(lists: Column) -> pa.LargeListArray:
    offsets, paths = _flattened(lists)
    items = [(path.to_segment_ids, schema.access_of(path.access or ())) for path in paths]
    return pa.LargeListArray.from_arrays(offsets, pa.array(items, schema.FORBIDDEN_PATH))


def _node_tags(lists: Column) -> pa.LargeListArray:
    offsets, nodes = _flattened(lists)
    tag_offsets, tags = unnest(_tags([node.tags for node in nodes]))
    points = np.array([node.node_index for node in nodes], np.int32).repeat(np.diff(tag_offsets))
    items = pa.StructArray.from_arrays([points, *tags.flatten()], fields=list(schema.NODE_TAG))
    return pa.LargeListArray.from_arrays(tag_offsets[offsets], items)


def _turn_restrictions(lists: Column) -> pa.LargeListArray:
    offsets, bans = _flattened(lists)
    items = [
        (
            *(ban.from_tow, ban.to_segment_ids, ban.to_tow, schema.access_of(ban.access or ())),
            not ban.conditional if ban.always is None else ban.always,
            ban.conditional or "",
        )
        for ban in bans
    ]
    return pa.LargeListArray.from_arrays(offsets, pa.array(items, schema.TURN_RESTRICTION))
