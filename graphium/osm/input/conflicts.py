"""Where upstream has changed or deleted what private edits change or refer to.

The text of a conflict names the object and its state upstream, and nothing else. So it stays the
same until that object changes again.
"""

import hashlib
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, find
from graphium.osm.findings import Findings
from graphium.osm.input.edits import Edits, Key, Row, rows_by_key
from graphium.osm.input.extract import KINDS, Extract, Objects
from graphium.osm.input.merging import last_states, wanted
from graphium.osm.rules import barriers

Roads = dict[int, set[int]]
"""For some nodes, the roads that pass through them."""


def find_conflicts(
    edits: list[Edits], upstream: list[Extract], findings: Findings
) -> tuple[list[str], list[Extract]]:
    """Also return the saved nodes that edited roads need and upstream lacks, to keep them whole."""
    ids = {k: np.unique(np.concatenate([each.concerned(k) for each in edits])) for k in KINDS}
    states, roads = _states(upstream, ids), _roads_through(ids["node"], upstream)
    ours = {key: row for each in edits for key, row in each.changed.items()}
    conflicts: dict[Key, str] = {}
    lacking = []
    for each in edits:
        comparison = _Comparison(each, ours, states, roads, ids["node"])
        for key in [*each.changed, *each.needed]:
            if key[1] > 0 and (text := comparison.conflict(key)):
                conflicts[key] = f"{key[0]}/{key[1]} {text}"
        gone = [id for kind, id in each.needed if kind == "node" and (kind, id) not in states]
        lacking.append(_only_nodes(each.saved, gone))

    unknown = [
        f"{kind}/{id}"
        for (kind, id), row in ours.items()
        if (state := states.get((kind, id))) and not state["version"] and row["version"]
    ]
    reason = "edit not checked for conflicts: the map has no version numbers"
    findings.add(reason, len(unknown), unknown)
    in_order = sorted(conflicts, key=lambda key: (key[0] != "way", key))
    return [conflicts[key] for key in in_order], lacking


class _Comparison:
    """One file of edits beside upstream."""

    def __init__(
        self, edits: Edits, ours: dict[Key, Row], states: dict[Key, Row], roads: Roads, nodes: Ints
    ) -> None:
        self._edits, self._ours, self._states, self._roads = edits, ours, states, roads
        self._saved = rows_by_key(edits.saved)
        self._saved_roads = _roads_through(nodes, [edits.saved])

    def conflict(self, key: Key) -> str | None:
        is_changed, state = key in self._edits.changed, self._states.get(key)
        if not is_changed and key in self._ours:  # other edits hold it, and answer for it
            return None if self._ours[key]["visible"] else "is deleted by other edits"
        saved = self._saved.get(key)
        if saved and not saved["visible"]:
            return self._of_deletion(key, saved, state)
        if is_changed and not self._matters(key, saved, state):
            return None
        if state is None:
            existed = saved and saved["version"] and self._edits.actions.get(key) == "modify"
            return "is gone upstream" if existed or not is_changed else None
        if saved and key[0] == "node" and not is_changed:
            saved, state = _without_minor_tags(saved), _without_minor_tags(state)
        if saved and _content(saved) != _content(state):
            is_undated = not (saved["version"] and state["version"])
            if (not is_changed) if is_undated else state["version"] > saved["version"]:
                return _changed(state)
        if key[0] == "node" and key[1] not in self._roads:
            unedited = self._unedited(self._saved_roads.get(key[1], set()))
            return "is on no road upstream" if unedited else None
        return None

    def _of_deletion(self, key: Key, saved: Row, state: Row | None) -> str | None:
        if state is None or not self._matters(key, saved, state):
            return None
        if key[0] == "node" and (users := self._unedited(self._roads.get(key[1], set()))):
            return f"is deleted by the edits, but upstream's way/{min(users)} runs through it"
        return _changed(state) if state["version"] > saved["version"] > 0 else None

    def _matters(self, key: Key, saved: Row | None, state: Row | None) -> bool:
        """An edit to a building changes no graph."""
        if key[0] == "node":
            return key[1] in self._roads or key[1] in self._saved_roads
        return any(row and row["tags"] for row in (saved, state))

    def _unedited(self, ways: set[int]) -> list[int]:
        return [way for way in ways if ("way", way) not in self._ours]


def _without_minor_tags(node: Row) -> Row:
    """A new signal or crossing is no conflict with a road that merely runs through its node."""
    return node if re.search(barriers.PATTERN, node["tags"] or "") else node | {"tags": None}


def _content(row: Row) -> list[object]:
    tags = sorted((row["tags"] or "").split(","))
    return [tags, *(row.get(name) for name in ("lon", "lat", "nodes", "members"))]


def _changed(state: Row) -> str:
    if state["version"]:
        return f"has changed upstream, to version {state['version']}"
    digest = hashlib.sha256(repr(_content(state)).encode()).hexdigest()
    return f"has changed upstream, to content {digest[:8]}"


def _states(upstream: list[Extract], ids: dict[str, Ints]) -> dict[Key, Row]:
    """Return upstream's rows for those of these objects that exist."""
    states: dict[Key, Row] = {}
    asked = {kind: pc.field("id").isin(pa.array(ids[kind])) for kind in KINDS}
    for located in (table for each in upstream for table in each.objects.way_locations):
        for row in located.filter(asked["node"]).to_pylist():
            states["node", row["id"]] = row | {"version": 0, "visible": True, "tags": None}
    for kind in KINDS:
        narrowed = [each.replace(kind, each.table(kind).filter(asked[kind])) for each in upstream]
        table, rows = last_states(narrowed, kind)
        states |= {(kind, row["id"]): row for row in table.take(rows).to_pylist()}
    return {key: row for key, row in states.items() if row["visible"]}


def _roads_through(nodes: Ints, extracts: list[Extract]) -> Roads:
    table, rows = wanted(extracts, "way")
    ways, roads = table.select(["id", "nodes"]), Roads()
    counts = np.zeros(len(table), np.bool_)
    counts[rows] = True
    for batch in ways.filter(counts).to_batches():
        points = pc.list_flatten(batch["nodes"]).to_numpy()
        found = find(nodes, points)[1]
        owners = batch["id"].take(pc.list_parent_indices(batch["nodes"]).filter(found))
        for node, way in zip(points[found].tolist(), owners.to_pylist(), strict=True):
            roads.setdefault(node, set()).add(way)
    return roads


def _only_nodes(extract: Extract, ids: list[int]) -> Extract:
    nodes, ways, relations, _ = extract.objects
    nodes = nodes.filter(pc.field("id").isin(pa.array(ids, pa.int64())))
    return replace(extract, objects=Objects(nodes, ways[:0], relations[:0], []))
