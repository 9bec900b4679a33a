"""Tables, one after another on the same router, which keeps shortcuts between them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from graphium.layers.lsm import EMPTY
from graphium.layers.records import removals
from graphium.routing.options import RouteOptions
from graphium.routing.request import Criterion, Mode
from graphium.routing.router import Router
from graphium.routing.rules.kinds import RoadClass
from graphium.routing.searching import shortcuts, tables
from graphium.routing.searching.search import Search
from graphium.routing.vehicles import Vehicle
from tests.support.layered_town import HOUR, START, TOWN, Roads, on
from tests.support.maps import Map
from tests.support.random_graphs import random_graph, tangled_graph
from tests.support.reference_search import points_on_roads, restricted_router

FASTEST = RouteOptions(criterion=Criterion.MIN_DURATION, departure=START)


@pytest.fixture(autouse=True)
def always_with_shortcuts(monkeypatch):
    monkeypatch.setattr(tables, "SOURCES_FOR_SHORTCUTS", 1)


def kept(router):
    return router._prepare(Mode.CAR).shortcuts._regions


def checked(router, starts, ends, options, layers=EMPTY):
    """Return a table's metres, after comparing each cell with its route."""
    table = router.table(starts, ends, options, layers, distances=True)
    for row, column in np.ndindex(table.seconds.shape):
        legs = router.find([starts[row], ends[column]], options, layers).legs
        expected = np.nan, np.nan
        if legs:
            expected = legs[0].seconds.sum() + legs[0].turn_seconds.sum(), legs[0].metres.sum()
        cell = table.seconds[row, column], table.metres[row, column]
        assert cell == pytest.approx(expected, abs=0.02, nan_ok=True)
    return table.metres


@pytest.mark.parametrize("seed", range(4))
def test_shortcuts_serve_other_points_and_other_minutes(seed):
    router = restricted_router(tangled_graph(150, seed) if seed else random_graph(1500), seed)
    points = points_on_roads(router, 40, seed)
    router.table(points, points, FASTEST)
    for minute in range(4):
        chosen = points_on_roads(router, 10, 10 + minute)
        options = replace(FASTEST, departure=START + 60_000 * minute)
        assert np.isfinite(checked(router, chosen[:5], chosen[5:], options)).any()
    assert len(kept(router)) == 1


def test_tables_follow_closures_and_speeds(tmp_path):
    roads, at = Roads(tmp_path), TOWN.locations

    def is_direct(departure=START):
        options = RouteOptions(criterion=Criterion.CURRENT_DURATION, departure=departure)
        return checked(roads.router, [at["A"]], [at["F"]], options, roads.layer_store)[0, 0] < 1500

    assert is_direct()
    turn = {"toSegmentId": TOWN.segment("BC")["id"]}
    for layer, record in [
        ("closures", on("BC")),
        ("closures", on("AB", **turn)),
        ("speeds", on("BC", speed=1)),
    ]:
        written = roads.write(layer, record)
        assert not is_direct()
        roads.apply(layer, removals(written))
        assert is_direct()

    period = {"validFrom": START + HOUR // 4, "validTo": START + HOUR // 2}
    for layer, record in [
        ("closures", on("BC", **period)),
        ("speeds", on("BC", speed=1, **period)),
    ]:
        written = roads.write(layer, record)
        directs = [is_direct(START + 60_000 * minute) for minute in (40, 20, 0, 20, 40)]
        assert directs == [True, False, True, False, True]
        roads.apply(layer, removals(written))


@pytest.mark.parametrize(
    ("tags", "change"),
    [
        ("maxheight=3", {"vehicle": Vehicle(height=3.5)}),
        ("toll=yes", {"exclude": RoadClass.TOLL}),
        ("access:conditional=no @ (Sa)", {"departure": START + 24 * HOUR}),
        ("maxspeed=5", {"criterion": Criterion.MIN_DURATION}),
    ],
)
def test_tables_follow_their_options(tags, change):
    town = Map(TOWN.drawing, TOWN.ways | {"BC": tags})
    router, trip = Router.of(town.graph().to_batches()), [[town.locations[n]] for n in "AF"]
    usual = RouteOptions(departure=START)
    first, other, again = (
        checked(router, *trip, options)[0, 0]
        for options in (usual, replace(usual, **change), usual)
    )
    assert first == again < other


def test_kept_shortcuts_are_bounded_and_shared_by_threads(monkeypatch):
    sample = restricted_router(random_graph(300), 0)
    points = points_on_roads(sample, 8, 0)
    hours = [replace(FASTEST, departure=START + n % 4 * HOUR) for n in range(12)]
    expected = [sample.table(points, points, options).seconds for options in hours]
    assert len(kept(sample)) == 4
    for limit, least in (kept(sample).currsize // 2, 1), (100, 0):
        monkeypatch.setattr(shortcuts, "_BYTES_KEPT", limit)
        router = Router(sample.graph, sample.network)
        with ThreadPoolExecutor(3) as pool:
            found = [pool.submit(router.table, points, points, options) for options in hours]
        np.testing.assert_allclose([each.result().seconds for each in found], expected, atol=0.01)
        assert least <= len(kept(router)) < 4
        assert sum(region.size() for region in kept(router).values()) <= limit


def test_roads_that_open_on_the_way_cost_a_few_searches_for_each_source(monkeypatch):
    ways = {
        "AB": "",
        "BC": "access:conditional=no @ (00:00-09:02)",
        "CD": "access:conditional=no @ (00:00-09:05)",
    }
    town = Map("A" + "-" * 60 + "BCD", ways, origin=(13.0, 47.8))
    router, (east, north) = Router.of(town.graph().to_batches()), town.locations["B"]
    starts = [(east - 0.007 * n, north) for n in range(1, 9)]
    ends = [(east + 0.0011 + 0.0001 * n, north) for n in range(8)]
    metres = checked(router, starts, ends, FASTEST)
    beyond_b = np.round(metres[:, -1] - metres[0, -1] * np.arange(1, 9), -1)
    assert len(set(beyond_b)) == 3  # The routes end at B, at C and past C.

    runs, run = [], Search.run
    monkeypatch.setattr(Search, "run", lambda *arguments: runs.append(1) or run(*arguments))
    router.table(starts, ends, FASTEST)
    assert len(runs) <= 2 * len(starts)
