"""A user's CSV file, read in blocks, and so that it can be written back in the same style."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from graphium.errors import InvalidInput, TooLarge
from graphium.formats.user_tables.encodings import decoded
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.strings import TEXT

MAX_COLUMNS = 1000
MAX_ROW_CHARACTERS = 2**20
_BLOCK_CHARACTERS = 2**20
SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 50
# Before Python 3.11.5, as on Debian 12, a group with `*+` matches wrongly. Atomic groups work.
_QUOTED = r'"[^"]*+(?>(?:""[^"]*+)*)"'


@dataclass(frozen=True)
class Style:
    encoding: str
    separator: str
    newline: str
    head: str
    """All that stands above the header, the byte-order mark included."""

    def write(self, cells: pa.Table, path: Path) -> None:
        """Write names and cells as they are, so they must bring their own quotes."""
        with path.open("w", encoding=self.encoding, newline="") as file:
            file.write(self.head + self.separator.join(cells.column_names) + self.newline)
            for batch in cells.to_batches(8192):
                rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
                file.writelines(self.separator.join(row) + self.newline for row in rows)

    def quoted(self, text: str) -> str:
        return f'"{text}"' if self.separator in text else text


@dataclass(frozen=True)
class Block:
    """Rows that follow each other, without the empty ones."""

    values: pa.Table
    """Text without quotes and outer spaces, and null for an empty cell."""
    lines: Ints
    """The line on which each row starts."""
    cells: pa.Table | None
    """Names and cells as they stand in the file, if they were asked for."""


@dataclass(frozen=True)
class Sheet:
    style: Style
    blocks: Iterator[Block]
    """At least one, which may have no rows. They are read as they are asked for."""


def plain_name(header: str) -> str:
    """Return a header in snake case: "Segment ID" and "segmentId" give "segment_id"."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header).lower()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def bare_name(header: str) -> str:
    """Return what all spellings of a header have in common."""
    return plain_name(header).replace("_", "")


def read_sheet(
    file: BinaryIO,
    keys: Sequence[str],
    encoding: str | None = None,
    as_written: bool = False,
    header: Sequence[str] = (),
    cut: Callable[[Iterator[str]], Iterator[str]] = iter,
) -> Sheet:
    """Read a CSV whose header is the line with the first of `keys` that is there, if any is.

    `cut` may leave out some of its text.
    """
    encoding, texts = decoded(file, encoding, _BLOCK_CHARACTERS)
    texts = cut(texts)
    if not (start := next(texts, "")):
        raise InvalidInput("it is empty")
    mark = "\ufeff" * start.startswith("\ufeff")
    if header:
        start = mark + ",".join(header) + "\n" + start[len(mark) :]
    lines = list(islice(io.StringIO(start[len(mark) :], newline=""), LINES_ABOVE_HEADER))
    top, separator = _find_header(lines, keys)
    newline = lines[top][len(lines[top].rstrip("\r\n")) :] or "\n"
    style = Style(encoding, separator, newline, mark + "".join(lines[:top]))
    rows = _whole_rows(chain([start[len(style.head) :]], texts), top + (not header), separator)
    return Sheet(style, _blocks(rows, separator, as_written))


def blocks_below(
    names: Sequence[str], texts: Iterator[str], line: int, separator: str
) -> Iterator[Block]:
    """Read the rows that follow a line, as if that were a header with these names."""
    header = separator.join('"' + name.replace('"', '""') + '"' for name in names)
    texts = chain([f"{header}\n{next(texts, '')}"], filter(None, texts))
    return _blocks(_whole_rows(texts, line, separator), separator, as_written=False)


def _find_header(lines: list[str], keys: Sequence[str]) -> tuple[int, str]:
    """Return the header's line, counted from 0, and the separator.

    Without a key it is the line that has the most cells among those that have no number.
    """
    declared = re.match(r'(?i)"?sep=([\t -!#-~])', lines[0]) if lines else None
    ranks = {bare_name(key): rank for rank, key in enumerate(reversed(keys), 1)}
    best, found = (0, 0), None
    for number, line in islice(enumerate(lines), bool(declared), LINES_ABOVE_HEADER):
        if keys and best[0] == len(keys) and re.match(r'[-\s"]*\d', line):
            break  # the rows have begun, and their text may hold a key too
        for separator in declared[1] if declared else SEPARATORS:
            cells = [cell for cell in line.split(separator, MAX_COLUMNS) if cell.strip(' "\r\n')]
            rank = max((ranks.get(bare_name(cell), 0) for cell in cells), default=0)
            is_words = not any(re.fullmatch(r'[-+\d\s.,"]+', cell) for cell in cells)
            if (rank or is_words) and (rank, len(cells)) > best:
                best, found = (rank, len(cells)), (number, separator)
    if found is None:
        raise InvalidInput("it has no header: name the columns in its first line")
    return found


def _row(separator: str) -> str:
    """Return the pattern of a row whose quotes are in order, which Arrow does not check."""
    mark = re.escape(separator)
    cell = rf'(?: *+{_QUOTED} *+|(?! *")[^{mark}\r\n]*+)'
    return rf"{cell}(?>(?:{mark}{cell})*)(?:\r\n?|\n)"


def _whole_rows(texts: Iterator[str], line: int, separator: str) -> Iterator[tuple[int, str]]:
    """Cut text at the ends of rows, and yield each piece with the number of its first line."""
    rows, rest = re.compile(f"(?:{_row(separator)})*"), ""
    for more in chain(texts, [""]):
        text = rest + (more or "\n" * bool(rest))
        end = len(text) - text.endswith("\r")  # which may be half of a line's end
        if '"' not in text:
            end = max(text.rfind("\n", 0, end), text.rfind("\r", 0, end)) + 1
        elif match := rows.match(text, 0, end):
            end = match.end()
        if end:
            yield line, text[:end]
        line, rest = line + _line_ends(text[:end]), text[end:]
        if len(rest) > (MAX_ROW_CHARACTERS if more else 0):
            if '"' in rest:
                raise InvalidInput(f"line {line} has a quote out of place or a huge cell")
            raise TooLarge(f"line {line} has more than {MAX_ROW_CHARACTERS:,} characters")


def _blocks(rows: Iterator[tuple[int, str]], separator: str, as_written: bool) -> Iterator[Block]:
    quoted = re.compile(rf"(?<![^{re.escape(separator)}\r\n]) *+({_QUOTED}) *")
    names: list[str] = []
    raw_names: list[str] = []
    width = 0
    for line, text in rows:
        if is_first := not width:
            header = re.match(_row(separator), text)
            width = quoted.sub("", header[0] if header else "").count(separator) + 1
            if width > MAX_COLUMNS:
                raise TooLarge(f"it has more than {MAX_COLUMNS:,} columns")
        # Arrow sees a quote only at the very start of a cell.
        table, lines = _parsed(
            quoted.sub(r"\1", text) if ' "' in text else text, line, separator, width
        )
        values = pa.table(list(map(_trimmed, table.columns)), table.column_names)
        kept = np.any([np.asarray(column.is_valid()) for column in values.columns], axis=0)
        if as_written and '"' in text:
            text = quoted.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', text)
            table, _ = _parsed(text, line, separator, width)
        if is_first:
            names = [column[0].as_py() or "" for column in values.columns]
            raw_names, kept[0] = [column[0].as_py() for column in table.columns], False
        cells = table.filter(kept).rename_columns(raw_names) if as_written else None
        yield Block(values.filter(kept).rename_columns(names), lines[kept], cells)


def _parsed(text: str, line: int, separator: str, width: int) -> tuple[pa.Table, Ints]:
    """Return all rows and their lines. Short rows are filled up, and long ones lose empty cells."""
    count = _line_ends(text)
    if count * width > 8 * max(len(text), _BLOCK_CHARACTERS):
        raise TooLarge(f"from line {line}, most rows have far fewer cells than the header")
    table, uneven = _split(text, separator, width)
    if uneven:
        for at, cells, row in uneven:
            extra = row.rsplit(separator, cells - width)[1:] if cells > width else []
            if any(cell.strip().strip('"') for cell in extra):
                rows = islice(re.finditer(_row(separator), text), at, None)
                raise InvalidInput(
                    f"line {line + _line_ends(text[: next(rows).start()])} has more cells than "
                    f"the header: put quotes around a value that contains {separator!r}"
                )
        even = "".join(
            row.rsplit(separator, max(cells - width, 0))[0] + separator * (width - cells) + "\n"
            for _, cells, row in uneven
        )
        is_uneven = np.zeros(len(table) + len(uneven), bool)
        is_uneven[[at for at, _, _ in uneven]] = True
        table = pa.concat_tables([table, _split(even, separator, width)[0]])
        table = table.take(np.argsort(np.argsort(is_uneven, kind="stable")))
    heights = np.ones(len(table), np.int64)
    for column in table.columns if len(table) < count else []:
        heights += pc.count_substring_regex(column, r"\r\n?|\n").to_numpy()
    return table, line + np.cumsum(heights) - heights


def _split(text: str, separator: str, width: int) -> tuple[pa.Table, list[tuple[int, int, str]]]:
    """Return the rows with `width` cells, and each other row's place, width and text."""
    uneven = []

    def set_aside(row: csv.InvalidRow) -> str:
        uneven.append((row.number - 1, row.actual_columns, row.text))
        return "skip"

    data, names = text.encode(), list(map(str, range(width)))
    table = csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
    )
    return table, uneven


def _trimmed(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    if pc.all(pc.ascii_is_alnum(texts)).as_py():
        return texts
    texts = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _line_ends(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)
