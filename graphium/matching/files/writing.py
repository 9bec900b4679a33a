"""Tables of matched things as CSV, GeoJSON or GeoParquet, written as they come."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import shapely
from pyarrow import csv

from graphium.errors import InvalidInput
from graphium.formats.geo.table_writers import Feature, write_features, write_row_groups
from graphium.formats.user_tables.aliases import GEOMETRY_NOTE
from graphium.formats.user_tables.cells import with_text_marks
from graphium.graph.columnar.batches import rechunked
from graphium.graph.columnar.strings import TEXT

Batches = Iterator[pa.RecordBatch]
Writer = Callable[[Batches, Path], None]

_ROWS_IN_A_GROUP = 2**16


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
    write_features(chain.from_iterable(map(_features, batches)), path)


def _write_geoparquet(batches: Batches, path: Path) -> None:
    write_row_groups(rechunked(batches, _ROWS_IN_A_GROUP), path)


def _features(batch: pa.RecordBatch) -> Iterable[Feature]:
    shapes = shapely.from_wkb(batch[GEOMETRY_NOTE].to_pylist())
    rows = _with_text_times(batch.drop_columns([GEOMETRY_NOTE])).to_pylist()
    return zip(shapes, rows, strict=True)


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
