"""The turn restrictions and forbidden paths that bind one mode."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, find
from graphium.graph.columnar.batches import numbered_batches, optional_lists
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.geometry.polylines import Polylines
from graphium.graph.schema import UNITS_PER_DEGREE, Access
from graphium.routing.building.states import BaseStates, last_points
from graphium.routing.rules.table import RuleTable
from graphium.routing.topology.forbidden_paths import (
    UNCONDITIONAL_BAN,
    ForbiddenPath,
    in_either_direction,
    stored_paths,
)
from graphium.routing.topology.turns import NOWHERE, turn_keys

_MOTOR = Access.PRIVATE_CAR | Access.TRUCK | Access.PUBLIC_BUS


def like_modes(access: Access) -> int:
    """Return the modes that the same barriers and signs usually stop, this one included."""
    return int(_MOTOR if access & _MOTOR else access)


@dataclass
class Bans:
    turns: dict[int, int] = field(default_factory=dict)
    """By the key of a single turn, the rule of its bans, or `UNCONDITIONAL_BAN`."""
    lifted: set[int] = field(default_factory=set)
    """The keys of turns that the columns lack because of a ban which does not hold at times."""
    paths: list[ForbiddenPath] = field(default_factory=list)


def read_bans(
    table: pa.Table, ids: Ints, states: BaseStates, access: Access, rules: RuleTable
) -> Bans:
    bans = Bans()
    for row, batch in numbered_batches(table):
        lifted_paths = set()
        by_turn: defaultdict[int, list[int]] = defaultdict(list)
        for arc, ban, rule in _restrictions(batch, access, rules):
            path, tail = [int(ids[row + arc // 2]), *ban["to_ids"]], states.state_of[2 * row + arc]
            if len(path) > 2:
                _, *between, _ = in_either_direction(path).steps
                steps = (path[0], ban["from_tow"]), *between, (path[-1], ban["to_tow"])
                bans.paths.append(ForbiddenPath(steps, rule))
                if ban["always"] and rule != UNCONDITIONAL_BAN:
                    lifted_paths.add(tuple(path))
                continue
            to_row = min(int(ids.searchsorted(path[1])), len(ids) - 1)
            head = states.state_of[2 * to_row + ban["to_tow"]]
            if ids[to_row] == path[1] and NOWHERE not in (tail, head):
                by_turn[key := int(turn_keys(tail, head))].append(rule)
                if ban["always"] and rule != UNCONDITIONAL_BAN:
                    bans.lifted.add(key)
        bans.turns |= {key: _together(own, rules) for key, own in by_turn.items()}

        # Without `turn_restrictions`, a path is not stored for a mode that its roads are closed to.
        modes = access if "turn_restrictions" in batch.schema.names else like_modes(access)
        for path, bound in stored_paths(batch, modes):
            binds = bound & access or _has_opened_road(path, ids, states, access)
            if binds and tuple(path) not in lifted_paths:
                bans.paths.append(in_either_direction(path))
    return bans


def _restrictions(
    batch: pa.RecordBatch, access: Access, rules: RuleTable
) -> Iterator[tuple[int, dict[str, Any], int]]:
    """Yield each of a mode's restrictions with its first arc in the batch, and with its rule."""
    offsets, restrictions = unnest(optional_lists(batch, "turn_restrictions"))
    binding = np.flatnonzero(restrictions.field("access").to_numpy() & int(access))
    restrictions, lines = restrictions.take(binding), Polylines.of(batch)
    arcs = 2 * rows_of(offsets)[binding] + np.asarray(restrictions.field("from_tow"))
    points = last_points(lines, arcs)
    places = (np.column_stack([lines.lons[points], lines.lats[points]]) / UNITS_PER_DEGREE).tolist()
    for arc, ban, place in zip(arcs.tolist(), restrictions.to_pylist(), places, strict=True):
        if ban["to_ids"] and ban["conditional"]:
            yield arc, ban, rules.ban(ban["always"], ban["conditional"], *place)
        elif ban["to_ids"] and ban["always"]:
            yield arc, ban, UNCONDITIONAL_BAN


def _together(numbers: list[int], rules: RuleTable) -> int:
    return UNCONDITIONAL_BAN if UNCONDITIONAL_BAN in numbers else reduce(rules.both, numbers)


def _has_opened_road(path: list[int], ids: Ints, states: BaseStates, access: Access) -> bool:
    """Tell whether the rules open an arc of some segments that the columns close."""
    rows, is_known = find(ids, np.array(path))
    own = states.state_of.reshape(-1, 2)[rows[is_known]].ravel()
    return not (states.ends.access[own[own != NOWHERE]] & int(access)).all()
