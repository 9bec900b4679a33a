"""Times that recur, in OpenStreetMap's grammar of opening hours: `Mo-Fr 07:00-09:00; PH off`."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from graphium.errors import InvalidInput, TooLarge
from graphium.util import hours_spelling
from graphium.util.times import to_datetime

if TYPE_CHECKING:
    from opening_hours import OpeningHours

MAX_CHARACTERS = 1000

_DAY = 86_400_000
_MILLISECOND = timedelta(milliseconds=1)
_EPOCH = datetime(1970, 1, 1)  # on a local clock
_IN_EVERY_CALENDAR = datetime(2025, 1, 1)
_EARLIEST, _LATEST = -2_208_816_000_000, 253_402_041_600_000
"""The grammar knows the years 1900 to 9999."""

_CANNOT_TELL = {
    r"\bSH\b": "the dates of school holidays are not known",
    r'"': "a comment in quotes cannot be evaluated",
    r"\bunknown\b": "the state `unknown` cannot be evaluated",
    r":\d\d\+": "a time with an open end cannot be evaluated",
    r":\d\d/\d": "a time that repeats at intervals cannot be evaluated",
    r"(?<!-)(?:Feb 3[01]|(?:Apr|Jun|Sep|Nov) 31)\b": "that month has no such day",
}
_OF_THE_PLACE = re.compile("PH|sunrise|sunset|dawn|dusk")


def check(text: str) -> None:
    """Refuse a text that is not opening hours, or whose times cannot be told."""
    normalized(text)


@lru_cache(maxsize=4096)
def normalized(text: str) -> str:
    """Return opening hours in one spelling, whatever their letter case and spaces."""
    from opening_hours import OpeningHours, validate

    if len(text) > MAX_CHARACTERS:
        raise TooLarge(f"opening hours may have {MAX_CHARACTERS} characters, not {len(text)}")
    mended = hours_spelling.mended(text)
    if not (mended.isascii() and validate(mended)):
        raise InvalidInput(
            f"{text[:60]!r} is not in the grammar of opening hours: "
            "write them as in Mo-Fr 07:00-09:00,16:00-18:00; Sa 08:00-12:00"
        )
    spelled = str(OpeningHours(mended))
    for pattern, reason in _CANNOT_TELL.items():
        if re.search(pattern, spelled):
            raise InvalidInput(f"the hours {text[:60]!r} cannot be used: {reason}")
    return hours_spelling.without_lost_times(spelled)


def depends_on_place(text: str) -> bool:
    """Tell whether the hours speak of public holidays or of the sun."""
    return _OF_THE_PLACE.search(normalized(text)) is not None


@lru_cache(maxsize=4096)
def knows_public_holidays(lon: float, lat: float) -> bool:
    """Tell whether the library has a calendar for the country at a place."""
    from opening_hours import OpeningHours

    holidays = OpeningHours("PH", ZoneInfo("UTC"), coords=(lat, lon), auto_country=True)
    return holidays.next_change(_IN_EVERY_CALENDAR) is not None


def intervals(
    text: str,
    zone: tzinfo,
    since: int,
    until: int,
    lon: float | None = None,
    lat: float | None = None,
) -> list[tuple[int, int]]:
    """Return the begin and end of each period in which the hours hold, cut to a window.

    Times are milliseconds since 1970. The hours hold whenever the clocks of `zone` show them.
    Without a position no day is a public holiday, and the sun is up from 07:00 to 19:00.
    """
    from opening_hours import State

    has_place = lon is not None and lat is not None and depends_on_place(text)
    hours = _parsed(normalized(text), *((zone, lon, lat) if has_place else ()))
    periods: list[tuple[int, int]] = []
    for first, last, offset in _steady_spans(zone, max(since, _EARLIEST), min(until, _LATEST)):
        midnights = (_EPOCH + timedelta(days) for days in (first // _DAY - 1, last // _DAY + 2))
        for *moments, state, _ in hours.intervals(*midnights):
            begin, end = (_on_the_clock(moment) - offset for moment in moments)
            begin, end = max(begin, first), min(end, last)
            if state == State.OPEN and begin < end:
                if periods and periods[-1][1] == begin:
                    begin = periods.pop()[0]
                periods.append((begin, end))
    return periods


@lru_cache(maxsize=4096)
def _parsed(
    text: str, zone: tzinfo | None = None, lon: float = 0, lat: float = 0
) -> "OpeningHours":
    from opening_hours import OpeningHours

    if zone is None:
        return OpeningHours(text)
    named = zone if isinstance(zone, ZoneInfo) else ZoneInfo("UTC")
    try:
        return OpeningHours(text, named, coords=(lat, lon), auto_country="PH" in text)
    except TypeError:  # the zone is newer than the library, which then finds its own
        return OpeningHours(text, coords=(lat, lon), auto_country="PH" in text)


def _on_the_clock(moment: datetime) -> int:
    return (moment.replace(tzinfo=None) - _EPOCH) // _MILLISECOND


def _steady_spans(zone: tzinfo, since: int, until: int) -> Iterator[tuple[int, int, int]]:
    """Cut a window where the clocks change, and yield each part with its offset from UTC."""

    def offset_at(time: int) -> int:
        return _on_the_clock(to_datetime(time).astimezone(zone)) - time

    while since < until:
        offset, same, other = offset_at(since), since, since
        while other < until and offset_at(other) == offset:
            same, other = other, min(other + _DAY, until)
        while offset_at(other) != offset and other - same > 1:
            middle = (same + other) // 2
            same, other = (middle, other) if offset_at(middle) == offset else (same, middle)
        yield since, other, offset
        since = other
