"""Routes under the layers `closures` and `speeds`."""

import random
import re
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import orjson
import pytest

from graphium.errors import InvalidInput
from graphium.layers.anchoring import anchored
from graphium.layers.from_json import Record, draft_of_records
from graphium.layers.records import removals, with_columns
from graphium.routing.request import Criterion, Mode
from tests.support.layered_town import AROUND, DIRECT, START, STEP, TOWN, Roads, on
from tests.support.servers import eventually


@pytest.fixture
def roads(tmp_path):
    return Roads(tmp_path)


def test_a_closure_in_one_direction_and_its_end(roads):
    closure = roads.write("closures", on("BC", directionTow=True))
    assert [roads.steps(trip) for trip in ("AF", "FA", "yx")] == [AROUND, DIRECT, 4]
    roads.apply("closures", removals(closure))
    assert roads.steps("AF") == DIRECT


@pytest.mark.parametrize(
    "place", [{"startShare": 0.4, "endShare": 0.6}, {"startShare": 0.5, "endShare": 0.5}]
)
def test_the_open_parts_of_a_segment_can_still_be_reached(roads, place):
    roads.write("closures", on("BC", **place))
    assert [roads.steps(trip) for trip in ("AF", "Ax", "yF", "xy", "Ay")] == [AROUND, 4, 4, 16, 16]


def test_a_closed_turn_and_a_closed_dead_end(roads):
    roads.write("closures", on("AB", toSegmentId=TOWN.segment("BC")["id"]))
    assert [roads.steps(trip) for trip in ("AF", "FA", "BF")] == [AROUND, DIRECT, 10]
    roads.write("closures", on("CF"))
    assert roads.steps("AF") is None


def test_a_closure_holds_only_in_its_period(roads):
    start = 1_800_000_000_000
    roads.write("closures", on("BC", validFrom=start, validTo=start + 1000))
    moments = [start - 1, start, start + 999, start + 1000, start]
    assert [roads.steps("AF", moment=each) for each in moments] == [
        DIRECT,
        AROUND,
        AROUND,
        DIRECT,
        AROUND,
    ]


def test_speeds_drive_only_the_current_duration_of_motor_traffic(roads):
    current = Criterion.CURRENT_DURATION
    jam = roads.write("speeds", on("BC", directionTow=True, speed=0))
    assert [roads.steps(trip, current) for trip in ("AF", "FA")] == [AROUND, DIRECT]
    assert (
        roads.steps("AF", Criterion.MIN_DURATION) == roads.steps("AF", current, Mode.BIKE) == DIRECT
    )

    roads.apply("speeds", removals(jam))
    assert roads.steps("AF", current) == DIRECT
    roads.write("speeds", on("BDEC", speed=300))  # far faster than the search's bound expected
    assert roads.steps("AF", current) == AROUND


def test_each_stretch_has_the_speed_of_its_newest_record(roads):
    roads.write("speeds", on("BC", speed=72))
    roads.write("speeds", on("BC", speed=36, startShare=0.5))
    route = roads.route("BC", Criterion.CURRENT_DURATION)
    assert route.duration == round(route.length / 2 / 20 + route.length / 2 / 10)


def stored(roads, layer, records):
    """Write records whose fields no check has seen, as an earlier release may have stored them."""
    draft = draft_of_records([Record.model_validate(place) for place, _ in records], "notes")
    data = [orjson.dumps(fields).decode() for _, fields in records]
    draft = with_columns(draft, draft.schema, data=data)
    return roads.apply(layer, anchored(draft, roads.graph, "v1", 1, roads.layer_store.head.seq))


@pytest.mark.parametrize(
    "period",
    [
        {"validFrom": START, "validTo": START + 3_600_000},
        {"valid_from": "15.01.2027 09:00", "Valid to": "2027-01-15T09:00Z"},
        {"validFrom": START // 1000, "validTo": START // 1000 + 3600},
    ],
)
def test_a_speed_holds_only_in_its_period(roads, period):
    stored(roads, "speeds", [(on("BC"), {"speed": 1} | period)])
    moments = [START - 1, START, START + 3_599_999, START + 3_600_000, START]
    steps = [roads.steps("AF", Criterion.CURRENT_DURATION, moment=each) for each in moments]
    assert steps == [DIRECT, AROUND, AROUND, DIRECT, AROUND]


def test_random_speeds_in_random_periods_while_they_are_written(roads):
    dice, written = random.Random(2), []
    usual, metres = TOWN.segment("BC")["calc_speed_tow"], TOWN.segment("BC")["length_cm"] / 100

    def speed(eighth, moment):
        holding = (
            each["speed"]
            for each in reversed(written)
            if each["startShare"] <= eighth / 8 < each["endShare"]
            and each["validFrom"] <= moment < each["validTo"]
        )
        return next(holding, usual)

    for _ in range(25):
        (start, end), (since, until) = (sorted(dice.sample(range(9), 2)) for _ in range(2))
        place = on(dice.choice(["BC", "BC", "AB"]), startShare=start / 8, endShare=end / 8)
        fields = {
            "speed": dice.randint(17, 90),
            "validFrom": START + since,
            "validTo": START + until,
        }
        stored(roads, "speeds", [(place, fields)])
        written += [place | fields] * (place["segmentId"] == on("BC")["segmentId"])
        for moment in dice.sample(range(START - 1, START + 10), 3):
            route = roads.route("BC", Criterion.CURRENT_DURATION, moment=moment)
            seconds = sum(metres / 8 / speed(n, moment) * 3.6 for n in range(8))
            assert route.duration == pytest.approx(seconds, abs=1)


def test_blocked_roads_and_speeds_on_a_satellite(site, graph, tmp_path):
    central = site.central()
    central.client.import_version(TOWN.write(tmp_path / "town.osm"), graph, "v1")
    central.client.activate(graph, "v1")
    (satellite,) = site.satellites("north", graph=graph)
    editor = "feed", central.client.add_user("feed", "editor")
    blocked, coords = (
        f"blockedroads/graphs/{graph}",
        ";".join("{},{}".format(*TOWN.locations[n]) for n in "AF"),
    )

    def steps(**query):
        reply = satellite.http.get(
            f"routing/graphs/{graph}/route", params={"coords": coords} | query
        )
        return round(reply.json()["route"]["length"] / STEP)

    def road(name, **members):
        return {
            "segments": [{"id": TOWN.segment(name)["id"], "linkDirectionForward": True} | members]
        }

    until_2099 = road("BC", validTo="2099-01-01 09:30:00")
    assert central.http.post(blocked, json=until_2099, auth=editor).text == "1"
    eventually(lambda: steps() == AROUND)
    assert satellite.http.get(blocked).json() == until_2099
    assert steps(time=datetime(2099, 2, 1, tzinfo=UTC).isoformat()) == DIRECT
    times = ["2099-01-01T09:29", "2099-01-01T09:30", "2099-01-01T08:30Z"]
    assert [steps(time=time) for time in times] == [AROUND, DIRECT, DIRECT]
    assert central.http.put(blocked, json=road("BDEC"), auth=editor).text == "1"
    eventually(lambda: steps() == 0)
    assert central.http.post(blocked, json=road("BDEC"), auth=editor).text == "1"
    eventually(lambda: steps() == DIRECT)
    assert central.http.delete(blocked, auth=editor).text == "true"
    eventually(lambda: satellite.http.get(blocked).json() == {"segments": []})

    slow = [on("BC", speed=1, since="1.7.2099", until="1.7.2099")]
    with pytest.raises(InvalidInput, match="call it speeds"):
        central.client.write_layer(graph, "Speeds", slow)
    central.client.write_layer(graph, "speeds", slow)
    eventually(lambda: steps(criteria="current_duration", time="2099-07-01") == AROUND)
    options = *coords.split(";"), "--speeds", "--time", "1.7.2099 8:00", "--json"
    found = orjson.loads(satellite.cli("route", f"{graph}@current", *options).stdout)
    assert round(found["length"] / STEP) == AROUND
    assert "need GRAPH@VERSION" in satellite.cli("route", tmp_path / "town.osm", *options).stderr

    # A program's own times and numbers mean what their text does.
    written = central.client.records(graph, "speeds")
    typed = on("BC", speed=Decimal(1), since=datetime(2099, 7, 1), until=date(2099, 7, 1))
    typed["segmentId"] = np.int64(typed["segmentId"])
    central.client.write_layer(graph, "speeds", [typed], mode="replace")
    assert central.client.records(graph, "speeds") == written
    for records, cause in [
        (typed, "must be a list"),
        ([typed | {"speed": np.nan}], "Out of range float"),
        ([typed | {"lanes": {1}}], "no form for {1}"),
    ]:
        with pytest.raises(InvalidInput, match=re.escape(cause)):
            central.client.write_layer(graph, "speeds", records)
