"""Conditional tags, whose values read `value @ condition; value @ condition`."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import inf
from typing import NamedTuple

from graphium.errors import InvalidInput
from graphium.osm.rules import limits
from graphium.osm.rules.modes import EVERYONE, MODES_OF_KEY, NOBODY, items
from graphium.util import opening_hours

SUFFIX = ":conditional"

LOCAL = frozenset(["destination", "local", "delivery", "customers", "customer", "loading"])
"""The purposes of those who have something to do on a road."""

PRIVATE = frozenset(
    ["private", "permit", "permit_holder", "license", "restricted", "residents", "employees"]
)
"""The purposes of those who have its owner's leave."""

_OTHER_PURPOSES = frozenset(["agricultural", "forestry", "emergency", "military", "disabled"])
_MODES = {**MODES_OF_KEY, **dict.fromkeys(["taxi", "motorcycle", "moped", "tram"], NOBODY)}
_MEASURES = {key.removeprefix("max"): measure for key, measure in limits.MEASURE_OF_KEY.items()}
_COMPARISON = re.compile(r"(?:max)?([a-z]+) *(<=|>=|<|>|=) *(.+)")
_SCHOOL_HOLIDAYS_OFF = re.compile(r"[;,] *(?:sh|(ph) *, *sh|sh *, *(ph)) +(?:off|closed)\b")
_MAX_CHARACTERS = 2000


class Comparison(NamedTuple):
    measure: str
    operator: str
    amount: float


class Condition(NamedTuple):
    """It holds if all its parts do."""

    hours: tuple[str, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    purposes: frozenset[str] = frozenset()
    """The trip must have one of these, if there are any."""
    modes: int = EVERYONE
    hazmat: bool = False
    spares_school_holidays: bool = False
    """Its hours had an `SH off`, which is left out of `hours`."""


class Clause(NamedTuple):
    value: str
    condition: Condition


def parse(text: str) -> tuple[Clause, ...]:
    """Return the clauses that can be evaluated. Of those that hold, the last one counts."""
    return tuple(filter(None, _clauses(text)))


def is_unknown(text: str, is_unknown_value: Callable[[str], bool] = lambda _: False) -> bool:
    """Tell whether a clause cannot be evaluated, or has a value that is not understood."""
    return any(clause is None or is_unknown_value(clause.value) for clause in _clauses(text))


@lru_cache(maxsize=4096)
def _clauses(text: str) -> tuple[Clause | None, ...]:
    if len(text) > _MAX_CHARACTERS:
        return (None,)
    clauses: list[Clause | None] = []
    for part in _parts(text.lower()):
        value, _, conditions = part.partition("@")
        if _has_or_within_and(conditions):
            clauses.append(None)
            continue
        for alternative in re.split(r"\bor\b", conditions):
            condition = _condition(alternative) if value.strip() else None
            clauses.append(None if condition is None else Clause(value.strip(), condition))
    return tuple(clauses) or (None,)


def _has_or_within_and(text: str) -> bool:
    depth, depths = 0, dict[str, list[int]]({"and": [], "or": []})
    for token in re.findall(r"[()]|\band\b|\bor\b", text):
        if token in depths:
            depths[token].append(depth)
        else:
            depth += 1 if token == "(" else -1
    return max(depths["or"], default=-inf) > min(depths["and"], default=inf)


def _parts(text: str) -> Iterator[str]:
    """Split into clauses. A value has semicolons too, and so has a condition without brackets."""
    part = ""
    for piece in re.sub(r"\) *,(?=[^()]*@)", ");", text).split(";"):
        is_whole = "@" in part and ("@" in piece or part.rstrip().endswith(")"))
        if is_whole:
            yield part
        part = piece if is_whole or not part else f"{part};{piece}"
    if part.strip():
        yield part


def _condition(text: str) -> Condition | None:
    condition = Condition()
    for bracketed in re.split(r"\band\b", text):
        term = _without_brackets(bracketed)
        words = frozenset(items(term))
        if (match := _COMPARISON.fullmatch(term)) and (measure := _MEASURES.get(match[1])):
            amount = limits.amount(measure, match[3])
            if amount is None or amount == inf:
                return None
            comparison = Comparison(measure, match[2], amount)
            condition = condition._replace(comparisons=(*condition.comparisons, comparison))
        elif words <= LOCAL | PRIVATE | _OTHER_PURPOSES:
            condition = condition._replace(purposes=words)
        elif words <= _MODES.keys():
            modes = NOBODY
            for word in words:
                modes |= _MODES[word]
            condition = condition._replace(modes=condition.modes & modes)
        elif re.fullmatch("hazmat(:[a-z]+)?", term):
            condition = condition._replace(hazmat=True)
        elif times := hours(term):
            condition = condition._replace(hours=(*condition.hours, times))
        elif times := hours(_SCHOOL_HOLIDAYS_OFF.sub(_public_holidays_off, term)):
            condition = condition._replace(
                hours=(*condition.hours, times), spares_school_holidays=True
            )
        else:
            return None
    return condition


def _public_holidays_off(rule: re.Match[str]) -> str:
    return "; ph off" if any(rule.groups()) else ""


def hours(text: str) -> str | None:
    """Return opening hours in one spelling, or None if they cannot be evaluated."""
    try:
        return opening_hours.normalized(text)
    except InvalidInput:
        return None


def _without_brackets(text: str) -> str:
    """Opening hours keep those around a time such as `(sunset-01:00)`."""
    own = r"(\((?:sunrise|sunset|dawn|dusk)[+-][0-9]{1,2}:[0-9]{2}\))"
    return re.sub(rf"{own}|[()]", lambda match: match[1] or "", text).strip()
