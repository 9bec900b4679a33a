"""Finding the legs that the members of a turn restriction mean."""

from bisect import bisect_left, bisect_right
from itertools import islice, pairwise, product
from math import atan2, cos, degrees, radians

import numpy as np

from graphium.graph.columnar.arrays import Ints
from graphium.graph.geometry.distance import eastward
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.osm.network import Network
from graphium.osm.rules.modes import CAR, NOBODY
from graphium.osm.rules.restriction_tags import Restriction

MAX_MEMBERS = 32
MAX_VIA_SEGMENTS = 128
_MAX_READINGS = 8

Manoeuvre = tuple[int, ...]
"""Legs in a row: one of the `from` way, those of any `via` ways, and one of the `to` way."""

# The change of heading, in degrees to the left, that each turn can mean.
_ANGLES = {"left_turn": (20, 180), "right_turn": (-180, -20), "straight_on": (-45, 45)}

_ABSENT = "a member is not a road in the input"
_APART = "its members do not meet"
_AMBIGUOUS = "its members fit several turns"


class Unusable(Exception):
    """A restriction cannot be applied, for the reason given."""


def by_role(members: str) -> dict[str, list[int]]:
    """Return the ids of members under their kind's letter and their role, such as `wfrom`."""
    roles: dict[str, list[int]] = {}
    for member in filter(None, members.split(",")):
        id, _, role = member[1:].partition("@")
        roles.setdefault(member[0] + role.lower(), []).append(int(id))
    return roles


class Finder:
    """Looks at a network one value at a time, which memoryviews do far faster than numpy."""

    def __init__(self, network: Network, way_ids: Ints) -> None:
        self._segments = segments = network.segments
        self._way_ids = way_ids.data
        self._node_ids = segments.nodes.ids.data
        self._ways = segments.ways.data
        self._firsts = segments.firsts.data
        self._origins = network.origins.data
        self._access = network.access.data
        self._barriers = network.barriers.data
        self._exit_offsets = network.exit_offsets.data
        self._exits = network.exits.data

    def onward(self, leg: int) -> list[int]:
        """Return the legs that start where this one ends."""
        return self._exits_at(self._origins[leg ^ 1])

    def modes(self, legs: Manoeuvre) -> int:
        """Return the modes that may travel all of these legs."""
        modes = -1
        for leg in legs:
            modes &= self._access[leg]
        return modes

    def modes_unless_banned(self, legs: Manoeuvre) -> int:
        """Return the modes whose ban from a manoeuvre shows in connections or forbidden paths.

        U-turns and turns at barriers may be missing without a ban, so there it never shows.
        """
        if len(legs) > 2:
            return self.modes(legs)
        is_at_barrier = _position(self._barriers, self._origins[legs[1]]) is not None
        return NOBODY if is_at_barrier or legs[0] == legs[1] ^ 1 else self.modes(legs)

    def manoeuvres(self, members: str, restriction: Restriction) -> list[Manoeuvre]:
        """Return what members such as `w1@from,n2@via,w3@to` describe, or raise `Unusable`."""
        if members.count(",") >= MAX_MEMBERS:
            raise Unusable(f"it has more than {MAX_MEMBERS} members")
        roles = by_role(members)
        via_nodes, via_ways = list(set(roles.get("nvia", []))), roles.get("wvia", [])
        if not ("wfrom" in roles and "wto" in roles and (via_ways or len(via_nodes) == 1)):
            raise Unusable("it needs a from way, a to way, and one via node or some via ways")

        sources, targets = self._roads(roles["wfrom"]), self._roads(roles["wto"])
        if via_ways:
            passages = self._passages(via_ways)
        else:
            node = _position(self._node_ids, via_nodes[0])
            passages = [] if node is None else [(node, (), node)]
        if not (sources and targets) or (
            restriction.only and len(targets) < len(set(roles["wto"]))
        ):
            raise Unusable(_ABSENT)

        ends = [(self._by_way(start), via, self._by_way(end)) for start, via, end in passages]
        found = []
        for source, target in product(sources, targets):
            readings = (
                (back ^ 1, *via, out)
                for at_start, via, at_end in ends
                for back, out in product(at_start.get(source, ()), at_end.get(target, ()))
            )
            candidates = list(islice(readings, _MAX_READINGS + 1))
            found += self._choose(candidates, restriction) if len(candidates) > 1 else candidates
        if not found:
            raise Unusable(_APART)
        return found

    def _exits_at(self, node: int) -> list[int]:
        return self._exits[self._exit_offsets[node] : self._exit_offsets[node + 1]].tolist()

    def _by_way(self, node: int) -> dict[int, list[int]]:
        exits: dict[int, list[int]] = {}
        for leg in self._exits_at(node):
            exits.setdefault(self._ways[leg >> 1], []).append(leg)
        return exits

    def _is_road(self, way: int) -> bool:
        return _position(self._ways, way) is not None

    def _segments_of(self, way: int) -> range:
        return range(bisect_left(self._ways, way), bisect_right(self._ways, way))

    def _roads(self, ids: list[int]) -> list[int]:
        ways = (_position(self._way_ids, id) for id in dict.fromkeys(ids))
        return [way for way in ways if way is not None and self._is_road(way)]

    def _passages(self, ids: list[int]) -> list[tuple[int, Manoeuvre, int]]:
        """Return the first node, legs and last node of each way through all the via ways."""
        ways = self._roads(ids)
        if len(ways) < len(set(ids)):
            raise Unusable(_ABSENT)
        if sum(len(self._segments_of(way)) for way in ways) > MAX_VIA_SEGMENTS:
            raise Unusable(f"its via ways have more than {MAX_VIA_SEGMENTS} segments")
        pieces = [
            tuple(
                2 * row + 1 for row in sorted(self._segments_of(way), key=self._firsts.__getitem__)
            )
            for way in ways
        ]
        # The members may be listed in any order, and each may point either way.
        chain = pieces.pop(0)
        while pieces:
            chain = self._extend(chain, pieces)
        if any(self._origins[a ^ 1] != self._origins[b] for a, b in pairwise(chain)):
            raise Unusable(_APART)
        return [
            (self._origins[legs[0]], legs, self._origins[legs[-1] ^ 1])
            for legs in (chain, _reverse(chain))
        ]

    def _extend(self, chain: Manoeuvre, pieces: list[Manoeuvre]) -> Manoeuvre:
        """Move the first piece that fits onto either end of the chain."""
        for piece in pieces:
            for head in (chain, _reverse(chain)):
                for tail in (piece, _reverse(piece)):
                    if self._origins[head[-1] ^ 1] == self._origins[tail[0]]:
                        pieces.remove(piece)
                        return head + tail
        raise Unusable(_APART)

    def _choose(self, candidates: list[Manoeuvre], restriction: Restriction) -> list[Manoeuvre]:
        """Pick among readings, of which there are several if a way runs on through the via."""
        if len(candidates) > _MAX_READINGS:
            raise Unusable(_AMBIGUOUS)
        if restriction.turn in ("entry", "exit"):
            return candidates
        reversals = [legs for legs in candidates if legs == _reverse(legs)]
        if reversals and restriction.turn == "u_turn":
            return reversals
        # Prefer what never doubles back, then what can be driven, then what looks like the sign.
        for fits in (
            lambda legs: all(a != b ^ 1 for a, b in pairwise(legs)),
            lambda legs: self.modes(legs) & restriction.modes,
            lambda legs: self.modes(legs) & CAR,
            lambda legs: self._looks_like(legs, restriction.turn),
        ):
            candidates = list(filter(fits, candidates)) or candidates
            if len(candidates) == 1:
                return candidates
        raise Unusable(_AMBIGUOUS)

    def _looks_like(self, legs: Manoeuvre, turn: str) -> bool:
        change = (self._heading(legs[-1]) - self._heading(legs[0] ^ 1)) % 360 - 180
        if turn == "u_turn":
            return abs(change) > 135
        low, high = _ANGLES[turn]
        return low <= change <= high

    def _heading(self, leg: int) -> float:
        """Return the direction in which a leg sets out, in degrees from east towards north."""
        segments, row = self._segments, leg >> 1
        first, last = segments.firsts[row], segments.lasts[row]
        step = segments.points[np.array([first, first + 1] if leg & 1 else [last, last - 1])]
        lons, lats = segments.nodes.lons[step].tolist(), segments.nodes.lats[step].tolist()
        east = int(eastward(*lons)) * cos(radians(lats[0] / UNITS_PER_DEGREE))
        return degrees(atan2(lats[1] - lats[0], east))


def _position(rising: memoryview, value: int) -> int | None:
    position = bisect_left(rising, value)
    return position if position < len(rising) and rising[position] == value else None


def _reverse(legs: Manoeuvre) -> Manoeuvre:
    return tuple(leg ^ 1 for leg in reversed(legs))
