"""Times and durations as users write them, and as Graphium counts them: in milliseconds."""

import re
from calendar import monthrange
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from functools import cache
from zoneinfo import ZoneInfo

from graphium.errors import InvalidInput
from graphium.util.time_parsing import (
    NUMBER,
    Notation,
    TimeUnit,
    digits_as_iso,
    notation_of,
    text_as_iso,
)

Zone = tzinfo | Callable[[], tzinfo]
"""A zone, or a function that finds it. That is called only for a time without an offset."""

EARLIEST, LATEST = -62_135_596_800_000, 253_402_300_799_999
"""The years 1 to 9999."""

_zone_named = cache(ZoneInfo)  # which by itself keeps only eight zones, and reads the others anew
_UNKNOWN = Notation()
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_DAY = 86_400_000
_UNITS = {
    "y": 365 * _DAY,
    "mo": 30 * _DAY,
    "w": 7 * _DAY,
    "d": _DAY,
    "h": 3_600_000,
    "min": 60_000,
    "m": 60_000,
    "s": 1000,
    "ms": 1,
}
_TIME_OF_DAY = re.compile(
    r"(?i)\d\d?([:h]\d\d|(\.\d\d)? ?([ap]\.?m\.?|uhr)$|\.(00|1[3-9]|[2-5]\d)$)"
)
"""15.01 is none, as it may be a day."""
_AMOUNT = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) ?(ms|min|mo|[ywdhms]) ?")


def parse_time(
    value: object, zone: Zone = UTC, *, end_of_day: bool = False, notation: Notation = _UNKNOWN
) -> int:
    """Return the milliseconds since 1970 that a text, number, date or datetime means.

    Without an offset it is a time in `zone`. With `end_of_day`, a day, month or year that has
    no time means its end.
    """
    text = iso_time(value, notation)
    if is_day := "T" not in text:
        text = _first_day(text, end_of_day)
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone() if callable(zone) else zone)
        if not is_day:  # a day begins at its first moment, whatever the clocks do at midnight
            _require_single(moment)
    return min(max((moment - _EPOCH) // _MILLISECOND, EARLIEST), LATEST)


def iso_time(value: object, notation: Notation = _UNKNOWN) -> str:
    """Return a time as ISO 8601 text, which means the same to `parse_time` in any notation."""
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    number = NUMBER.fullmatch(text)
    unit = number and (number[2] or notation.unit or notation_of([text]).unit)
    try:
        if number is None:
            return text_as_iso(text, notation.day_first)
        if unit == TimeUnit.DATE:
            return digits_as_iso(re.sub(r"\.0+$", "", text))
        time = Decimal(number[1]) * (1000 if unit == TimeUnit.SECONDS else 1)
        if not EARLIEST <= time <= LATEST:
            raise ValueError("it is outside the years 1 to 9999: use milliseconds or seconds")
        if time % 1 and unit == TimeUnit.MILLISECONDS:
            raise ValueError("milliseconds must be whole")
        return time_text(int(time))
    except (ValueError, OverflowError) as error:
        raise InvalidInput(f"{text[:40]!r} is not a time: {error}") from None


def iso_moment(text: str, zone: Zone | None = None) -> str:
    """Do the same for one moment, such as a departure, which a whole month or year cannot be.

    With a zone, a time of day alone is on the day that it is there now.
    """
    text = text.strip()
    if digits := re.fullmatch(r"([01]?[0-9]|2[0-3])([0-5][0-9])?", text):
        clock = f"{digits[1]:0>2}:{digits[2] or '00'}"
        meant = clock if zone else f"2026-12-31 {clock}"
        raise InvalidInput(f"the time {text} is unclear: for a time of day, write it like {meant}")
    if zone and _TIME_OF_DAY.match(text):
        day = datetime.now(zone() if callable(zone) else zone).date()
        text = f"{day} {text}"
    if len(moment := iso_time(text)) < len("2026-12-31"):
        raise InvalidInput(f"the time {text} names no day: write it like 2026-12-31 18:00")
    return moment


def zone_at(lon: float, lat: float) -> tzinfo:
    """Return the time zone of a place. At sea it is the nautical one."""
    import tzfpy

    return _zone_named(tzfpy.get_tz(lon, lat) or "UTC")


def _first_day(text: str, of_next: bool) -> str:
    """Return the first day of a year, month or day, or of the one after it."""
    year, month, day = [*map(int, text.split("-")), 0, 0][:3]
    if not year:
        raise InvalidInput(f"{text!r} is not a time: it is outside the years 1 to 9999")
    if not 0 <= month <= 12:
        raise InvalidInput(f"{text!r} is not a time: there are 12 months")
    if not of_next:
        return date(year, month or 1, day or 1).isoformat()
    last = date(year, month or 12, day or monthrange(year, month or 12)[1])
    return time_text(LATEST) if last == date.max else (last + timedelta(days=1)).isoformat()


def _require_single(moment: datetime) -> None:
    """Refuse a local time that a change of the clocks skips or repeats."""
    other = moment.replace(fold=1)
    if moment.utcoffset() == other.utcoffset():
        return
    place = f"the time {moment:%Y-%m-%d %H:%M} in {moment.tzinfo}"
    if moment - _EPOCH > other - _EPOCH:
        raise InvalidInput(f"{place} does not exist, since the clocks go forward")
    raise InvalidInput(
        f"{place} occurs twice, since the clocks go back: "
        f"write {moment.isoformat()} or {other.isoformat()}"
    )


def parse_duration(text: str) -> int:
    """Read milliseconds, or amounts with units such as `1d` and `1h30m`."""
    text = text.strip()
    spelled = f"{text}ms" if text.isdecimal() else text
    total = sum(Decimal(amount) * _UNITS[unit] for amount, unit in _AMOUNT.findall(spelled))
    if not text or _AMOUNT.sub("", spelled) or total % 1 or total > LATEST - EARLIEST:
        raise InvalidInput(
            f"{text[:40]!r} is not a duration: write whole milliseconds, or a number with "
            "s, m, h, d, w, mo (30 days) or y (365 days), such as 1d"
        )
    return int(total)


def to_datetime(time: int) -> datetime:
    return _EPOCH + time * _MILLISECOND


def time_text(time: int) -> str:
    precision = "milliseconds" if time % 1000 else "seconds"
    return to_datetime(time).isoformat(timespec=precision).replace("+00:00", "Z")


def local_text(time: int, zone: tzinfo) -> str:
    """Return a time as the clocks of a zone show it, with the offset if they show it twice."""
    try:
        moment = to_datetime(time).astimezone(zone)
    except OverflowError:
        return time_text(time)
    if moment.utcoffset() == moment.replace(fold=1 - moment.fold).utcoffset():
        moment = moment.replace(tzinfo=None)
    return moment.isoformat(" ", "seconds")


def for_query(time: str | int | None) -> str | None:
    """A program's number is milliseconds, so it is sent in a form that says so."""
    return time_text(time) if isinstance(time, int) else time


def duration_text(duration: int) -> str:
    unit = next(unit for unit in ("d", "h", "m", "s", "ms") if duration % _UNITS[unit] == 0)
    return f"{duration // _UNITS[unit]}{unit}"
