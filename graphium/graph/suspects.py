"""Finding the places that look like mapping mistakes, in a whole graph or around its changes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from graphium.graph.columnar.arrays import Ints, Mask, components, distinct, is_among
from graphium.graph.columnar.batches import array, end_nodes, present, rows_with, tag_values
from graphium.graph.geometry.distance import eastward, metres_per_unit
from graphium.graph.lineage import listed_ids
from graphium.graph.neighbours import ending_at
from graphium.graph.schema import UNITS_PER_DEGREE, FormOfWay
from graphium.models.suspects import GAP, PERIMETER, Kind, Suspect

MOTORWAY_FRC, PATH_FRCS = 0, (10, 45, 47, 102)

_COLUMNS = ["id", "way_id", "name", "street_type", "frc", "form_of_way", "node_ids", "lons", "lats"]
_COLUMNS += ["length_cm", "bridge", "tunnel", "tags"]
_LONGEST_OUTLINE_CM = 50_000
_STOREY_TAGS = ("layer", "level")

Row = dict[str, Any]


class _Find(NamedTuple):
    kind: Kind
    nodes: tuple[int, ...]
    segments: list[Row]
    metres: float | None = None

    @property
    def keys(self) -> list[object]:
        """Finds that have a node in common, or the same ways, are at one place."""
        ways = (row["id"] if row["way_id"] is None else row["way_id"] for row in self.segments)
        return [*self.nodes, frozenset(ways)]


def suspects(graph: pa.Table, perimeter: float = PERIMETER, gap: float = GAP) -> list[Suspect]:
    """Return each place once, by kind and then the longest first."""
    return _described(_places(_finds(graph, perimeter, gap)))


def new_suspects(old: pa.Table, new: pa.Table, lineage: pa.Table) -> list[Suspect]:
    """Return the places that `old` has no part of. Only the changed ways' surroundings are read.

    The lineage may be abridged.
    """
    ids = array(new, "id")
    changed = distinct(ids[~is_among(ids, array(old, "id"))], present(new, listed_ids(lineage)))
    if not len(changed := _with_their_ways(new, changed)):
        return []
    finds = [
        find
        for find in _finds(_around(new, changed))
        if is_among(np.array([row["id"] for row in find.segments]), changed).any()
    ]
    if not finds:
        return []
    nodes = distinct(np.array([node for find in finds for node in find.nodes]))
    ways = pa.array([row["way_id"] for find in finds for row in find.segments], pa.int64())
    before = _around(old, distinct(ending_at(old, nodes), _of_ways(old, ways)))
    known = {key for find in _finds(before) for key in find.keys}
    return _described([p for p in _places(finds) if all(known.isdisjoint(f.keys) for f in p)])


def _around(graph: pa.Table, ids: Ints) -> pa.Table:
    """Return the whole ways that touch some segments. They have every find that those are in."""
    nodes = distinct(*end_nodes(rows_with(graph.select(["id", "node_ids"]), ids)[1]))
    near = _with_their_ways(graph, ending_at(graph, nodes))
    return pa.table(rows_with(graph.select(_COLUMNS), near)[1])


def _with_their_ways(graph: pa.Table, ids: Ints) -> Ints:
    ways = rows_with(graph.select(["id", "way_id"]), ids)[1]["way_id"]
    return distinct(ids, _of_ways(graph, ways))


def _of_ways(graph: pa.Table, ways: pa.Array) -> Ints:
    return np.asarray(graph["id"].filter(pc.is_in(graph["way_id"], ways.drop_null())))


def _finds(graph: pa.Table, perimeter: float = PERIMETER, gap: float = GAP) -> list[_Find]:
    if not len(graph):
        return []
    graph, (starts, ends) = graph.select(_COLUMNS), end_nodes(graph)
    counts = (starts != ends) & ~_is_outline(graph, ends - starts)
    pairs = np.sort(np.stack([starts, ends], axis=1), axis=1)
    return [
        *_paths_on_motorways(graph, pairs, counts),
        *_doubled(graph, pairs, counts, gap),
        *_triangles(graph, pairs, counts, perimeter),
    ]


def _is_outline(graph: pa.Table, steps: Ints) -> Mask:
    """Many squares lack `area=yes`, so any short closed way but a roundabout counts.

    Along a closed way, the steps from one node's id to the next add up to nothing.
    """
    ways = np.unique(pc.coalesce(graph["way_id"], graph["id"]), return_inverse=True)[1]
    totals = np.zeros(len(graph), np.int64)
    np.add.at(totals, ways, steps)

    def has(key: str, *values: str) -> Mask:
        found = pa.chunked_array([tag_values(batch, key) for batch in graph.to_batches()])
        return np.asarray(pc.is_in(found, pa.array(values, found.type)))

    is_ring = has("junction", "roundabout", "circular") | has("area", "no")
    is_short = np.bincount(ways, array(graph, "length_cm"))[ways] <= _LONGEST_OUTLINE_CM
    return np.asarray(has("area", "yes") | (totals[ways] == 0) & is_short & ~is_ring)


def _paths_on_motorways(graph: pa.Table, pairs: Ints, counts: Mask) -> Iterator[_Find]:
    is_ramp = array(graph, "form_of_way") == FormOfWay.PART_OF_A_SLIP_ROAD
    motorways = counts & (array(graph, "frc") == MOTORWAY_FRC) & ~is_ramp
    paths = counts & np.isin(array(graph, "frc"), PATH_FRCS)
    nodes = np.intersect1d(pairs[motorways], pairs[paths])
    meeting = _rows(graph, (motorways | paths) & np.isin(pairs, nodes).any(axis=1))
    for node in nodes.tolist():
        yield _Find(Kind.MOTORWAY_MEETS_PATH, (node,), [r for r in meeting if node in _ends(r)])


def _doubled(graph: pa.Table, pairs: Ints, counts: Mask, gap: float) -> Iterator[_Find]:
    """Two segments with the same ends, on the same storey, that never part."""
    order = np.flatnonzero(counts)[np.lexsort(pairs[counts].T)]
    repeats = (pairs[order[1:]] == pairs[order[:-1]]).all(axis=1)
    parallel = defaultdict[tuple[int, ...], list[Row]](list)
    for row in _rows(graph, distinct(order[1:][repeats], order[:-1][repeats])):
        parallel[_ends(row)].append(row)
    for nodes, rows in parallel.items():
        for one, other in combinations(rows, 2):
            if _storey(one) == _storey(other) and _widest_gap(one, other) <= gap:
                yield _Find(Kind.DOUBLED_ROAD, nodes, [one, other], one["length_cm"] / 100)


def _triangles(graph: pa.Table, pairs: Ints, counts: Mask, perimeter: float) -> Iterator[_Find]:
    """Paths do fork that closely, and cross roads that near a junction, so they do not count."""
    lengths = array(graph, "length_cm")
    is_road = counts & ~np.isin(array(graph, "frc"), PATH_FRCS)
    short = np.flatnonzero(is_road & (lengths <= 100 * perimeter))
    short = short[np.argsort(lengths[short], kind="stable")]
    onward = defaultdict[int, dict[int, int]](dict)
    for row, (low, high) in zip(short.tolist(), pairs[short].tolist(), strict=True):
        onward[low].setdefault(high, row)
    for first, sides in onward.items():
        for second, third in combinations(sorted(sides), 2):
            if (across := onward.get(second, {}).get(third)) is not None:
                own = np.array([sides[second], sides[third], across])
                if (metres := int(lengths[own].sum()) / 100) <= perimeter:
                    rows = [graph.slice(row, 1).to_pylist()[0] for row in own]
                    yield _Find(Kind.TINY_TRIANGLE, (first, second, third), rows, metres)


def _places(finds: list[_Find]) -> list[list[_Find]]:
    firsts: dict[object, int] = {}
    links = [(at, firsts.setdefault(key, at)) for at, f in enumerate(finds) for key in f.keys]
    ones, others = np.array(links, np.int64).reshape(-1, 2).T
    places = defaultdict[int, list[_Find]](list)
    for place, find in zip(components(ones, others, len(finds)).tolist(), finds, strict=True):
        places[place].append(find)
    return list(places.values())


def _described(places: list[list[_Find]]) -> list[Suspect]:
    found = map(_suspect, places)
    return sorted(found, key=lambda s: (-[*Kind].index(s.kind), -(s.metres or 0), s.node_ids))


def _suspect(finds: list[_Find]) -> Suspect:
    """Its point is a node of the longest find of its kind."""
    main = max(finds, key=lambda find: ([*Kind].index(find.kind), find.metres or 0, find.nodes))
    metres = main.metres
    if main.kind is Kind.DOUBLED_ROAD:
        metres = round(
            sum({f.nodes: f.metres or 0 for f in finds if f.kind is main.kind}.values()), 2
        )
    row = next(row for row in main.segments if main.nodes[0] in _ends(row))
    end = 0 if row["node_ids"][0] == main.nodes[0] else -1
    lon, lat = (row[axis][end] / UNITS_PER_DEGREE for axis in ("lons", "lats"))

    def values(column: str) -> list[Any]:
        return sorted({row[column] for find in finds for row in find.segments} - {None, ""})

    return Suspect(
        kind=main.kind,
        lon=lon,
        lat=lat,
        metres=metres,
        node_ids=sorted({node for find in finds for node in find.nodes}),
        segment_ids=values("id"),
        way_ids=values("way_id"),
        names=values("name"),
        street_types=values("street_type"),
        url=f"https://www.openstreetmap.org/?mlat={lat:.6f}&mlon={lon:.6f}&zoom=19",
    )


def _rows(graph: pa.Table, chosen: Ints | Mask) -> list[Row]:
    return list(rows_with(graph, array(graph, "id")[chosen])[1].to_pylist())


def _ends(row: Row) -> tuple[int, ...]:
    return tuple(sorted([row["node_ids"][0], row["node_ids"][-1]]))


def _storey(row: Row) -> tuple[object, ...]:
    tags = {tag["key"]: tag["value"] for tag in row["tags"]}
    return row["bridge"], row["tunnel"], *(tags.get(key, "0") for key in _STOREY_TAGS)


def _widest_gap(*rows: Row) -> float:
    lon, lat = rows[0]["lons"][0], rows[0]["lats"][0]
    east, north = metres_per_unit(np.array(lat))
    lines = (
        shapely.linestrings(
            eastward(lon, row["lons"]) * east, (np.array(row["lats"]) - lat) * north
        )
        for row in rows
    )
    return float(shapely.hausdorff_distance(*lines))
