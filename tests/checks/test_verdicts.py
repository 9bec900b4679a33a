"""Each check on drawn maps."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from graphium.checks.restrictions import banned_turns
from graphium.graph.schema import Access
from tests.checks.judged import failed, verdicts, ways
from tests.support.maps import Map
from tests.support.random_graphs import random_graph

TOWN = Map(
    """
    A---B---C-D---E
    |   |   | |   |
    F---G---H I---J
    """,
    ways=dict.fromkeys(["AB", "BC", "AF", "BG", "CH", "FG", "GH", "DEJID", "CD"], ""),
)
NO_RIGHT = ("AB", "B", "BG", "restriction=no_right_turn")


def without(town, *names):
    """The ways stay, as no roads, so that all keep their ids."""
    return changed(town, **dict.fromkeys(names, "highway=proposed"))


def changed(town, **ways):
    return replace(town, ways=town.ways | ways)


def judged(old, new, *routes, **thresholds):
    return verdicts(old.graph(), new.graph(), routes, **thresholds)


def trip(nodes, **options):
    return {"name": "trip", "points": [TOWN.locations[node] for node in nodes], **options}


def test_a_version_that_only_grows_passes():
    found = judged(TOWN, changed(TOWN, HI=""), trip("AJ"))
    assert {title: verdict.value for title, verdict in found.items()} == {
        "length-lost": 0,
        "roads-gone": 0,
        "roads-displaced": 0,
        "restrictions-lost": None,
        "network-left": 0,
        "network-closed": 0,
        "route-longer trip": 0,
    }
    assert found["restrictions-lost"].message == "the current version bans no turns"


def test_verdicts_name_streets():
    named = changed(TOWN, CD="name=Bridge Street", DEJID="name=The Ring", BG="name=Short Cut")
    found = judged(named, without(named, "CD", "AB", "FG", "GH"))
    assert found["roads-gone"].message.endswith(": Bridge Street, way/1, way/6 and 1 more")
    found = judged(named, changed(named, CD="name=Bridge Street, motor_vehicle=no"))
    assert found["network-left"].message.endswith("are cut off: The Ring")
    assert found["network-closed"].message.endswith("are closed to cars: Bridge Street")
    assert "(see Bridge Street, way 9, " in str(found["network-left"])


def test_lost_length_names_the_longest_ways_first():
    found = judged(TOWN, without(TOWN, "BG", "FG"))
    assert failed(found) == {"length-lost", "roads-gone"}
    assert found["length-lost"].value == pytest.approx(100 * 6 / 36, rel=0.01)
    assert ways(found["length-lost"]) == [TOWN.way_id("FG"), TOWN.way_id("BG")]


def test_a_threshold_decides_and_none_turns_a_check_off():
    found = judged(TOWN, without(TOWN, "BG"), length_lost=6, roads_gone=None)
    assert not failed(found)
    assert (found["roads-gone"].outcome, found["roads-gone"].value) == ("skipped", None)
    assert failed(judged(TOWN, without(TOWN, "BG"), length_lost=5)) == {"length-lost"}


def test_a_lost_restriction_is_found_at_its_junction():
    verdict = judged(replace(TOWN, restrictions=[NO_RIGHT]), TOWN)["restrictions-lost"]
    assert (verdict.outcome, verdict.value) == ("failed", 100)
    (place,) = verdict.places
    assert (place.way_id, (place.lon, place.lat)) == (TOWN.way_id("AB"), TOWN.locations["B"])


@pytest.mark.parametrize(
    ("change", "count"),
    [
        ({}, 0),
        ({"nodes": {"B": "barrier=bollard", "D": "barrier=wall"}}, 0),
        ({"ways": TOWN.ways | {"BG": "oneway=yes", "AF": "highway=footway"}}, 0),
        ({"restrictions": [NO_RIGHT]}, 1),
        ({"restrictions": [("AB", "B", "BG", "restriction:hgv=no_right_turn")]}, 1),
        ({"restrictions": [("AB", "B", "BG", "restriction=only_right_turn")]}, 1),
        ({"restrictions": [("AB", "BG", "FG", "restriction=no_u_turn")]}, 1),
    ],
)
def test_only_restrictions_count_as_banned_turns(change, count):
    assert banned_turns(replace(TOWN, **change).graph()).sum() == count


def test_a_small_graph_may_lose_a_few_restrictions_unless_the_threshold_is_zero():
    other = ("FG", "G", "BG", "restriction=no_left_turn")
    old, new = (replace(TOWN, restrictions=each) for each in ([NO_RIGHT, other], [other]))
    assert not failed(judged(old, new))
    assert failed(judged(old, new, restrictions_lost=0)) == {"restrictions-lost"}


@pytest.mark.parametrize(
    "new",
    [
        without(TOWN, "CD"),
        changed(TOWN, CD="oneway=yes"),
        changed(TOWN, CD="access=no"),
        changed(TOWN, CD="highway=track"),
        replace(
            TOWN, restrictions=[(way, "C", "CD", "restriction=no_entry") for way in ("BC", "CH")]
        ),
        replace(
            TOWN,
            restrictions=[
                ("AB", "BC", "CD", "restriction=no_straight_on"),
                ("BG", "BC", "CD", "restriction=no_right_turn"),
                ("GH", "CH", "CD", "restriction=no_right_turn"),
            ],
        ),
    ],
    ids=["removed", "one way", "closed", "a track", "banned turns", "forbidden paths"],
)
def test_a_quarter_that_is_cut_off_has_left_the_network(new):
    verdict = judged(TOWN, new)["network-left"]
    assert verdict.outcome == "failed"
    assert 33 < verdict.value < 40
    assert ways(verdict)[0] == TOWN.way_id("CD")


def test_an_island_that_outgrows_the_network_cuts_nothing_off():
    old = replace(without(TOWN, "CD"), drawing=TOWN.drawing + "\n    " + " " * 40 + "K")
    assert judged(old, changed(old, JK=""))["network-left"].value == 0


def test_closing_every_road_to_cars_fails():
    found = judged(TOWN, changed(TOWN, **dict.fromkeys(TOWN.ways, "motor_vehicle=no")))
    assert failed(found) == {"network-closed"}
    assert found["network-closed"].value == 100


@pytest.mark.parametrize("seed", range(4))
def test_what_leaves_the_network_agrees_with_a_plain_search(seed):
    def plain(table):
        return table.set_column(
            table.schema.get_field_index("forbidden_paths"),
            "forbidden_paths",
            pa.array([[]] * len(table), table["forbidden_paths"].type),
        )

    def network(rows):
        onward = defaultdict(set)
        for row in rows.values():
            for turn in row["connections"]:
                if turn["access"] & Access.PRIVATE_CAR:
                    onward[row["id"], turn["from_tow"]].add((turn["to_id"], turn["to_tow"]))
        reach = {arc: reachable(onward, arc) for arc in list(onward)}
        parts = [{b[0] for b in reach[a] if a in reach.get(b, ())} for a in reach]
        return max(parts, key=lambda ids: sum(rows[id_]["length_cm"] for id_ in ids))

    old = plain(random_graph(300, seed))
    new = old.filter(np.random.default_rng(seed).random(len(old)) > 0.03)
    before, after = ({row["id"]: row for row in table.to_pylist()} for table in (old, new))
    for row in after.values():
        row["connections"] = [turn for turn in row["connections"] if turn["to_id"] in after]
    inside = network(before)
    left = sum(before[id_]["length_cm"] for id_ in (inside & after.keys()) - network(after))
    expected = 100 * left / sum(before[id_]["length_cm"] for id_ in inside)
    new = pa.Table.from_pylist(list(after.values()), old.schema)
    assert verdicts(old, new)["network-left"].value == pytest.approx(expected, rel=1e-3)


def reachable(onward, arc):
    found, pending = set(), [arc]
    while pending:
        fresh = onward[pending.pop()] - found
        found |= fresh
        pending += fresh
    return found


def test_a_longer_route_names_the_road_that_it_lost():
    verdict = judged(TOWN, without(TOWN, "BC"), trip("AC"))["route-longer trip"]
    assert (verdict.outcome, verdict.threshold) == ("failed", 20)
    assert verdict.value == pytest.approx(50, rel=0.01)
    assert ways(verdict)[0] == TOWN.way_id("BC")


def test_a_route_is_judged_for_its_own_mode():
    new = changed(TOWN, BC="motor_vehicle=no")
    assert judged(TOWN, new, trip("AC", mode="bike"))["route-longer trip"].outcome == "passed"
    assert judged(TOWN, new, trip("AC"))["route-longer trip"].outcome == "failed"


@pytest.mark.parametrize(
    ("gone", "cause"), [("CD", "no way through"), ("DEJID", "no nearer to point 2")]
)
def test_a_route_that_no_longer_arrives_is_broken(gone, cause):
    verdict = judged(TOWN, without(TOWN, gone), trip("AJ"))["route-longer trip"]
    assert (verdict.outcome, verdict.value) == ("failed", None)
    assert cause in verdict.message
    assert ways(verdict)[0] == TOWN.way_id(gone)


def test_a_route_that_the_current_version_lacks_must_exist_on_the_new():
    afar = {"name": "afar", "points": [(0, 9), (0, 9.01)]}
    found = judged(without(TOWN, "CD"), TOWN, trip("AJ"), afar)
    outcomes = [found[f"route-longer {name}"].outcome for name in ("trip", "afar")]
    assert outcomes == ["passed", "failed"]
    assert "more than 1000 m from any road" in found["route-longer afar"].message
