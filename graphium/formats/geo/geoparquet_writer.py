"""Writing GeoParquet: the graph's own columns, with `lons` and `lats` as one WKB `geometry`."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from graphium.formats.geo.wkb import to_wkb
from graphium.graph.schema import BATCH_ROWS, SCHEMA
from graphium.graph.stream import GraphStream

METADATA_KEY = b"graphium"

_GEO = {
    "version": "1.1.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": ["LineString"]}},
}
_TEXT_WITH_REPEATS = [
    *("name", "street_type"),
    *(f"{tags}.list.element.{part}" for tags in ("tags", "node_tags") for part in ("key", "value")),
]


def write_geoparquet(stream: GraphStream, path: Path) -> None:
    batches = map(_with_geometry, filter(len, stream.batches))
    first = next(batches, None) or _with_geometry(pa.RecordBatch.from_pylist([], SCHEMA))
    metadata = {b"geo": orjson.dumps(_GEO), METADATA_KEY: stream.metadata.to_json()}
    with pq.ParquetWriter(
        path,
        first.schema.with_metadata(metadata),
        compression="zstd",
        compression_level=1,
        use_dictionary=_TEXT_WITH_REPEATS,
        write_statistics=["id"],
        write_batch_size=BATCH_ROWS,
        write_page_checksum=True,
    ) as writer:
        for row_group in _row_groups(chain([first], batches)):
            writer.write_table(row_group, BATCH_ROWS * 2)


def _with_geometry(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.drop_columns(["lons", "lats"]).append_column("geometry", to_wkb(batch))


def _row_groups(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Gather small batches, which would compress badly."""
    waiting, rows = [], 0
    for batch in batches:
        waiting.append(batch)
        rows += len(batch)
        if rows >= BATCH_ROWS // 2:
            yield pa.Table.from_batches(waiting)
            waiting, rows = [], 0
    if rows:
        yield pa.Table.from_batches(waiting)
