"""Users' own tables, in CSV, Parquet or .xlsx.

A CSV or a sheet is read as text. `segment_ids` and `cells.py` turn its columns into values.
"""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from graphium.errors import InvalidInput
from graphium.formats.parquet_batches import plain_batches
from graphium.formats.user_tables.archives import ZIP_MAGIC
from graphium.formats.user_tables.csv import Sheet, Style, bare_name, plain_name, read_sheet
from graphium.formats.user_tables.encodings import unless_unicode
from graphium.formats.user_tables.workbooks import sheet_as_csv
from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.strings import TEXT

ID_COLUMNS = ("segment_id", "segment", "id")
AN_ID = "a segment's id"

_PARQUET_MAGIC = b"PAR1"
_OTHER_FORMATS = {
    rb"\x1f\x8b": "it is packed with gzip: unpack it first",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"': "it is JSON: save its records as CSV or Parquet",
}
_SPREADSHEET_DIGITS = 15
_ROUNDED = (
    "which a spreadsheet has rounded: go back to the original ids, and import that column as text"
)
_ID = re.compile(
    r"""(?:'|=")?([-+]?(?:\d{1,19}|\d{1,3}([.,'’\s])\d{3}(?:\2\d{3}){1,5}))(?:(?!\2)[.,]00?)?"?""",
    re.ASCII,
)

SizeCheck = Callable[[int, int], None]
"""Raises to stop a reader, given the rows so far and the bytes that they take in memory."""


@dataclass(frozen=True)
class UserFile:
    table: pa.Table
    """With the columns' names in snake case. A CSV gives text, with null for empty cells."""
    stored: pa.Table
    """The same rows and columns, with a CSV's cells untouched if it was read `as_written`."""
    style: Style | None
    """None for a format whose columns have types."""
    headers: list[str]
    """The columns' names as the user wrote them, without a CSV's quotes."""

    @property
    def encoding(self) -> str | None:
        """That of a CSV, unless it is Unicode."""
        return unless_unicode(self.style.encoding) if self.style else None

    def write(self, stored: pa.Table, path: Path) -> None:
        (self.style.write if self.style else pq.write_table)(stored, path)


def read_file(
    path: Path,
    keys: Sequence[str] = ID_COLUMNS,
    *,
    encoding: str | None = None,
    check_size: SizeCheck | None = None,
    as_written: bool = True,
    sheet_name: str | None = None,
    header: Sequence[str] = (),
) -> UserFile:
    """The content tells the format. A CSV's header is the line that has one of `keys`.

    Pass a `header` for a CSV that has none. A workbook cannot be read `as_written`.
    """
    with _opened(path := Path(path)) as (file, start):
        if start.startswith(_PARQUET_MAGIC):
            return typed_file(_read_parquet(path, check_size))
        if start.startswith(ZIP_MAGIC) and not as_written:
            file, encoding = sheet_as_csv(path, keys, sheet_name, check_size), "utf-8"
        sheet = read_sheet(file, keys, encoding, as_written, header)
        values, cells = gathered(sheet, check_size)
        table = _named(values).replace_schema_metadata(values.schema.metadata)
        return UserFile(table, cells, sheet.style, values.column_names)


def read_blocks(
    path: Path, keys: Sequence[str], encoding: str | None = None
) -> Iterator[tuple[pa.Table, float]]:
    """Yield the `table` of `read_file` in pieces, each with the share of the file that is read."""
    with _opened(path) as (file, start):
        if start.startswith(_PARQUET_MAGIC):
            footer, done = pq.read_metadata(path), 0
            for batch in plain_batches(path, footer):
                table = _named(pa.table(batch)).replace_schema_metadata({"rows_before": str(done)})
                done += len(batch)
                yield table, done / footer.num_rows
            return
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        sheet = read_sheet(file, keys, encoding)
        for block in sheet.blocks:
            values, _ = gathered(Sheet(sheet.style, iter([block])))
            yield _named(values).replace_schema_metadata(values.schema.metadata), file.tell() / size


def typed_file(stored: pa.Table) -> UserFile:
    return UserFile(_named(stored).replace_schema_metadata(), stored, None, stored.column_names)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[BinaryIO, bytes]]:
    """Yield a file and its first bytes."""
    with reading(path), path.open("rb") as opened:
        file = opened if opened.seekable() else io.BytesIO(opened.read())
        start = file.read(64)
        for pattern, reason in _OTHER_FORMATS.items():
            if re.match(pattern, start):
                raise InvalidInput(reason)
        file.seek(0)
        yield file, start


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name a file in the errors that reading it causes."""
    try:
        yield
    except InvalidInput as error:
        raise type(error)(f"cannot read {path.name}: {error}") from None
    except (OSError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged ({error})"
        raise InvalidInput(f"cannot read {path.name}: {reason}") from None


def gathered(sheet: Sheet, check_size: SizeCheck | None = None) -> tuple[pa.Table, pa.Table]:
    """Return all values, which know their lines, and the cells as written if the sheet has them."""
    blocks, rows, size = [], 0, 0
    for block in sheet.blocks:
        blocks.append(block)
        rows, size = rows + len(block.values), size + block.values.nbytes
        if check_size:
            check_size(rows, size)
    lines = np.concatenate([block.lines for block in blocks])
    origin = {"lines": _jumps(lines).tobytes(), "separator": sheet.style.separator}
    values = pa.concat_tables(block.values for block in blocks)
    cells = [block.cells for block in blocks if block.cells is not None]
    return values.replace_schema_metadata(origin), pa.concat_tables(cells or [values])


def find_column(table: pa.Table, *names: str) -> str | None:
    """Return the table's name for the first of these columns that it has, however it is spelled."""
    known = {bare_name(name): name for name in table.column_names}
    return next((known[name] for name in map(bare_name, names) if name in known), None)


def need_column(table: pa.Table, *names: str) -> str:
    if (found := find_column(table, *names)) is None:
        listed = ", ".join(table.column_names)[:300]
        raise InvalidInput(f"there is no column {names[0]}. The columns are: {listed}")
    return found


def texts_of(table: pa.Table, column: str) -> pa.LargeStringArray:
    values = table[need_column(table, column)]
    try:
        return pc.utf8_trim_whitespace(values.cast(TEXT)).combine_chunks()
    except pa.ArrowException:
        raise InvalidInput(f"the column {column} cannot have the type {values.type}") from None


def where(table: pa.Table, row: int) -> str:
    """Name a row of a table from `read_file` as its user sees it: "line 7", or "row 6"."""
    origin = table.schema.metadata or {}
    if not (jumps := origin.get(b"lines")):
        return f"row {int(origin.get(b'rows_before', 0)) + row + 1}"
    rows, lines = np.frombuffer(jumps, np.int64).reshape(2, -1)
    at = np.searchsorted(rows, row, "right") - 1
    return f"line {lines[at] + row - rows[at]}"


def refuse(table: pa.Table, column: str, row: int, reason: str) -> NoReturn:
    value = table[need_column(table, column)][row].as_py()
    shown = "empty" if value is None else repr(str(value)[:60])
    raise InvalidInput(f"{where(table, row)}: {column} is {shown}, {reason}")


def segment_ids(
    table: pa.Table, column: str, exist: Callable[[Ints], Mask] | None = None, meaning: str = AN_ID
) -> NDArray[np.int64]:
    """Return a column of ids, refusing those that a spreadsheet has rounded.

    Long ids count as rounded if none has anything but zeros after 15 digits. In a short table
    that can be chance, so pass `exist`, which tells the ids that the graph has.
    """
    values = table[need_column(table, column)]
    if pa.types.is_floating(values.type):
        floats = values.to_numpy()
        for row in np.flatnonzero(abs(floats) >= 2.0 ** (np.finfo(floats.dtype).nmant + 1))[:1]:
            refuse(table, column, row, "a float, which has lost digits: store ids as integers")
        ids = np.nan_to_num(floats).astype(np.int64)
        for row in np.flatnonzero(ids != floats)[:1]:
            refuse(table, column, row, f"but must be {meaning}")
    else:
        texts = texts_of(table, column)
        is_plain = pc.match_substring_regex(texts, r"^-?[0-9]{1,18}$").fill_null(False)
        ids = np.array(pc.if_else(is_plain, texts, "0").cast(pa.int64()))
        for row in np.flatnonzero(~np.asarray(is_plain)).tolist():
            ids[row] = _spelled_id(table, column, row, texts[row].as_py() or "", meaning)

    unit = 10 ** np.searchsorted(10 ** np.arange(_SPREADSHEET_DIGITS, 19), abs(ids), "right")
    long = np.flatnonzero(unit > 1)
    if not (ids[long] % unit[long]).any():
        for row in (long if exist is None else long[~exist(ids[long])])[:1]:
            refuse(table, column, row, _ROUNDED)
    return np.asarray(ids, np.int64)


def _spelled_id(table: pa.Table, column: str, row: int, text: str, meaning: str) -> int:
    if re.fullmatch(r"[-+]?\d[.,]?\d*[eE]\+?\d+", text):
        refuse(table, column, row, _ROUNDED)
    match = _ID.fullmatch(re.sub(r"\s", " ", text))
    if not match or not -(2**63) <= (id_ := int(re.sub(r"[^-\d]", "", match[1]))) < 2**63:
        refuse(table, column, row, f"but must be {meaning}")
    return id_


def _read_parquet(path: Path, check_size: SizeCheck | None) -> pa.Table:
    footer = pq.read_metadata(path)
    schema = footer.schema.to_arrow_schema()
    if check_size:
        check_size(footer.num_rows, 0)
    batches, rows, size = [], 0, 0
    for batch in plain_batches(path, footer):
        batches.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if check_size:
            check_size(rows, size)
    return pa.Table.from_batches(batches) if batches else schema.empty_table()


def _named(table: pa.Table) -> pa.Table:
    names = [plain_name(name) or f"column_{at}" for at, name in enumerate(table.column_names, 1)]
    seen = set()
    for name in names:
        if bare_name(name) in seen:
            raise InvalidInput(f"two columns are named {name}: rename one")
        seen.add(bare_name(name))
    return table.rename_columns(names)


def _jumps(lines: Ints) -> Ints:
    """Return the rows that are not on the line after the row before, and their lines."""
    rows = np.flatnonzero(np.diff(lines, prepend=-1) != 1)
    return np.stack([rows, lines[rows]])
