"""Users' tables as GeoJSON or GeoParquet, written as their rows come."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from graphium.formats.user_tables.aliases import GEOMETRY_NOTE

Feature = tuple[Any, Mapping[str, Any]]
"""A geometry of shapely or None, and its properties."""

_GEO = {
    "version": "1.1.0",
    "primary_column": GEOMETRY_NOTE,
    "columns": {GEOMETRY_NOTE: {"encoding": "WKB", "geometry_types": []}},
}


def write_features(features: Iterable[Feature], path: Path) -> None:
    import shapely

    with path.open("wb") as file:
        file.write(b'{"type":"FeatureCollection","features":[')
        for number, (shape, properties) in enumerate(features):
            geometry = orjson.Fragment(shapely.to_geojson(shape) or "null")
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            file.write((b",\n" if number else b"\n") + orjson.dumps(feature))
        file.write(b"\n]}\n")


def write_row_groups(groups: Iterator[pa.Table | pa.RecordBatch], path: Path) -> None:
    """Write one group of rows or more as GeoParquet. The column `GEOMETRY_NOTE` holds WKB."""
    first = next(groups)
    schema = first.schema.with_metadata({"geo": orjson.dumps(_GEO)})
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for group in chain([first], groups):
            writer.write(group)
