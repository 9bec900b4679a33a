"""Making a mode's network from a graph and the routing rules."""

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.lists import offsets_of
from graphium.graph.schema import BATCH_ROWS
from graphium.routing.building.areas import find_areas
from graphium.routing.building.base_network import BaseNetwork, base_network
from graphium.routing.building.landmarks import Landmarks
from graphium.routing.building.states import StateColumns
from graphium.routing.network import Keep, Network
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Mode
from graphium.routing.rules.table import RuleTable
from graphium.routing.topology.forbidden_paths import UNCONDITIONAL_BAN, ForbiddenPath
from graphium.routing.topology.turns import Links, TurnsBothWays, expand

# Rounding can make a tiny segment seem a short cut, which would weaken the bound for the whole
# graph. It is overlooked, and the margin makes up for that on every segment above 3 m.
_ROUNDING_CM = 3
_MARGIN = 0.99

_OWN_NAMES = {"use": "own_use", "rule": "own_rule"}


def in_memory(name: str, array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False  # as in a file, or the kernels would be compiled twice
    return array


def build_network(table: pa.Table, mode: Mode, keep: Keep = in_memory) -> Network:
    return complete(base_network(table, PROFILES[mode], RuleTable()), keep)


def complete(base: BaseNetwork, keep: Keep = in_memory) -> Network:
    """Add what depends on the whole graph: via states, areas, components and landmarks."""
    state_rules, link_rules = base.of_states("rule"), base.of_links("rule")
    rules, numbers, paths = _in_order_of_use(base, state_rules, link_rules)
    turns, of_turns = _turns(base, _renumbered(link_rules, numbers), paths, rules, keep)
    originals = turns.base_states(turns.arcs[turns.base_count :])

    def column(name: str) -> np.ndarray:
        values = _renumbered(state_rules, numbers) if name == "rule" else base.of_states(name)
        values = np.concatenate([values, values[originals]])
        return values if name == "classes" else keep(_OWN_NAMES.get(name, name), values)

    own = StateColumns._make(map(column, StateColumns._fields))
    base = state_rules = link_rules = None  # type: ignore[assignment]
    return _connected(turns, of_turns, own, rules, keep)


def _connected(
    turns: TurnsBothWays,
    of_turns: dict[str, np.ndarray],
    own: StateColumns,
    rules: RuleTable,
    keep: Keep,
) -> Network:
    roads, component, is_in_large = find_areas(
        turns, of_turns["turn_use"], of_turns["turn_rule"], own, rules
    )
    roads = roads._replace(
        **{name: keep(name, getattr(roads, name)) for name in ("use", "rule", "classes")}
    )
    component = keep("component", component)
    landmarks = Landmarks(turns, roads, component, is_in_large)
    least_cm, least_seconds = _least_per_cm(turns.onward, roads)
    return Network(
        turns=turns,
        rules=rules,
        **roads._asdict(),
        **of_turns,
        own_use=own.use,
        own_rule=own.rule,
        component=component,
        least_cm_per_cm=least_cm,
        least_seconds_per_cm=least_seconds,
        landmark_metres=keep("landmark_metres", landmarks.metres()),
        landmark_seconds=keep("landmark_seconds", landmarks.seconds(of_turns["turn_seconds"])),
    )


def _in_order_of_use(
    base: BaseNetwork, *columns: Ints
) -> tuple[RuleTable, Ints, list[ForbiddenPath]]:
    """Return the rules in use, each rule's new number, and the paths with those numbers.

    The result does not tell in what order the base network was made, nor from which other.
    """
    paths = sorted(base.paths, key=lambda path: path.steps[0][0])
    used = [rule for column in columns for rule in column[column != 0].tolist()]
    used += [path.rule for path in paths if path.rule != UNCONDITIONAL_BAN]
    order = list(dict.fromkeys([0, *used]))
    numbers = np.zeros(len(base.rules), np.int32)
    numbers[order] = np.arange(len(order))
    paths = [
        path if path.rule == UNCONDITIONAL_BAN else path._replace(rule=int(numbers[path.rule]))
        for path in paths
    ]
    return base.rules.only(order), numbers, paths


def _renumbered(rules: Ints, numbers: Ints) -> Ints:
    renumbered, ruled = np.zeros_like(rules), np.flatnonzero(rules != 0)
    renumbered[ruled] = numbers[rules[ruled]]
    return renumbered


def _turns(
    base: BaseNetwork, link_rules: Ints, paths: list[ForbiddenPath], rules: RuleTable, keep: Keep
) -> tuple[TurnsBothWays, dict[str, np.ndarray]]:
    """Return the turns with their via states, and the network's columns for links."""

    def kept(side: str, links: Links) -> Links:
        return Links._make(keep(f"{side}.{name}", each) for name, each in links._asdict().items())

    offsets = np.asarray(offsets_of(base.of_links("counts")), np.int64)
    expanded = expand(base.arcs, Links(offsets, base.of_links("heads")), paths, base.ids)
    del offsets
    link_rules = expanded.of_links(link_rules)
    for link, ban in expanded.rules:
        link_rules[link] = rules.both(int(link_rules[link]), ban)
    columns = {"turn_rule": keep("turn_rule", link_rules)}
    del link_rules
    for name in ("use", "seconds"):
        columns[f"turn_{name}"] = keep(f"turn_{name}", expanded.of_links(base.of_links(name)))
    arcs, onward = keep("arcs", expanded.turns.arcs), kept("onward", expanded.turns.onward)
    del expanded
    return TurnsBothWays(arcs, len(base.arcs), onward, kept("backward", onward.reversed())), columns


def _least_per_cm(links: Links, roads: StateColumns) -> tuple[float, float]:
    """Return the least centimetres and seconds for each centimetre as the crow flies.

    They are measured instead of assumed, since an imported graph may have gaps at its turns.
    """
    least = np.full(2, np.inf)
    for first in range(0, len(roads.use), BATCH_ROWS):
        own, bounds = slice(first, first + BATCH_ROWS), links.offsets[first:][: BATCH_ROWS + 1]
        counts = np.diff(bounds)
        jumps = roads.entries.take(links.heads[bounds[0] : bounds[-1]], axis=0)
        jumps -= roads.entries[own].repeat(counts, axis=0)
        x, y, z = np.square(jumps, dtype=np.float32).T
        straight_cm = np.sqrt(x + y + z) - _ROUNDING_CM
        if (moves := straight_cm > 0).any():
            for n, costs in enumerate([roads.centimetres, roads.seconds]):
                ratios = costs[own].repeat(counts)[moves] / straight_cm[moves]
                least[n] = min(least[n], ratios.min())
    centimetres, seconds = np.where(least < np.inf, least * _MARGIN, 0).tolist()
    return centimetres, seconds
