"""Routes under the layers `closures` and `speeds`."""

import re
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import orjson
import pyarrow as pa
import pytest

from graphium.errors import InvalidInput
from graphium.layers.anchoring import anchored
from graphium.layers.from_json import Record, draft_of_records
from graphium.layers.records import removals, with_columns
from graphium.layers.scopes import Scope
from graphium.routing.live.schedules import schedules_of
from graphium.routing.request import Criterion, Mode
from graphium.util.times import EARLIEST, LATEST, parse_time
from tests.support.layered_town import AROUND, DIRECT, HOUR, START, STEP, TOWN, Roads, on
from tests.support.servers import eventually

# It takes some seconds to get from A to B.
DEPARTURES = [START + ms for ms in (-120_000, -1, HOUR - 120_000, HOUR - 1, 0)]
IN_THE_HOUR = [DIRECT, AROUND, AROUND, DIRECT, AROUND]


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
    roads.write("closures", on("BC", validFrom=START, validTo=START + HOUR))
    assert [roads.steps("AF", moment=each) for each in DEPARTURES] == IN_THE_HOUR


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


def test_a_closure_for_some_modes_and_hours(roads):
    roads.write("closures", on("BC", modes="truck, foot", hours="Fr 09:00-10:00"))
    closed = [Mode.TRUCK, Mode.PEDESTRIAN, Mode.PEDESTRIAN_BARRIERFREE]
    assert [m for m in Mode if roads.steps("AF", mode=m, moment=START) == AROUND] == closed
    hours = [-1, 0.5, 1, 24, 7 * 24]
    steps = [roads.steps("AF", mode=Mode.TRUCK, moment=START + each * HOUR) for each in hours]
    assert steps == [DIRECT, AROUND, DIRECT, DIRECT, AROUND]


def test_a_turn_closes_as_the_traveller_gets_there(roads):
    turn = on("AB", toSegmentId=TOWN.segment("BC")["id"], hours="09:00-10:00")
    roads.write("closures", turn)
    assert [roads.steps("AF", moment=START - ms) for ms in (120_000, 1000)] == [DIRECT, AROUND]


def test_hours_follow_the_clocks_and_the_holidays_of_the_place():
    points = [(16.37, 48.21), (-84.39, 33.75)]  # Vienna and Atlanta
    lons, lats = ([[round(at * 1e7)] * 2 for at in each] for each in zip(*points, strict=True))
    graph, records = (
        pa.table({"id": [1, 2], "lons": lons, "lats": lats}),
        pa.table({"segment_id": [1, 2]}),
    )

    def holds(hours, time):
        numbers, schedules = schedules_of(records, [Scope((), hours)], np.zeros(2, int), graph)
        return [len(schedules[n].during(parse_time(time), parse_time(time) + 1)) for n in numbers]

    times = "2027-01-15T07:30Z", "2027-07-15T06:30Z", "2027-07-15T07:30Z", "2027-07-15T12:30Z"
    assert [holds("08:00-09:00", time) for time in times] == [[1, 0], [1, 0], [0, 0], [0, 1]]
    assert [holds("PH", f"2027-{day}T12:00Z") for day in ("10-26", "11-25")] == [[1, 0], [0, 1]]
    assert holds("sunset-sunrise", "2027-07-15T05:00Z") == [0, 1]


@pytest.mark.parametrize("moment", [EARLIEST, 0, LATEST])
def test_hours_at_the_ends_of_time(roads, moment):
    roads.write("closures", on("AB", hours="2027 Mo"))
    roads.write("speeds", on("BC", hours="2027 Mo", speed=1))
    assert roads.steps("AF", Criterion.CURRENT_DURATION, moment=moment) == DIRECT


def test_a_profile_and_a_speed_for_bikes(roads):
    def steps(mode, hours):
        return roads.steps("AF", Criterion.CURRENT_DURATION, mode, START + hours * HOUR)

    profile = [on("BC", hours=f"Fr {h}:00-{h + 1}:00", speed=h % 2 or 50) for h in range(24)]
    roads.write("speeds", *profile, on("BC", modes="bike", hours="Sa", speed=2))
    assert [steps(Mode.CAR, hours) for hours in (0, 1, 2, 24)] == [AROUND, DIRECT, AROUND, DIRECT]
    assert [steps(Mode.BIKE, hours) for hours in (0, 24)] == [DIRECT, AROUND]


def test_stored_fields_named_modes_and_hours_limit_nothing(roads):
    own = {"modes": "truck", "mode": "bike", "hours": "Su"}
    stored(roads, "speeds", [(on("BC"), own | {"speed": 1})])
    assert roads.steps("AF", Criterion.CURRENT_DURATION, moment=START) == AROUND
    stored(roads, "closures", [(on("BC"), own)])
    assert roads.steps("AF", moment=START) == AROUND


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
    steps = [roads.steps("AF", Criterion.CURRENT_DURATION, moment=each) for each in DEPARTURES]
    assert steps == IN_THE_HOUR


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
    options = *coords.split(";"), "--fastest", "--time", "1.7.2099 8:00", "--json"
    found = orjson.loads(satellite.cli("route", f"{graph}@current", *options).stdout)
    assert round(found["length"] / STEP) == AROUND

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
