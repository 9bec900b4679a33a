"""A user's zipped Shapefile.

GDAL follows references in many formats. So it gets only checked parts, under names of our own.
"""

import shutil
import struct
import warnings
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.formats.user_tables.archives import chosen
from graphium.formats.user_tables.encodings import guessed_encoding, known_encoding
from graphium.formats.user_tables.files import SizeCheck
from graphium.graph.columnar.strings import TEXT

SHAPEFILE_MAGIC = b"\0\0\x27\x0a"
_HEADER_BYTES, _SHX_HEADER_BYTES = 32, 100
_MAX_SIDE_FILE_BYTES = 2**17


def shapefiles_in(archive: ZipFile) -> dict[str, str]:
    """Return the member for each name. macOS adds hidden twins."""
    paths = map(PurePosixPath, archive.namelist())
    mains = [path for path in paths if path.suffix.lower() == ".shp" and path.name[0] != "."]
    are_distinct = len({path.stem for path in mains}) == len(mains)
    return {path.stem if are_distinct else str(path.with_suffix("")): str(path) for path in mains}


def read_shapefile(
    archive: ZipFile, name: str | None, encoding: str | None, check_size: SizeCheck
) -> tuple[pa.Table, pa.ChunkedArray, str | None, str]:
    """Return the attributes, the geometries as WKB, their coordinate system and the encoding."""
    mains = shapefiles_in(archive)
    stem = mains[chosen(list(mains), name, "Shapefile")][:-3].lower()
    members = {n[-3:].lower(): n for n in archive.namelist() if n[:-3].lower() == stem}

    def text(suffix: str) -> str | None:
        if suffix not in members:
            return None
        with archive.open(members[suffix]) as file:
            return file.read(_MAX_SIDE_FILE_BYTES).decode("utf-8-sig", "replace").strip() or None

    with TemporaryDirectory(prefix="graphium-") as folder:
        path, counts = Path(folder, "upload.shp"), set()
        for suffix in ("shp", "shx", "dbf"):
            if suffix not in members:
                raise InvalidInput(f"the Shapefile lacks its .{suffix} file")
            with (
                archive.open(members[suffix]) as part,
                path.with_suffix(f".{suffix}").open("wb") as to,
            ):
                to.write(header := part.read(_HEADER_BYTES))
                shutil.copyfileobj(part, to)
                counts.add(_count_records(suffix, header, to.tell()))
        if len(counts - {None}) > 1:
            raise InvalidInput("its .shx and .dbf files do not belong together")
        table = _read(path, check_size)
    shapes, table = table.columns[-1], table.remove_column(table.num_columns - 1)
    table, encoding = _decoded(table, encoding or _code_page(text("cpg")))
    return table, shapes.cast(pa.large_binary()), text("prj"), encoding


def _count_records(suffix: str, header: bytes, size: int) -> int | None:
    """Check a part's size too, since GDAL takes one that is cut short for one with fewer rows."""
    header, count = header.ljust(_HEADER_BYTES, b"\xff"), None
    if suffix == "dbf":
        count, start, width = struct.unpack_from("<IHH", header, 4)
        stated = start + count * width
    elif header.startswith(SHAPEFILE_MAGIC):
        stated = 2 * int.from_bytes(header[24:28])
    else:
        raise InvalidInput(f"its .{suffix} file is not that of a Shapefile")
    if size < stated:
        raise InvalidInput(f"its .{suffix} file is cut short")
    return (stated - _SHX_HEADER_BYTES) // 8 if suffix == "shx" else count


def _read(path: Path, check_size: SizeCheck) -> pa.Table:
    """Latin-1 keeps every byte, so that the text can be decoded afterwards."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with (
            warnings.catch_warnings(action="ignore"),
            pyogrio.open_arrow(path, encoding="ISO-8859-1", batch_size=256, use_pyarrow=True) as (
                _,
                reader,
            ),
        ):
            fields = [field.remove_metadata() for field in reader.schema]
            batches, rows, size = [], 0, 0
            for batch in reader:
                batches.append(pa.record_batch(batch.columns, pa.schema(fields)))
                check_size(rows := rows + len(batch), size := size + batch.nbytes)
            return pa.Table.from_batches(batches, pa.schema(fields)).combine_chunks()
    except (DataSourceError, DataLayerError, UnicodeError):
        raise InvalidInput("the Shapefile is damaged") from None


def _code_page(stated: str | None) -> str | None:
    """ArcGIS writes the likes of 1252, ANSI 1252 and 88591."""
    name = (stated or "").upper().removeprefix("ANSI").removeprefix("OEM").strip()
    if name.startswith("8859"):
        return f"iso-8859-{name[4:].lstrip('-')}"
    return f"cp{name}" if name.isdecimal() else None if name in ("", "SYSTEM") else name


def _decoded(table: pa.Table, encoding: str | None) -> tuple[pa.Table, str]:
    coded = {
        at: column.combine_chunks().dictionary_encode()
        for at, column in enumerate(table.columns)
        if pa.types.is_string(column.type)
    }
    raw = {-1: table.column_names} | {at: each.dictionary.to_pylist() for at, each in coded.items()}
    sample = "\n".join(text for texts in raw.values() for text in texts if not text.isascii())
    encoding = known_encoding(encoding or guessed_encoding(sample.encode("latin-1")))
    try:
        texts = {at: [t.encode("latin-1").decode(encoding) for t in raw[at]] for at in raw}
    except UnicodeError:
        raise InvalidInput(f"its text is not in {encoding}: name it with --encoding") from None
    columns = [
        pa.array(texts[at], TEXT).take(coded[at].indices) if at in coded else column
        for at, column in enumerate(table.columns)
    ]
    return pa.table(columns, texts[-1]), encoding
