"""A sheet of an .xlsx workbook as CSV, so that one set of rules holds for both."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from graphium.errors import InvalidInput, TooLarge
from graphium.formats.user_tables.archives import chosen, is_workbook, opened_zip
from graphium.formats.user_tables.csv import LINES_ABOVE_HEADER, MAX_COLUMNS, bare_name

_MAX_ROWS = 2**20
"""As in Excel."""


def sheet_as_csv(
    path: Path,
    keys: Sequence[str],
    name: str | None = None,
    check_size: Callable[[int, int], None] | None = None,
) -> io.BytesIO:
    """Without a name, take the visible sheet that has one of `keys` in its header."""
    import openpyxl  # slow to import

    with opened_zip(path) as archive:
        if not is_workbook(archive):
            raise InvalidInput("it is a zip file, but no .xlsx workbook: unpack it first")
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            with closing(book):
                sheets = book.worksheets
                if name is None:
                    sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
                    sheets = [sheet for sheet in sheets if _has_key(sheet, keys)] or sheets[:1]
                title = chosen([sheet.title for sheet in sheets], name, "sheet")
                return _as_csv(_rows(book[title]), check_size)
    except (InvalidInput, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever a malformed part causes
        raise InvalidInput(f"it is damaged ({str(error)[:100]})") from None


def _has_key(sheet: Any, keys: Sequence[str]) -> bool:
    top = islice(_rows(sheet), LINES_ABOVE_HEADER)
    return not {bare_name(cell) for row in top for cell in row}.isdisjoint(map(bare_name, keys))


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # many programs state them wrongly
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = list(map(_text, row))
        while cells and not cells[-1]:
            cells.pop()
        if number > _MAX_ROWS or len(cells) > MAX_COLUMNS:
            raise TooLarge(f"a sheet may have {_MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns")
        yield cells


def _as_csv(rows: Iterator[list[str]], check_size: Callable[[int, int], None] | None) -> io.BytesIO:
    text = io.TextIOWrapper(data := io.BytesIO(), "utf-8", "replace", newline="")
    writer, width = csv.writer(text), 0
    for number, row in enumerate(rows):
        width = max(width, len(row)) if number < LINES_ABOVE_HEADER else width
        writer.writerow(row + [""] * (width - len(row)) if row else row)
        if check_size:
            check_size(0, data.tell())
    text.detach()
    data.seek(0)
    return data


def _text(cell: Any) -> str:
    """A cell that shows no time is a date, which as the end of a period includes its day."""
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        is_date = value.time() == time() and not re.search("[hH]", cell.number_format)
        return value.date().isoformat() if is_date else value.isoformat(" ")
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return f"{value:.15g}" if isinstance(value, float) else str(value)
