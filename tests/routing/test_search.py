"""Routes, tables and reaches on random networks with local, private and timed roads."""

import threading
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from graphium.errors import InvalidInput, NoRoad, TooLarge
from graphium.routing.options import RouteOptions
from graphium.routing.request import Criterion, Mode
from graphium.routing.router import Router
from graphium.routing.searching import shortcuts, tables
from tests.support.random_graphs import random_graph, tangled_graph
from tests.support.reference_search import (
    DEPARTURE,
    ReferenceSearch,
    points_on_roads,
    restricted_router,
)

SHORTEST = RouteOptions(departure=DEPARTURE)
FASTEST = replace(SHORTEST, criterion=Criterion.MIN_DURATION)


@cache
def large_router():
    """It is large enough for landmarks, and for the look back from a target to stop early."""
    return restricted_router(random_graph(3000), 0)


def router_of(seed):
    return restricted_router(tangled_graph(150, seed), seed) if seed else large_router()


def totals(legs):
    if legs is None:
        return None
    seconds = sum(leg.seconds.sum() + leg.turn_seconds.sum() for leg in legs)
    return seconds, sum(leg.metres.sum() for leg in legs)


@pytest.mark.parametrize("options", [SHORTEST, FASTEST], ids=["shortest", "fastest"])
@pytest.mark.parametrize("seed", range(4))
def test_routes_are_those_of_a_plain_search(seed, options):
    router = router_of(seed)
    network = router.network(Mode.CAR)
    assert network.landmark_seconds.shape[1] == (0 if seed else 4)
    reference, found = ReferenceSearch(network, options is SHORTEST), 0
    points = points_on_roads(router, 60 if seed else 24, seed)
    for trip in zip(points[::2], points[1::2], strict=True):
        stops, legs = router.find(trip, options)
        assert totals(legs) == pytest.approx(reference.best(*stops), abs=0.01)
        found += legs is not None
    assert found >= 5


@pytest.mark.parametrize("options", [SHORTEST, FASTEST], ids=["shortest", "fastest"])
@pytest.mark.parametrize(
    ("seed", "sources", "destinations"), [(0, 12, 10), (0, 9, 1), (0, 3, 9), (3, 8, 3)]
)
def test_each_cell_of_a_table_is_its_route(seed, sources, destinations, options):
    router = router_of(seed)
    # Points beside the road may lie at timed roads, and are moved away from cut-off ones.
    points = [(lon + 2e-4, lat + 1e-4) for lon, lat in points_on_roads(router, 21, seed)]
    starts, ends = points[:sources], points[-destinations:]
    table = router.table(starts, ends, options, distances=True)
    routes = [[totals(router.find([a, b], options).legs) for b in ends] for a in starts]
    expected = np.array([[cell or (np.nan, np.nan) for cell in row] for row in routes])
    assert np.isfinite(expected).any()
    np.testing.assert_allclose(np.dstack([table.seconds, table.metres]), expected, atol=0.02)


@pytest.mark.parametrize("nodes", [40, 1500])
def test_shortcuts_for_a_part_of_the_network_change_nothing(nodes, monkeypatch):
    router = Router(large_router().graph, large_router().network)
    points = points_on_roads(router, 60, 1)
    monkeypatch.setattr(shortcuts, "_NODES", nodes)
    with_shortcuts = router.table(points, points, FASTEST).seconds
    monkeypatch.setattr(tables, "SOURCES_FOR_SHORTCUTS", 999)
    without = router.table(points, points, FASTEST).seconds
    np.testing.assert_allclose(with_shortcuts, without, atol=0.01)


def test_tables_that_are_refused():
    with pytest.raises(InvalidInput, match="at least one source"):
        large_router().table([], [(13, 47.8)])
    with pytest.raises(TooLarge, match="at most 250,000 cells, not 251,001"):
        large_router().table([(13, 47.8)] * 501, [(13, 47.8)] * 501)


def test_a_reach_holds_the_end_of_every_route_that_is_in_time():
    router, limit = large_router(), 300
    start, *ends = points_on_roads(router, 150, 4)[1:]
    reach = router.reach(start, limit, FASTEST)
    assert reach.left.max() == pytest.approx(limit)
    assert ((reach.starts < reach.ends) & (reach.entered < reach.left)).all()
    in_time = 0
    for end in ends:
        stops, legs = router.find([start, end], FASTEST)
        if legs and totals(legs)[0] < limit and not stops[1].by_last_resort:
            arc, share = legs[0].arcs[-1], legs[0].ends[-1]
            assert ((reach.arcs == arc) & (reach.starts <= share) & (share <= reach.ends)).any()
            in_time += 1
    assert in_time > 10


def test_a_request_that_fails_gives_its_memory_back():
    workspaces = large_router()._prepare(Mode.CAR).workspaces
    with workspaces.borrow() as before:
        pass
    with pytest.raises(NoRoad):
        large_router().nearest((0, 0))
    with workspaces.borrow() as after:
        assert after is before


def test_other_threads_run_during_a_search():
    """The number of labels is seen between none and all, which a held lock would not allow."""
    router = Router.of(random_graph(20_000).to_batches())
    router.reach((13.05, 47.85), 1e5)
    with router._prepare(Mode.CAR).workspaces.borrow() as workspace:
        sizes = workspace.labels.sizes
    whole, seen = int(sizes[0]), set()
    for _ in range(50):
        (thread := threading.Thread(target=router.reach, args=((13.05, 47.85), 1e5))).start()
        while thread.is_alive():
            seen.add(int(sizes[0]))
        if is_seen := any(whole / 4 < size < whole for size in seen):
            break
    assert is_seen
