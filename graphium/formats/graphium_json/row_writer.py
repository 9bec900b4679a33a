"""Writing Graphium JSON for a few segments, straight from a table's buffers.

Each call of an Arrow kernel costs more than a whole segment does here. For more than a few
hundred segments `writer`, which gives the same bytes, is faster.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, groupby
from typing import Any

import orjson
import pyarrow as pa

from graphium.formats.field_names import (
    Members,
    complete,
    opening,
    restriction_members,
    road_members,
)
from graphium.graph.columnar.batches import has_optional
from graphium.graph.schema import NUMBERS, TEXTS, UNITS_PER_DEGREE, access_names

_FORMATS: dict[int, Any] = {8: "b", 16: "h", 32: "i", 64: "q"}


class Rows:
    """Reads a table in place, so a memory-mapped one stays shared between processes."""

    def __init__(self, table: pa.Table) -> None:
        self._batches = table.to_batches()
        self._starts = [0, *accumulate(map(len, self._batches))]
        self._chunks: list[_Chunk | None] = [None] * len(self._batches)

    def document(self, metadata_json: bytes, positions: Iterable[int]) -> bytes:
        """Return a graph document with the rows at these positions, in the order given."""
        return document_of(metadata_json, [self.segment(int(position)) for position in positions])

    def segment(self, position: int) -> Members:
        if not 0 <= position < self._starts[-1]:
            raise IndexError(position)
        number = bisect_right(self._starts, position) - 1
        chunk = self._chunks[number]
        if chunk is None:
            chunk = self._chunks[number] = _Chunk(self._batches[number])
        return chunk.segment(position - self._starts[number])


def document_of(metadata_json: bytes, segments: list[Members]) -> bytes:
    if not segments:
        return opening(metadata_json, None) + b"}"
    return b"%b%b}" % (_opening(metadata_json), orjson.dumps(segments))


@lru_cache(maxsize=256)
def _opening(metadata_json: bytes) -> bytes:
    return opening(metadata_json, orjson.loads(metadata_json).get("type", "waysegment"))


def _view(array: pa.Array) -> Sequence[int]:
    """Return the values of an array of integers, or the offsets of one of lists or strings."""
    width = array.type.bit_width if pa.types.is_integer(array.type) else 64
    content = memoryview(array.buffers()[1] or b"").cast("B")
    whole = len(content) - len(content) % (width // 8)
    values: Sequence[int] = content[:whole].cast(_FORMATS[width])[array.offset :]
    return values


class _Bits:
    def __init__(self, array: pa.Array, buffer: int = 1) -> None:
        self._bytes = memoryview(array.buffers()[buffer] or b"").cast("B")
        self._offset: int = array.offset

    def __getitem__(self, position: int) -> bool:
        position += self._offset
        return self._bytes[position >> 3] >> (position & 7) & 1 == 1


class _Strings:
    def __init__(self, array: pa.LargeStringArray) -> None:
        valid, _, content = array.buffers()
        self._valid = None if valid is None else _Bits(array, 0)
        self._offsets = _view(array)
        self._bytes = memoryview(content or b"")

    def at(self, position: int) -> str | None:
        if self._valid and not self._valid[position]:
            return None
        return str(self._bytes[self._offsets[position] : self._offsets[position + 1]], "utf-8")


class _Lists:
    def __init__(self, array: pa.LargeListArray) -> None:
        self._offsets = _view(array)
        self._values = _view(array.values)

    def at(self, position: int) -> Sequence[int]:
        return self._values[self._offsets[position] : self._offsets[position + 1]]


class _NodeTags:
    def __init__(self, array: pa.LargeListArray) -> None:
        points, keys, values = array.values.flatten()
        self._offsets, self._points = _view(array), _view(points)
        self._keys, self._values = _Strings(keys), _Strings(values)

    def at(self, position: int) -> list[Members]:
        tags = range(self._offsets[position], self._offsets[position + 1])
        return [
            {"nodeIndex": point, "tags": {self._keys.at(tag): self._values.at(tag) for tag in own}}
            for point, own in groupby(tags, self._points.__getitem__)
        ]


class _Chunk:
    """Views of the columns of one batch."""

    def __init__(self, batch: pa.RecordBatch) -> None:
        self._ids, self._way_ids = _view(batch["id"]), _view(batch["way_id"])
        self._lons, self._lats = _Lists(batch["lons"]), _Lists(batch["lats"])
        self._nodes, self._lengths = _Lists(batch["node_ids"]), _view(batch["length_cm"])
        self._extras = _Strings(batch["extra"])
        self._texts = [(each.member, _Strings(batch[each.name])) for each in TEXTS]
        self._road: list[_Bits | Sequence[int]] = [
            (_Bits if each.type == pa.bool_() else _view)(batch[each.name]) for each in NUMBERS
        ]

        self._tags, tags = _view(batch["tags"]), batch["tags"].values
        self._keys, self._values = _Strings(tags.field("key")), _Strings(tags.field("value"))

        self._turns, turns = _view(batch["connections"]), batch["connections"].values
        self._to_ids, self._turn_access = _view(turns.field("to_id")), _view(turns.field("access"))
        self._from_tow, self._to_tow = _Bits(turns.field("from_tow")), _Bits(turns.field("to_tow"))

        self._paths, paths = _view(batch["forbidden_paths"]), batch["forbidden_paths"].values
        self._path_ids = _Lists(paths.field("to_ids"))
        self._path_access = _view(paths.field("access"))

        has_node_tags = has_optional(batch, "node_tags")
        self._node_tags = _NodeTags(batch["node_tags"]) if has_node_tags else None
        has_bans = has_optional(batch, "turn_restrictions")
        self._bans = batch["turn_restrictions"] if has_bans else None
        self._ban_offsets = _view(self._bans) if has_bans else ()

    def segment(self, row: int) -> Members:
        nodes, lons = self._nodes.at(row), self._lons.at(row)
        start, end = nodes[0], nodes[-1]
        connections = [
            {
                "nodeId": end if (from_tow := self._from_tow[turn]) else start,
                "toSegmentId": self._to_ids[turn],
                "access": access_names(self._turn_access[turn]),
                "fromTow": from_tow,
                "toTow": self._to_tow[turn],
            }
            for turn in range(self._turns[row], self._turns[row + 1])
        ]
        segment: Members = {
            "id": self._ids[row],
            "connection": connections,
            "geometry": _wkt(lons, self._lats.at(row)),
        }
        for member, texts in self._texts:
            if (text := texts.at(row)) is not None:
                segment[member] = text
        segment["wayId"] = self._way_ids[row]
        segment["startNodeIndex"], segment["startNodeId"] = 0, start
        segment["endNodeIndex"], segment["endNodeId"] = len(lons) - 1, end
        if tags := range(self._tags[row], self._tags[row + 1]):
            segment["tags"] = {self._keys.at(tag): self._values.at(tag) for tag in tags}
        segment |= road_members(*[column[row] for column in self._road])
        segment["length"] = self._lengths[row] / 100
        if len(nodes) > 2:
            segment["nodeIds"] = list(nodes)
        if paths := range(self._paths[row], self._paths[row + 1]):
            segment["forbiddenPaths"] = [self._forbidden_path(path) for path in paths]
        if self._node_tags:
            segment["nodeTags"] = self._node_tags.at(row)
        if self._bans and self._ban_offsets[row] < self._ban_offsets[row + 1]:
            bans = self._bans[row].as_py()
            segment["turnRestrictions"] = [restriction_members(**ban) for ban in bans]

        extra = self._extras.at(row)
        targets = self._to_ids[self._turns[row] : self._turns[row + 1]]
        if extra is not None or len(set(targets)) < len(targets):
            return complete(segment, extra)
        return segment

    def _forbidden_path(self, path: int) -> Members:
        access = access_names(self._path_access[path])
        return {"toSegmentIds": list(self._path_ids.at(path)), "access": access}


def _wkt(lons: Sequence[int], lats: Sequence[int]) -> str:
    unit = float(UNITS_PER_DEGREE)
    pairs = orjson.dumps([(lon / unit, lat / unit) for lon, lat in zip(lons, lats, strict=True)])
    return f"LINESTRING ({pairs[2:-2].decode().replace(',', ' ').replace('] [', ', ')})"
