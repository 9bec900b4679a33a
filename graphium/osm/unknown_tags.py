"""Reporting the tags of roads and their nodes that no rule understands."""

from collections.abc import Callable, Collection
from functools import partial

from graphium.graph.columnar.arrays import Mask
from graphium.osm.findings import Findings
from graphium.osm.input.tags import Tagged
from graphium.osm.rules import access, conditions, lanes, limits, oneways, speeds
from graphium.osm.rules.modes import MODES_OF_KEY, items

_SPEED_KEYS = [
    f"maxspeed{vehicle}{side}"
    for vehicle in ["", *(f":{key}" for key in MODES_OF_KEY if key != "access")]
    for side in limits.SIDES
]
_HOURS_KEYS = [f"opening_hours{side}" for side in limits.SIDES]
_OUTDATED_TIME_KEYS = ("hour_on", "day_on", "date_on")
"""On a road, these do not say which of its tags they concern."""
_HAZMAT_KEYS = [key + side for key in limits.HAZMAT_KEYS for side in limits.SIDES]
_ACCESS_KEYS = [*access.MODE_KEYS, *_HAZMAT_KEYS]


def _is_unknown_access(value: str) -> bool:
    """Routing knows a few more purposes than the columns do."""
    purposes = conditions.LOCAL | conditions.PRIVATE
    return access.is_unknown(value) and purposes.isdisjoint(items(value))


# What is not understood, the keys that speak of it, and the test of their values.
_TOPICS = [
    ("access", _ACCESS_KEYS, _is_unknown_access),
    ("one-way", oneways.VALUE_KEYS, oneways.is_unknown),
    ("speed limit", _SPEED_KEYS, speeds.is_unknown),
    ("size limit", limits.LENGTH_KEYS, limits.is_unknown_length),
    ("weight limit", limits.WEIGHT_KEYS, limits.is_unknown_weight),
]
_CONDITION = "condition ignored: it is not understood or cannot be evaluated"


def report_unknown(objects: Tagged, among: Mask, findings: Findings) -> None:
    """Report on the marked ways or nodes."""
    for topic, keys, is_unknown in _TOPICS:
        objects.report(findings, f"tag ignored: {topic} not understood", keys, is_unknown, among)
        report_conditions(objects, among, findings, keys, is_unknown)
    reason = "tag ignored: lane count not understood"
    objects.report(findings, reason, lanes.VALUE_KEYS, lanes.is_unknown, among)
    objects.report(
        findings, _CONDITION, _HOURS_KEYS, lambda text: not conditions.hours(text), among
    )
    objects.report(findings, _CONDITION, _OUTDATED_TIME_KEYS, bool, among)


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
