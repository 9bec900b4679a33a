"""A record means the same in JSON, CSV and Parquet: its place, its period and its own fields."""

import csv
import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphium.errors import InvalidInput, Unprocessable
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.anchoring import anchored
from graphium.layers.from_json import Record, draft_of_records
from graphium.layers.scopes import MODES
from graphium.routing.live.periods import zone_of_segment
from graphium.routing.request import Mode
from graphium.util.time_parsing import TimeUnit
from graphium.util.times import local_text
from tests.support.loading import draft_of_file

VIENNA, ATLANTA = 1, 2
BORDER_ROAD = [-7.16, -6.97, -6.96], [38.88] * 3  # from Portugal into Spain
ROADS = pa.table(
    {
        "id": [VIENNA, ATLANTA],
        "lons": [[int(lon * UNITS_PER_DEGREE)] * 2 for lon in (16.37, -84.39)],
        "lats": [[int(lat * UNITS_PER_DEGREE)] * 2 for lat in (48.21, 33.75)],
    }
)


def instant(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


def saved(path, rows):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return path


def stored(draft):
    rows = anchored(draft, ROADS, "v1", 1, 0).to_pylist()
    return [(r["direction_tow"], r["start"], r["end"], json.loads(r["data"])) for r in rows]


def of_file(path, layer, **options):
    return stored(draft_of_file(path, layer, **options))


@pytest.fixture(params=[".json", ".csv", ".parquet"])
def write(request, tmp_path):
    def write(layer, *rows, **options):
        rows = [{"id": VIENNA} | row for row in rows]
        if request.param == ".json":
            return stored(draft_of_records(map(Record.model_validate, rows), layer, **options))
        return of_file(saved(tmp_path / f"records{request.param}", rows), layer, **options)

    return write


@pytest.mark.parametrize("erasing", [False, True])
@pytest.mark.parametrize(
    "place",
    [
        {"directionTow": False, "startShare": 0.25, "endShare": 0.5},
        {"direction_tow": 0, "start_share": 0.25, "End Share": 0.5},
        {"direction": "bkw", "start": "25%", "end": 0.5},
        {"linkDirectionForward": False, "start": 0.25, "end": 0.5},
        {"Dir": "Backward", "start": 0.25, "endShare": 0.5},
    ],
)
def test_every_spelling_of_a_place(write, place, erasing):
    assert write("closures", place, erasing=erasing) == [(False, 0.25, 0.5, {})]


@pytest.mark.parametrize("layer", ["tolls", "closures"])
def test_beside_its_long_name_a_short_one_is_an_own_field(write, layer):
    own = {"direction": "north", "start": "Ring", "end": 0.5}
    place = {"directionTow": None, "startShare": 0, "endShare": 1}
    assert write(layer, own | place) == [(None, 0, 1, own)]


def test_a_short_name_with_another_meaning_is_refused(write):
    with pytest.raises((InvalidInput, ValueError), match=r"end is '2020-01-01'.*rename"):
        write("closures", {"end": "2020-01-01"})


@pytest.mark.parametrize("erasing", [False, True])
@pytest.mark.parametrize(
    ("layer", "own", "kind"),
    [
        ("closures", {"from": "2020-01-01", "to": "2020-02-01"}, "time"),
        ("closures", {"start_date": 43831}, "time"),
        ("closures", {"bis": 20200101}, "time"),
        ("closures", {"hasta": 20200101}, "time"),
        ("closures", {"reopens": 1577836800000}, "time"),
        ("closures", {"jusqu'au": "1 Feb 2020"}, "time"),
        ("closures", {"validTo": "2020-01-01", "daily": "18:00-20:00"}, "time"),
        ("closures", {"Fahrtrichtung": "Nord"}, "direction"),
        ("closures", {"direction": "", "dir": "tow"}, "direction"),
        ("closures", {"side": "forward"}, "direction"),
        ("closures", {"directionOfTravel": "N"}, "direction"),
        ("closures", {"direction_id": 1}, "direction"),
        ("closures", {"Vehicle type": "trucks"}, "limit to some vehicles"),
        ("closures", {"modes": "car", "mode": "truck"}, "limit to some vehicles"),
        ("closures", {"except": "buses"}, "limit to some vehicles"),
        ("closures", {"trucks_only": "yes"}, "limit to some vehicles"),
        ("closures", {"maxWeight": 7.5}, "limit to some vehicles"),
        ("closures", {"opening_hours": "Mo-Fr 07:00-09:00"}, "time"),
        ("closures", {"recurs": "Mon-Fri"}, "time"),
        ("closures", {"hours": "Sa", "also": "Su 8:00-12:00"}, "time"),
        ("speeds", {"speed": 50, "hour": 7}, "time"),
        ("speeds", {"speed": 50, "speed_bkw": 30}, "direction"),
    ],
)
def test_a_time_direction_or_mode_that_routing_would_not_read_is_refused(
    write, layer, own, kind, erasing
):
    with pytest.raises(InvalidInput, match=f"looks like a {kind}"):
        write(layer, own, erasing=erasing)


@pytest.mark.parametrize(
    ("layer", "own", "cause"),
    [
        ("speeds", {"speed": 30, "unit": "MPH"}, "in km/h"),
        ("closures", {"closed": "no"}, "every record"),
        ("speeds", {"speed": 30, "isActive": False}, "every record"),
    ],
)
def test_a_record_that_would_hold_otherwise_than_it_says_is_refused(write, layer, own, cause):
    with pytest.raises(InvalidInput, match=cause):
        write(layer, own)
    assert write(layer, own, erasing=True) == [(None, 0, 1, {})]


def test_remarks_and_other_layers_are_free(write):
    remarks = {"from": "Ring", "note_date": "2020-01-01", "createdAt": "2020-01-01", "lanes": 2}
    remarks |= {"travel_time": 40, "from_node_id": 20200101, "note_direction": "north"}
    remarks |= {"unit": "km/h", "trucks": 0, "active": True, "note_vehicle": "truck"}
    assert write("closures", remarks) == [(None, 0, 1, remarks)]
    own = {"validTo": "soon", "hour": 7}
    assert write("tolls", own) == [(None, 0, 1, own)]


@pytest.mark.parametrize(("layer", "own"), [("closures", {}), ("speeds", {"speed": 30})])
def test_a_time_without_an_offset_is_local_at_the_road(write, layer, own):
    period = own | {"Valid From": "1.7.27 8.30", "valid_until": "2027-12-31"}
    fixed = own | {"Valid From": "2027-07-01T08:30Z", "valid_until": None}
    found = write(layer, period, period | {"id": ATLANTA}, fixed)
    assert [fields for *_, fields in found] == [
        own
        | {"validFrom": instant(f"2027-07-01T08:30{a}"), "validTo": instant(f"2028-01-01T00{b}")}
        for a, b in [("+02", "+01"), ("-04", "-05")]
    ] + [own | {"validFrom": instant("2027-07-01T08:30Z")}]


def test_a_road_across_a_border_has_one_zone_for_writing_and_reading():
    lons, lats = [[int(each * UNITS_PER_DEGREE) for each in line] for line in BORDER_ROAD]
    roads = pa.table({"id": [1], "lons": [lons], "lats": [lats]})
    draft = draft_of_records([Record.model_validate({"id": 1, "until": "1.1.27 8:00"})], "closures")
    end = json.loads(anchored(draft, roads, "v1", 1, 0)["data"][0].as_py())["validTo"]
    assert end == instant("2027-01-01T08:00+01:00")
    assert local_text(end, zone_of_segment(roads, 1)) == "2027-01-01 08:00:00"


@pytest.mark.parametrize("number", [1798736400000, 1798736400, 1798736400.0, 202612311800])
def test_bare_numbers(write, number):
    [(*_, fields)] = write("closures", {"validTo": number}, erasing=True)
    assert fields == {"validTo": instant("2026-12-31T17:00Z")}


def test_all_bare_numbers_of_a_write_have_one_unit(write):
    row = {"validFrom": 1798736400, "validTo": 1798736400000}
    with pytest.raises(InvalidInput, match="--time-unit"):
        write("closures", row)
    assert write("closures", row, time_unit=TimeUnit.MILLISECONDS) == [(None, 0, 1, row)]


@pytest.mark.parametrize(
    ("period", "cause"),
    [
        ({"validFrom": "2027-01-02", "validTo": "2027-01-01"}, "must be later than"),
        ({"validFrom": "2027-01-01T11:30Z", "validTo": "2027-01-01 12:00"}, "must be later than"),
        ({"validTo": 0}, "leave it empty"),
        ({"validTo": "2027-03-28 02:30"}, "segment 1.*does not exist"),
        ({"validTo": "31.12.2026 18:00-20:00"}, "looks like a period"),
    ],
)
def test_a_period_that_cannot_be_is_refused(write, period, cause):
    with pytest.raises(InvalidInput, match=cause):
        write("closures", period)


def test_the_time_types_of_parquet(tmp_path):
    local = datetime(2027, 7, 1, 8, 30)
    zoned = local.replace(tzinfo=ZoneInfo("America/New_York"))
    for value, expected in [
        (local, "2027-07-01T08:30+02"),
        (zoned, "2027-07-01T08:30-04"),
        (local.date(), "2027-07-02T00+02"),
    ]:
        rows = [{"id": VIENNA, "validFrom": float("nan"), "validTo": value}]
        [(*_, fields)] = of_file(saved(tmp_path / "a.parquet", rows), "closures")
        assert fields == {"validTo": instant(expected)}


@pytest.mark.parametrize("erasing", [False, True])
@pytest.mark.parametrize(
    "scope",
    [
        {"modes": "truck,bus", "hours": "Mo-Fr 07:00-09:00"},
        {"modes": ["Bus", "truck"], "hours": "mon - fri 7:00 - 9:00"},
        {"Mode": " BUS; Lorries ", "Hours": "MO-FR 07:00\u201309:00 "},
        {"MODES": "hgv and buses", "HOURS": "Monday-Friday\xa007:00-09:00"},
        {"mode": '["truck", "bus"]', "hours": "Mo-Fr 07:00-09:00;"},
    ],
)
def test_every_spelling_of_modes_and_hours(write, scope, erasing):
    stored = {"@only": "truck,bus@Mo-Fr 07:00-09:00"}
    empty = {name: [] if isinstance(value, list) else " " for name, value in scope.items()}
    rows = [each | {"speed": 5} for each in (scope, empty, dict.fromkeys(scope))]
    own = {} if erasing else {"speed": 5}
    assert [fields for *_, fields in write("speeds", *rows, erasing=erasing)] == [
        stored | own,
        own,
        own,
    ]


def test_a_closure_for_all_modes_names_none(write):
    everyone = "all", "motor vehicles, bike, foot"
    assert [each[3] for each in write("closures", *({"modes": m} for m in everyone))] == [{}, {}]
    [(*_, fields)] = write("speeds", {"modes": "all", "speed": 3})
    assert fields["@only"] == "car,truck,bus,bike,pedestrian@"


def test_the_modes_are_those_of_routing():
    assert list(MODES) == list(Mode)


@pytest.mark.parametrize(
    ("scope", "cause"),
    [
        ({"modes": "tram"}, "'tram' is no mode.*car, truck"),
        ({"modes": "all except bus"}, "'except' is no mode"),
        ({"modes": "truck > 7.5 t"}, "'>' is no mode"),
        ({"modes": "-"}, "'-' is no mode"),
        ({"modes": ","}, "is no mode"),
        ({"modes": ["truck", None]}, "no mode|empty item"),
        ({"mode": 3}, "no mode.*note_mode"),
        ({"hours": 2027}, "is a number.*note_hours"),
        ({"hours": 1.5}, "is a number"),
        ({"hours": "7-9"}, "grammar of opening hours"),
        ({"hours": "Mo-Fr 07:00-09:00; SH off"}, "school holidays"),
        ({"hours": 'Mo "if wet"'}, "comment"),
        ({"hours": "Mo," * 1000}, "1000 characters"),
        ({"hours": "Sa-Su off"}, "never hold"),
        ({"@only": "truck@"}, "reserved"),
    ],
)
def test_modes_and_hours_that_cannot_be_obeyed_are_refused(write, scope, cause):
    with pytest.raises(InvalidInput, match=f"(line 2|row 1|segment 1): .*({cause})"):
        write("closures", scope)


def test_public_holidays_are_refused_in_a_country_without_a_calendar():
    draft = draft_of_records([Record.model_validate({"id": 1, "hours": "Su,ph"})], "closures")
    delhi = {"id": [1], "lons": [[772_000_000] * 2], "lats": [[286_000_000] * 2]}
    assert len(stored(draft)) > 0
    with pytest.raises(Unprocessable, match=r"segment 1 name PH.*not known"):
        anchored(draft, pa.table(delhi), "v1", 1, 0)
