"""The older keys that give the times of a turn restriction, as opening hours."""

import re

from graphium.osm.input.tags import Tags
from graphium.osm.rules import conditions
from graphium.osm.rules.modes import items

KEYS = ("date_on", "date_off", "day_on", "day_off", "hour_on", "hour_off", "time")

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(r"([0-9]{1,2})(?:[:.]([0-9]{2})(?::00)?)?")
_DATE = re.compile(r"(?:([0-9]{4})-)?(0[1-9]|1[0-2])-([0-9]{2})")


def opening_hours(tags: Tags) -> str | None:
    """Return "" if there are no such keys, and None if they are not understood."""
    if not any(key in tags for key in KEYS):
        return ""
    try:
        text = " ".join(filter(None, [_dates(tags), _days(tags), _times(tags)]))
    except ValueError:
        return None
    return text if conditions.hours(text) else None


def _dates(tags: Tags) -> str:
    if "date_on" not in tags and "date_off" not in tags:
        return ""
    return "-".join(_date(tags.get(key, "")) for key in ("date_on", "date_off"))


def _date(text: str) -> str:
    if not (match := _DATE.fullmatch(text)):
        raise ValueError(text)
    return f"{match[1] or ''} {_MONTHS[int(match[2]) - 1]} {match[3]}".strip()


def _days(tags: Tags) -> str:
    if "day_off" in tags:
        return f"{_day(tags.get('day_on', ''))}-{_day(tags['day_off'])}"
    spans = items(tags["day_on"]) if "day_on" in tags else []
    return ",".join("-".join(map(_day, span.split("-"))) for span in spans)


def _day(text: str) -> str:
    (day,) = (day for day in _DAYS if day.startswith(text.strip()))
    return day[:2]


def _times(tags: Tags) -> str:
    if "hour_off" in tags:
        spans = list(zip(items(tags.get("hour_on", "")), items(tags["hour_off"]), strict=True))
    else:
        texts = [text for key in ("hour_on", "time") if key in tags for text in items(tags[key])]
        spans = [text.partition("-")[::2] for text in texts]
    return ",".join(f"{_clock(start)}-{_clock(end)}" for start, end in spans)


def _clock(text: str) -> str:
    if not (match := _CLOCK.fullmatch(text.strip())):
        raise ValueError(text)
    return f"{match[1]:0>2}:{match[2] or '00'}"
