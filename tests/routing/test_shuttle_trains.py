"""A shuttle train is boarded at its terminals, and not where it crosses a road."""

import pytest

from graphium.osm.rules.modes import CAR
from graphium.routing.options import RouteOptions
from graphium.routing.router import Router
from tests.support.maps import Map

DRAWING = """
            N
    A-B-----X-----C-D
            S
"""
TRAIN, CROSSING = "route=shuttle_train", "railway=level_crossing"


def town(trains, roads, node="", road=""):
    ways = {"AB": "", "CD": ""} | dict.fromkeys(trains, TRAIN) | dict.fromkeys(roads, road)
    return Map(DRAWING, ways, {"X": node})


@pytest.mark.parametrize(
    ("trains", "roads", "node"),
    [
        (["BXC"], ["NXS"], CROSSING),
        (["BXC"], ["NX", "XS"], ""),
        (["BX", "XC"], ["NXS"], ""),
        (["BX", "XC"], ["NX", "XS"], CROSSING),
    ],
)
def test_train_and_road_only_cross(trains, roads, node):
    crossed = town(trains, roads, node)
    assert all(crossed.allows(way, CAR) for way in ("ABXCD", "DCXBA", "NXS"))
    assert not any(crossed.allows(way, CAR) for way in ("NXC", "SXB", "BXN", "CXS"))


@pytest.mark.parametrize(
    ("trains", "roads", "node"),
    [(["BX", "XC"], ["NX", "XS"], ""), (["XC"], ["NXS"], ""), (["XC"], ["NX"], CROSSING)],
)
def test_a_terminal_is_where_a_train_ends(trains, roads, node):
    assert town(trains, roads, node).allows("NXCD", CAR)


@pytest.mark.parametrize("road", ["", "access=private"])
def test_no_route_boards_at_a_level_crossing(road):
    crossed = town(["BXC"], ["NXS"], CROSSING, road)
    router, at = Router.of(crossed.graph().to_batches()), crossed.locations
    assert router.route([at["A"], at["D"]], RouteOptions()).geometry is not None
    assert router.route([at["N"], at["D"]], RouteOptions()).geometry is None
