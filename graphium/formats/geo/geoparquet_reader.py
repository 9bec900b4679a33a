"""Reading a graph from GeoParquet, as Graphium wrote it or as another tool saved it again."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from graphium.errors import InvalidInput
from graphium.formats.field_names import Members
from graphium.formats.geo.geoparquet_writer import METADATA_KEY
from graphium.formats.geo.wkb import from_wkb
from graphium.formats.graphium_json.blocks import check_depth
from graphium.formats.graphium_json.records import CONNECTION_MEMBERS, SEGMENT_MEMBERS, Int64, Modes
from graphium.formats.graphium_json.wkt import from_wkt
from graphium.formats.linking import BKW, LISTED, TOW
from graphium.formats.parquet_batches import plain_batches
from graphium.formats.validation import admit, checked_metadata, line_columns, refuse
from graphium.graph.columnar.batches import end_nodes, replaced
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.schema import FULL_SCHEMA, NULLABLE, OPTIONAL, SCHEMA
from graphium.graph.stream import GraphStream
from graphium.models.versions import Metadata
from graphium.util.progress import Progress, silent

_FROM_GEOMETRY = ("lons", "lats", "length_cm")
_NEEDED = {field.name: field.type for field in SCHEMA if field.name not in _FROM_GEOMETRY}
_NEEDED["geometry"] = pa.large_binary()
_WGS84 = [{"authority": "OGC", "code": "CRS84"}, {"authority": "EPSG", "code": 4326}]


class _GeoColumn(msgspec.Struct):
    crs: Members | None = None


class _Geo(msgspec.Struct):
    columns: dict[str, _GeoColumn] = {}


class _Addition(msgspec.Struct, rename="camel"):
    node_id: Int64
    to_segment_id: Int64
    access: Modes = ()


class _Extra(msgspec.Struct, rename="camel"):
    """The members of a segment that its `extra` may speak of."""

    connection: list[_Addition] = []
    geometry: str = ""
    start_node_index: Int64 = 0
    end_node_index: Int64 = 0


_RESERVED = SEGMENT_MEMBERS - set(_Extra.__struct_encode_fields__)
_RESERVED_IN_CONNECTION = CONNECTION_MEMBERS - set(_Addition.__struct_encode_fields__)


@contextmanager
def read_geoparquet(path: Path, progress: Progress = silent) -> Iterator[GraphStream]:
    with ExitStack() as stack:
        with _understood():
            footer = pq.read_metadata(path)
            _check_columns(footer.schema.to_arrow_schema().names)
            metadata = _metadata(footer.metadata or {})
        yield stack.enter_context(admit(_batches(path, footer, progress), progress)).stream(
            metadata
        )


@contextmanager
def _understood() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, KeyError, RecursionError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InvalidInput(f"it is cut short, damaged or no Parquet file ({cause})") from None


def _check_columns(names: list[str]) -> None:
    if missing := [name for name in _NEEDED if name not in names]:
        raise InvalidInput(f"it holds no Graphium graph: it lacks the columns {', '.join(missing)}")
    if len(set(names)) < len(names):
        raise InvalidInput("two of its columns have the same name")


def _metadata(entries: dict[bytes, bytes]) -> Metadata:
    geometry = msgspec.json.decode(entries.get(b"geo", b"{}"), type=_Geo).columns.get("geometry")
    if geometry and geometry.crs and geometry.crs.get("id") not in _WGS84:
        name = str(geometry.crs.get("name"))[:100]
        raise InvalidInput(f"its coordinates are in {name!r}: reproject them to WGS84")
    return checked_metadata(msgspec.json.decode(entries.get(METADATA_KEY, b"{}"), type=Members))


def _batches(path: Path, footer: pq.FileMetaData, progress: Progress) -> Iterator[pa.RecordBatch]:
    done = 0
    with _understood():
        for batch in filter(len, plain_batches(path, footer)):
            progress("reading segments", done / max(footer.num_rows, 1))
            done += len(batch)
            yield _segments(batch)


def _segments(stored: pa.RecordBatch) -> pa.RecordBatch:
    columns = {name: _column(stored, name, kind) for name, kind in _NEEDED.items()}
    for field in OPTIONAL:
        if field.name in stored.schema.names:
            columns[field.name] = _column(stored, field.name, field.type)
    ids = columns["id"]
    columns |= line_columns(ids, *from_wkb(ids, columns["geometry"]))
    others = {name: stored[name] for name in stored.schema.names if name not in columns}
    ours = {name: columns[name] for name in FULL_SCHEMA.names if name in columns}
    batch = pa.record_batch(ours | others)
    refuse(ids, np.diff(batch["node_ids"].offsets) < 2, "has fewer than two node ids")
    batch = replaced(batch, "connections", _listed(batch))
    return replaced(batch, "extra", _extras(batch))


def _column(stored: pa.RecordBatch, name: str, kind: pa.DataType) -> pa.Array:
    try:
        column = stored[name].cast(kind)
    except pa.ArrowException as error:
        raise InvalidInput(f"its column {name} cannot be read as {kind}: {error}") from None
    if name not in NULLABLE and _has_nulls(column):
        raise InvalidInput(f"its column {name} has missing values")
    return column


def _has_nulls(array: pa.Array) -> bool:
    if array.null_count:
        return True
    if pa.types.is_struct(array.type):
        return any(map(_has_nulls, array.flatten()))
    return bool(pa.types.is_large_list(array.type)) and _has_nulls(array.flatten())


def _listed(batch: pa.RecordBatch) -> pa.LargeListArray:
    offsets, turns = unnest(batch["connections"])
    to_ids, from_tow, to_tow, access = (c.to_numpy(zero_copy_only=False) for c in turns.flatten())
    rows, (starts, ends) = rows_of(offsets), end_nodes(batch)
    ways = (np.where(tow, TOW, BKW).astype(np.int8) for tow in (from_tow, to_tow))
    parts = [to_ids, np.where(from_tow, ends[rows], starts[rows]), *ways, access]
    listed = pa.StructArray.from_arrays(parts, fields=list(LISTED))
    return pa.LargeListArray.from_arrays(offsets, listed)


def _extras(batch: pa.RecordBatch) -> pa.Array:
    """Check each `extra`, and drop the precise geometry from it where the line was since edited."""
    if batch["extra"].null_count == len(batch):
        return batch["extra"]
    texts = batch["extra"].to_pylist()
    extras = {row: _extra(batch["id"][row], t) for row, t in enumerate(texts) if t is not None}
    if rows := [row for row, extra in extras.items() if "geometry" in extra]:
        own = batch.select(["id", "lons", "lats"]).take(rows)
        lines = from_wkt(
            own["id"], pa.array([extras[r]["geometry"] for r in rows], pa.large_string())
        )
        precise = line_columns(own["id"], lines.offsets, lines.degrees)
        for at, row in enumerate(rows):
            if any(precise[axis][at] != own[axis][at] for axis in ("lons", "lats")):
                del extras[row]["geometry"]
                texts[row] = orjson.dumps(extras[row]).decode() if extras[row] else None
    return pa.array(texts, pa.large_string())


def _extra(segment_id: pa.Scalar, text: str) -> Members:
    check_depth(text.encode(), depth=2)
    try:
        extra: Members = orjson.loads(text)
        msgspec.convert(extra, _Extra)
    except ValueError as error:
        raise InvalidInput(f"segment {segment_id} has an unusable extra: {error}") from None
    reserved = extra.keys() & _RESERVED
    reserved.update(
        *(each.keys() & _RESERVED_IN_CONNECTION for each in extra.get("connection", ()))
    )
    if reserved:
        raise InvalidInput(
            f"segment {segment_id} has {min(reserved)} in its extra, not its columns"
        )
    return extra
