"""A user's table of places, such as depots and customers."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput, TooLarge
from graphium.formats.user_tables.cells import parsed, without_text_marks
from graphium.formats.user_tables.files import find_column, need_column, read_file, texts_of, where
from graphium.graph.columnar.arrays import Floats

LONGITUDES = ("lon", "longitude", "lng", "long", "x")
LATITUDES = ("lat", "latitude", "y")
HEADINGS = tuple(
    name + unit
    for unit in ("", "_deg", "_degree", "_degrees", "_in_degrees", "_angle")
    for name in ("heading", "bearing", "azimuth", "course")
)
NAMES = ("name", "id")
MISSING = ("", "nan", "na", "n/a", "null", "none", "\\n", "-")
"""What programs write, in lower case, for a value that they lack."""


class Place(NamedTuple):
    lon: float
    lat: float
    name: str | None = None
    origin: str | None = None
    """Such as "line 7 of stops.csv"."""


def read_places(
    path: Path, most: int, encoding: str | None = None
) -> tuple[list[Place], str | None]:
    """Return the places in a CSV or Parquet file, and its encoding unless that is Unicode.

    Without a column for names, the first one that holds no coordinate gives them.
    """

    def check_size(rows: int, size: int) -> None:
        if rows > most:
            raise TooLarge(f"it has more than {most:,} places")

    file = read_file(path, LONGITUDES, encoding=encoding, check_size=check_size, as_written=False)
    table = file.table
    try:
        lon, lat = need_column(table, *LONGITUDES), need_column(table, *LATITUDES)
        if not len(table):
            raise InvalidInput("it has no places below its header")
        lons, lats = degrees(table, lon, 180).tolist(), degrees(table, lat, 90).tolist()
        others = (name for name in table.column_names if _may_name(table, name, (lon, lat)))
        column = find_column(table, *NAMES) or next(others, None)
        names = without_text_marks(texts_of(table, column)) if column else pa.nulls(len(table))
    except InvalidInput as error:
        raise InvalidInput(f"cannot read {path.name}: {error}") from None
    origins = (f"{where(table, row)} of {path.name}" for row in range(len(table)))
    return list(map(Place, lons, lats, names.to_pylist(), origins)), file.encoding


def _may_name(table: pa.Table, column: str, coordinates: tuple[str, str]) -> bool:
    return column not in coordinates and table[column].null_count < len(table)


def degrees(table: pa.Table, column: str, most: int, *, optional: bool = False) -> Floats:
    """Degrees have no thousands, so a comma can only be a decimal mark. Empty cells are NaN."""
    with suppress(pa.ArrowException):  # what programs write is read much faster
        values = table[need_column(table, column)]
        if pa.types.is_large_string(values.type):
            values = pc.replace_substring(values, ",", ".")
        numbers = np.asarray(values.cast(pa.float64()), np.float64)
        if ((abs(numbers) <= most) | (optional & np.isnan(numbers))).all():
            return numbers

    def parse(text: str) -> float:
        if optional and text.lower() in MISSING:
            return np.nan
        text = normalize("NFKC", text).removesuffix("°")
        number = float(text.replace(",", ".").replace("−", "-"))
        if not abs(number) <= most:
            raise ValueError(text)
        return number

    meaning = f"WGS84 degrees from -{most} to {most}, such as 14.51"
    return np.asarray(parsed(table, column, parse, pa.float64(), meaning))
