"""Turning restriction relations into banned turns and forbidden paths."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Self

import numpy as np
import pyarrow as pa

from graphium.errors import TooLarge
from graphium.graph.columnar.arrays import Ints, find
from graphium.graph.columnar.lists import grouped
from graphium.graph.schema import FORBIDDEN_PATH, TURN_RESTRICTION
from graphium.osm.findings import Findings
from graphium.osm.holidays import report_holidays
from graphium.osm.input.snapshot import Snapshot
from graphium.osm.network import Network
from graphium.osm.restriction_paths import Finder, Manoeuvre, Unusable
from graphium.osm.rules import conditions, restriction_tags
from graphium.osm.rules.modes import EACH_MODE, EVERYONE
from graphium.osm.rules.restriction_tags import PERMANENT, Restriction, Schedule
from graphium.osm.unknown_tags import report_conditions

MAX_LEGS_PER_RELATION = 100
"""How many legs the bans of a file may name, on average. Real files stay under 5."""
_LEGS_ALWAYS_ALLOWED = 1_000_000
_NOBODY_MAY = Restriction(only=False, turn="entry", modes=EVERYONE, schedule=PERMANENT)


@dataclass(frozen=True)
class TurnModes:
    """A set of modes for each of a few turns."""

    turns: Ints
    modes: Ints

    @classmethod
    def of(cls, modes: dict[Manoeuvre, int]) -> Self:
        rows = sorted((legs[0] << 32 | legs[1], m) for legs, m in modes.items() if len(legs) == 2)
        table = np.array(rows, np.int64).reshape(-1, 2)
        return cls(table[:, 0].copy(), table[:, 1].astype(np.int16))

    def among(self, arrivals: Ints, exits: Ints) -> tuple[Ints, Ints]:
        """Return the positions of our turns in a rising list of turns, and their modes."""
        turns = arrivals.astype(np.int64) << 32 | exits
        start, stop = np.searchsorted(self.turns, [turns[0], turns[-1] + 1])
        positions, found = find(turns, self.turns[start:stop])
        return positions[found], self.modes[start:stop][found]


@dataclass(frozen=True)
class SparseLists:
    """A column of lists, nearly all of which are empty."""

    owners: Ints
    """The segment of each item. It never falls."""
    items: pa.StructArray

    def lists(self, start: int, stop: int) -> pa.LargeListArray:
        first, last = np.searchsorted(self.owners, [start, stop])
        return grouped(self.owners[first:last] - start, self.items[first:last], stop - start)


@dataclass(frozen=True)
class Restrictions:
    banned: TurnModes
    commanded: TurnModes
    """These two are what holds when no condition does."""
    paths: SparseLists
    untold: SparseLists
    """The column `turn_restrictions`."""


Sign = tuple[Manoeuvre, Restriction]
Bans = dict[Manoeuvre, int]


def resolve(
    snapshot: Snapshot, network: Network, impossible: Iterable[Manoeuvre], findings: Findings
) -> Restrictions:
    """Apply the relations, and ban everyone from the `impossible` turns."""
    finder, ids = Finder(network, snapshot.ways.ids), network.segments.ids
    budget = _Budget(_LEGS_ALWAYS_ALLOWED + MAX_LEGS_PER_RELATION * len(snapshot.members))
    signs = list(_signs(snapshot, network, finder, budget, findings))
    signs += [(legs, _NOBODY_MAY) for legs in impossible]
    banned, commanded = _expanded([s for s in signs if s[1].schedule.always], finder, budget)
    return Restrictions(
        TurnModes.of(banned),
        TurnModes.of(commanded),
        _paths(banned, finder, ids),
        _untold(_schedules(signs, banned, finder, budget), ids),
    )


def _signs(
    snapshot: Snapshot, network: Network, finder: Finder, budget: "_Budget", findings: Findings
) -> Iterator[Sign]:
    relations = snapshot.restrictions
    keys, everywhere = restriction_tags.SIGN_KEYS, np.ones(len(relations.ids), np.bool_)
    report_conditions(relations, everywhere, findings, keys, restriction_tags.is_unknown)
    readings, cases = relations.apply(restriction_tags.parse_restriction, restriction_tags.KEYS)
    vias = np.full(len(relations.ids), -1)
    for row, (members, case) in enumerate(zip(snapshot.members, cases.tolist(), strict=True)):
        reading = readings[case]
        try:
            if isinstance(reading, str):
                raise Unusable(reading)
            for restriction in reading:
                for legs in finder.manoeuvres(members, restriction):
                    budget.spend(len(legs))
                    vias[row] = network.origins[legs[1]]
                    yield legs, restriction
        except Unusable as reason:
            findings.add(
                f"turn restriction not applied: {reason}", 1, [f"relation/{relations.ids[row]}"]
            )
    timed_keys = [key + conditions.SUFFIX for key in keys]
    report_holidays(relations, vias >= 0, findings, timed_keys, snapshot.nodes, vias.take)


def _expanded(signs: list[Sign], finder: Finder, budget: "_Budget") -> tuple[Bans, Bans]:
    """Return the modes that these signs ban from each manoeuvre, and those that they command."""
    banned: Bans = defaultdict(int)
    commanded: Bans = defaultdict(int)
    for legs, restriction in signs:
        if not restriction.only:
            banned[legs] |= restriction.modes
            continue
        for length in range(2, len(legs) + 1):
            budget.spend(length)
            commanded[legs[:length]] |= restriction.modes

    # Whoever is commanded somewhere is banned from all else. Two commands offer a choice.
    for start in {legs[:-1] for legs in commanded}:
        choices = [(*start, leg) for leg in finder.onward(start[-1])]
        budget.spend(len(choices) * len(start))
        bound = reduce(or_, (commanded.get(legs, 0) for legs in choices))
        for legs in choices:
            banned[legs] |= bound & ~commanded.get(legs, 0)
    return banned, commanded


def _paths(banned: Bans, finder: Finder, ids: Ints) -> SparseLists:
    """Return the bans over more than one turn that stop somebody, by first segment."""
    by_segments: dict[tuple[int, ...], int] = defaultdict(int)
    for legs, modes in banned.items():
        if len(legs) > 2 and (stopped := modes & finder.modes(legs)):
            by_segments[tuple(leg >> 1 for leg in legs)] |= stopped
    paths = sorted(by_segments.items())
    rows = [{"to_ids": ids[list(path[1:])], "access": modes} for path, modes in paths]
    owners = np.array([path[0] for path, _ in paths], np.int64)
    return SparseLists(owners, pa.array(rows, FORBIDDEN_PATH))


def _schedules(
    signs: list[Sign], usual: Bans, finder: Finder, budget: "_Budget"
) -> dict[tuple[Manoeuvre, Schedule], int]:
    """Return the modes of the bans that connections and forbidden paths do not tell.

    A mode has one schedule at most for a manoeuvre.
    """
    starts = {legs[0] for legs, restriction in signs if restriction.schedule != PERMANENT}
    by_schedule = defaultdict(list)
    for legs, restriction in signs:
        if legs[0] in starts:
            by_schedule[restriction.schedule].append((legs, restriction))
    of_mode: dict[tuple[Manoeuvre, int], Schedule] = {}
    for schedule, alike in sorted(by_schedule.items()):
        for legs, modes in _expanded(alike, finder, budget)[0].items():
            budget.spend(len(schedule.clauses))
            for mode in EACH_MODE:
                if modes & mode and (usual.get(legs, 0) & mode or not schedule.always):
                    earlier = of_mode.get((legs, mode), schedule)
                    budget.spend(len(earlier.clauses))
                    of_mode[legs, mode] = earlier.either(schedule)

    found: dict[tuple[Manoeuvre, Schedule], int] = defaultdict(int)
    permanent = dict(usual)
    for (legs, mode), schedule in of_mode.items():
        if schedule != PERMANENT:
            found[legs, schedule] |= mode
            permanent[legs] = permanent.get(legs, 0) & ~mode
    for legs, modes in permanent.items():
        if untold := modes & ~finder.modes_unless_banned(legs):
            found[legs, PERMANENT] = untold
    return found


def _untold(bans: dict[tuple[Manoeuvre, Schedule], int], ids: Ints) -> SparseLists:
    ordered, id_of = sorted(bans.items()), ids.data
    rows = [
        {
            "from_tow": legs[0] & 1 == 1,
            "to_ids": [id_of[leg >> 1] for leg in legs[1:]],
            "to_tow": legs[-1] & 1 == 1,
            "access": modes,
            "always": schedule.always,
            "conditional": schedule.conditional,
        }
        for (legs, schedule), modes in ordered
    ]
    owners = np.array([legs[0] >> 1 for (legs, _), _ in ordered], np.int64)
    return SparseLists(owners, pa.array(rows, TURN_RESTRICTION))


@dataclass
class _Budget:
    legs: int

    def spend(self, legs: int) -> None:
        self.legs -= legs
        if self.legs < 0:
            raise TooLarge(
                f"the turn restrictions span more than {MAX_LEGS_PER_RELATION} segments each "
                "on average, which no real map's do"
            )
