"""Reporting the conditions that speak of holidays whose dates are not known."""

import re
from collections.abc import Callable

import numpy as np

from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.osm.findings import Findings
from graphium.osm.input.snapshot import Nodes
from graphium.osm.input.tags import Tagged
from graphium.osm.rules import conditions
from graphium.util.opening_hours import knows_public_holidays

_REASON = "condition applied in part: the dates of its holidays are not known"


def report_holidays(
    objects: Tagged,
    among: Mask,
    findings: Findings,
    keys: list[str],
    nodes: Nodes,
    nodes_of: Callable[[Ints], Ints],
) -> None:
    """Report on the marked objects. `nodes_of` returns a node for each of some of them."""
    objects.report(findings, _REASON, keys, _spares_school_holidays, among)
    rows = np.flatnonzero(objects.having(keys, _names_public_holidays) & among)
    at = nodes_of(rows)
    places = np.column_stack([nodes.lons[at], nodes.lats[at]]) / UNITS_PER_DEGREE
    lacks_calendar = np.zeros(len(among), np.bool_)
    lacks_calendar[rows] = [not knows_public_holidays(*place) for place in places.tolist()]
    objects.report(findings, _REASON, keys, _names_public_holidays, lacks_calendar)


def _spares_school_holidays(text: str) -> bool:
    return "sh" in text and any(own.spares_school_holidays for _, own in conditions.parse(text))


def _names_public_holidays(text: str) -> bool:
    """Leave out what is reported for another cause."""
    if not re.search(r"\bph\b", text) or _spares_school_holidays(text):
        return False
    return bool(conditions.parse(text) or conditions.hours(text))
