"""Tables of matched things as CSV, GeoJSON or GeoParquet, written as they come."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely
from pyarrow import csv

from graphium.errors import InvalidInput
from graphium.formats.user_tables.cells import with_text_marks
from graphium.graph.columnar.batches import rechunked
from graphium.graph.columnar.strings import TEXT

GEOMETRY = "graphiumGeometry"
"""The column of WKB, which a CSV does without. A layer takes no field from this name."""

Batches = Iterator[pa.RecordBatch]
Writer = Callable[[Batches, Path], None]

_ROWS_IN_A_GROUP = 2**16
_GEO = {
    "version": "1.1.0",
    "primary_column": GEOMETRY,
    "columns": {GEOMETRY: {"encoding": "WKB", "geometry_types": []}},
}


def writer_for(path: Path) -> Writer:
    """Return the function that writes one or more batches in the format of a file's name."""
    if path.suffix.lower() not in _WRITERS:
        raise InvalidInput(f"end the name {path.name} in .csv, .geojson or .parquet")
    return _WRITERS[path.suffix.lower()]


def write_csv(batches: Batches, path: Path) -> None:
    with path.open("wb") as file:
        for number, batch in enumerate(map(_with_text_times, batches)):
            cells = pa.record_batch(list(map(_marked, batch.columns)), batch.schema.names)
            options = csv.WriteOptions(include_header=not number, quoting_header="none")
            csv.write_csv(cells, file, options)


def _write_geojson(batches: Batches, path: Path) -> None:
    with path.open("wb") as file:
        file.write(b'{"type":"FeatureCollection","features":[')
        for number, feature in enumerate(chain.from_iterable(map(_features, batches))):
            file.write((b",\n" if number else b"\n") + feature)
        file.write(b"\n]}\n")


def _write_geoparquet(batches: Batches, path: Path) -> None:
    first = next(batches)
    schema = first.schema.with_metadata({"geo": orjson.dumps(_GEO)})
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for batch in rechunked(chain([first], batches), _ROWS_IN_A_GROUP):
            writer.write_batch(batch)


def _features(batch: pa.RecordBatch) -> Iterable[bytes]:
    shapes = shapely.to_geojson(shapely.from_wkb(batch[GEOMETRY].to_pylist()))
    rows = _with_text_times(batch.drop_columns([GEOMETRY])).to_pylist()
    for shape, row in zip(shapes, rows, strict=True):
        geometry = orjson.Fragment(shape)
        yield orjson.dumps({"type": "Feature", "geometry": geometry, "properties": row})


def _with_text_times(batch: pa.RecordBatch) -> pa.RecordBatch:
    def spelled(column: pa.Array) -> pa.Array:
        if not pa.types.is_timestamp(column.type):
            return column
        return pc.replace_substring(column.cast(pa.string()), " ", "T")

    return pa.record_batch(list(map(spelled, batch.columns)), batch.schema.names)


def _marked(column: pa.Array) -> pa.Array:
    """Keep a spreadsheet from running a name as a formula. A vehicle's number stays a number."""
    if column.type != TEXT:
        return column
    return pc.if_else(pc.match_substring_regex(column, r"^\d"), column, with_text_marks(column))


_WRITERS: dict[str, Writer] = {
    ".csv": write_csv,
    **dict.fromkeys([".geojson", ".json"], _write_geojson),
    **dict.fromkeys([".parquet", ".geoparquet"], _write_geoparquet),
}
