"""Reading traces from GPX, CSV and Parquet."""

from datetime import UTC, datetime
from tempfile import TemporaryFile
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from graphium.errors import InvalidInput
from graphium.matching.files.fixes import Reading
from graphium.matching.files.gathering import Traces
from graphium.util.time_parsing import TimeUnit
from tests.support.driven_town import START, drive

TWO = [[9.5, 9.501], [48.25, 48.25], [START * 1000, START * 1000 + 10_000]]


@pytest.fixture
def read(tmp_path):
    def read(*contents, **options):
        """Return each trace's name, with its longitudes, latitudes and times."""
        paths = [tmp_path / f"file{n}" for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            if isinstance(content, pa.Table):
                pq.write_table(content, path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        with TemporaryFile() as scratch:
            read.traces = list(Traces(paths, Reading(**options), scratch))
        return [
            (name, [None if values is None else values.tolist() for values in trace[:3]])
            for name, trace in read.traces
        ]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "lon,lat,time\n9.5,48.25,2026-03-02T08:00:00Z\n9.501,48.25,2026-03-02T08:00:10Z",
        "Lat,Lng,Timestamp\n48.25,9.501,2026-03-02 09:00:10\n48.25,9.5,2026-03-02 09:00:00",
        "x,y,time_utc\n9.5,48.25,2026-03-02 08:00:00\n9.501,48.25,2026-03-02 08:00:10",
        "Log\nlon;lat;Date;Time\n9,5;48,25;2.3.2026;9:00:00\n9,501;48,25;2.3.2026;9:00:10",
        f"id,lon,lat,ts\n1,9.5,48.25,{START}\n2,9.501,48.25,{START + 10}.0",
        f"wkt,t\nPOINT (9.5 48.25),{START}000\nPOINT (9.501 48.25),{START + 10}000",
        f"lon,lat,t\n9.5,48.25,{START}\n9.5,48.25,{START}\nNULL,,{START + 1}\n0,0,{START + 2}\n"
        f"9.7,48,\n9.501,48.25,{START + 10}",
    ],
)
def test_tables_as_people_write_them(read, text):
    assert read(text) == [("file0", TWO)]


def test_options_say_what_a_table_does_not(read):
    text = "wagen,lon,lat,zeit\n7,9.5,48.25,2026-03-02 08:00\n7,9.501,48.25,2026-03-02 08:00:10"
    assert read(text) == [("file0", [*TWO[:2], None])]
    assert read(text, vehicle_column="Wagen", time_column="Zeit", zone=UTC) == [("7", TWO)]
    ((_, trace),) = read("lon,lat,t\n9,48,0\n9,48,1.5", time_unit=TimeUnit.SECONDS)
    assert trace[2] == [0, 1500]


def test_geoparquet_with_headings_and_accuracies(read):
    table = {
        "geometry": pa.array(shapely.to_wkb(shapely.points(*TWO[:2]))),
        "seen": pa.array(TWO[2], pa.timestamp("ms", "Asia/Tokyo")),
        "deviceId": [3, 3],
        "Course (deg)": [360, -1],
        "accuracy": [None, 7.5],
    }
    assert read(pa.table(table)) == [("3", TWO)]
    np.testing.assert_equal(read.traces[0].trace[3:], ([np.nan, 7.5], [0, np.nan]))


def test_shuffled_vehicles_are_gathered_across_files_and_runs(read, monkeypatch):
    monkeypatch.setattr("graphium.formats.sorting._RUN_BYTES", 2000)
    monkeypatch.setattr("graphium.formats.parquet_batches._ROWS", 100)
    vans = np.arange(30).repeat([700, *range(1, 30)])
    order = np.random.default_rng(1).permutation(len(vans))
    columns = {"van": vans[order], "lon": 9 + order / 10**5, "lat": 1 + vans[order]}
    table = pa.table(columns | {"time": START + order})
    found = dict(read(table[:500], table[500:]))
    assert {name: trace[2] for name, trace in found.items()} == {
        str(van): [1000 * (START + n) for n in np.flatnonzero(vans == van)] for van in range(30)
    }
    assert all(set(lats) == {1 + int(name)} for name, (_, lats, _) in found.items())


def test_a_vehicle_is_one_however_its_name_is_spaced(read):
    ((name, trace),) = read("van,lon,lat\nW 1,9,48\nW\N{NO-BREAK SPACE}1,9.1,48\nW  1 ,9.2,48")
    assert (name, trace[0]) == ("W 1", [9, 9.1, 9.2])


def log(header, row, **vans):
    fixes = [(van, *fix) for van, own in vans.items() for fix in own]
    rows = [f"{row.format(van=van, n=n)},{x},{y},{t:.0f}" for n, (van, x, y, t) in enumerate(fixes)]
    return "\n".join([f"{header},lon,lat,time", *rows])


@pytest.mark.parametrize("header", ["unit,van", "unit,plate", "unit,id", "measure,unit"])
def test_a_unit_of_measure_is_no_vehicle(read, header):
    text = log(header, "km/h,{van}", a=drive("AE"), b=drive("EA"))
    assert [name for name, _ in read(text)] == ["a", "b"]


def test_a_repeated_row_does_not_turn_the_numbers_of_fixes_into_vehicles(read):
    text = log("id", "{n}", a=drive("AE"))
    assert read(f"{text}\n{text.split()[1]}") == read(text)


@pytest.mark.parametrize("later", [30, 45])
def test_vans_in_one_street_are_not_taken_for_one(read, later):
    a, b = (drive("AE", 18, 30, start=START + start) for start in (0, 2 * later + 15))
    with pytest.raises(InvalidInput, match="the column fahrzeug seems to name"):
        read(log("fix,fahrzeug", "{n},{van}", a=a, b=b))
    assert len(read(log("gear", "{van}", a=a[::2], b=a[1::2]))) == 1


@pytest.mark.parametrize("notation", ["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M:%S"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_order_of_rows_tells_which_repeated_hour_is_meant(read, notation, order):
    nights = [datetime(*day, tzinfo=UTC).timestamp() for day in [(2025, 10, 26), (2026, 10, 25)]]
    seconds = [night + step for night in nights for step in range(-600, 8000, 290)]
    clocks = [datetime.fromtimestamp(each, ZoneInfo("Europe/Berlin")) for each in seconds]
    rows = [f"{van},9.5,48.25,{clock:{notation}}" for clock in clocks for van in "ab"]
    rows.insert(30, "a,9.5,48.25,")
    rows = rows[::order]
    traces = read(*("\n".join(["van,lon,lat,time", *part]) for part in (rows[:20], rows[20:])))
    assert [times for _, (_, _, times) in traces] == [[each * 1000 for each in seconds]] * 2


@pytest.mark.parametrize("day", ["2026-10-25", "25.10.2026"])
@pytest.mark.parametrize(
    "clocks",
    [
        "01:59:50 02:00:05 02:00:10 02:59:50 03:00:00",  # sorted by local time
        "01:59:50 02:10:05 02:10:00 02:10:10 03:00:00",  # a row was logged late
        "01:59:50 02:50:00 02:05:00 02:55:00 02:10:00 03:00:00",
        "03:00:00 02:10:00 02:20:00 02:55:00 02:05:00 02:06:00 02:07:00 01:59:50",
    ],
)
def test_the_repeated_hour_is_left_out_where_the_order_does_not_tell(read, day, clocks):
    rows = [f"9.50{n},48.25,{day} {clock}" for n, clock in enumerate(clocks.split())]
    ((_, (_, _, times)),) = read("\n".join(["lon,lat,time", *rows]))
    assert np.diff(times).tolist() == [7_210_000]


def test_trips_of_different_files_stay_apart(read):
    assert [name for name, _ in read(*["trip,lon,lat\n1,9,48\n1,9.1,48"] * 2)] == ["1", "1"]


GPX = """
<?xml version="1.0" encoding="ISO-8859-1"?>
<gpx xmlns="http://www.topografix.com/GPX/1/1"><metadata><time>2020-01-01T00:00:00Z</time></metadata>
<wpt lon="1" lat="1"><name>Depot</name></wpt>
<trk><name>Tour Süd</name><trkseg>
<trkpt lat="48.25" lon="9.5"><ele>3</ele><time>2026-03-02T08:00:00</time><name>a</name></trkpt>
<trkpt lat="48.25" lon="9.501"><time> 2026-03-02T09:00:10+01:00 </time></trkpt>
</trkseg><trkseg><trkpt lat="1" lon="2"/></trkseg></trk>
<rte><rtept lat="3" lon="4"/><rtept lat="5" lon="6"/></rte></gpx>
"""


def test_gpx_has_a_trace_for_each_segment_and_route(read, monkeypatch):
    monkeypatch.setattr("graphium.matching.files.gpx._BYTES", 50)
    assert read(GPX.encode("latin-1")) == [
        ("file0: Tour Süd", TWO),
        ("file0: Tour Süd", [[2], [1], None]),
        ("file0", [[4, 6], [3, 5], None]),
    ]


MIXED = "".join(f"{'ab'[n % 2]},{9 + n % 2 / 10},48,{START + n}\n" for n in range(20))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("east,north\n1,2", "there is no column lon"),
        ("lon,lat\n", "it has no rows"),
        ("lon,lat\n,\n0,0", "no row of the traces has a position"),
        ("lon,lat\n9,48\n500000,48", "line 3: lon is '500000', but must be WGS84"),
        ("lon,lat,time\n9,48,2026-03-02 08:00\n9,48,soon", "line 3: 'soon' is not a time"),
        ("lon,lat,time\n9,48,2026-03-29 02:30:00", "line 2: .* does not exist.*--time-zone"),
        ("lon,lat,time\n9,48,03/02/2026 08:00", "the day or the month could be first"),
        ("lon,lat,time\n9,48,0\n9,48,5", "--time-unit"),
        ("lon,lat,heading\n9,48,north", "line 2: heading is 'north'"),
        ('n,wkt\n1,"LINESTRING (1 2, 3 4)"', "must be a point"),
        ("wagen,lon,lat,time\n" + MIXED, "the column wagen seems to name: give --vehicle-column"),
        ("van,lon,lat,time\n" + MIXED.replace("b", "a"), "leaps .* give --vehicle-column"),
        (GPX[:300], "not valid XML"),
        (GPX.replace('lat="3"', 'lat="93"'), "line 8: lat is '93'"),
        ("<kml/>", "root 'kml'"),
        ('<gpx><wpt lon="1" lat="1"/></gpx>', "no points in a track"),
        ('<!DOCTYPE gpx [<!ENTITY a "b">]><gpx/>', "declares entities"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content)
