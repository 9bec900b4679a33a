"""What an update cuts off and joins, and the roads that `cutoff --close` takes."""

import json
import random
from dataclasses import replace

import pytest

from graphium.analysis.components.cut_off import OpenRoads, cut_off_by_update
from graphium.conversion import read
from graphium.routing.live.closures import closing
from graphium.routing.request import Mode
from tests.checks.judged import verdicts
from tests.support.in_process import graphium
from tests.support.maps import Map
from tests.support.needs import real_data
from tests.support.ring_town import DRAWING, TOWN, WAYS

GONE = "highway=razed"


def test_the_streets_that_an_update_closes_are_named(tmp_path):
    new = town(BE="name=Gate Road, motor_vehicle=no").write(tmp_path / "new.osm")
    shown = graphium("cutoff", TOWN.write(tmp_path / "old.osm"), new).stdout
    assert "Gate Road closed" in " ".join(shown.split())


def town(**ways):
    return replace(TOWN, ways=WAYS | ways)


def fates(old, new, **options):
    found = cut_off_by_update(old.graph(), new.graph(), **options)
    return {
        chr(row["node_ids"][0]) + chr(row["node_ids"][-1]): fate
        for fate, marked in found.fates.items()
        for row in found.graph.filter(marked).to_pylist()
    }


@pytest.mark.parametrize(
    ("ways", "expected"),
    [
        ({}, {}),
        ({"AB": GONE}, {}),
        ({"BE": GONE}, {"EF": "cut off"}),
        ({"BE": "motor_vehicle=no"}, {"BE": "closed", "EF": "cut off"}),
        ({"BE": "oneway=yes"}, {"BE": "no way out", "EF": "no way out"}),
        ({"GH": GONE}, {"CG": "no way out", "HC": "no way in"}),
        ({"QR": GONE}, {"PQ": "cut off"}),
        ({"GP": ""}, dict.fromkeys(["PQ", "QR", "RS"], "joined")),
        ({"GP": "oneway=yes"}, {}),
        ({"BE": GONE, "FP": ""}, {"EF": "cut off"}),
    ],
)
def test_what_an_update_does(ways, expected):
    assert fates(TOWN, town(**ways)) == expected


def test_a_street_is_joined_again_although_its_id_has_changed():
    split = town(BE="", FG="highway=footway", EG="highway=footway")
    renumbered = Map(DRAWING, dict(reversed(split.ways.items())))
    assert fates(town(BE=GONE), renumbered) == {"EF": "joined"}
    assert fates(TOWN, town(BE="motor_vehicle=no"), mode=Mode.BIKE) == {}


def test_new_turn_bans_cut_off():
    bans = [(way, "B", "BE", "restriction=no_left_turn") for way in ("AB", "BC")]
    banned = replace(TOWN, restrictions=bans)
    assert fates(TOWN, banned) == {"BE": "no way in", "EF": "no way in"}
    assert fates(banned, TOWN) == {"BE": "joined", "EF": "joined"}


@pytest.mark.parametrize("seed", range(8))
def test_removing_roads_cuts_off_what_closing_them_does(seed):
    names = random.Random(seed).sample(["WA", "AB", "BC", "CD", "DA", "BE", "DK", "QR"], 3)
    graph, new = TOWN.graph(), town(**dict.fromkeys(names, GONE))
    closures = closing(graph, [TOWN.segment(name)["id"] for name in names])
    closed = OpenRoads(graph).cut_off(graph, closures).summary
    removed = cut_off_by_update(graph, new.graph()).summary
    assert (removed.cut_off, removed.cut_off_length) == (closed.cut_off, closed.cut_off_length)
    assert cut_off_by_update(new.graph(), graph).summary.joined == closed.cut_off


def test_andorras_september_cuts_off_carrer_la_llacuna():
    old, new = (real_data(f"osm/series/andorra-2016-{month}-01.osm.pbf") for month in ("08", "09"))
    shown = graphium("cutoff", old, new).stdout
    assert "Cut off: 1 segment, 0.04 km. Joined: 0 segments" in shown
    assert "Carrer La Llacuna  cut off" in shown
    verdict = verdicts(read(old), read(new))["network-left"]
    assert verdict.message.endswith("are cut off: Carrer La Llacuna")


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    names = {"BE": "Mill Lane, North", "EF": "Mill Lane", "AB": "Church Road", "RS": "Church Road"}
    named = town(**{way: f"name={name.replace(',', '%2C')}" for way, name in names.items()})
    path = named.write(tmp_path_factory.mktemp("close") / "town.osm")
    path.write_text(path.read_text().replace("%2C", ","))
    return path


def closed_by(file, *roads):
    done = graphium("cutoff", file, "--json", *(f"--close={road}" for road in roads))
    names = {row["id"]: name for name, row in TOWN.segments.items()}
    roads = [each["properties"] for each in json.loads(done.stdout)["features"]]
    return {names[road["id"]] for road in roads if road["status"] == "closed"}


def test_close_takes_ids_ways_and_names(file):
    assert closed_by(file, f"way/1,{TOWN.segment('DK')['id']}", "way/3") == {"WA", "DK", "BC"}
    assert closed_by(file, "mill lane") == {"EF"}
    assert closed_by(file, "Mill Lane, North") == closed_by(file, "north") == {"BE"}


def test_an_ambiguous_name_lists_choices_that_can_be_given(file):
    done = graphium("cutoff", file, "--close", "Church Road")
    choices = done.stderr.split('"')[1::2]
    assert done.returncode == 1
    assert [closed_by(file, choice) for choice in choices] == [{"RS"}, {"AB"}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--close=High Street"], "no street has such a name"),
        (["--close=way/99"], "no way with that id"),
        (["--close=99"], "no segment with that id"),
        (["--close=1"], "takes as way/1"),
        (["osm"], "write osm@current"),
        ([f"--close={2**63}"], "no id is that large"),
        (["other.osm", "--close=way/1"], "leave out --close"),
    ],
)
def test_what_cannot_be_closed(file, arguments, message):
    assert message in graphium("cutoff", file, *arguments).stderr
