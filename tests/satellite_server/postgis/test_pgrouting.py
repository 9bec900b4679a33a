"""pgRouting on the sink's views, against our own routes."""

import random
from collections import defaultdict

import pytest

from graphium.layers.lsm import RowChange
from graphium.layers.records import removals
from graphium.routing.options import RouteOptions
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Mode
from graphium.routing.router import Router
from tests.support.maps import Map, may_travel
from tests.support.random_graphs import random_graph

TOWN = Map(
    """
    A---B--x--C---D
    |    |     |   |
     E----F------G---H
    |                 |
    I------------------J
    """,
    ways={
        "AB": "",
        "BxC": "",
        "CD": "highway=steps",
        "AEI": "",
        "BF": "",
        "CG": "",
        "DH": "",
        "EFGH": "oneway=yes, oneway:bicycle=no",
        "HJ": "",
        "IJ": "highway=primary, maxspeed=100, hgv=no",
    },
    nodes={"x": "barrier=bollard"},
)
BANS = Map(
    """
    A--B--C--D
       |  |   |
       E--F----G
    """,
    ways=dict.fromkeys(("AB", "BC", "CD", "BE", "CF", "DG", "EF", "FG"), ""),
    restrictions=[
        ("AB", "B", "BE", "restriction=no_right_turn, except=bicycle"),
        ("FG", "EF", "BE", "restriction=no_right_turn"),
    ],
)
EDGES = "SELECT id, source, target, cost_m AS cost, reverse_cost_m AS reverse_cost FROM edges_{}"


def legs(rig, start, end, mode, trsp=False, edges=EDGES):
    """Return the segment, its direction and its cost for each step from one vertex to another."""
    queries = [edges.format(mode), *[f"SELECT path, cost FROM restrictions_{mode}"] * trsp]
    search = "pgr_trsp(%s::text, %s::text" if trsp else "pgr_dijkstra(%s::text"
    return rig.rows(
        f"""SELECT edge, node = source, route.cost FROM {search}, %s::bigint, %s::bigint) AS route
        JOIN edges_{mode} ON id = edge ORDER BY seq""",
        *(*queries, start, end),
    )


def walk(rig, town, trip, mode="car", trsp=False):
    """Return the junctions on the shortest route between two."""
    names = {row["id"]: name for name, row in town.segments.items()}
    steps = legs(rig, *map(ord, trip), mode, trsp)
    return steps and trip[0] + "".join(names[id][-1 if tow else 0] for id, tow, _ in steps)


def seconds_by_columns(segment_id, is_tow, mode):
    (row,) = (row for row in TOWN.segments.values() if row["id"] == segment_id)
    speed = row["calc_speed_tow" if is_tow else "calc_speed_bkw"]
    return row["length_cm"] * 0.036 / min(speed, PROFILES[mode].top_speed)


def test_dijkstra_finds_our_shortest_routes_and_takes_its_seconds_from_the_columns(rig):
    rig.serve(TOWN.graph())
    router = Router.of(TOWN.graph().to_batches())
    fastest = "SELECT id, source, target, cost, reverse_cost FROM edges_{}"
    for mode in Mode:
        for trip in "AC", "CA", "HE", "BD", "IJ":
            points = [TOWN.locations[name] for name in trip]
            ends = [rig.column("SELECT vertex(%s, %s, %s)", mode.value, *at)[0] for at in points]
            assert ends == list(map(ord, trip))
            ours = router.route(points, RouteOptions(mode))
            arcs = [(each.id, each.link_direction_forward) for each in ours.segments]
            steps = legs(rig, *ends, mode)
            assert [step[:2] for step in steps] == arcs, (mode, trip)
            assert sum(step[2] for step in steps) == pytest.approx(ours.length, abs=0.51)
            for *arc, cost in legs(rig, *ends, mode, edges=fastest):
                assert cost == pytest.approx(seconds_by_columns(*arc, mode), abs=0.01)

    assert [walk(rig, TOWN, "AC", mode) for mode in ("car", "bike")] == ["ABFGC", "ABxC"]
    assert [walk(rig, TOWN, "HE", mode) for mode in ("car", "truck", "bike")] == [
        "HJIE",
        [],
        "HGFE",
    ]


def test_a_barrier_can_be_reached_from_either_side(rig):
    rig.serve(TOWN.graph())
    lon, lat = TOWN.locations["x"]
    for offset, last in (-1e-4, "Bx"), (1e-4, "xC"):
        (side,) = rig.column("SELECT vertex('car', %s, %s)", lon + offset, lat)
        assert legs(rig, ord("A"), side, "car")[-1][0] == TOWN.segment(last)["id"]


def test_trsp_obeys_the_bans_that_dijkstra_cannot(rig):
    rig.serve(BANS.graph())
    assert walk(rig, BANS, "AE") == walk(rig, BANS, "AE", "bike", trsp=True) == "ABE"
    assert walk(rig, BANS, "AE", trsp=True) == "ABCFE"
    path = [BANS.segment(name)["id"] for name in ("FG", "EF", "BE")]
    assert path in rig.column("SELECT path FROM restrictions_car")
    assert rig.column("SELECT path FROM restrictions_pedestrian") == []


def test_closures_hold_in_their_direction_and_period(rig):
    delivery = rig.serve(BANS.graph())
    on = {"segmentId": BANS.segment("BC")["id"]}
    rig.write(
        delivery, "closures", on | {"validTo": "2001-01-01"}, on | {"validFrom": "2999-01-01"}
    )
    assert walk(rig, BANS, "BC") == "BC"

    closure = rig.write(delivery, "closures", on | {"directionTow": True, "validTo": "2999-01-01"})
    assert [walk(rig, BANS, trip) for trip in ("BC", "CB")] == ["BEFC", "CB"]
    rig.apply(delivery, "closures", RowChange(removals(closure)))
    rig.write(delivery, "closures", on | {"toSegmentId": BANS.segment("CD")["id"]})
    assert walk(rig, BANS, "BD", trsp=True) == "BEFCD"


@pytest.mark.parametrize("mode", [Mode.CAR, Mode.PEDESTRIAN])
def test_vertices_and_restrictions_allow_the_turns_of_a_random_graph(rig, mode):
    graph = random_graph(600, seed=3)
    rig.serve(graph)
    rows, access = {row["id"]: row for row in graph.to_pylist()}, PROFILES[mode].access
    arriving, leaving = defaultdict(list), defaultdict(list)
    for id, source, target, cost, reverse_cost in rig.rows(EDGES.format(mode)):
        for tow, start, end, price in (
            (True, source, target, cost),
            (False, target, source, reverse_cost),
        ):
            if price >= 0:
                leaving[start].append((id, tow))
                arriving[end].append((id, tow))
    offered = {(a, b) for at in arriving for a in arriving[at] for b in leaving[at] if a[0] != b[0]}
    legal = {
        ((row["id"], turn["from_tow"]), (turn["to_id"], turn["to_tow"]))
        for row in rows.values()
        for turn in row["connections"]
        if turn["access"] & access
    }
    paths = set(map(tuple, rig.column(f"SELECT path FROM restrictions_{mode}")))
    assert legal <= offered
    assert {(a[0], b[0]) for a, b in offered - legal} == {path for path in paths if len(path) == 2}
    assert len(paths) > 10

    draw, found = random.Random(1), 0
    for _ in range(25):
        steps = legs(rig, *draw.sample(sorted(leaving), 2), mode, trsp=True)
        assert may_travel([(rows[id], tow) for id, tow, _ in steps], access)
        found += bool(steps)
    assert found > 10
