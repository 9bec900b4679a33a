"""Records as a table or a file for a GIS, which loads again as the same records.

A field has a column where that brings it back unchanged. What does not, such as a list, a null or
a word among numbers, goes into the column `ownFields` as JSON.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.formats.user_tables.aliases import NOTES, OWN_FIELDS, RESERVED, spelled
from graphium.formats.user_tables.cells import with_text_marks
from graphium.formats.user_tables.csv import MAX_COLUMNS, bare_name
from graphium.graph.columnar.strings import TEXT
from graphium.layers.to_gis import Columns, write_geojson, write_geopackage, write_geoparquet
from graphium.util.atomic import replacing

Kind = Callable[[Any], bool]

_CELL = re.compile(r"(?!\s)[^\0\r]+(?<!\s)")
_HEADER = re.compile(r"(?!\s)[^\0-\x1f;|]+(?<!\s)")
_PARQUET_KINDS: list[Kind] = [
    lambda value: type(value) is bool,
    lambda value: type(value) is int and abs(value) < 2**63,
    lambda value: type(value) is float or (type(value) is int and abs(value) <= 2**53),
    lambda value: type(value) is str,
]
_GIS_KINDS = [*_PARQUET_KINDS[:-1], lambda value: type(value) is str and "\0" not in value]
_CSV_KINDS: list[Kind] = [
    lambda value: type(value) is bool,
    lambda value: type(value) is int and abs(value) < 10**18,
    lambda value: type(value) in (int, float) and (not value or 1e-90 < abs(value) < 1e15),
    lambda value: type(value) is str and bool(_CELL.fullmatch(value)),
]


def write_records(
    records: Sequence[Mapping[str, Any]], path: Path, reserved: tuple[str, ...] = RESERVED
) -> None:
    """Write records in the form that a server lists them. Reserved names are no own fields."""
    formats = {
        ".csv": (_CSV_KINDS, _write_csv),
        ".parquet": (_PARQUET_KINDS, write_geoparquet),
        ".geojson": (_GIS_KINDS, write_geojson),
        ".gpkg": (_GIS_KINDS, write_geopackage),
    }
    if path.suffix.lower() not in formats:
        raise InvalidInput(f"cannot write {path.name}: its name must end in {', '.join(formats)}")
    kinds, write = formats[path.suffix.lower()]
    with replacing(path) as draft:
        write(_columns(records, kinds, reserved), draft)


def _columns(
    records: Sequence[Mapping[str, Any]], kinds: list[Kind], reserved: tuple[str, ...]
) -> Columns:
    fields: defaultdict[str, dict[int, Any]] = defaultdict(dict)
    for row, record in enumerate(records):
        for name, value in record.items():
            fields[name][row] = value
    rows = range(len(records))
    rest = defaultdict(dict, {n: dict(own or {}) for n, own in fields.get(OWN_FIELDS, {}).items()})
    ours = [name for name in spelled(("segmentId", *fields), reserved) if name != OWN_FIELDS]
    columns = {name: list(map(fields[name].get, rows)) for name in ours}

    taken = {"", "graphiumrow", *map(bare_name, [*ours, OWN_FIELDS])}
    for name, values in fields.items():
        if name in reserved:
            continue
        fitting: dict[int, Any] = {}
        if bare_name(name) not in taken and _HEADER.fullmatch(name) and len(taken) < MAX_COLUMNS:
            choices = ({row: each for row, each in values.items() if fits(each)} for fits in kinds)
            fitting = max(choices, key=len)
        if fitting:
            taken.add(bare_name(name))
            columns[name] = list(map(fitting.get, rows))
        for row in values.keys() - fitting.keys():
            rest[row][name] = values[row]
    if any(rest.values()):
        columns[OWN_FIELDS] = [_as_json(rest.get(row) or None) for row in rows]
    return dict(sorted(columns.items(), key=lambda column: column[0] in NOTES))


def _write_csv(columns: Columns, path: Path) -> None:
    def cells(values: list[Any]) -> list[str | None]:
        if any(isinstance(value, str) for value in values):
            return list(with_text_marks(pa.array(values, TEXT)).to_pylist())
        return list(map(_as_json, values))

    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(cells(list(columns)))
        writer.writerows(zip(*map(cells, columns.values()), strict=True))


def _as_json(value: Any) -> str | None:
    return None if value is None else orjson.dumps(value).decode()
