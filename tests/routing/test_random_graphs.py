"""The router against a plain search, on graphs thick with overlapping forbidden paths."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
import shapely

from graphium.graph.geometry.distance import step_lengths
from graphium.graph.schema import BATCH_ROWS, Access
from graphium.routing.options import RouteOptions
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Mode
from graphium.routing.router import Router
from graphium.routing.topology.turns import build_turns
from tests.support.random_graphs import SOUTH, WEST, random_graph, tangled_graph
from tests.support.reference_router import Reference

MODES = [
    (Mode.CAR, Access.PRIVATE_CAR),
    (Mode.TRUCK, Access.TRUCK),
    (Mode.BUS, Access.PUBLIC_BUS),
    (Mode.BIKE, Access.BIKE),
    (Mode.PEDESTRIAN, Access.PEDESTRIAN),
]


def clear_nodes(reference):
    """Return the position of each node of an open segment that no other segment passes close by."""
    rows = [row for row in reference.rows.values() if row["access_tow"] & reference.access]
    everything = list(reference.rows.values())
    tree = shapely.STRtree([shapely.linestrings(row["lons"], row["lats"]) for row in everything])
    nodes = {}
    for row in rows:
        points = list(zip(row["node_ids"], row["lons"], row["lats"], strict=True))
        for node, lon, lat in [points[0], points[len(points) // 2], points[-1]]:
            near = [everything[n] for n in tree.query(shapely.Point(lon, lat), "dwithin", 20)]
            if all(node in r["node_ids"] and r["node_ids"][0] != r["node_ids"][-1] for r in near):
                nodes[node] = (lon / 1e7, lat / 1e7)
    return nodes


def assert_sound(route, points):
    line = shapely.from_wkt(route.geometry)
    lons, lats = np.rint(shapely.get_coordinates(line).T * 1e7).astype(np.int64)
    assert step_lengths(lons, lats).sum() == pytest.approx(route.length, abs=0.15)
    assert (line.coords[0], line.coords[-1]) == (points[0], points[-1])
    assert all(line.distance(shapely.Point(point)) < 1e-7 for point in points)


def assert_legal(route, reference):
    first, *rest = route.segments
    trail, tow = (first.id,), first.link_direction_forward
    assert reference.is_open(first.id, tow)
    for segment in rest:
        choices = {(t[-1], to_tow): t for t, to_tow in reference.onward(trail, tow)}
        tow = segment.link_direction_forward
        trail = choices[segment.id, tow]


@pytest.mark.parametrize("seed", range(15))
def test_routes_are_legal_and_as_good_as_the_reference(seed):
    mode, access = MODES[seed % len(MODES)]
    table = tangled_graph(70, seed + 40)
    router, reference = Router.of(table.to_batches()), Reference(table, access)
    nodes, chance, found = clear_nodes(reference), random.Random(seed), 0
    for _ in range(25):
        stops = chance.choices(list(nodes), k=chance.choice([2, 2, 3, 4]))
        if chance.random() < 0.1:
            stops.insert(1, stops[1])
        points = [nodes[node] for node in stops]
        route = router.route(points, RouteOptions(mode))
        best = reference.best(stops)
        if best is None:
            assert (route.geometry, route.length, route.segments) == (None, 0, ())
            continue
        found += 1
        assert route.length == pytest.approx(best, abs=0.03)
        assert_sound(route, points)
        if len(stops) == 2:
            assert_legal(route, reference)
    assert found


@pytest.mark.parametrize("seed", range(5))
def test_the_states_allow_exactly_the_legal_walks(seed):
    table = tangled_graph(70, seed)
    turns, reference = build_turns(table, PROFILES[Mode.TRUCK]), Reference(table, Access.TRUCK)
    ids = table["id"].to_pylist()
    arcs = [(ids[arc // 2], arc % 2 == 1) for arc in turns.arcs.tolist()]
    pending = [(state, arcs[state][:1]) for state in range(turns.base_count)]
    seen = set(pending)
    while pending:
        state, trail = pending.pop()
        legal = {(t[-1], tow): t for t, tow in reference.onward(trail, arcs[state][1])}
        successors = turns.onward.of(state).tolist()
        assert sorted(arcs[successor] for successor in successors) == sorted(legal)
        found = {(successor, legal[arcs[successor]]) for successor in successors} - seen
        seen |= found
        pending += found
    assert len(seen) > turns.base_count


def test_a_graph_of_several_batches():
    table = random_graph(BATCH_ROWS + 2000, seed=1)
    lons, lats = (table[name].combine_chunks() for name in ("lons", "lats"))
    corner = [
        np.maximum.reduceat(lines.values.to_numpy(), lines.offsets.to_numpy()[:-1]) < edge + 150_000
        for lines, edge in ((lons, WEST), (lats, SOUTH))
    ]
    ids = set(table["id"].filter(corner[0] & corner[1]).to_pylist())
    rows = table.filter(corner[0] & corner[1]).to_pylist()
    for row in rows:
        row["connections"] = [turn for turn in row["connections"] if turn["to_id"] in ids]
    reference = Reference(pa.Table.from_pylist(rows, table.schema), Access.PRIVATE_CAR)
    router, nodes = Router.of(table.to_batches()), clear_nodes(reference)
    chance, inside = random.Random(1), []
    for _ in range(20):
        stops = chance.sample(list(nodes), 2)
        route = router.route([nodes[node] for node in stops])
        if route.segments and ids.issuperset(segment.id for segment in route.segments):
            assert route.length == pytest.approx(reference.best(stops), abs=0.03)
            assert_legal(route, reference)
            inside += route.segments
    assert max(segment.id for segment in inside) > table["id"][BATCH_ROWS].as_py()


def test_threads_share_a_router():
    router, chance = Router.of(random_graph(3000).to_batches()), random.Random(0)
    trips = [
        [(13 + chance.random() * 0.04, 47.8 + chance.random() * 0.04) for _ in range(2)]
        for _ in range(60)
    ]
    with ThreadPoolExecutor(6) as threads:
        together = [route.geometry for route in threads.map(router.route, trips)]
    assert together == [router.route(trip).geometry for trip in trips]
    assert len(set(together)) > 50
