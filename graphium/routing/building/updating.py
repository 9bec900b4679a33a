"""Making a base network from that of another version, with the same result as from the graph.

The states and links of the rows near a change are made anew from a small table, which holds all
that they depend on. The others are copied.
"""

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, distinct, find
from graphium.graph.columnar.batches import (
    end_nodes,
    no_rows,
    numbered_batches,
    optional_lists,
)
from graphium.graph.columnar.lists import offsets_of, ranges, unnest
from graphium.graph.columnar.splices import Splice
from graphium.graph.neighbours import ending_at, searching
from graphium.routing.building.base_network import BaseNetwork, base_network
from graphium.routing.building.states import ferry_rows
from graphium.routing.network import Network
from graphium.routing.profiles import Profile
from graphium.store.unpacked import Unpacked


def updated_base(
    network: Network, old: Unpacked, new: Unpacked, changed: Ints, profile: Profile
) -> BaseNetwork:
    """Take the network of `old`, and the rising ids in which two graphs of one schema differ."""
    turns = network.turns
    # Ferries are few, and the speed of each depends on the other segments of its way.
    ferries = old.ids[ferry_rows(turns.arcs, network.classes)]
    replaced = distinct(changed, ferries, _affected(old, new, changed))
    near = _with_surroundings(new, _rows(new, replaced))
    table = pa.Table.from_batches([no_rows(new.table.schema), *new.batches(near)])
    small = base_network(table, profile, network.rules.only(range(len(network.rules))))

    # The small network's states and links of the replaced rows, and where each kind belongs.
    firsts, stops = _stretches(small.ids, replaced)
    rows = Splice(*_stretches(old.ids, replaced), offsets_of(stops - firsts))
    firsts, stops = _states_from(small.arcs, firsts), _states_from(small.arcs, stops)
    bounds, own_states = ranges(firsts, stops - firsts)
    old_arcs, old_offsets = turns.arcs[: turns.base_count], turns.onward.offsets
    states = Splice(_states_from(old_arcs, rows.starts), _states_from(old_arcs, rows.stops), bounds)
    counts = small.of_links("counts")
    offsets, own_links = ranges(offsets_of(counts)[own_states], counts[own_states])
    links = states.of_items(old_offsets, offsets)

    small_arcs = (2 * near[small.arcs >> 1] + (small.arcs & 1)).astype(np.int32)
    moved_arcs = 2 * rows.new_positions(len(old.ids))[old_arcs >> 1] + (old_arcs & 1)
    arcs = states(moved_arcs, small_arcs[own_states])

    def of_states(name: str) -> np.ndarray:
        before = getattr(network, f"own_{name}" if name in ("use", "rule") else name)
        return states(before[: turns.base_count], small.of_states(name)[own_states])

    def of_links(name: str) -> np.ndarray:
        if name == "counts":
            return states(np.diff(old_offsets[: turns.base_count + 1]), counts[own_states])
        own, count = small.of_links(name)[own_links], old_offsets[turns.base_count]
        if name == "heads":
            before = states.new_positions(len(turns.arcs))[turns.onward.heads[:count]]
            return links(before, arcs.searchsorted(small_arcs[own]))
        return links(getattr(network, f"turn_{name}")[:count], own)

    return BaseNetwork(new.ids, arcs, of_states, of_links, small.paths, small.rules)


def _affected(old: Unpacked, new: Unpacked, changed: Ints) -> Ints:
    """Return the ids of the segments that meet or lead to a changed one, or begin a long ban.

    A network does not keep the links that such a ban has taken away or led to via states.
    """
    nodes = distinct(*_end_nodes(old, _rows(old, changed)), *_end_nodes(new, _rows(new, changed)))
    are_changed, rows = searching(changed), [_rows_at(new, nodes)]
    for row, batch in numbered_batches(new.table):
        offsets, turns = unnest(batch["connections"])
        rows.append(row + _owners(offsets, are_changed(turns.field("to_id").to_numpy())))
        offsets, bans = unnest(optional_lists(batch, "turn_restrictions"))
        is_long = np.diff(bans.field("to_ids").offsets) > 1
        rows.append(row + _owners(offsets, np.flatnonzero(is_long)))
        rows.append(row + np.flatnonzero(np.diff(batch["forbidden_paths"].offsets) > 0))
    return new.ids[distinct(*rows)]


def _with_surroundings(graph: Unpacked, rows: Ints) -> Ints:
    """Add the rows that these meet or lead to, and those along their forbidden paths."""
    own = graph.columns(["connections", "forbidden_paths"], rows)
    onward = unnest(own["connections"])[1].field("to_id").to_numpy()
    along = unnest(unnest(own["forbidden_paths"])[1].field("to_ids"))[1].to_numpy()
    meeting = _rows_at(graph, distinct(*_end_nodes(graph, rows)))
    return distinct(rows, _rows(graph, distinct(onward, along)), meeting)


def _rows_at(graph: Unpacked, nodes: Ints) -> Ints:
    return graph.positions(ending_at(graph.table, nodes))


def _end_nodes(graph: Unpacked, rows: Ints) -> tuple[Ints, Ints]:
    return end_nodes(graph.columns(["node_ids"], rows))


def _rows(graph: Unpacked, ids: Ints) -> Ints:
    rows, is_known = find(graph.ids, ids)
    return rows[is_known]


def _owners(offsets: Ints, items: Ints) -> Ints:
    return offsets.searchsorted(items, "right") - 1


def _stretches(ids: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """Return the row of each wanted id and the next. For an unknown id the two are the same."""
    return ids.searchsorted(wanted), ids.searchsorted(wanted, "right")


def _states_from(arcs: Ints, rows: Ints) -> Ints:
    """Return the first state that is not before each row."""
    return arcs.searchsorted((2 * rows).astype(np.int32))
