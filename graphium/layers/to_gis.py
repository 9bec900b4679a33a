"""Columns of records as a file for a GIS. One of them holds each record's place as WKT."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from graphium.formats.geo.table_writers import write_features, write_row_groups
from graphium.formats.user_tables.aliases import GEOMETRY_NOTE

Columns = dict[str, list[Any]]


def write_geoparquet(columns: Columns, path: Path) -> None:
    write_row_groups(iter([_table(columns)]), path)


def write_geojson(columns: Columns, path: Path) -> None:
    fields = {name: values for name, values in columns.items() if name != GEOMETRY_NOTE}
    rows = (dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True))
    write_features(zip(_shapes(columns), rows, strict=True), path)


def write_geopackage(columns: Columns, path: Path) -> None:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    table = _table(columns)
    typed = [f.with_type(pa.string()) if f.type == pa.null() else f for f in table.schema]
    try:
        pyogrio.write_arrow(
            table.cast(pa.schema(typed)),
            path,
            layer="records",
            driver="GPKG",
            geometry_name=GEOMETRY_NOTE,
            geometry_type="Unknown",
            crs="EPSG:4326",
            dataset_options={"VERSION": "1.2"},
            layer_options={"FID": "graphiumRow", "GEOMETRY_NAME": GEOMETRY_NOTE},
        )
    except (DataSourceError, DataLayerError) as error:
        raise OSError(str(error)) from None


def _table(columns: Columns) -> pa.Table:
    import shapely

    return pa.table(
        columns | {GEOMETRY_NOTE: pa.array(shapely.to_wkb(_shapes(columns)), pa.binary())}
    )


def _shapes(columns: Columns) -> Any:
    import shapely

    return shapely.from_wkt(columns.get(GEOMETRY_NOTE, [None] * len(columns["segmentId"])))
