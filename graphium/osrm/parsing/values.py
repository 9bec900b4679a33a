"""The values of OSRM's options. An empty one is the default, and letter case does not count."""

import math
import re
from collections.abc import Mapping, Sequence

from graphium.errors import OsrmError


def malformed(name: str, expected: str, text: str) -> OsrmError:
    return OsrmError(f"{name} must be {expected}, not {text[:40]!r}", "InvalidQuery")


def one_of(name: str, text: str, choices: Sequence[str]) -> str:
    """Return one of some words, of which the first is the default."""
    chosen = text.strip().lower() or choices[0]
    if chosen not in choices:
        raise malformed(name, f"one of {', '.join(choices)}", text)
    return chosen


def word(query: Mapping[str, str], name: str, choices: Sequence[str]) -> str:
    return one_of(name, query.get(name, ""), choices)


def words(query: Mapping[str, str], name: str, choices: Sequence[str]) -> set[str]:
    return {one_of(name, text, choices) for text in query.get(name, "").strip(", ").split(",")}


def flag(query: Mapping[str, str], name: str, *, default: bool) -> bool:
    return word(query, name, ("true", "false") if default else ("false", "true")) == "true"


def number(name: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise malformed(name, "a number such as 12.5", text)
    return value


def whole_number(name: str, text: str) -> int:
    if not re.fullmatch(r"\d{1,18}", text.strip()):
        raise malformed(name, "a whole number", text)
    return int(text)


def indices(query: Mapping[str, str], name: str, count: int) -> list[int]:
    """Return the numbers of some of `count` coordinates, by default of all."""
    text = query.get(name, "").strip()
    if text.lower() in ("", "all"):
        return list(range(count))
    chosen = [whole_number(f"each of {name}, parted by ';',", each) for each in text.split(";")]
    if max(chosen) >= count:
        message = f"{name} names coordinate {max(chosen)}, but they count from 0 to {count - 1}"
        raise OsrmError(message, "InvalidOptions")
    return chosen


def elements(query: Mapping[str, str], name: str, count: int) -> list[str]:
    """Return an option's value for each of `count` coordinates."""
    values = query[name].split(";") if query.get(name) else [""] * count
    if len(values) != count:
        raise OsrmError(
            f"{name} needs {count} elements, one for each coordinate, not {len(values)}. "
            "Part them by ';', and leave one empty for its default",
            "InvalidOptions",
        )
    return [value.strip() for value in values]
