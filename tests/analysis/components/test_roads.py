"""Components of roads, and what closures cut off."""

import json
import random

import pytest

from graphium.analysis.components.cut_off import OpenRoads
from graphium.analysis.components.report import Method
from graphium.analysis.components.roads import road_components
from graphium.graph.schema import Access
from graphium.routing.live.closures import closing
from graphium.routing.request import Mode
from tests.support.maps import Map
from tests.support.random_graphs import tangled_graph
from tests.support.reference_router import Reference
from tests.support.ring_town import DRAWING, TOWN, WAYS


def listed(town, **options):
    names = {row["id"]: name for name, row in town.segments.items()}
    found = road_components(town.graph(), top=99, **options)
    return [{names[member] for member in each.members} for each in found.largest]


def fates(town, *closed, **options):
    graph, names = town.graph(), {row["id"]: name for name, row in town.segments.items()}
    closures = closing(graph, [town.segment(name)["id"] for name in closed])
    found = json.loads(b"".join(OpenRoads(graph, **options).cut_off(graph, closures).geojson()))
    said = {names[f["properties"]["id"]]: f["properties"]["status"] for f in found["features"]}
    assert {name for name, status in said.items() if status == "closed"} == set(closed)
    return {name: status for name, status in said.items() if status != "closed"}


@pytest.mark.parametrize("method", list(Method))
def test_weak_components_are_the_islands(method):
    island = {"PQ", "QR", "RS"}
    assert listed(TOWN, method=method) == [set(WAYS) - island, island]


def test_a_one_way_dead_end_is_apart_for_cars_only():
    town = Map(DRAWING, WAYS | {"EF": "oneway=yes"})
    assert {"EF"} in listed(town, strong=True)
    assert len(listed(town, strong=True, mode=Mode.PEDESTRIAN)) == len(listed(town)) == 2


def test_banned_turns_part_a_strong_component():
    bans = [(way, "B", "BE", "restriction=no_left_turn") for way in ("AB", "BC")]
    found = road_components(Map(DRAWING, WAYS, restrictions=bans).graph())
    assert (found.components, found.weak_components, found.strong_components) == (2, 2, 4)


def test_a_mode_without_roads_has_no_components():
    town = Map("A-B", {"AB": "highway=footway"})
    assert listed(town) == listed(town, strong=True, method=Method.SKETCH) == []
    assert fates(town, "AB") == {}


@pytest.mark.parametrize(
    ("closed", "expected"),
    [
        (["AB"], {}),
        (["EF"], {}),
        (["BE"], {"EF": "cut off"}),
        (["AB", "BC"], {"BE": "cut off", "EF": "cut off"}),
        (["GH"], {"CG": "no way out", "HIC": "no way in"}),
        (["QR", "BE"], {"PQ": "cut off", "EF": "cut off"}),
        (["RS"], {}),
    ],
)
def test_what_closures_cut_off(closed, expected):
    assert fates(TOWN, *closed) == expected


def test_what_was_cut_off_before_is_not_blamed_on_a_closure():
    assert fates(Map(DRAWING, WAYS | {"EF": "oneway=yes"}), "BE") == {}


def test_a_track_is_a_way_round_unless_it_is_left_out():
    town = Map(DRAWING, WAYS | {"FG": "highway=track"})
    assert fates(town, "BE") == {}
    assert fates(town, "BE", tracks=False) == {"EF": "cut off"}


class Plain:
    """Reachability by sets, over the trails of the reference router."""

    def __init__(self, graph, closed=()):
        self.roads = roads = Reference(graph, Access.PRIVATE_CAR)
        arcs = [((id_,), tow) for id_ in roads.rows for tow in (True, False)]
        pending = [arc for arc in arcs if roads.is_open(arc[0][0], arc[1])]
        self.onward = {}
        while pending:
            trail, tow = state = pending.pop()
            if state not in self.onward and trail[-1] not in closed:
                pending += (usual := list(roads.onward(*state)))
                self.onward[state] = [each for each in usual if each[0][-1] not in closed]
                if usual and not self.onward[state] and roads.is_open(trail[-1], not tow):
                    self.onward[state] = [(trail[-1:], not tow)]
        self.reach = {state: self._flood(state) for state in self.onward}
        self.strong = {
            frozenset(other for other in reach if state in self.reach[other])
            for state, reach in self.reach.items()
        }
        self.strong = [states for states in self.strong if len(states) > 1]

    def _flood(self, start):
        seen, pending = {start}, [start]
        while pending:
            pending += (new := set(self.onward[pending.pop()]) - seen)
            seen |= new
        return seen

    def longest(self, among):
        rows = self.roads.rows
        return max(self.strong, key=lambda s: sum(rows[i]["length_cm"] for i in ids(s) & among))

    def served_by(self, main):
        state = next(iter(main))
        return ids(self.reach[state]) & ids(s for s, reach in self.reach.items() if state in reach)


def ids(states):
    return {trail[-1] for trail, _ in states}


@pytest.mark.parametrize("seed", range(6))
def test_against_plain_sets_on_graphs_thick_with_forbidden_paths(seed):
    graph = tangled_graph(120, seed)
    before, (island, *_) = Plain(graph), road_components(graph).largest
    main = before.longest(set(island.members))
    assert set(road_components(graph, strong=True).largest[0].members) == ids(main)

    closed = random.Random(seed).sample(island.members, 12)
    after = Plain(graph, closed)
    expected = before.served_by(main) - after.served_by(after.longest(ids(main))) - set(closed)
    found = OpenRoads(graph).cut_off(graph, closing(graph, closed))
    features = [each["properties"] for each in json.loads(b"".join(found.geojson()))["features"]]
    assert {each["id"] for each in features if each["status"] != "closed"} == expected
    assert found.summary.cut_off == len(expected) > 0
