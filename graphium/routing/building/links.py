"""The turns between the open arcs, with what each costs and who may take it.

1. The stored connections hold, unless the rules close the node.
2. The columns have no turn onto or off a road that they close, through a gate that they close, or
   against a ban that is lifted at times. Where the rules open these, the turn is derived.
3. Turn restrictions take turns away, or give them a rule.
4. U-turns are added at turning places, and where no way on is as open as the road itself.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, Mask, distinct, find, is_among
from graphium.graph.columnar.lists import any_in_lists, spread
from graphium.graph.geometry.polylines import Polylines
from graphium.osm.network import MAX_SEGMENTS_AT_NODE
from graphium.routing.building.bans import Bans, like_modes
from graphium.routing.building.states import BaseStates, last_points
from graphium.routing.network import in_centimetres
from graphium.routing.profiles import Profile
from graphium.routing.rules.driving_side import keep_left
from graphium.routing.rules.kinds import Use
from graphium.routing.rules.table import RuleTable
from graphium.routing.topology.forbidden_paths import UNCONDITIONAL_BAN
from graphium.routing.topology.turns import NOWHERE, States, stored_turns, turn_keys

TURNING_ROUND_SECONDS = 30
"""What a motor vehicle needs on top of a U-turn's usual time, where the road goes on."""


class BatchLinks(NamedTuple):
    """The links of a run of states, in their order."""

    counts: NDArray[np.int32]
    heads: States
    seconds: NDArray[np.float32]
    use: NDArray[np.uint8]
    rule: NDArray[np.int32]


class _Found(NamedTuple):
    """Some turns, in any order."""

    keys: Ints
    use: NDArray[np.uint8]
    rule: NDArray[np.int32]
    delay: NDArray[np.float32]

    def joined(self, other: "_Found") -> "_Found":
        return _Found._make(map(np.append, self, other))


class _Batch(NamedTuple):
    first_row: int
    lines: Polylines
    states: Ints
    stored: Ints
    """The keys of the connections between open arcs that the mode has, rising."""
    stored_for_all: Ints | None
    """Likewise, of those that every mode like it has which may travel both arcs. It is None if
    the graph lists its bans. Otherwise they and the barriers show only in the missing turns."""


class Linker:
    def __init__(
        self, ids: Ints, states: BaseStates, bans: Bans, profile: Profile, rules: RuleTable
    ) -> None:
        self._ids, self._states, self._profile, self._rules = ids, states, profile, rules
        self._ends, self._roads = states.ends, states.roads
        self._access, self._like = int(profile.access), like_modes(profile.access)
        self._banned, self._ban_rules = np.array(sorted(bans.turns.items()), int).reshape(-1, 2).T
        self._lifted = np.array(sorted(bans.lifted), np.int64)
        self._is_opened = states.ends.access & self._access == 0
        self._is_driveway = states.ends.is_driveway & (states.roads.use < Use.THROUGH)

    def links(self, first_row: int, segments: pa.RecordBatch) -> BatchLinks:
        batch = self._read(first_row, segments)
        onward = self._restricted(self._onward(batch))
        u_turns = self._restricted(self._u_turns(batch, onward))
        keys, use, rule, delay = onward.joined(u_turns)
        order = np.argsort(keys, kind="stable")
        tails, heads = _pairs(keys[order])
        seconds = (delay[order] + self._seconds(batch, tails, heads)).astype(np.float32)
        counts = _counts(batch, tails).astype(np.int32)
        return BatchLinks(counts, heads.astype(np.int32), seconds, use[order], rule[order])

    def _read(self, first_row: int, segments: pa.RecordBatch) -> _Batch:
        state_of = self._states.state_of
        tails, heads, modes = stored_turns(first_row, segments, self._ids, state_of, self._like)
        keys, own = turn_keys(tails, heads), self._states.of_rows(first_row, len(segments))
        lists_all_bans = "turn_restrictions" in segments.schema.names
        return _Batch(
            first_row,
            Polylines.of(segments),
            np.arange(own.start, own.stop),
            distinct(keys[modes & self._access != 0]),
            None
            if lists_all_bans
            else distinct(keys[self._shared_modes(tails, heads) & ~modes == 0]),
        )

    def _onward(self, batch: _Batch) -> _Found:
        """Return the turns that pass a node."""
        stored = batch.stored[~self._is_u_turn(*_pairs(batch.stored))]
        derived, most = self._derived(batch, is_stuck=_counts(batch, stored >> 32) == 0)
        is_new = ~is_among(derived, stored)
        keys, ends = np.append(stored, derived[is_new]), self._ends
        tails = keys >> 32
        use = ends.end_use[tails]
        use[len(stored) :] = np.minimum(use[len(stored) :], most[is_new])
        return _Found(keys, use, ends.end_rule[tails], ends.end_delay[tails])

    def _derived(self, batch: _Batch, is_stuck: Mask) -> tuple[Ints, Ints]:
        """Return the keys of the turns that only the rules allow, and the most use of each."""
        states = batch.states
        junctions = self._states.junction[states]
        at_gate = self._ends.ends_at_closed_barrier[states]
        near = at_gate | self._is_opened[states] | self._has_opened_exit[junctions]
        near |= is_among(states, self._lifted >> 32)
        near &= self._states.degrees[junctions] <= MAX_SEGMENTS_AT_NODE

        offsets, exits = self._states.exits
        firsts = offsets[junctions]
        at, positions = spread(firsts, (offsets[junctions + 1] - firsts) * near)
        tails, heads = states[at], exits[positions]
        keys, passes = turn_keys(tails, heads), ~self._is_u_turn(tails, heads)
        is_opened = self._is_opened[tails] | self._is_opened[heads]
        is_wanted = passes & (is_opened | at_gate[at] | is_among(keys, self._lifted))
        most = np.full(len(keys), Use.THROUGH)
        if batch.stored_for_all is not None:
            is_missing = ~is_among(keys, batch.stored_for_all)
            is_wanted &= ~is_missing | (self._shared_modes(tails, heads) == 0)
            at_barrier = is_stuck & (_counts(batch, tails[passes & ~is_opened]) > 0)
            most[at_barrier[at]] = Use.PRIVATE

        # A file that is not from OSM may give one id to nodes that lie apart.
        wanted = np.flatnonzero(is_wanted)
        exits = in_centimetres(*self._end_positions(batch, tails[wanted]))
        wanted = wanted[(exits == self._roads.entries[heads[wanted]]).all(axis=1)]
        return keys[wanted], most[wanted]

    def _u_turns(self, batch: _Batch, onward: _Found) -> _Found:
        states, roads, ends = batch.states, self._roads, self._ends
        backs = self._states.state_of[self._states.arcs[states] ^ 1]
        keys = turn_keys(states, np.maximum(backs, 0))
        tails, heads = _pairs(onward.keys)
        is_as_open = np.minimum(onward.use, roads.use[heads]) >= roads.use[tails]
        is_as_open &= self._is_driveway[tails] | ~self._is_driveway[heads]
        has_no_new_rule = (roads.rule[heads] == 0) | (roads.rule[heads] == roads.rule[tails])
        may_go_on = _counts(batch, tails[is_as_open]) > 0
        is_sure_to = _counts(batch, tails[is_as_open & has_no_new_rule & (onward.rule == 0)]) > 0

        # At a dead end of the columns, they tell whether one may turn round.
        is_untold = self._is_opened[states] | self._is_opened[backs]
        has_room = is_among(keys, batch.stored) | is_among(keys, self._lifted)
        has_room |= ends.ends_at_turning_place[states] | (is_untold & (_counts(batch, tails) == 0))
        is_untold |= _counts(batch, batch.stored >> 32) > 0
        exists = (backs != NOWHERE) & (has_room | (is_untold & ~is_sure_to))

        use = np.where(has_room | ~may_go_on, Use.THROUGH, Use.LOCAL).astype(np.uint8)
        delay = np.zeros(len(states), np.float32)
        use[self._is_driveway[states]] = Use.PRIVATE
        if self._profile.is_in_traffic:
            delay[~has_room] = TURNING_ROUND_SECONDS
        return _Found(keys[exists], use[exists], np.zeros(exists.sum(), np.int32), delay[exists])

    def _restricted(self, found: _Found) -> _Found:
        """Apply the turn restrictions, and drop what is closed."""
        at, is_banned = find(self._banned, found.keys)
        for turn in np.flatnonzero(is_banned).tolist():
            if (rule := int(self._ban_rules[at[turn]])) == UNCONDITIONAL_BAN:
                found.use[turn] = Use.CLOSED
            else:
                found.rule[turn] = self._rules.both(int(found.rule[turn]), rule)
        is_open = found.use != Use.CLOSED
        return _Found._make(column[is_open] for column in found)

    def _seconds(self, batch: _Batch, tails: Ints, heads: Ints) -> NDArray[np.float32]:
        ends, classes = self._ends, self._roads.classes
        angles = (ends.first_heading[heads] - ends.last_heading[tails] + 180) % 360 - 180
        degrees = self._states.degrees[self._states.junction[tails]]
        on_left = keep_left(*self._end_positions(batch, batch.states))
        kinds = self._is_u_turn(tails, heads), on_left.repeat(_counts(batch, tails))
        return self._profile.turn_seconds(angles, degrees, classes[tails], classes[heads], *kinds)

    @cached_property
    def _has_opened_exit(self) -> Mask:
        return any_in_lists(self._states.exits.offsets, self._is_opened[self._states.exits.heads])

    def _is_u_turn(self, tails: Ints, heads: Ints) -> Mask:
        return np.asarray(self._states.arcs[tails] ^ 1 == self._states.arcs[heads])

    def _shared_modes(self, tails: Ints, heads: Ints) -> Ints:
        """Return which modes like ours may travel both arcs of each turn, by the columns."""
        return np.asarray(self._ends.access[tails] & self._ends.access[heads] & self._like)

    def _end_positions(self, batch: _Batch, states: Ints) -> tuple[Ints, Ints]:
        points = last_points(batch.lines, self._states.arcs[states] - 2 * batch.first_row)
        return batch.lines.lons[points], batch.lines.lats[points]


def _pairs(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> 32, keys & 0xFFFF_FFFF


def _counts(batch: _Batch, tails: Ints) -> Ints:
    """Return how often each state of a batch occurs among some of them."""
    return np.bincount(tails - batch.states[:1].sum(), minlength=len(batch.states))
