"""An alternative is another way to go, and not the best route with detours."""

from functools import partial

from graphium.layers.lsm import EMPTY
from graphium.osrm.alternatives import alternatives
from graphium.osrm.leg_geometry import LegGeometry
from graphium.routing.options import RouteOptions
from graphium.routing.router import Router
from tests.support.maps import Map

DRAWING = """
         X                       Y
    A-B-----C-----D-----------------------------E---------------------F

                                 Z
"""


def routes(ways, wanted):
    town = Map(DRAWING, dict.fromkeys(ways, ""))
    router = Router.of(town.graph().to_batches())
    find = partial(router.find, [town.locations[name] for name in "AF"], RouteOptions(), EMPTY)
    legs = alternatives(find, find().legs, wanted)
    return ["".join(map(chr, LegGeometry.of(router, leg).nodes(router.graph))) for leg in legs]


def test_alternatives_come_in_order_and_leave_out_a_short_detour():
    ways = ["ABCDEF", "BXC", "DYE", "DZE"]
    assert routes(ways, 1) == ["ABCDYEF"]
    assert routes(ways, 3) == ["ABCDYEF", "ABCDZEF"]


def test_a_short_detour_alone_is_no_alternative():
    assert routes(["ABCDEF", "BXC"], 3) == []
