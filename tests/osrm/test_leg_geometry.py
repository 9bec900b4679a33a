"""The points of a leg and their nodes, between random places."""

import random

import numpy as np
import pyarrow as pa
import pytest

from graphium.osrm.leg_geometry import LegGeometry
from graphium.routing.results import joined
from graphium.routing.router import Router
from tests.support.maps import Map

TOWN = Map(
    """
    A--b--c--D--e--F
    |        |     |
    g        h     i
    |        |     |
    J---k----L--m--N
    """,
    dict.fromkeys(["AbcDeF", "JkLmN", "AgJ", "LhD", "FiN"], ""),
)


def test_the_points_of_joined_legs_are_at_their_nodes():
    router, chance = Router.of(TOWN.graph().to_batches()), random.Random(1)
    for _ in range(50):
        places = [(9 + chance.uniform(0, 0.015), -chance.uniform(0, 0.004)) for _ in range(2)]
        places.insert(chance.randrange(3), chance.choice(list(TOWN.locations.values())))
        found = router.find(places)
        geometry = LegGeometry.of(router, joined(found.legs))
        points, nodes = geometry.points / 1e7, geometry.nodes(router.graph)
        ends = [(stop.lon, stop.lat) for stop in found.stops[::2]]
        assert np.allclose(points[[0, -1]], ends, rtol=0, atol=2e-7)
        for point, node in zip(points[1:-1].tolist(), nodes[1:-1], strict=True):
            via = found.stops[1].lon, found.stops[1].lat
            assert any(
                point == pytest.approx(place, abs=2e-7)
                for place in (TOWN.locations[chr(node)], via)
            )
        metres = sum(leg.metres.sum() for leg in found.legs)
        assert geometry.apportion(geometry.leg.metres).sum() == pytest.approx(metres)


def test_a_point_that_the_source_gave_no_node_has_0():
    rows = [
        row | {"node_ids": row["node_ids"][:: len(row["node_ids"]) - 1]}
        for row in TOWN.segments.values()
    ]
    router = Router.of(pa.Table.from_pylist(rows, TOWN.graph().schema).to_batches())
    (leg,) = router.find([TOWN.locations[name] for name in "FA"]).legs
    assert LegGeometry.of(router, leg).nodes(router.graph).tolist() == [
        ord("F"),
        0,
        ord("D"),
        0,
        0,
        ord("A"),
    ]
