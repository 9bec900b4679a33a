"""Making a mode's network from a graph and the routing rules."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import no_rows, numbered_batches
from graphium.graph.columnar.lists import offsets_of, rows_of
from graphium.graph.schema import BATCH_ROWS
from graphium.routing.building.areas import find_areas
from graphium.routing.building.bans import read_bans
from graphium.routing.building.landmarks import Landmarks
from graphium.routing.building.links import BatchLinks, Linker
from graphium.routing.building.states import StateColumns, base_states
from graphium.routing.network import Network
from graphium.routing.profiles import PROFILES, Profile
from graphium.routing.request import Mode
from graphium.routing.rules.table import RuleTable
from graphium.routing.topology.forbidden_paths import ForbiddenPath
from graphium.routing.topology.turns import Links, States, Turns, expand

# Rounding can make a tiny segment seem a short cut, which would weaken the bound for the whole
# graph. It is overlooked, and the margin makes up for that on every segment above 3 m.
_ROUNDING_CM = 3
_MARGIN = 0.99


def build_network(table: pa.Table, mode: Mode) -> Network:
    rules, ids = RuleTable(), table["id"].to_numpy()
    arcs, roads, links, paths = _base_network(table, ids, PROFILES[mode], rules)
    offsets = np.asarray(offsets_of(links.pop("counts")), np.int64)
    turns, sources, timed = expand(arcs, Links(offsets, links.pop("heads")), paths, ids)
    seconds, use, rule = (links.pop(name)[sources] for name in ("seconds", "use", "rule"))
    for link, ban in timed:
        rule[link] = rules.both(int(rule[link]), ban)
    del offsets, sources, arcs, ids
    originals = turns.base_states(turns.arcs[turns.base_count :])
    for name, values in roads.items():
        roads[name] = np.concatenate([values, values[originals]])

    states, component = find_areas(turns, use, rule, StateColumns(**roads), rules)
    straight_cm = _straight_line_cm(turns, states.entries)
    landmarks = Landmarks(turns.onward, states, component)
    network = Network(
        turns=turns,
        rules=rules,
        **states._asdict(),
        component=component,
        turn_seconds=seconds,
        turn_use=use,
        turn_rule=rule,
        least_cm_per_cm=_least_per_cm(states.centimetres, straight_cm),
        least_seconds_per_cm=_least_per_cm(states.seconds, straight_cm),
        landmark_metres=landmarks.to_states(
            states.centimetres / 100, states.length_factor, 0, 0, ways_back=2
        ),
        landmark_seconds=landmarks.to_states(states.seconds, states.factor, states.delay, seconds),
    )
    for array in (*vars(network).values(), turns.arcs, *turns.onward, *turns.backward):
        if isinstance(array, np.ndarray):
            array.flags.writeable = False  # as in a file, or the kernels would be compiled twice
    return network


def _base_network(
    table: pa.Table, ids: Ints, profile: Profile, rules: RuleTable
) -> tuple[States, dict[str, np.ndarray], dict[str, np.ndarray], list[ForbiddenPath]]:
    """Return the open arcs, `StateColumns` and `BatchLinks` by name, and the forbidden paths."""
    states = base_states(table, profile, rules)
    bans = read_bans(table, ids, states, profile.access, rules)
    linker = Linker(ids, states, bans, profile, rules)
    batches = numbered_batches(table) if len(table) else [(0, no_rows(table.schema))]
    pieces = [linker.links(row, batch)._asdict() for row, batch in batches]
    arcs, roads = states.arcs, states.roads._asdict()
    del linker, states
    links = {name: np.concatenate([one.pop(name) for one in pieces]) for name in BatchLinks._fields}
    return arcs, roads, links, bans.paths


def _straight_line_cm(turns: Turns, entries: NDArray[np.int32]) -> NDArray[np.float32]:
    """Return how far each state carries a traveller at most, as the crow flies."""
    offsets, heads = turns.onward
    straight_cm = np.zeros(len(entries), np.float32)
    for first in range(0, len(entries), BATCH_ROWS):
        bounds = offsets[first : first + BATCH_ROWS + 1]
        tails = first + rows_of(bounds)
        jumps = entries[heads[bounds[0] : bounds[-1]]] - entries[tails]
        np.maximum.at(straight_cm, tails, np.linalg.norm(jumps, axis=1).astype(np.float32))
    return straight_cm - _ROUNDING_CM


def _least_per_cm(costs: NDArray[np.float32], straight_cm: NDArray[np.float32]) -> float:
    """Measure the bound instead of assuming it: an imported graph may have gaps at its turns."""
    moves = straight_cm > 0
    return float((costs[moves] / straight_cm[moves]).min()) * _MARGIN if moves.any() else 0.0
