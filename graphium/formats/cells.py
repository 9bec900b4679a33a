"""Numbers, shares and directions in the columns of a user's table, however they are spelled."""

import math
import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from graphium.formats.sheets import plain_name
from graphium.formats.tables import need_column, refuse, texts_of
from graphium.formats.texts import TEXT

DIRECTION_COLUMNS = ("direction_tow", "direction")
START_COLUMNS, END_COLUMNS = ("start_share", "start"), ("end_share", "end")
SIDES = {"tow": "bkw", "bkw": "tow", "forward": "backward", "backward": "forward"}
"""The last word of a name such as `speed_tow`, and that of its twin for the other direction."""

_WORDS = [("tow", "bkw"), ("forward", "backward"), ("forwards", "backwards"), ("+", "-")]
_TRUTHS = [("true", "false"), ("wahr", "falsch"), ("vrai", "faux")]
_FLAGS = [("1", "0"), ("yes", "no"), ("t", "f"), ("y", "n")]
"""Clear only under a name such as `direction_tow`. Elsewhere 0 often means both directions."""
_BOTH = ("", "both")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WHOLE = r"^(0|-?[1-9]\d{0,17})$"
_GROUPED = r"[1-9]\d{0,2}([.,'’\p{Zs}]\d{3}){1,4}"
_NUMBER = rf"^[-−]?(0|[1-9]\d{{0,14}}|{_GROUPED})?([.,]\d+)?([eE][-+]?\d{{1,2}})?$"
_TRUTH = r"^(?i:true|false)$"


def other_side(name: str) -> str | None:
    """Return the twin of a name such as `speed_tow` or `maxSpeedBkw`, in the same spelling."""
    stem, _, side = plain_name(name).rpartition("_")
    if not stem or side not in SIDES:
        return None
    twins = {case(side): case(SIDES[side]) for case in (str.lower, str.title, str.upper)}
    return re.sub(rf"(?i){side}(?=[\W_]*$)", lambda said: twins.get(said[0], SIDES[side]), name)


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


def typed(table: pa.Table, name: str) -> pa.Array:
    """A column of a CSV is numbers or truths if all its cells are. Codes such as 007 stay text."""
    texts = texts_of(table, name)

    def all_are(pattern: str) -> bool:
        return bool(pc.all(pc.match_substring_regex(texts, pattern)).as_py())

    if all_are(_WHOLE):
        return texts.cast(pa.int64())
    if all_are(_TRUTH):
        return texts.cast(pa.bool_())
    if all_are(_NUMBER) and all_are(r"^[^eE]"):
        values = numbers(table, name)
        is_whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 1e15))
        return values.cast(pa.int64()) if pc.all(is_whole).as_py() else values
    return table[name]


def shares(table: pa.Table, column: str, empty: float) -> pa.DoubleArray:
    """Return a column of shares of a segment's length, which may be written in percent."""

    def parse(text: str) -> float:
        number = float(text.removesuffix("%").replace(",", ".")) if text else empty
        if not 0 <= (share := number / 100 if text.endswith("%") else number) <= 1:
            raise ValueError(text)
        return share

    meaning = (
        "a share of the segment's length, from 0 to 1 (rename a column that is something else)"
    )
    return parsed(table, column, parse, pa.float64(), meaning)


def directions(table: pa.Table, column: str) -> pa.BooleanArray:
    """Return true for along the segment's line, false for against it, and null for both."""
    along = {word: word == pair[0] for pair in _pairs(table, column) for word in pair}
    meanings = along | dict.fromkeys(_BOTH)
    allowed = "tow or forward, bkw or backward, or both (rename a column that is something else)"
    return parsed(table, column, lambda text: meanings[text.lower()], pa.bool_(), allowed)


def opposite_directions(table: pa.Table, column: str) -> pa.LargeStringArray:
    """Return the other direction for each of a column's, in the same words and letter case."""
    others = {a: b for pair in _pairs(table, column) for a, b in (pair, pair[::-1])}

    def opposite(text: str) -> str | None:
        other = others.get(text.lower())
        return other and (
            other.upper() if text.isupper() else other.title() if text.istitle() else other
        )

    return parsed(table, column, opposite, TEXT, "a direction")


def _pairs(table: pa.Table, column: str) -> list[tuple[str, str]]:
    return _WORDS + _TRUTHS + (_FLAGS if need_column(table, column).endswith("tow") else [])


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
