"""Reporting the tags of roads and their nodes that no rule understands."""

import re
from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from graphium.graph.columnar.arrays import Mask
from graphium.osm.findings import Findings
from graphium.osm.input.tags import Tagged
from graphium.osm.rules import access, conditions, lanes, limits, oneways, speeds, timed_access
from graphium.osm.rules.modes import MODES_OF_KEY, items

_SPEED_KEYS = [
    f"maxspeed{vehicle}{side}"
    for vehicle in ["", *(f":{key}" for key in MODES_OF_KEY if key != "access")]
    for side in limits.SIDES
]
_HOURS_KEYS = [f"opening_hours{side}" for side in limits.SIDES]
_ACCESS_KEYS = [
    *access.MODE_KEYS,
    *(key + side for key in [*limits.HAZMAT_KEYS, *limits.TRUCK_KINDS] for side in limits.SIDES),
]
_FIRST_TIME_KEYS = ("hour_on", "day_on", "date_on")
_WHEELCHAIR_VALUES = {"yes", "no", "limited", "designated", "unknown"}

_LIKE_A_LIMIT = "max_?(height|width|length|(gc|bogie)?weight|axle|unladen)"
_BINDS_NO_MODE = re.compile(
    ":(signed|source|note|type|check_date|description|emergency|agricultural|forestry|motorcycle"
    "|moped|taxi|tram|caravan|motorhome|tourist_bus|coach)(:|$)"
)


def _is_unknown_access(value: str) -> bool:
    """Routing knows a few more purposes than the columns do."""
    purposes = conditions.LOCAL | conditions.PRIVATE
    return access.is_unknown(value) and purposes.isdisjoint(items(value))


def _is_unknown_limit(measure: str, value: str) -> bool:
    return limits.amount(measure, value) is None


def _is_unknown_for_lanes(measure: str, value: str) -> bool:
    return any(_is_unknown_limit(measure, lane) for lane in value.split("|") if lane.strip())


def _limit_topics(
    measure_of_key: dict[str, str], is_unknown: Callable[[str, str], bool]
) -> list["_Topic"]:
    return [
        (
            "size limit" if measure in ("height", "width", "length") else "weight limit",
            [key for key, own in measure_of_key.items() if own == measure],
            partial(is_unknown, measure),
        )
        for measure in dict.fromkeys(measure_of_key.values())
    ]


_Topic = tuple[str, Collection[str], Callable[[str], bool]]
"""What is not understood, the keys that speak of it, and the test of their values."""

_CONDITIONAL_TOPICS: list[_Topic] = [
    ("access", _ACCESS_KEYS, _is_unknown_access),
    ("one-way", oneways.VALUE_KEYS, oneways.is_unknown),
    ("speed limit", _SPEED_KEYS, speeds.is_unknown),
    *_limit_topics(limits.LEGAL_KEYS, _is_unknown_limit),
]
_TOPICS: list[_Topic] = [
    *_CONDITIONAL_TOPICS,
    *_limit_topics(limits.PLAIN_KEYS, _is_unknown_for_lanes),
    ("lane count", lanes.VALUE_KEYS, lanes.is_unknown),
    ("access", ["wheelchair"], lambda value: value not in _WHEELCHAIR_VALUES),
]
TIMED_KEYS = [
    *(key + conditions.SUFFIX for _, keys, _ in _CONDITIONAL_TOPICS for key in keys),
    "locked" + conditions.SUFFIX,
    *_HOURS_KEYS,
]
"""The keys of roads and nodes that may name times."""

_READ_KEYS = {*TIMED_KEYS, *limits.LEGAL_KEYS, *limits.PLAIN_KEYS}
_CONDITION = "condition ignored: it is not understood or cannot be evaluated"


def report_unknown(objects: Tagged, among: Mask, findings: Findings) -> None:
    """Report on the marked ways or nodes."""
    for topic, keys, is_unknown in _TOPICS:
        objects.report(findings, f"tag ignored: {topic} not understood", keys, is_unknown, among)
    for _, keys, is_unknown in _CONDITIONAL_TOPICS:
        report_conditions(objects, among, findings, keys, is_unknown)
    unread = [
        key
        for key in objects.keys_like(_LIKE_A_LIMIT)
        if key not in _READ_KEYS and not _BINDS_NO_MODE.search(key)
    ]
    objects.report(findings, "tag ignored: kind of limit not understood", unread, bool, among)
    objects.report(
        findings, _CONDITION, _HOURS_KEYS, lambda text: not conditions.hours(text), among
    )
    objects.report(findings, _CONDITION, ["seasonal"], lambda value: value != "no", among)
    if objects.having(timed_access.TIME_KEYS, bool).any():
        readings, cases = objects.apply(timed_access.as_conditional, timed_access.KEYS)
        is_unclear = np.array([reading is None for reading in readings])[cases]
        objects.report(findings, _CONDITION, _FIRST_TIME_KEYS, bool, among & is_unclear)


def report_conditions(
    objects: Tagged,
    among: Mask,
    findings: Findings,
    keys: Collection[str],
    is_unknown_value: Callable[[str], bool],
) -> None:
    """Report the conditional forms of these keys in which a clause cannot be used."""
    is_unknown = partial(conditions.is_unknown, is_unknown_value=is_unknown_value)
    objects.report(findings, _CONDITION, [k + conditions.SUFFIX for k in keys], is_unknown, among)
