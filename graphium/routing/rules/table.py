"""The rules of a network that depend on the vehicle or on the time."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Set
from functools import cached_property
from itertools import chain
from math import inf
from operator import itemgetter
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
    TripFilter,
    measures_of,
    trip_filter,
)
from graphium.routing.vehicles import Vehicle
from graphium.util import opening_hours
from graphium.util.times import zone_at

_OPEN = Clause(ANY_TRIP)
_INSIDE_MS = 600_000
"""A street behind a gate shares its use for so much longer, since it is passed at another time."""

_Steps = list[tuple[int, Use, float]]


class Rule(NamedTuple):
    """The strictest of its restrictions holds."""

    restrictions: tuple[Restriction, ...] = ()
    zone: str | None = None
    """Only a rule with hours has one."""
    position: tuple[float, float] | None = None
    """Only for hours that speak of public holidays or the sun."""
    ways_in: tuple[tuple[int, ...], ...] = ()
    """The rules along each way to the road. It has no more use than the best way that is open."""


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

    def only(self, numbers: Iterable[int]) -> Self:
        """Return a new table of some rules, in the order given. Ways in are not renumbered."""
        return type(self)(self._rules[number] for number in numbers)

    def add(self, restrictions: Iterable[Restriction], lon: float, lat: float) -> int:
        """Return the number of the rule that these restrictions make at a place."""
        rule = Rule(tuple(dict.fromkeys(filter(None, restrictions))))
        if hours := _hours(rule):
            has_position = any(map(opening_hours.depends_on_place, hours))
            position = (round(float(lon), 3), round(float(lat), 3)) if has_position else None
            certain = (_without_doubtful(own, position) for own in rule.restrictions)
            strictest = dict.fromkeys(filter(None, [*rule.restrictions, *certain]))
            rule = Rule(tuple(strictest), str(zone_at(lon, lat)), position)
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

    def always(self, use: Use) -> int:
        """Return the rule that gives every trip one use."""
        return self.add([(Clause(ANY_TRIP, use),)], 0, 0) if use < Use.THROUGH else 0

    def behind(self, number: int, ways_in: Set[Set[int]]) -> int:
        """Return a road's rule together with the rules on each of the only ways to it."""
        ways = sorted({tuple(sorted(way - {number})) for way in ways_in})
        uses = {use for way in ways for passed in way for use in _uses(self._rules[passed])}
        if () in ways or uses.isdisjoint({Use.PRIVATE, Use.LOCAL}):
            return number
        return self._number(self._rules[number]._replace(ways_in=tuple(ways)))

    def least_uses(self) -> NDArray[np.uint8]:
        """Return the least use that each rule gives a trip. One that closes counts as local."""
        uses = (min(use or Use.LOCAL for use in _uses(rule)) for rule in self._rules)
        return np.fromiter(uses, np.uint8)

    @cached_property
    def is_timed(self) -> NDArray[np.bool_]:
        is_timed = np.array([rule.zone is not None for rule in self._rules])
        behind = self._columns.ways_in
        is_timed[behind.owners[behind.along_each(is_timed, np.maximum)]] = True
        return is_timed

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
        best = np.zeros_like(use)
        np.maximum.at(best, table.ways_in.owners, table.ways_in.along_each(use, np.minimum))
        return np.where(best, np.minimum(use, best), use), top_speed

    def during(self, number: int, vehicle: Vehicle, since: int, until: int) -> _Steps:
        """Return a rule's use and top speed at `since`, and then each change before `until`."""
        own, ways = self._own_steps(number, vehicle, since, until), self._rules[number].ways_in
        if not ways:
            return own
        passed = {
            rule: self._own_steps(rule, vehicle, since - _INSIDE_MS, until + _INSIDE_MS)
            for rule in set().union(*ways)
        }
        changes = {step[0] for steps in passed.values() for step in steps}

        def best(time: int) -> Use:
            uses = (min(_at(passed[rule], time)[0] for rule in way) for way in ways)
            return max(uses) or Use.THROUGH

        def outcome(time: int) -> tuple[Use, float]:
            use, top_speed = _at(own, time)
            near = [other for other in changes if -_INSIDE_MS < other - time <= _INSIDE_MS]
            return min(use, *map(best, [time - _INSIDE_MS, *near])), top_speed

        times = [time + shift for time in changes for shift in (-_INSIDE_MS, _INSIDE_MS)]
        return _steps([*times, *(step[0] for step in own)], since, until, outcome)

    def _own_steps(self, number: int, vehicle: Vehicle, since: int, until: int) -> _Steps:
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

        def outcome(time: int) -> tuple[Use, float]:
            holding = {hours for hours, times in changes.items() if bisect_right(times, time) % 2}
            return _outcome(rule, vehicle, holding)

        return _steps(chain(*changes.values()), since, until, outcome)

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
        self.ways_in = _WaysIn(rules)


class _WaysIn:
    """The ways in of all rules as arrays."""

    def __init__(self, rules: list[Rule]) -> None:
        ways = [way for rule in rules for way in rule.ways_in]
        self.owners = np.arange(len(rules)).repeat([len(rule.ways_in) for rule in rules])
        self._starts = offsets_of(np.array(list(map(len, ways)), int))[:-1]
        self._passed = np.array(list(chain(*ways)), int)

    def along_each(self, values: np.ndarray, combine: np.ufunc) -> np.ndarray:
        """Combine for each way the values of the rules along it."""
        return combine.reduceat(values[self._passed], self._starts)


def _steps(
    times: Iterable[int], since: int, until: int, outcome: Callable[[int], tuple[Use, float]]
) -> _Steps:
    steps: _Steps = []
    for time in [since, *sorted({time for time in times if since < time < until})]:
        found = outcome(time)
        if not steps or steps[-1][1:] != found:
            steps.append((time, *found))
    return steps


def _at(steps: _Steps, time: int) -> tuple[Use, float]:
    return steps[bisect_right(steps, time, key=itemgetter(0)) - 1][1:]


def _uses(rule: Rule) -> set[Use]:
    """Return the uses that a rule's own restrictions may give."""
    clauses = [_OPEN, *chain(*rule.restrictions)]
    return {min(clause.use, clause.trips.purpose) for clause in clauses}


def _hours(rule: Rule) -> set[str]:
    return {hours for own in rule.restrictions for one in own for hours in one.trips.hours}


def _without_doubtful(
    restriction: Restriction, position: tuple[float, float] | None
) -> Restriction:
    """Leave out the clauses that depend on holidays whose dates are not known.

    A rule has the result beside the whole restriction, so such a clause can ban but never permit.
    """

    def is_doubtful(trips: TripFilter) -> bool:
        if position and any("PH" in hours for hours in trips.hours):
            return trips.spares_school_holidays or not opening_hours.knows_public_holidays(
                *position
            )
        return trips.spares_school_holidays

    return tuple(own for own in restriction if own.is_opening_hours or not is_doubtful(own.trips))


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
