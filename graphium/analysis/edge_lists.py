"""Text files with a row for each edge or event, as `history`, `components` and `mine` read them.

They may be CSV or have spaces between their cells, with or without a header and comments.
"""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from graphium.errors import InvalidInput
from graphium.formats.user_tables import csv
from graphium.formats.user_tables.encodings import decoded

SPELLINGS = {
    "op": ("op", "operation"),
    "time": ("time", "timestamp", "date", "datum"),
    "src": ("src", "source", "from", "origin", "von"),
    "dst": ("dst", "destination", "target", "to", "nach"),
    "key": ("key",),
}
"""What each of an event's own fields may be called in a record. The first that is there counts."""

ADDING = ("add", "added", "insert", "inserted", "+")
DELETING = ("delete", "deleted", "remove", "removed", "del", "-")
"""Short for the ops `add_edge` and `delete_edge`."""

HEAD_BYTES = 1 << 16
"""How much of a file's start decides its format."""

FAILED_FORMULA = r'#(?:N/[ADB]|[^\sa-z#,;|"]{3,12}[!?])'
"""What a spreadsheet saves in place of a value, such as #N/A or #DIV/0!."""

_FIELDS = {spelling: field for field, known in SPELLINGS.items() for spelling in known}
_OP = re.compile(
    rf"(?i)({'|'.join(map(re.escape, ADDING + DELETING))}|update)(\W?_?(edge|vertex|node))?"
)
_VALUE = re.compile(r"[-+]?\d[-+\d\s.,:/eETZ]*")
_ENDS = re.compile(r"(?i)(source|src|from).*\n(target|dst|dest|to).*|(\D*)[01a]\n\3[12b]")
_FRACTION = re.compile(r"-?\d{0,8}[.,]\d+(e-?\d+)?")
_WORDS_AND_FRACTION = re.compile(r'([^\s,;|"]+ +){2,}-?\d+,\d+\s*')
_NUMBERS_AND_COMMENT = re.compile(r"(?m)^( *[-+\d.]+(?:[,;|\t] *[-+\d.]+)+) +#[^\r\n]*")
_TAG = r"[#%][^\W\d]"
_COMMENT = r"[#%](?=[\s#%]|$)"
_SPACES = " "
_BLOCK_CHARACTERS = 1 << 20


class Reading(NamedTuple):
    """What a user may say about such a file."""

    header: Sequence[str] = ()
    """The names of its columns, in place of any that it has. An empty one leaves a column out."""
    encoding: str | None = None
    has_header: bool | None = None
    """Whether its first row is a header. By default that is detected."""

    @classmethod
    def of(
        cls, header: str | Sequence[str] | None, encoding: str | None, has_header: bool | None
    ) -> "Reading":
        """The header may be one text, with commas between the names."""
        names = header.split(",") if header and isinstance(header, str) else header or ()
        return cls([name.strip() for name in names], encoding, has_header)


class EdgeList(NamedTuple):
    blocks: Iterator[csv.Block]
    separator: str
    encoding: str
    is_named: bool
    """Whether the file or its user has named the columns."""


@contextmanager
def opened(path: Path, file: BinaryIO | None = None) -> Iterator[BinaryIO]:
    """Yield a file's content, unpacked if its name ends in .gz. Errors come to name the file."""
    try:
        with file or path.open("rb") as raw:
            is_packed = path.suffix.lower() == ".gz"
            source: BinaryIO = raw if raw.seekable() else io.BytesIO(raw.read())
            try:
                yield gzip.GzipFile(fileobj=source) if is_packed else source  # type: ignore[misc]
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                fault = "cut short" if isinstance(error, EOFError) else "damaged or not gzip"
                place = f"offset {source.tell()} in line {_last_line(source)}"
                raise InvalidInput(f"it is {fault}, at {place}") from None
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}") from None
    except InvalidInput as error:
        raise type(error)(f"cannot read {path.name}: {error}") from error.__cause__


def read_edge_list(file: BinaryIO, reading: Reading, grows: bool = False) -> EdgeList:
    encoding, texts = decoded(file, reading.encoding, _BLOCK_CHARACTERS)
    texts = map(_without_comments_after_numbers, whole_lines(texts, grows))
    start = next(texts, "").removeprefix("\ufeff")
    lines = list(islice(io.StringIO(start, newline=""), 1000))
    if re.match(r"(?i)%+ *MatrixMarket", start):
        raise InvalidInput(
            "it is a Matrix Market file, and no edge list. If each of its entries is an edge, "
            "delete its first line, and the line that gives its size"
        )
    is_begun = not grows or any(map(_is_row, lines))
    top, separator, names = _layout(lines, reading) if is_begun else (0, ",", [])
    header = _completed(list(reading.header) or names) if reading.header or names else []
    first = next(filter(_is_row, lines[top:]), "")
    sample = [
        _cells(line, separator) for line in lines[top:] if _is_row(line) and line[0] not in "#%"
    ]
    if reading.header and sample and any(sample[0][len(header) :]):
        raise InvalidInput(
            f"it has {len(sample[0])} columns, but --header names {len(header)}. "
            "Add a comma for each that is to be left out"
        )
    texts = chain(["".join(lines[top:]) + start[sum(map(len, lines)) :]], texts)
    rows = _plain(texts, first, separator, lines[top - 1].strip() if names else "")
    if separator == _SPACES:
        rows = map(_with_tabs, rows)
    mark = separator.replace(_SPACES, "\t")
    columns = header or _unnamed(_cells(first, separator))
    if not reading.header:
        columns = _by_content(columns, sample)
    blocks = csv.blocks_below(columns, rows, top, mark)
    return EdgeList(blocks, mark, encoding, bool(header))


def _last_line(packed: BinaryIO) -> int:
    packed.seek(0)
    line, file = 1, gzip.GzipFile(fileobj=packed)
    try:
        while chunk := file.read1(1 << 20):
            line += chunk.count(b"\n")
    except (EOFError, gzip.BadGzipFile, zlib.error):
        pass
    return line


def whole_lines(texts: Iterator[str], grows: bool) -> Iterator[str]:
    """Cut text at the ends of lines. If it `grows`, an unfinished last line is left out."""
    rest = ""
    for more in texts:
        text = rest + more
        end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
        if len(text) < _BLOCK_CHARACTERS // 8:  # so that a small file is one piece
            end = 0
        elif len(text) - end > csv.MAX_ROW_CHARACTERS:
            end = len(text)  # which is then refused with its line
        if end:
            yield text[:end]
        rest = text[end:]
    if rest := rest[: rest.rfind("\n") + 1] if grows else rest:
        yield rest


def _layout(lines: list[str], reading: Reading) -> tuple[int, str, list[str]]:
    """Return how many lines stand above the rows, the separator, and the names in any header."""
    rows = [at for at, line in enumerate(lines) if _is_row(line) and line[0] not in "#%"]
    searched = lines[: rows[0] + csv.LINES_ABOVE_HEADER if rows else None]
    for at, line in enumerate(() if reading.has_header is False else searched):
        separator = _separator(text := line.lstrip("#% "))
        cells = _cells(text, separator)
        if _VALUE.fullmatch(cells[0]) and line[0] not in "#%" and at > rows[0]:
            break
        following = next((_cells(lines[row], separator) for row in rows if row > at), cells)
        is_prose = (line[0] in "#%" or separator == _SPACES) and len(following) != len(cells)
        fields = {_FIELDS.get(csv.bare_name(cell)) for cell in cells} - {None}
        if len(fields) > 1 and not is_prose and not any(map(_VALUE.fullmatch, cells)):
            return at + 1, separator, cells
    if not rows:
        raise InvalidInput("it is empty")
    separator = _separator(lines[rows[0]])
    first, *others = (_cells(lines[row], separator) for row in rows)
    if separator == "," and _WORDS_AND_FRACTION.fullmatch(lines[rows[0]]):
        raise InvalidInput(
            f"the comma in line {rows[0] + 1} may be part of a number or stand between two cells. "
            "Write the number with a point, or put quotes around the first name"
        )
    is_words = not any(_VALUE.fullmatch(cell) or _OP.fullmatch(cell) for cell in first)
    is_numbering = separator != _SPACES and _may_number_columns(first, others)
    if reading.has_header or (reading.has_header is None and (is_words or is_numbering)):
        if reading.has_header or (is_words and _is_header(first, others)):
            return rows[0] + 1, separator, first
        raise InvalidInput(
            f"line {rows[0] + 1} may be a header or an edge. "
            "Give --has-header if it is a header, or --no-header if it is an edge"
        )
    is_named = bool(reading.header) or reading.has_header is False
    for at, line in enumerate(lines[: rows[0]]):
        cells = _cells(line, separator)
        is_tag = re.match(_TAG, line) and len(cells) == len(first)
        has_value = any(map(_VALUE.fullmatch, cells))
        is_name = is_tag and (is_named or has_value) and not first[0].isdigit()
        if is_name or re.fullmatch(FAILED_FORMULA, cells[0]):
            return at, separator, []
        if is_tag and has_value and separator != _SPACES:
            raise InvalidInput(
                f"line {at + 1} may be a comment or an edge. "
                f"Put a space after its {line[0]}, or quotes around its first name"
            )
    return rows[0], separator, []


def _is_header(first: list[str], others: list[list[str]]) -> bool:
    """A line of words is an edge if its names come again, or if they go on like a, b and c."""
    below = {cell for row in others if row != first for cell in row[:2]}
    if not below.isdisjoint(filter(None, first[:2])):
        return False
    if any(map(_VALUE.fullmatch, chain(*others[:1]))):
        return True
    if (pair := _ENDS.fullmatch("\n".join(first[:2]))) and pair[3] is not None:
        return not any(re.fullmatch(rf"{re.escape(pair[3])}(\d+|\w)", cell) for cell in below)
    return bool(pair)


def _may_number_columns(first: list[str], others: list[list[str]]) -> bool:
    """pandas writes 0,1 above unnamed columns. As an edge, it has more such vertices below it."""
    below = {cell for row in others for cell in row[:2]}
    is_counting = first == [str(column) for column in range(len(first))]
    return is_counting and bool(below) and below.isdisjoint({"0", "1", "2"})


def _without_comments_after_numbers(text: str) -> str:
    return _NUMBERS_AND_COMMENT.sub(r"\1", text) if " #" in text else text


def _is_row(line: str) -> bool:
    return bool(line.strip(',;|" \t\r\n')) and not re.match(rf'(?i)\s*{_COMMENT}|"?sep=', line)


def _separator(line: str) -> str:
    if re.fullmatch(r"[-+\d.\s]+(#.*\s*)?|\s*\d+ +\d+ .*\s*", line) and "\t\t" not in line:
        return _SPACES
    bare = re.sub(r'"[^"]*"', "", line)
    if ends := re.match(r"[^\t,;|]+([\t;|])[^\t,;|]+\1", bare):  # later cells may have commas
        return ends[1]
    return max(_SPACES + csv.SEPARATORS, key=lambda mark: mark != _SPACES and bare.count(mark))


def _cells(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        line, separator = _with_tabs(line), "\t"
    cells = re.findall(rf'(?:^|[{separator}])( *"[^"]*" *|[^{separator}]*)', line.rstrip("\r\n"))
    return [cell.strip().strip('"\ufeff').strip() for cell in cells]


def _completed(names: list[str]) -> list[str]:
    """Find the ends under other names, such as node1 and node2."""
    fields = [_FIELDS.get(csv.bare_name(name)) for name in names]
    free = [at for at, name in enumerate(names) if csv.bare_name(name) and not fields[at]]
    pair = [csv.bare_name(names[at]) for at in free[:2]]
    in_order, is_reversed = (_ENDS.fullmatch("\n".join(pair[::step])) for step in (1, -1))
    if not {"src", "dst"} & set(fields) and (len(free) == 2 or in_order or is_reversed):
        names[free[0]], names[free[1]] = ("dst", "src") if is_reversed else ("src", "dst")
    return names


def _unnamed(cells: list[str]) -> list[str]:
    while len(cells) > 2 and not cells[-1]:
        cells = cells[:-1]
    names = ["src", "dst", *(f"column{at}" for at in range(3, len(cells) + 1))]
    for at, cell in enumerate(cells if len(cells) > 2 else ()):
        if _OP.fullmatch(cell):
            return [*names[:at], "op", *names[at : max(len(cells) - 1, 2)]]
    return names


def _by_content(names: list[str], rows: list[list[str]]) -> list[str]:
    """Find `op` under another name, and tell a weight or a label from a time."""
    fields = [_FIELDS.get(csv.bare_name(name)) for name in names]
    for at, name in enumerate(() if "op" in fields else names):
        cells = {row[at].lower() for row in rows if len(row) > at} - {name.lower()}
        if name and not fields[at] and cells and cells <= {*ADDING, *DELETING} - {"+", "-"}:
            return [*names[:at], "op", *names[at + 1 :]]
        is_text = any(cells) and not re.search(r"\d", "".join(cells))
        if names[at:] == ["column3"] and (is_text or any(map(_FRACTION.fullmatch, cells))):
            return [*names[:at], "value"]
    return names


def _plain(texts: Iterator[str], first_row: str, separator: str, header: str) -> Iterator[str]:
    """Empty the lines of comments, and the header where files that were joined repeat it.

    Among names that are text, #tag is a name. Among numbers it is one only in a row of CSV.
    """
    start = _COMMENT
    if re.match(r'[-+\s"]*\d+(?![^\s,;|"])', first_row):
        row = "" if separator == _SPACES else rf"(?!{_TAG}\S*[{separator}] *\d)"
        start = rf"(?!{FAILED_FORMULA}){row}[#%]"
    again = rf"|^\ufeff? *{re.escape(header)}(?=[ \t]*\r?$)" if header else ""
    comment = re.compile(rf"(?m)^ *{start}[^\r\n]*{again}")
    is_quoted = False
    for text in texts:
        if "#" in text or "%" in text or (header and header in text):
            text = _outside_quotes(comment, text, is_quoted)
        is_quoted ^= text.count('"') % 2 == 1
        yield text


def _outside_quotes(comment: re.Pattern[str], text: str, is_quoted: bool) -> str:
    """A line within a quoted cell is no comment."""
    kept, start = [], 0
    for match in comment.finditer(text):
        kept.append(text[start : match.start()])
        is_quoted ^= kept[-1].count('"') % 2 == 1
        start = match.start() if is_quoted else match.end()
    return "".join(kept) + text[start:]


def _with_tabs(text: str) -> str:
    text = text.replace("\t", " ")
    if " {" in text:  # the attributes that networkx writes
        text = re.sub(r"(?m) \{('[^\r\n]*)?\}(?= *\r?$)", "", text)
    if '"' in text:
        text = re.sub(r'"[^"\n]*"', lambda cell: cell[0].replace(" ", "\0"), text)
    if " #" in text:
        text = re.sub(rf"(?m) {_COMMENT}[^\r\n]*", "", text)
    while "  " in text:
        text = text.replace("  ", " ")
    for untidy in (" \n", "\n ", " \r", "\r "):
        text = text.replace(untidy, untidy.strip(" "))
    return text.strip(" ").replace(" ", "\t").replace("\0", " ")
