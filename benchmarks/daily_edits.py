"""Change files for the copies of a map, each of which edits one road in a thousand."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count, cycle
from pathlib import Path

import numpy as np
import osmium
from osmium.osm.mutable import Node, Way

from benchmarks.copies import DAY, DEGREES_APART, ID_STRIDE
from graphium.graph.columnar.arrays import Ints, find
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.osm.findings import Findings
from graphium.osm.input.snapshot import Snapshot, read_snapshot
from graphium.osm.rules.highways import CLASSES
from graphium.util.progress import silent

ONE_IN = 1000
_VERSION = 10_000
"""Above that of any object in the map."""
_STEP = 0.00003
"""In degrees, so about three metres."""

Changes = list[Node | Way]


def write_days(source: Path, copies: int, days: int, folder: Path) -> list[tuple[date, Path]]:
    """Write a change file for each day after the map's. No road is picked twice."""
    snapshot = read_snapshot([source], 0, None, Findings(), silent)
    roads = np.flatnonzero(snapshot.ways.having(["highway"], CLASSES.__contains__))
    a_day = len(roads) // ONE_IN
    # Splitting or deleting one of these would have to mend its relation too.
    members = [m.split("@")[0] for text in snapshot.members for m in text.split(",")]
    restricted = np.isin(snapshot.ways.ids[roads], [int(m[1:]) for m in members if m[:1] == "w"])
    roads = roads[~restricted & (np.diff(snapshot.way_offsets)[roads] > 2)]

    new_ids = count(copies * ID_STRIDE)  # as in OSM, above all others
    editors = [_Editor(snapshot, copy, new_ids) for copy in range(copies)]
    picks = [
        np.random.default_rng(copy).choice(roads, (days, a_day), False) for copy in range(copies)
    ]
    files = []
    for number in range(days):
        day = DAY + timedelta(number + 1)
        changes = [
            change
            for editor, rows in zip(editors, picks, strict=True)
            for change in editor.edit(rows[number])
        ]
        files.append((day, _write(changes, _VERSION + number, day, folder / f"{day}.osc.gz")))
    return files


def _write(changes: Changes, version: int, day: date, path: Path) -> Path:
    last_states = {(isinstance(each, Way), each.id): each for each in changes}
    with osmium.SimpleWriter(path, overwrite=True) as writer:
        for _, change in sorted(last_states.items()):
            change.version, change.timestamp = version, f"{day}T00:00:00Z"
            writer.add(change)
    return path


class _Editor:
    """Edits the roads of one copy, each given by its row in the snapshot of the original."""

    def __init__(self, snapshot: Snapshot, copy: int, new_ids: Iterator[int]) -> None:
        self._map, self._copy, self._new_ids = snapshot, copy, new_ids

    def edit(self, rows: Ints) -> Changes:
        kinds = [self._move] * 3 + [self._retag] * 3 + [self._split, self._branch] * 2
        edits = zip(cycle([*kinds, self._delete]), rows.tolist())
        return [change for edit, row in edits for change in edit(row)]

    def _move(self, row: int) -> Changes:
        nodes = self._nodes(row)[:3]
        plain = nodes[~find(self._map.tagged_nodes.ids, self._map.nodes.ids[nodes])[1]]
        return [
            Node(id=id_, location=self._north_of(node, 1))
            for id_, node in zip(self._node_ids(plain), plain.tolist(), strict=True)
        ]

    def _retag(self, row: int) -> Changes:
        way = self._way(row)
        way.tags = self._tags(row) | {"maxspeed": "35", "name": f"Way {way.id}"}
        return [way]

    def _split(self, row: int) -> Changes:
        way, ids = self._way(row), self._node_ids(self._nodes(row))
        way.nodes = ids[: len(ids) // 2 + 1]
        return [way, Way(id=next(self._new_ids), nodes=ids[len(ids) // 2 :], tags=way.tags)]

    def _branch(self, row: int) -> Changes:
        start = self._nodes(row)[1:2]
        added = [Node(id=next(self._new_ids), location=self._north_of(start[0], n)) for n in (5, 9)]
        ids = self._node_ids(start) + [node.id for node in added]
        return [*added, Way(id=next(self._new_ids), nodes=ids, tags={"highway": "service"})]

    def _delete(self, row: int) -> Changes:
        return [Way(id=self._way(row).id, visible=False)]

    def _way(self, row: int) -> Way:
        id_ = int(self._map.ways.ids[row]) + self._copy * ID_STRIDE
        return Way(id=id_, nodes=self._node_ids(self._nodes(row)), tags=self._tags(row))

    def _tags(self, row: int) -> dict[str, str]:
        (tags,) = self._map.ways.lists(np.array([row])).to_pylist()
        return {tag["key"]: tag["value"] for tag in tags}

    def _nodes(self, row: int) -> Ints:
        return self._map.way_nodes[self._map.way_offsets[row] : self._map.way_offsets[row + 1]]

    def _node_ids(self, nodes: Ints) -> list[int]:
        return [id_ + self._copy * ID_STRIDE for id_ in self._map.nodes.ids[nodes].tolist()]

    def _north_of(self, node: int, steps: int) -> tuple[float, float]:
        lon, lat = (
            int(units[node]) / UNITS_PER_DEGREE
            for units in (self._map.nodes.lons, self._map.nodes.lats)
        )
        return lon, lat + self._copy * DEGREES_APART + steps * _STEP
