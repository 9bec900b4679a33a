"""A user's GeoPackage, read as the SQLite file that it is.

Only plain tables are read. Views and virtual tables are programs, and in GDAL can open files.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.formats.user_tables.archives import chosen
from graphium.formats.user_tables.files import SizeCheck
from graphium.graph.columnar.strings import TEXT
from graphium.util.file_limits import MAX_SEGMENT_BYTES

SQLITE_MAGIC = b"SQLite format 3\0"
_ROWS_AT_A_TIME = 8192
_ENVELOPE_BYTES = (0, 32, 48, 48, 64, 0, 0, 0)
_ROW_NUMBERS = ("fid", "graphiumrow")
_SYSTEM_TABLES = ("gpkg_geometry_columns", "gpkg_spatial_ref_sys")


def read_geopackage(
    path: Path, name: str | None, key: str | None, check_size: SizeCheck
) -> tuple[pa.Table, pa.ChunkedArray, str | None]:
    """Return a table's attributes, its geometries as WKB, and their coordinate system.

    A column that only numbers the rows is left out unless it is the key.
    """
    try:
        address = f"{path.resolve().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_SEGMENT_BYTES)
            database.execute("PRAGMA trusted_schema = OFF")
            tables = _feature_tables(database)
            name = chosen(list(tables), name, "table of features")
            geometry, crs = tables[name]
            numbering = {*_ROW_NUMBERS} - {(key or "").lower()}
            columns = {
                column: kind.upper()
                for _, column, kind, _, _, is_primary in database.execute(
                    f"PRAGMA table_info({_quoted(name)})"
                )
                if column.lower() != geometry.lower()
                and not (is_primary and column.lower() in numbering)
            }
            names = ", ".join(map(_quoted, [geometry, *columns]))
            rows = database.execute(f"SELECT {names} FROM {_quoted(name)}")
            shapes, *values = _columns(rows, ["GEOMETRY", *columns.values()], check_size)
            return pa.table(values, list(columns)), shapes, crs
    except (sqlite3.Error, AttributeError, TypeError, IndexError) as error:
        raise InvalidInput(f"it is no GeoPackage, or is damaged ({error})") from None


def _feature_tables(database: sqlite3.Connection) -> dict[str, tuple[str, str | None]]:
    """Return each table's column of geometries, and their coordinate system."""
    plain = {
        name
        for _, name, kind, *_ in database.execute("PRAGMA main.table_list").fetchall()
        if kind == "table"
        and not any(row[-1] for row in database.execute(f"PRAGMA table_xinfo({_quoted(name)})"))
    }
    if not plain.issuperset(_SYSTEM_TABLES):
        raise InvalidInput("it is an SQLite file, but no GeoPackage with features")
    systems = {
        number: f"EPSG:{code}" if authority.upper() == "EPSG" else definition
        for number, authority, code, definition in database.execute(
            "SELECT srs_id, organization, organization_coordsys_id, definition "
            "FROM gpkg_spatial_ref_sys WHERE srs_id > 0 AND definition NOT LIKE 'LOCAL_CS%'"
        )
    }
    listed = database.execute("SELECT table_name, column_name, srs_id FROM gpkg_geometry_columns")
    return {name: (column, systems.get(srs)) for name, column, srs in listed if name in plain}


def _columns(
    rows: sqlite3.Cursor, kinds: list[str], check_size: SizeCheck
) -> list[pa.ChunkedArray]:
    chunks: list[list[pa.Array]] = [[] for _ in kinds]
    block: list[tuple[Any, ...]] = []
    size = 0

    def flush() -> None:
        for at, kind in enumerate(kinds):
            chunks[at].append(_array([row[at] for row in block], kind, rows.description[at][0]))
        block.clear()

    for count, row in enumerate(rows, 1):
        block.append(row)
        size += sum(len(cell) if isinstance(cell, str | bytes) else 8 for cell in row)
        check_size(count, size)
        if len(block) == _ROWS_AT_A_TIME:
            flush()
    flush()
    return list(map(pa.chunked_array, chunks))


def _array(values: list[Any], kind: str, name: str) -> pa.Array:
    try:
        if kind == "GEOMETRY":
            shapes = [blob and blob[8 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :] for blob in values]
            return pa.array(shapes, pa.large_binary())
        if kind == "BOOLEAN":
            return pa.array(values, pa.int64()).cast(pa.bool_())
        if "INT" in kind:
            return pa.array(values).cast(pa.int64())
        if kind.startswith(("REAL", "FLOAT", "DOUBLE")):
            return pa.array(values, pa.float64())
        if kind.startswith("BLOB"):
            return pa.array(values, pa.large_binary())
        return pa.array([value if value is None else str(value) for value in values], TEXT)
    except pa.ArrowException:
        raise InvalidInput(f"the column {name} has a value that is not {kind}") from None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
