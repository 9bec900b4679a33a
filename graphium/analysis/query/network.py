"""Finding the rows behind the segments, turns and nodes of one version."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from graphium.analysis.query.limits import QueryBudget
from graphium.errors import InvalidInput
from graphium.filters.evaluation import compile_filter
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import end_nodes
from graphium.graph.columnar.lists import equal_pairs
from graphium.layers.lsm import EMPTY, LayerStore
from graphium.store.unpacked import Unpacked

Row = dict[str, Any]

_INDEXES: WeakKeyDictionary[Unpacked, tuple[Ints, Ints]] = WeakKeyDictionary()


class Entity(NamedTuple):
    kind: str
    id: int
    """A turn has that of the segment which it leaves."""
    place: int = 0
    """Of a turn, among those of its segment."""

    @property
    def xid(self) -> str:
        return f"{self.kind}.{self.id}" + (f".{self.place}" if self.kind == "turn" else "")


def _no_lineage(version: str, budget: QueryBudget) -> pa.Table:
    raise InvalidInput("a file has no other versions: ask a server for lineage")


@dataclass(frozen=True)
class Network:
    graph: Unpacked
    layer_store: Callable[[QueryBudget], LayerStore] = lambda budget: EMPTY
    lineage: Callable[[str, QueryBudget], pa.Table] = _no_lineage
    """From this version to another. Like the layers, it is fetched only if a query needs it."""
    streets: Callable[[QueryBudget], pa.Table] | None = None
    """Fetches the street index. Without this, it is made when a query searches."""

    def rows(self, ids: Collection[int], columns: list[str]) -> dict[int, Row]:
        rows = self.graph.columns(list(dict.fromkeys(["id", *columns])), self.graph.find(ids))
        return {row["id"]: row for row in rows.to_pylist()}

    def passing(
        self, where: str, among: Ints | None, enough: int | None, budget: QueryBudget
    ) -> Ints:
        """Return the positions that pass a filter, in order. It stops when it has found enough."""
        passes, found, start, count = compile_filter(where), [np.empty(0, np.int64)], 0, 0
        for batch in self.graph.batches(among):
            found.append(start + np.flatnonzero(passes(batch)))
            start, count = start + len(batch), count + len(found[-1])
            if enough is not None and count >= enough:
                break
            budget.require()
        return np.concatenate(found) if among is None else among[np.concatenate(found)]

    def turns(self, turns: Collection[Entity], columns: list[str]) -> dict[Entity, Row]:
        """Return each turn's fields, with some columns of the segment that it leaves."""
        rows = self.rows({turn.id for turn in turns}, ["connections", *columns])
        return {
            turn: row | row["connections"][turn.place]
            for turn in turns
            if (row := rows.get(turn.id)) and turn.place < len(row["connections"])
        }

    def ends(self, nodes: Collection[Entity]) -> dict[Entity, list[tuple[int, int]]]:
        """Return the ids of the segments at each node, with 0 for their start or -1 for the end."""
        if self.graph not in _INDEXES:
            _INDEXES[self.graph] = _node_index(self.graph.table)
        ids, ends = _INDEXES[self.graph]
        asked = list(nodes)
        askers, places = equal_pairs(np.array([node.id for node in asked], np.int64), ids)
        positions, is_last = np.divmod(ends[places], 2)
        segments = self.graph.columns(["id"], positions)["id"].to_pylist()
        found: dict[Entity, list[tuple[int, int]]] = {}
        for asker, segment, end in zip(askers.tolist(), segments, is_last.tolist(), strict=True):
            found.setdefault(asked[asker], []).append((segment, -end))
        return found


def _node_index(table: pa.Table) -> tuple[Ints, Ints]:
    """Return the nodes at the ends of segments, rising, each with 2 × position + is last."""
    ids = np.column_stack(end_nodes(table)).ravel()
    order = np.argsort(ids, kind="stable")
    return ids[order], order
