"""Who may use a road or pass a node, for which purpose, and when.

The rules of `osm.rules` answer yes or no. To grade their answer, they are asked once for each
purpose, with the values that admit this purpose rewritten to `yes`. Conditional tags are
likewise written over the plain ones, so the hierarchy of keys is known in one place only.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import product
from math import prod
from operator import and_

from graphium.osm.input.tags import Tags
from graphium.osm.rules import access, conditions, oneways
from graphium.osm.rules.modes import EVERYONE, MODES_OF_KEY, items
from graphium.routing.rules.kinds import Use
from graphium.routing.rules.restrictions import (
    ANY_TRIP,
    PURPOSES,
    Clause,
    Restriction,
    TripFilter,
    conditional_values,
)

_USE_OF_VALUE = {
    **dict.fromkeys(conditions.LOCAL, Use.LOCAL),
    **dict.fromkeys(conditions.PRIVATE, Use.PRIVATE),
}
_IS_UNKNOWN: dict[str, Callable[[str], bool]] = {
    **dict.fromkeys(access.MODE_KEYS, access.is_unknown),
    **dict.fromkeys(oneways.VALUE_KEYS, oneways.is_unknown),
    "locked": lambda value: value not in ("yes", "no"),
}
_ACCESS_KEYS = frozenset(access.MODE_KEYS)
_MAX_COMBINATIONS = 500

KEYS = [key + conditions.SUFFIX for key in _IS_UNKNOWN]
_CONDITIONAL_KEYS = frozenset(KEYS)
HOURS_KEYS = ("opening_hours", "opening_hours:forward", "opening_hours:backward")

Admits = Callable[[Tags], int]
"""A rule of `osm.rules`, which returns the modes that plain tags let through."""


def resolve(tags: Tags, mode: int, admits: Admits) -> tuple[Use, Restriction]:
    """Return the most use that a mode ever gets, and the restriction if it may get less."""
    if _CONDITIONAL_KEYS.isdisjoint(tags):
        return _use(tags, mode, admits), ()
    clauses = [
        Clause(reduce(and_, scopes, ANY_TRIP), _use({**tags, **overrides}, mode, admits))
        for scopes, overrides in _combinations(tags, mode)
    ]
    uses = {clause.use for clause in clauses}
    return max(uses), tuple(clauses) if len(uses) > 1 else ()


def opening_times(tags: Tags, side: str) -> Restriction:
    """A gate, road or ferry with opening hours is closed outside them."""
    text = tags.get("opening_hours" + side) or tags.get("opening_hours")
    hours = text and conditions.hours(text)
    if not hours or hours == "24/7":
        return ()
    return Clause(ANY_TRIP, Use.CLOSED), Clause(TripFilter((hours,)), is_opening_hours=True)


def use_of(value: str) -> Use | None:
    """Return what an access value is good for, or None if it does not say."""
    for purpose in reversed(PURPOSES):
        allowed = access.allows(_for_purpose(value, purpose))
        if allowed is None or allowed == EVERYONE:
            return None if allowed is None else purpose
    return Use.CLOSED


def _combinations(tags: Tags, mode: int) -> Iterator[tuple[list[TripFilter], dict[str, str]]]:
    """Yield each choice of at most one clause for each key.

    In this order, the last choice whose conditions all hold has each key's last clause that does.
    """
    choices: list[list[tuple[TripFilter, str, str] | None]] = []
    for key, is_unknown in _IS_UNKNOWN.items():
        if key + conditions.SUFFIX in tags and _concerns(key, mode):
            stated = conditional_values(tags, key, mode)
            known = [(trips, key, value) for trips, value in stated if not is_unknown(value)]
            choices.append([None, *known])
    while prod(map(len, choices)) > _MAX_COMBINATIONS:
        del max(choices, key=len)[1]
    for choice in product(*choices):
        chosen = list(filter(None, choice))
        yield [trips for trips, _, _ in chosen], {key: value for _, key, value in chosen}


def _concerns(key: str, mode: int) -> bool:
    """A ban on cars binds all that is larger, so `motorcar` is left to `osm.rules` to judge."""
    names = [name for name in key.split(":") if name in MODES_OF_KEY and name != "motorcar"]
    return all(MODES_OF_KEY[name] & mode for name in names)


def _use(tags: Tags, mode: int, admits: Admits) -> Use:
    graded = [
        key
        for key in tags.keys() & _ACCESS_KEYS
        if not _USE_OF_VALUE.keys().isdisjoint(items(tags[key]))
    ]
    if not graded:
        return Use.THROUGH if admits(tags) & mode else Use.CLOSED
    for purpose in reversed(PURPOSES):
        rewritten = {**tags, **{key: _for_purpose(tags[key], purpose) for key in graded}}
        if purpose == Use.PRIVATE:
            rewritten.pop("locked", None)  # those who may pass have the key
        if admits(rewritten) & mode:
            return purpose
    return Use.CLOSED


def _for_purpose(value: str, purpose: Use) -> str:
    return ";".join(
        item if item not in _USE_OF_VALUE else "yes" if purpose <= _USE_OF_VALUE[item] else "no"
        for item in items(value)
    )
