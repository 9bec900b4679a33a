"""Turning restriction relations into banned turns and forbidden paths."""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Self

import numpy as np
import pyarrow as pa

from graphium.errors import TooLarge
from graphium.graph.columnar.arrays import Ints, find
from graphium.graph.schema import FORBIDDEN_PATH
from graphium.osm.findings import Findings
from graphium.osm.input.snapshot import Snapshot
from graphium.osm.network import Network
from graphium.osm.restriction_paths import Finder, Manoeuvre, Unusable
from graphium.osm.rules import restriction_tags

MAX_LEGS_PER_RELATION = 100
"""How many legs the bans of a file may name, on average. Real files stay under 5."""
_LEGS_ALWAYS_ALLOWED = 1_000_000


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
class Restrictions:
    banned: TurnModes
    commanded: TurnModes
    path_owners: Ints
    """The segment on which each of `paths` starts. It never falls."""
    paths: pa.StructArray


def resolve(snapshot: Snapshot, network: Network, findings: Findings) -> Restrictions:
    relations = snapshot.restrictions
    finder = Finder(network, snapshot.ways.ids)
    budget = _Budget(_LEGS_ALWAYS_ALLOWED + MAX_LEGS_PER_RELATION * len(relations.ids))
    banned: dict[Manoeuvre, int] = defaultdict(int)
    commanded: dict[Manoeuvre, int] = defaultdict(int)

    readings, cases = relations.apply(restriction_tags.parse_restriction, restriction_tags.KEYS)
    for id, members, case in zip(relations.ids, snapshot.members, cases.tolist(), strict=True):
        parse_restriction = readings[case]
        try:
            if isinstance(parse_restriction, str):
                raise Unusable(parse_restriction)
            for restriction in parse_restriction:
                for legs in finder.manoeuvres(members, restriction):
                    budget.spend(len(legs))
                    if not restriction.only:
                        banned[legs] |= restriction.modes
                        continue
                    for length in range(2, len(legs) + 1):
                        budget.spend(length)
                        commanded[legs[:length]] |= restriction.modes
        except Unusable as reason:
            findings.add(f"turn restriction not applied: {reason}", 1, [f"relation/{id}"])

    # Whoever is commanded somewhere is banned from all else. Two commands offer a choice.
    for start in {legs[:-1] for legs in commanded}:
        choices = [(*start, leg) for leg in finder.onward(start[-1])]
        budget.spend(len(choices) * len(start))
        bound = reduce(or_, (commanded.get(legs, 0) for legs in choices))
        for legs in choices:
            banned[legs] |= bound & ~commanded.get(legs, 0)

    return Restrictions(
        TurnModes.of(banned), TurnModes.of(commanded), *_paths(banned, finder, network.segments.ids)
    )


def _paths(banned: dict[Manoeuvre, int], finder: Finder, ids: Ints) -> tuple[Ints, pa.StructArray]:
    """Return the bans over more than one turn that stop somebody, by first segment."""
    by_segments: dict[tuple[int, ...], int] = defaultdict(int)
    for legs, modes in banned.items():
        if len(legs) > 2 and (stopped := modes & finder.modes(legs)):
            by_segments[tuple(leg >> 1 for leg in legs)] |= stopped
    paths = sorted(by_segments.items())
    rows = [{"to_ids": ids[list(path[1:])], "access": modes} for path, modes in paths]
    return np.array([path[0] for path, _ in paths], np.int64), pa.array(rows, FORBIDDEN_PATH)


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
