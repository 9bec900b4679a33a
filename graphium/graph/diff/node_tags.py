"""Changes to the tags of nodes. They count only if both versions have that column."""

from typing import Any

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Mask
from graphium.graph.columnar.batches import has_optional
from graphium.graph.columnar.plain import differ

Row = dict[str, Any]

_COLUMNS = ["node_tags", "node_ids"]


def columns(old: pa.Table, new: pa.Table) -> list[str]:
    """Return the columns that the functions below need, or none if there is nothing to compare."""
    return _COLUMNS if all(has_optional(each, "node_tags") for each in (old, new)) else []


def are_changed(before: pa.RecordBatch, after: pa.RecordBatch) -> Mask:
    """Mark the rows in which `changes` finds any."""
    if "node_tags" not in before.schema.names:
        return np.zeros(len(before), bool)
    marked = np.array(differ(before["node_tags"], after["node_tags"]))
    rows = (side.select(_COLUMNS).filter(marked).to_pylist() for side in (before, after))
    marked[marked] = [bool(changes(*pair)) for pair in zip(*rows, strict=True)]
    return marked


def changes(before: Row, after: Row) -> dict[str, Row]:
    """Return both values of each tag that differs, under a name such as `nodeTags.7.barrier`.

    Unless the segments have the same ends, only the nodes that they share count.
    """
    if "node_tags" not in before:
        return {}
    old, new, nodes = _by_node(before), _by_node(after), (before["node_ids"], after["node_ids"])
    is_whole = len({frozenset([each[0], each[-1]]) for each in nodes}) == 1
    shared = set(nodes[0]).intersection(nodes[1])
    return {
        f"nodeTags.{node}.{key}": {"before": old.get((node, key)), "after": new.get((node, key))}
        for node, key in old | new
        if old.get((node, key)) != new.get((node, key)) and (is_whole or node in shared)
    }


def _by_node(row: Row) -> dict[tuple[int, str], str]:
    """If only the ends have ids, the last one stands for all points after the first."""
    nodes = row["node_ids"]
    return {
        (nodes[min(tag["point"], len(nodes) - 1)], tag["key"]): tag["value"]
        for tag in row["node_tags"]
    }
