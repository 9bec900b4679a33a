"""`graphium history` on files."""

import json

import pytest
from typer.testing import CliRunner

from graphium.cli.application import app
from graphium.errors import InvalidInput
from tests.analysis.history.answers import printed
from tests.support.in_process import graphium
from tests.support.maps import save_opl

DAY = 86_400_000


@pytest.fixture(autouse=True)
def events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "a,b,1970-01-02\nb,c,1970-01-03\nx,y,1970-01-05\n"
    (tmp_path / "events.csv").write_text("src,dst,time\n" + rows)


def history(arguments):
    return CliRunner().invoke(app, ["history", *arguments.split()], catch_exceptions=False).stdout


def test_a_range_prints_a_line_for_each_view_and_window_and_draws_them(tmp_path):
    query = "--start 0 --end 1970-01-06 --step 2d --windows none,1d --json --plot out.svg"
    answers = printed(graphium("history", "events.csv", *query.split()))
    assert [(each["time"] / DAY, each["windowsize"], each["total"]) for each in answers] == [
        (day, window, total)
        for day, totals in {0: (0, 0), 2: (1, 1), 4: (2, 1), 5: (2, 1)}.items()
        for window, total in zip((None, DAY), totals, strict=True)
    ]
    assert " ".join(answers[0]) == (
        "time windowsize biggest total totalWithoutIslands totalIslands proportion "
        "proportionWithoutIslands clustersGT2 viewTime concatTime"
    )
    drawing = (tmp_path / "out.svg").read_text()
    assert all(f">{text}<" in drawing for text in ("biggest", "no window", "window 1d"))


def test_a_table_for_people_runs_from_the_first_event_to_the_last():
    header, *rows = history("events.csv --step 2d --analyser degree").splitlines()
    assert header.split()[2:5] == ["window", "total", "edges"]
    assert [row.split()[0][:10] for row in rows] == ["1970-01-02", "1970-01-04", "1970-01-05"]
    assert rows[1].split()[1:] == ["none", "3", "2", "1.333", "2", "b,", "a,", "c"]


def test_the_users_own_parser_and_analyser(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def back(row):\n    return {'src': row['dst'], 'dst': row['src'], 'time': row['time']}\n"
        "def first(view):\n    return {'from': view.names[view.src[0]].as_py()}\n"
    )
    query = "events.csv --at now --json --parser mine.py:back --analyser mine.py:first"
    assert json.loads(history(query))["from"] == "b"


@pytest.mark.parametrize("name", ["times.csv", "times.jsonl"])
@pytest.mark.parametrize(
    ("times", "query", "time"),
    [
        ((1388534400000, 1451606400000), "--at 2015", 1420070400000),
        ((1388534400, 1451606400), "--at 2015", 1420070400000),
        ((20140101, 20160101), "--at 1420070400", 1420070400000),
        ((2014, 2016), "--at 1.1.15", 1420070400000),
        (("02/01/2014", "13/01/2016"), "--at 2015-01", 1420070400000),
        ((1000, 3000), "--at 2015", 2015),
        ((1000, 3000), "--at 2015 --time-unit s", 2015000),
        ((5, 1451606400), "--at 2015 --time-unit s", 1420070400000),
    ],
)
def test_bare_numbers_mean_one_time_in_files_and_flags(tmp_path, name, times, query, time):
    rows = [{"src": "a", "dst": dst, "time": each} for dst, each in zip("bc", times, strict=True)]
    lines = ["src,dst,time", *(",".join(map(str, row.values())) for row in rows)]
    (tmp_path / name).write_text("\n".join(lines if "csv" in name else map(json.dumps, rows)))
    answer = json.loads(history(f"{name} {query} --json"))
    assert (answer["time"], answer["biggest"]) == (time, 2)


def test_one_number_of_another_unit_among_many_is_noticed(tmp_path):
    times = [*range(1451606400000, 1451606403000), 1451606400]
    (tmp_path / "mixed.csv").write_text("src,dst,time\n" + "".join(f"1,2,{t}\n" for t in times))
    with pytest.raises(InvalidInput, match=r"1451606400 and 1451606400000 .* --time-unit"):
        history("mixed.csv --at now")


def test_an_encoding_is_named_or_given(tmp_path, capsys):
    (tmp_path / "old.csv").write_text("src,dst,time\nŁódź,Kraków,1\n", "cp1250")
    app(["history", "old.csv", "--at", "now"], standalone_mode=False)
    assert "old.csv was read as " in capsys.readouterr().err
    answer = history("old.csv --at now --analyser degree --json --encoding windows-1250")
    assert "Łódź" in str(json.loads(answer)["top"])


def test_one_road_for_people(tmp_path):
    opl = """n1 v1 t2020-01-01T00:00:00Z x9 y0
        n2 v1 t2020-01-01T00:00:00Z x9.001 y0
        w7 v1 t2020-01-01T00:00:00Z Thighway=residential,maxspeed=50 Nn1,n2
        w7 v2 t2021-01-01T00:00:00Z Thighway=residential,maxspeed=50,name=Mill,hgv=no Nn1,n2"""
    save_opl(tmp_path / "a.osh.pbf", opl)
    shown = " ".join(history("a.osh.pbf --road way/7").split())
    assert "2020-01-01T00:00:00Z added way/7: residential, 111 m" in shown
    assert "changed name none → Mill; accessTow -TRUCK" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("osm", "give one of --at"),
        ("events.csv --at 1 --live", "give one of --at"),
        ("events.csv --start 1 --end 2", "give one of --at"),
        ("events.csv --at yesterday", "'yesterday' is not a time"),
        ("events.csv --start 2 --end 1 --step 1", "before the start"),
        ("events.csv --start 0 --end 2020-01-01 --step 1", "choose a longer step"),
        ("events.csv --at 1 --windows 1d,soon", "'soon' is not a duration"),
        ("events.csv --at 1 --analyser rank", "use one of components, degree, pagerank, length"),
        ("events.csv --at 1 --analyser none.py:f", "there is no file none.py"),
        ("events.csv --at 1 --parser json:none", "json has no function none"),
        ("events.csv --at 1 --metrics all", "takes a port"),
        ("events.csv --road 7", "needs one stored graph, or OSM files"),
        ("missing.csv --at 1", "cannot read missing.csv: No such file"),
        ("kafka://no-topic --at 1", "looks like kafka://host:9092/topic"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InvalidInput, match=message):
        history(arguments)
