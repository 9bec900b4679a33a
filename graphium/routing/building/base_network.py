"""The part of a network in which each state and link depends only on the roads beside it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import no_rows, numbered_batches
from graphium.graph.columnar.spilling import GrowingTable, spilled
from graphium.routing.building.bans import read_bans
from graphium.routing.building.links import Linker
from graphium.routing.building.states import base_states
from graphium.routing.profiles import Profile
from graphium.routing.rules.table import RuleTable
from graphium.routing.topology.forbidden_paths import ForbiddenPath
from graphium.routing.topology.turns import States


class BaseNetwork(NamedTuple):
    """It has no via states. Columns are made when they are asked for, which saves memory."""

    ids: Ints
    arcs: States
    of_states: Callable[[str], np.ndarray]
    """Returns one of the `StateColumns`."""
    of_links: Callable[[str], np.ndarray]
    """Returns a column of `BatchLinks`."""
    paths: list[ForbiddenPath]
    rules: RuleTable


def base_network(table: pa.Table, profile: Profile, rules: RuleTable) -> BaseNetwork:
    ids = spilled(table["id"].to_numpy())
    states = base_states(table, ids, profile, rules)
    bans = read_bans(table, ids, states, profile.access, rules)
    linker = Linker(ids, states, bans, profile, rules)
    counts, links = GrowingTable(), GrowingTable()
    for row, batch in numbered_batches(table) if len(table) else [(0, no_rows(table.schema))]:
        columns = linker.links(row, batch)._asdict()
        counts.append(pa.table({"counts": columns.pop("counts")}))
        links.append(pa.table(columns))

    def of_links(name: str) -> np.ndarray:
        chunks = (counts if name == "counts" else links).whole()[name].chunks
        return np.concatenate([chunk.to_numpy() for chunk in chunks])

    of_states = states.roads._asdict().__getitem__
    return BaseNetwork(ids, states.arcs, of_states, of_links, bans.paths, rules)
