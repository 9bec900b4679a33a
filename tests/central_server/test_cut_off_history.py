"""The streets that a stored graph's versions and closures cut off, and for how long."""

import json
import random
from dataclasses import replace

import pytest

from central_server.versions import histories
from graphium.errors import InvalidInput, TooLarge
from graphium.util.times import parse_time
from tests.analysis.history.answers import printed
from tests.support.in_process import graphium
from tests.support.maps import Map
from tests.support.needs import real_data
from tests.support.ring_town import DRAWING, TOWN, WAYS

NAMED = {way: f"name={way}, {tags}".rstrip(", ") for way, tags in WAYS.items()}
GONE = "highway=razed"


def month(number):
    return parse_time(f"2020-{number:02}-01")


def during(first, last):
    return {"validFrom": month(first), "validTo": month(last)}


def id_of(way):
    return TOWN.segment(way)["id"]


@pytest.fixture(scope="module")
def central(shared_site):
    return shared_site.central()


@pytest.fixture
def store(central, graph, tmp_path):
    """Import a version for each of some months, and return what lists the history."""

    def store(maps, closures=()):
        for number, ways in maps.items():
            town = ways if isinstance(ways, Map) else replace(TOWN, ways=NAMED | ways)
            file = town.write(tmp_path / f"{number}.osm")
            central.client.import_version(file, graph, f"v{number}", valid_from=month(number))
        if closures:
            central.client.write_layer(graph, "closures", list(closures), "v1")
        months = {month(number): number for number in range(1, 13)}
        return lambda **options: [
            (each.street, months[each.since], months.get(each.until), each.cause)
            for each in central.client.cut_off_history(graph, **options)
        ]

    return store


def test_closures_obey_modes_directions_and_turns(store):
    closures = [
        {"segmentId": id_of("BE"), "modes": "car"} | during(2, 3),
        {"segmentId": id_of("BE"), "directionTow": True} | during(4, 5),
        {"segmentId": id_of("CG"), "toSegmentId": id_of("GH")} | during(6, 7),
    ]
    listed = store({1: {}}, closures)
    cars = [("EF", 2, 3), ("BE", 4, 5), ("EF", 4, 5), ("HIC", 6, 7), ("CG", 6, 7), ("GH", 6, 7)]
    assert [each[:3] for each in listed()] == cars
    assert [each[:3] for each in listed(mode="pedestrian", end="2020-05-15")] == cars[1:3]
    assert listed(start=month(3), end=month(4)) == [
        (way, 4, None, "closures") for way in ("BE", "EF")
    ]


def test_a_street_stays_cut_off_until_a_version_joins_it(store):
    cut = {"BE": GONE}
    renumbered = Map(DRAWING, dict(reversed((NAMED | cut).items())))
    listed = store({1: {}, 2: cut, 3: renumbered, 4: cut | {"FP": ""}, 6: {}, 8: {"QR": GONE}})
    assert listed() == [("EF", 2, 6, "update"), ("PQ", 8, None, "update")]
    assert listed(version="v4") == [("EF", 2, None, "update")]
    assert listed(start=month(5), end=month(7)) == [("EF", 5, 6, "update")]


def test_a_period_goes_on_across_versions_and_causes(store):
    listed = store(
        {1: {}, 3: {"WA": GONE}, 4: {"BE": GONE}, 7: {}},
        [{"segmentId": id_of("BE")} | during(2, 5)],
    )
    assert listed() == [("EF", 2, 7, "closures and update")]


def test_a_period_goes_on_while_the_street_is_closed_itself(central, graph, store):
    closed = [("BE", 2, 4), ("EF", 3, 6), ("EF", 8, 9)]
    listed = store(
        {1: {}, 5: {"WA": GONE}}, [{"segmentId": id_of(w)} | during(a, b) for w, a, b in closed]
    )
    assert listed() == [("EF", 2, 6, "closures")]
    assert central.client.cut_off_history(graph)[0].closed == [(month(3), month(6))]

    def shown(*options):
        return " ".join(central.cli("history", graph, "--mode=car", *options).stdout.split())

    assert "before 2020-02-12T00:00:00Z more than 2d " in shown(
        "--start=2020-02-12", "--end=2020-02-14"
    )
    assert "before" not in shown("--start=2020-02-01")
    assert "window" not in shown("--at=2020-02-12")


def test_planned_periods(central, graph, store):
    plan = {"validFrom": "2200-01-01", "validTo": "2200-01-03T00:00Z", "hours": "10:00-12:00"}
    store({1: {}}, [{"segmentId": id_of("BE")} | plan])
    options = "history", graph, "--mode=car", "--start=2199-12-01"
    assert central.cli(*options, "--end=2200-02-01").stdout.count("2h (planned)") == 2
    with pytest.raises(InvalidInput, match="give an end"):
        central.client.cut_off_history(graph, start="2199-12-01")


@pytest.mark.parametrize("seed", range(3))
def test_each_time_has_what_cutoff_finds_then(central, graph, store, seed):
    chance = random.Random(seed)
    closures = [
        {"segmentId": id_of(way), "directionTow": chance.choice([True, None])}
        | during(*sorted(chance.sample(range(1, 10), 2)))
        for way in chance.sample(list(WAYS), 8)
    ]
    store({1: {}}, closures)
    options = "--mode=car", "--start=2020-01-15", "--end=2020-10-15", "--step=30d", "--json"
    for answer in printed(central.cli("history", graph, *options)):
        found = central.client.cut_off(graph, "v1", time=answer["time"])
        roads = [each["properties"] for each in found["features"]]
        assert answer["cutOff"] == found["summary"]["cutOff"]
        assert set(answer["streets"]) == {r["name"] for r in roads if r["status"] != "closed"}


def test_closures_that_recur_are_followed_within_a_limit(central, graph, store, monkeypatch):
    store({1: {}}, [{"segmentId": id_of("BE"), "hours": "Mo 22:00-05:30"} | during(1, 2)])
    assert central.cli("history", graph, "--mode=bike").stdout.count("7h 30m  closures") == 4
    monkeypatch.setattr(histories, "MAX_ANSWERS", 5)
    with pytest.raises(TooLarge, match="through 5 changes at most"):
        central.client.cut_off_history(graph)
    assert len(central.client.cut_off_history(graph, end="2020-01-15")) == 2


def test_a_closure_in_andorra_cuts_off_arinsal_for_two_days(central, graph, tmp_path):
    file = real_data("osm/extracts/andorra-2021-10-28.osm.pbf")
    central.client.import_version(file, graph, "v1")
    closure = {"validFrom": "2021-11-02T00:00Z", "validTo": "2021-11-04T00:00Z"}
    central.client.write_layer(graph, "closures", [closure | {"segmentId": 25914197148181}], "v1")
    shown = central.cli("history", graph, "--mode", "car").stdout
    assert "CG-5 - Carretera d'Arinsal 1,764 2021-11-02" in " ".join(shown.split())
    assert " 2d " in shown
    days = "--start=2021-11-01", "--end=2021-11-04", "--step=1d", f"--plot={tmp_path}/cut.svg"
    answers = printed(central.cli("history", graph, "--mode", "car", *days, "--json"))
    assert [round(each["kilometres"]) for each in answers] == [0, 20, 20, 0]
    assert "kilometres" in (tmp_path / "cut.svg").read_text()


def test_an_osm_history_is_compared_at_each_step():
    file = real_data("osm/history/andorra.osh.pbf")
    days = "--start=2016-08-01", "--end=2016-09-01", "--step=31d"
    lines = graphium("history", file, "--mode=car", *days, "--json").stdout.splitlines()
    assert [json.loads(line)["streets"] for line in lines] == [[], ["Carrer La Llacuna"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--mode=car", "--live"], "--mode goes with"),
        (["--mode=car", "--at=2020", "--step=1d"], "either --at"),
        (["--mode=car", "--plot=a.png"], "--plot needs a --step"),
        (["--mode=car"], "give a --step"),
        (["--no-tracks", "--at=2020"], "needs --mode"),
    ],
)
def test_options_that_do_not_fit(tmp_path, options, message):
    assert message in graphium("history", TOWN.write(tmp_path / "a.osm"), *options).stderr
