"""The sentences that a driver reads."""

import pytest

from graphium.osrm.guidance.directions import find_route
from graphium.routing.options import RouteOptions
from graphium.routing.router import Router
from tests.support.maps import Map

MOTORWAY = "highway=motorway, ref=A1"
CASES = {
    "a ferry": (
        Map(
            "A--B-----C--D",
            {"AB": "name=Quay", "BC": "route=ferry, motorcar=yes, name=Gozo", "CD": "name=Hill"},
        ),
        ["Head east on Quay", "Take the ferry Gozo", "Leave the ferry onto Hill"],
    ),
    "a roundabout": (
        Map(
            """
                G
            A-B   F-D
                E
                C
            """,
            {"AB": "", "BEFGB": "junction=roundabout", "EC": "", "FD": "name=High Street"},
            step=0.0002,
        ),
        [
            "Head east",
            "At the roundabout, take exit 2 onto High Street",
            "Leave the roundabout onto High Street",
        ],
    ),
    "a motorway exit": (
        Map(
            """
            A-----B-------C
                          D
            """,
            {
                "AB": MOTORWAY,
                "BC": MOTORWAY,
                "BD": "highway=motorway_link, oneway=yes, destination=Mosta",
            },
        ),
        ["Head east on A1", "Take the exit on the right towards Mosta"],
    ),
    "a street that turns": (
        Map(
            """
                D
            A---B---C
            """,
            {"ABD": "name=Elm Row", "BC": "name=Ash Row"},
        ),
        ["Head east on Elm Row", "Turn left to stay on Elm Row"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_instructions(case):
    town, expected = CASES[case]
    router, ends = Router.of(town.graph().to_batches()), [town.locations[name] for name in "AD"]
    route = find_route(router, ends, RouteOptions(), steps=True)
    assert [step.instruction for step in route.steps] == [*expected, "Arrive at the destination"]
