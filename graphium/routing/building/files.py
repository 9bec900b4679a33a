"""Writing a version's network, from that of a related version if one is at hand."""

import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from graphium.errors import Conflict, Corrupt
from graphium.routing.building.base_network import BaseNetwork, base_network
from graphium.routing.building.builder import complete
from graphium.routing.building.updating import updated_base
from graphium.routing.network_file import open_network, write_network
from graphium.routing.profiles import PROFILES, Profile
from graphium.routing.request import Mode
from graphium.routing.rules.table import RuleTable
from graphium.store.changes import changed_ids
from graphium.store.unpacked import Unpacked

MOST_CHANGED = 0.03
"""Beyond this share of the rows, their surroundings are too large to save much."""


def build_file(
    copy: Path, mode: Mode, target: Path, others: Iterable[tuple[Path, Path]] = ()
) -> None:
    """`others` are copies with their networks for this mode. They change only the cost.

    Every file is verified, since later networks would inherit what damage does to this one.
    """
    graph, profile = Unpacked(copy), PROFILES[mode]
    graph.verify()

    def base() -> BaseNetwork:
        found = _from_others(graph, profile, others)
        return found or base_network(graph.table, profile, RuleTable())

    write_network(lambda keep: complete(base(), keep), target)


def _from_others(
    graph: Unpacked, profile: Profile, others: Iterable[tuple[Path, Path]]
) -> BaseNetwork | None:
    """Start from the nearest version that the copies' notes relate to this one."""
    related = []
    for copy, network in others:
        # It may be evicted at any moment, or its notes may be damaged.
        with suppress(Corrupt, Conflict, ValueError, struct.error):
            old = Unpacked(copy)
            shared = old.notes.keys() & graph.notes.keys()
            if shared and old.table.schema == graph.table.schema:
                most_changed = min(len(old.notes[one]) + len(graph.notes[one]) for one in shared)
                related.append((most_changed, old, network))
    for _, old, network in sorted(related, key=lambda each: each[0]):
        with suppress(Corrupt):
            old.verify()
            if len(changed := changed_ids(old, graph)) > MOST_CHANGED * len(graph.ids):
                break
            return updated_base(open_network(network), old, graph, changed, profile)
    return None
