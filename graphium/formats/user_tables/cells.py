"""Numbers, booleans and text in the columns of a user's table, however they are spelled."""

import math
import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from graphium.formats.user_tables.csv import plain_name
from graphium.formats.user_tables.files import refuse, texts_of
from graphium.graph.columnar.strings import TEXT

SIDES = {"tow": "bkw", "bkw": "tow", "forward": "backward", "backward": "forward"}
"""The last word of a name such as `speed_tow`, and that of its twin for the other direction."""

_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WHOLE = r"^(0|-?[1-9]\d{0,17})$"
_GROUPED = r"[1-9]\d{0,2}([.,'’\p{Zs}]\d{3}){1,4}"
_NUMBER = rf"^[-−]?(0|[1-9]\d{{0,14}}|{_GROUPED})?([.,]\d+)?([eE][-+]?\d{{1,2}})?$"
_BOOLEAN = r"^(?i:true|false)$"
_LIKE_A_VALUE = r"(?:[−\d.,][\d.,'’\p{Zs}]*(?:[eE][-+]?\d+)?|(?i:true|false))$"
_FORMULA = r"[-=+@\t\r]"


def other_side(name: str) -> str | None:
    """Return the twin of a name such as `speed_tow` or `maxSpeedBkw`, in the same spelling."""
    stem, _, side = plain_name(name).rpartition("_")
    if not stem or side not in SIDES:
        return None
    twins = {case(side): case(SIDES[side]) for case in (str.lower, str.title, str.upper)}
    return re.sub(rf"(?i){side}(?=[\W_]*$)", lambda found: twins.get(found[0], SIDES[side]), name)


def numbers(table: pa.Table, column: str) -> pa.DoubleArray:
    """Return a column of numbers with a decimal point or comma. Empty cells are null."""
    texts = texts_of(table, column)
    marked = [text for text in texts.unique().drop_null().to_pylist() if re.search("[.,]", text)]
    telling = next((text for text in marked if not _EITHER_WAY.fullmatch(text)), None)
    mark = "."
    if telling is not None:
        last = re.findall("[.,]", telling)[-1]
        mark = last if telling.count(last) == 1 else ".,".replace(last, "")
    elif any("," in text for text in marked) and _has_decimal_commas(table):
        mark = ","
    elif marked and ("," in marked[0] or _separator(table) != ","):
        reason = "which may or may not be in thousands: save numbers without digit grouping"
        refuse(table, column, texts.index(marked[0]).as_py(), f"{reason} and with other decimals")

    group = rf"['’\s{'.,'.replace(mark, '')}]"
    form = re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}({group}\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?")

    def parse(text: str) -> float | None:
        if not form.fullmatch(text := text.replace("−", "-")):
            raise ValueError(text)
        number = float(re.sub(group, "", text).replace(mark, ".")) if text else None
        if number is not None and not math.isfinite(number):
            raise ValueError(text)
        return number

    return parsed(table, column, parse, pa.float64(), f"a number such as 12{mark}5")


def are_whole(table: pa.Table, name: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(texts_of(table, name), _WHOLE)).as_py())


def typed(table: pa.Table, name: str) -> pa.Array:
    """A CSV column is numbers or booleans if all its cells are. Codes such as 007 stay text."""
    texts = texts_of(table, name)

    def all_are(pattern: str) -> bool:
        return bool(pc.all(pc.match_substring_regex(texts, pattern)).as_py())

    if are_whole(table, name):
        return texts.cast(pa.int64())
    if all_are(_BOOLEAN):
        return texts.cast(pa.bool_())
    if all_are(_NUMBER) and all_are(r"^[^eE]"):
        values = numbers(table, name)
        is_whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 1e15))
        return values.cast(pa.int64()) if pc.all(is_whole).as_py() else values
    return table[name]


def with_text_marks(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before text that would be run as a formula, or be read as a number."""
    is_typed = pc.all(pc.match_substring_regex(texts, f"^(?:{_LIKE_A_VALUE})")).as_py()
    value = f"'{'*' if is_typed else '+'}(?:{_LIKE_A_VALUE})"
    return pc.replace_substring_regex(texts, f"^('*{_FORMULA}|{value})", r"'\1", max_replacements=1)


def without_text_marks(cells: pa.Array) -> pa.Array:
    """Undo `with_text_marks`. Any other apostrophe stays, as in 's-Hertogenbosch."""
    if cells.type != TEXT or not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    pattern = f"^'('*(?:{_FORMULA}|{_LIKE_A_VALUE}))"
    return pc.replace_substring_regex(cells, pattern, r"\1", max_replacements=1)


def _has_decimal_commas(table: pa.Table) -> bool:
    """Spreadsheets separate with semicolons where the comma is the decimal mark."""
    return _separator(table) == ";" and not any(
        pc.any(pc.match_substring_regex(column, r"^-?\d+\.(\d\d?|\d{4,})$")).as_py()
        for column in table.columns
    )


def _separator(table: pa.Table) -> str:
    return str((table.schema.metadata or {}).get(b"separator", b",").decode())


def parsed(
    table: pa.Table, column: str, parse: Callable[[str], object], kind: pa.DataType, meaning: str
) -> pa.Array:
    """Parse each distinct cell once."""
    coded = texts_of(table, column).fill_null("").dictionary_encode()
    values = []
    for code, text in enumerate(coded.dictionary.to_pylist()):
        try:
            values.append(parse(text))
        except (KeyError, ValueError):
            refuse(table, column, pc.index(coded.indices, code).as_py(), f"but must be {meaning}")
    return pa.array(values, kind).take(coded.indices)
