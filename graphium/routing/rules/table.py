"""The rules of a network that depend on the vehicle or on the time."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from math import inf
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.lists import offsets_of
from graphium.osm.rules import conditions
from graphium.routing.rules.kinds import Use
from graphium.routing.rules.restrictions import (
    ANY_TRIP,
    PURPOSES,
    Clause,
    Restriction,
    measures_of,
    trip_filter,
)
from graphium.routing.vehicles import Vehicle
from graphium.util import opening_hours
from graphium.util.times import zone_at

_OPEN = Clause(ANY_TRIP)


class Rule(NamedTuple):
    """The strictest of its restrictions holds."""

    restrictions: tuple[Restriction, ...] = ()
    zone: str | None = None
    """Only a rule with hours has one."""
    position: tuple[float, float] | None = None
    """Only for hours that speak of public holidays or the sun."""


class RuleTable:
    """Distinct rules, by number. Rule 0 restricts nothing.

    The vehicles that it is asked about have their mode's defaults filled in.
    """

    def __init__(self, rules: Iterable[Rule] = (Rule(),)) -> None:
        self._rules = list(rules)

    def __len__(self) -> int:
        return len(self._rules)

    def to_json(self) -> bytes:
        return msgspec.json.encode(self._rules)

    @classmethod
    def from_json(cls, text: bytes | str) -> Self:
        return cls(msgspec.json.decode(text, type=list[Rule]))

    def add(self, restrictions: Iterable[Restriction], lon: float, lat: float) -> int:
        """Return the number of the rule that these restrictions make at a place."""
        rule = Rule(tuple(dict.fromkeys(filter(None, restrictions))))
        if hours := _hours(rule):
            has_position = any(map(opening_hours.depends_on_place, hours))
            position = (round(float(lon), 3), round(float(lat), 3)) if has_position else None
            rule = Rule(rule.restrictions, str(zone_at(lon, lat)), position)
        return self._number(rule)

    def ban(self, always: bool, conditional: str | None, lon: float, lat: float) -> int:
        """Return the rule of a turn restriction, whose clauses say `yes` where it is banned."""
        clauses = [Clause(ANY_TRIP, Use.CLOSED)] if always else []
        for value, condition in conditions.parse(conditional or ""):
            if scope := trip_filter(condition):
                clauses.append(Clause(scope, Use.CLOSED if value == "yes" else Use.THROUGH))
        return self.add([tuple(clauses)], lon, lat)

    def both(self, first: int, second: int) -> int:
        """Return the rule under which two rules of one place hold together."""
        one, other = self._rules[first], self._rules[second]
        rule = Rule(
            tuple(dict.fromkeys(one.restrictions + other.restrictions)),
            one.zone or other.zone,
            one.position or other.position,
        )
        return self._number(rule)

    @cached_property
    def is_timed(self) -> NDArray[np.bool_]:
        return np.array([rule.zone is not None for rule in self._rules])

    def unconditional(self, vehicle: Vehicle) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """Return each rule's use and top speed in km/h, at a time when no hours hold."""
        table = self._columns
        measures = np.array(measures_of(vehicle))
        fits = ((table.least <= measures) & (measures <= table.most)).all(axis=1) & ~table.timed
        use = np.zeros(len(self), np.uint8)
        top_speed = np.full(len(self), inf, np.float32)
        for purpose in PURPOSES:
            holding = np.flatnonzero(fits & (purpose <= table.purpose))
            last = holding[holding.searchsorted(table.restriction_ends) - 1]
            allowed = np.minimum.reduceat(table.use[last], table.rule_starts) >= purpose
            use[allowed] = purpose
            top_speed[allowed] = np.minimum.reduceat(table.speed[last], table.rule_starts)[allowed]
        return use, top_speed

    def during(
        self, number: int, vehicle: Vehicle, since: int, until: int
    ) -> list[tuple[int, Use, float]]:
        """Return a rule's use and top speed at `since`, and then each change before `until`."""
        rule = self._rules[number]
        zone, position = ZoneInfo(rule.zone or "UTC"), rule.position or (None, None)
        changes = {
            hours: [
                time
                for period in opening_hours.intervals(
                    hours, zone, since, max(until, since + 1), *position
                )
                for time in period
            ]
            for hours in _hours(rule)
        }
        later = {time for times in changes.values() for time in times if since < time < until}
        steps: list[tuple[int, Use, float]] = []
        for time in [since, *sorted(later)]:
            holding = {hours for hours, times in changes.items() if bisect_right(times, time) % 2}
            outcome = _outcome(rule, vehicle, holding)
            if not steps or steps[-1][1:] != outcome:
                steps.append((time, *outcome))
        return steps

    def _number(self, rule: Rule) -> int:
        number = self._numbers.setdefault(rule, len(self._rules))
        if number == len(self._rules):
            self._rules.append(rule)
            for outdated in ("is_timed", "_columns"):
                vars(self).pop(outdated, None)
        return number

    @cached_property
    def _numbers(self) -> dict[Rule, int]:
        return {rule: number for number, rule in enumerate(self._rules)}

    @cached_property
    def _columns(self) -> "_Columns":
        return _Columns(self._rules)


class _Columns:
    """All clauses as arrays. Each restriction begins with one that always holds."""

    def __init__(self, rules: list[Rule]) -> None:
        by_rule = [rule.restrictions or ((),) for rule in rules]
        restrictions = [(_OPEN, *restriction) for own in by_rule for restriction in own]
        clauses = [clause for restriction in restrictions for clause in restriction]
        self.rule_starts = offsets_of(np.array(list(map(len, by_rule))))[:-1]
        self.restriction_ends = offsets_of(np.array(list(map(len, restrictions))))[1:]
        self.least = np.array([clause.trips.least for clause in clauses])
        self.most = np.array([clause.trips.most for clause in clauses])
        self.timed = np.array([bool(clause.trips.hours) for clause in clauses])
        self.purpose = np.array([clause.trips.purpose for clause in clauses], np.uint8)
        self.use = np.array([clause.use for clause in clauses], np.uint8)
        self.speed = np.array([clause.top_speed or inf for clause in clauses], np.float32)


def _hours(rule: Rule) -> set[str]:
    return {hours for own in rule.restrictions for one in own for hours in one.trips.hours}


def _outcome(rule: Rule, vehicle: Vehicle, holding: set[str]) -> tuple[Use, float]:
    measures = measures_of(vehicle)
    for purpose in reversed(PURPOSES):
        deciding = [
            next(
                (one for one in reversed(own) if one.trips.holds(measures, purpose, holding)), _OPEN
            )
            for own in rule.restrictions
        ]
        if all(clause.use >= purpose for clause in deciding):
            return purpose, min((one.top_speed or inf for one in deciding), default=inf)
    return Use.CLOSED, inf
