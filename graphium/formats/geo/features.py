"""Any file of a user's records as a table, with its geometries if it has some."""

import codecs
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from graphium.errors import InvalidInput
from graphium.formats.geo.geopackages import SQLITE_MAGIC, read_geopackage
from graphium.formats.geo.shapefiles import SHAPEFILE_MAGIC, read_shapefile, shapefiles_in
from graphium.formats.user_tables.aliases import GEOMETRY_NOTE
from graphium.formats.user_tables.archives import ZIP_MAGIC, is_workbook, opened_zip
from graphium.formats.user_tables.csv import plain_name
from graphium.formats.user_tables.encodings import decoded, unless_unicode
from graphium.formats.user_tables.files import (
    SizeCheck,
    UserFile,
    find_column,
    read_file,
    reading,
    typed_file,
)
from graphium.formats.user_tables.json_records import read_json

_START_BYTES = 2**16
_JSON = re.compile(rb'\s*(\{\s*"|\[\s*[{\]])')
_OSRM_LINE = re.compile(rb"\s*\d+,\d+,\d+(\.\d*)?(,|\r|\n|$)")
_OSRM_COLUMNS = ("from_node_id", "to_node_id", "speed", "rate", "comment")


@dataclass(frozen=True)
class Features:
    file: UserFile
    geometry: str | None = None
    """The column that the format declares to hold the geometries."""
    crs: str | None = None
    """Their coordinate system, if the file states it."""
    bounds: str | None = None
    """A column that only repeats their boxes."""
    encoding: str | None = None
    """Unless it is Unicode."""


@dataclass(frozen=True)
class FeatureReader:
    keys: Sequence[str]
    """The names by which a header is found, from the surest."""
    members: Collection[str]
    """The bare names of those members of JSON that need a column."""
    check_size: SizeCheck
    key: str | None = None
    table: str | None = None
    encoding: str | None = None

    def read(self, path: Path) -> Features:
        """The content tells the format."""
        with reading(path):
            with path.open("rb") as file:
                start = file.read(_START_BYTES).removeprefix(codecs.BOM_UTF8)
            if features := self._of_gis(path, start):
                return features
        header: Sequence[str] = ()
        if _OSRM_LINE.match(start):
            header = _OSRM_COLUMNS[: max(line.count(b",") for line in start.splitlines()) + 1]
        table = read_file(
            path,
            self.keys,
            encoding=self.encoding,
            check_size=self.check_size,
            as_written=False,
            sheet_name=self.table,
            header=header,
        )
        if table.style:
            return Features(table, encoding=table.encoding)
        with reading(path):
            return _of_parquet(table, (pq.read_metadata(path).metadata or {}).get(b"geo"))

    def _of_gis(self, path: Path, start: bytes) -> Features | None:
        if start.startswith(SHAPEFILE_MAGIC):
            raise InvalidInput("a Shapefile needs its .shx, .dbf and .prj files: zip them with it")
        if start.startswith(SQLITE_MAGIC):
            table, shapes, crs = read_geopackage(path, self.table, self.key, self.check_size)
            return _with_shapes(typed_file(table), shapes, crs)
        if start.startswith(ZIP_MAGIC):
            return self._of_zip(path)
        if _JSON.match(start.replace(b"\0", b"").lstrip(b"\xff\xfe")):
            return self._of_json(path)
        if start.lstrip().startswith(b"<?xml"):
            raise InvalidInput("it is XML: save it as GeoJSON, GeoPackage or CSV")
        return None

    def _of_json(self, path: Path) -> Features:
        with path.open("rb") as file:
            encoding, texts = decoded(file, self.encoding, 2**20)
            content = bytearray()
            for text in texts:
                content += (text if content else text.removeprefix("\ufeff")).encode()
        table, shapes, crs = read_json(content, self.members, self.key, self.check_size)
        features = Features(table) if shapes is None else _with_shapes(table, shapes, crs)
        return replace(features, encoding=unless_unicode(encoding))

    def _of_zip(self, path: Path) -> Features | None:
        with opened_zip(path) as archive:
            if is_workbook(archive):
                return None
            if shapefiles_in(archive):
                found = read_shapefile(archive, self.table, self.encoding, self.check_size)
                features = _with_shapes(typed_file(found[0]), *found[1:3])
                return replace(features, encoding=unless_unicode(found[3]))
        raise InvalidInput("it is a zip file without a Shapefile, and no .xlsx workbook")


def _with_shapes(file: UserFile, shapes: pa.Array, crs: str | None) -> Features:
    """Put the geometries into a column that never becomes a field."""
    name = plain_name(GEOMETRY_NOTE)
    kept = [at for at, each in enumerate(file.table.column_names) if each != name]

    def extended(table: pa.Table) -> pa.Table:
        names = [table.column_names[at] for at in kept]
        return pa.table([*map(table.column, kept), shapes], [*names, name])

    headers = [*(file.headers[at] for at in kept), GEOMETRY_NOTE]
    table, stored = extended(file.table), extended(file.stored)
    return Features(replace(file, table=table, stored=stored, headers=headers), name, crs)


def _of_parquet(file: UserFile, metadata: bytes | None) -> Features:
    if not metadata:
        return Features(file)
    try:
        geo = orjson.loads(metadata)
        name = geo["primary_column"]
        column = geo["columns"][name]
        crs, box = column.get("crs"), column.get("covering", {}).get("bbox", {}).get("xmin", [""])
        return Features(
            file,
            find_column(file.table, name),
            orjson.dumps(crs).decode() if isinstance(crs, dict) else crs and str(crs),
            find_column(file.table, box[0]),
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InvalidInput("its GeoParquet metadata is damaged") from None
