"""The spellings of dates and times, and which of them a column of values uses."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum

from graphium.errors import InvalidInput


class TimeUnit(StrEnum):
    """What a bare number is: a count since 1970, or the digits of a date, such as 20261231."""

    MILLISECONDS = "ms"
    SECONDS = "s"
    DATE = "date"


@dataclass(frozen=True)
class Notation:
    """What is known of a column's times. Where nothing is, each value has to speak for itself."""

    unit: TimeUnit | None = None
    day_first: bool | None = None


SIZES = (1, 10**8, 3 * 10**8, 10**10, 10**11)
"""Numbers between the same two of these are alike as evidence of a unit."""

NUMBER = re.compile(r"(-?[0-9]{1,30}(?:\.[0-9]{1,9})?) ?(ms|s)?")

_YEAR, _MM, _DD = "(?:1[89]|2[01])[0-9]{2}", "(?:0[1-9]|1[0-2])", "(?:0[1-9]|[12][0-9]|3[01])"
_HH = "(?:[01][0-9]|2[0-4])"
_SPREADSHEET_DAY = "(?:3[6-9]|4[0-9])[0-9]{3}"  # its count of days, from 1998 to 2036
_DATE_DIGITS = re.compile(rf"{_YEAR}(?:{_MM}{_DD}(?:{_HH}(?:[0-5][0-9]){{1,2}})?)?")
_PERHAPS_DATE_DIGITS = re.compile(
    rf"{_YEAR}{_MM}|20[0-9]{{2}}{_MM}{_DD}{_HH}|(?:{_DD}{_MM}|{_MM}{_DD}){_YEAR}(?:{_HH}[0-5][0-9])?"
    rf"|{_SPREADSHEET_DAY}"
)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ](?!24)\d\d:\d\d:\d\d(?:\.\d{1,6})?Z?", re.ASCII)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR_LAST = re.compile(r"(\d\d?)([/-])(\d\d?)\2(\d{4}|(?<=/)\d\d)(?!\d)")
_DAYS = [
    re.compile(pattern + r"(?:$|t(?=\d)|,? (?:at )?)")
    for pattern in (
        r"(?P<y>\d{4})(?P<mark>[-/]|\. ?)(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?)\.?",
        r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)",
        r"(?P<d>\d\d?)\. ?(?P<m>\d\d?)\. ?(?P<y>\d{4}|\d\d)\.?",
        r"(?P<d>\d\d?)(?:\.|st|nd|rd|th)?[ -]?(?P<m>[a-z]{3,9})[.,]?[ -]?(?P<y>\d{4}|\d\d)",
        r"(?P<m>[a-z]{3,9})\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{4})",
    )
]
_CLOCK = re.compile(
    r"(?P<h>\d\d?)(?:[:.h](?P<m>\d\d)(?:[:.](?P<s>\d\d)(?P<part>[.,]\d+)?)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?|uhr|h)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<oh>\d\d?)(?::?(?P<om>[0-5]\d))?)?"
)
_CLOCK_DIGITS = re.compile(r"^(\d\d)(\d\d)(\d\d)?(?!\d)")
_MAX_OFFSET_HOURS = {"+": 14, "-": 12}


def notation_of(
    values: Iterable[object], unit: TimeUnit | None = None, relative: bool = False
) -> Notation:
    """Settle the unit of a column's bare numbers, and whether its days come before its months.

    With `relative`, small numbers are milliseconds from a start of the user's choosing.
    """
    kinds: Counter[str] = Counter()
    examples: dict[str, str] = {}
    orders: dict[bool, str] = {}
    for value in values:
        text = str(value).strip()
        if (number := NUMBER.fullmatch(text)) and not number[2] and unit is None:
            kind = _kind(text)
            kinds[kind] += 1
            examples.setdefault(kind, text)
        elif (day := _YEAR_LAST.match(text)) and (int(day[1]) > 12) != (int(day[3]) > 12):
            orders.setdefault(int(day[1]) > 12, day[0])
    if len(orders) > 1:
        raise InvalidInput(
            f"the time {orders[True]} has the day first, and {orders[False]} the month: "
            "write them like 2026-12-31"
        )
    return Notation(unit or _unit(kinds, examples, relative), next(iter(orders), None))


def _kind(text: str) -> str:
    digits = re.sub(r"\.0+$", "", text)
    if _DATE_DIGITS.fullmatch(digits):
        return "date"
    if _PERHAPS_DATE_DIGITS.fullmatch(digits):
        return "perhaps date"
    return _size(text)


def _size(text: str) -> str:
    size = abs(Decimal(text))
    names = ("zero", "small", "either", "seconds", "either", "milliseconds")
    return names[sum(size >= least for least in SIZES)]


def _unit(kinds: Counter[str], examples: dict[str, str], relative: bool) -> TimeUnit | None:
    if not kinds:
        return None
    if set(kinds) == {"date"}:
        return TimeUnit.DATE
    sizes = {_size(text) for text in examples.values()} - (set() if relative else {"zero"})
    dates = kinds["date"] + kinds["perhaps date"]
    if 2 * dates <= kinds.total() and (relative or not kinds["date"]):
        if sizes == {"seconds"}:
            return TimeUnit.SECONDS
        if sizes <= {"milliseconds"}:
            return TimeUnit.MILLISECONDS
        if (
            relative
            and "seconds" not in sizes
            and ("milliseconds" in sizes or "either" not in sizes)
        ):
            return TimeUnit.MILLISECONDS
    shown = [text[:30] for text in examples.values()]
    if all(re.fullmatch(_SPREADSHEET_DAY, text) for text in shown):
        raise InvalidInput(
            f"the time {shown[0]} could be a spreadsheet's count of days: format it as a date "
            "there. If it is milliseconds or seconds, add ms or s, or give --time-unit"
        )
    if kinds.total() == 1:
        raise InvalidInput(
            f"the time {shown[0]} could be milliseconds, seconds or a date: write it like "
            "2026-12-31 18:00, or add ms or s to the number. For a file, give --time-unit"
        )
    raise InvalidInput(
        f"times such as {' and '.join(shown[:3])} could be milliseconds, seconds or dates: "
        "say which with --time-unit ms, s or date"
    )


def digits_as_iso(digits: str) -> str:
    """Spell out 2026, 202612, 20261231 and so on, up to the seconds."""
    if not re.fullmatch(r"\d{4}(\d\d){0,5}", digits):
        raise ValueError("it is not the digits of a date, such as 20261231")
    if len(digits) <= 6:
        return f"{digits[:4]}-{digits[4:]}".rstrip("-")
    return text_as_iso(f"{digits[:8]} {digits[8:]}", None)


def text_as_iso(text: str, day_first: bool | None) -> str:
    """Return ISO 8601, as precise as the text. Raises ValueError with the reason."""
    if _PLAIN_ISO.fullmatch(text):  # what programs write, read several times as fast
        datetime.fromisoformat(text)
        return text.replace(" ", "T")
    text = _WEEKDAY.sub("", " ".join(text.lower().split()))
    if month := re.fullmatch(r"(\d{4})-(\d\d)", text):
        return date(int(month[1]), int(month[2]), 1).isoformat()[:7]
    if week := re.match(r"\d{4}-?w\d\d-?\d", text):
        text = f"{date.fromisoformat(week[0].upper())}{text[week.end() :]}"
    if unordered := _YEAR_LAST.match(text):
        text = _with_dots(unordered, day_first) + text[unordered.end() :]
    found = next(filter(None, (pattern.match(text) for pattern in _DAYS)), None)
    if found is None and re.fullmatch(rf"{_SPREADSHEET_DAY}[.,]\d+", text):
        raise ValueError("it looks like a spreadsheet's count of days: format it as a date there")
    if found is None:
        raise ValueError("write it like 2026-12-31 18:00")
    year = int(found["y"])
    if len(found["y"]) == 2:
        if year >= 50:
            raise ValueError(f"the year could be {1900 + year} or {2000 + year}: write it in full")
        year += 2000
    day = date(year, _month(found["m"]), int(found["d"]))
    clock = text[found.end() :]
    if clock in ("utc", "gmt"):
        clock = "00:00z"
    return _with_clock(day, clock, found[0].endswith("t")) if clock else day.isoformat()


def _with_dots(day: re.Match[str], day_first: bool | None) -> str:
    first, second = int(day[1]), int(day[3])
    if first == second or max(first, second) > 12:
        day_first = first > 12
    if day_first is None:
        raise ValueError("the day or the month could be first: write it like 2026-12-31")
    return f"{first}.{second}.{day[4]}" if day_first else f"{second}.{first}.{day[4]}"


def _month(text: str) -> int:
    if text.isdecimal():
        return int(text)
    for number, name in enumerate(_MONTHS, 1):
        if name.startswith(text):
            return number
    raise ValueError(f"{text} is not the English name of a month")


def _with_clock(day: date, text: str, is_iso: bool) -> str:
    spelled = _CLOCK_DIGITS.sub(lambda digits: ":".join(filter(None, digits.groups())), text)
    clock = _CLOCK.fullmatch(spelled)
    is_offset = is_iso or re.search(r"(utc|gmt)-| -\d{4}$", text) or (clock and clock["s"])
    if re.search(r"[-\N{EN DASH}] ?\d", text) and not is_offset:
        raise ValueError(
            "it looks like a period: give its start and its end separately, or write an offset "
            "like 2026-12-31T18:00-05:00"
        )
    if clock is None:
        raise ValueError("write it like 2026-12-31 18:00, or 2026-12-31T18:00+01:00")
    hour, minute, second = (int(clock[name] or 0) for name in "hms")
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError("with AM or PM the hour is from 1 to 12")
        hour = hour % 12 + 12 * (clock["half"] == "p")
    part = (clock["part"] or ".")[1:4].ljust(3, "0")
    if (hour, minute, second, part) == (24, 0, 0, "000"):
        day, hour = date.fromordinal(day.toordinal() + 1), 0
    if hour > 23 or minute > 59 or second > 59:
        raise ValueError("no day has that time")
    offset = "Z" if clock["utc"] else ""
    if sign := clock["sign"]:
        if int(clock["oh"]) > _MAX_OFFSET_HOURS[sign]:
            raise ValueError("no zone has that offset; of a period, give start and end separately")
        offset = f"{sign}{clock['oh']:0>2}:{clock['om'] or '00'}"
    return f"{day}T{hour:02}:{minute:02}:{second:02}{f'.{part}' if int(part) else ''}{offset}"
