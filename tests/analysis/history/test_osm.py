"""OSM history and changes: as a temporal graph, as the map of one time, and for one road."""

import random

import pytest

import graphium
from graphium.analysis.history import TemporalGraph, read
from graphium.analysis.history.one_road import Road, road_history
from graphium.analysis.history.roads import osm_intervals, road_events
from graphium.errors import InvalidInput, NotFound
from graphium.osm import intervals as cutting
from graphium.util.progress import silent
from graphium.util.times import parse_time
from tests.analysis.history.answers import rows_of, segments
from tests.support.in_process import graphium as command
from tests.support.maps import save_opl
from tests.support.needs import real_data


def day(number):
    return f"2020-01-{number:02}T00:00:00Z"


STREET = f"""
    n1 v1 t{day(1)} x9 y0
    n2 v1 t{day(1)} x9.001 y0
    n3 v1 t{day(1)} x9.002 y0
    n3 v2 t{day(4)} x9.003 y0
    n4 v1 t{day(3)} x9.001 y0.001
    w1 v1 t{day(2)} Thighway=residential Nn1,n2,n3
    w1 v2 t{day(5)} Thighway=primary,name=High Nn1,n2,n3
    w1 v3 dD t{day(6)}
    w2 v1 t{day(3)} Thighway=path Nn2,n4
"""


def random_history(chance):
    """Few nodes, so that ways cross and loop, while nodes come, move, turn to gates and go."""
    lines = [f"n{n} v1 t{day(1)} x8 y0.00{n}" for n in (1, 2)]
    for kind, ids in (("n", range(3, 12)), ("w", range(2, 7))):
        for id in ids:
            for version, when in enumerate(sorted(chance.choices(range(1, 7), k=3)), 1):
                if kind == "n":
                    tags = chance.choice(["", "", "", "", "barrier=gate", "maxheight=3", "hgv=no"])
                    state = f"T{tags} x-9.00{chance.randrange(10)} y-0.00{chance.randrange(10)}"
                else:
                    tags = chance.choice(["highway=path", "highway=trunk,oneway=yes", "building=x"])
                    state = f"T{tags} N" + ",".join(
                        f"n{n}" for n in chance.choices(range(3, 12), k=6)
                    )
                state = "dD" if chance.random() < 0.1 else state
                lines.append(f"{kind}{id} v{version} t{day(when)} {state}")
    return "\n".join([*lines, f"w1 v1 t{day(1)} Thighway=path Nn1,n2"])


@pytest.mark.parametrize("seed", range(6))
def test_each_view_is_the_graph_of_the_map_of_its_time(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(cutting, "_BLOCK_POINTS", 40)
    path = save_opl(tmp_path / "random.osh.pbf", random_history(random.Random(seed)))
    graph = read(path)
    for time in map(parse_time, map(day, range(2, 7))):
        assert segments(graph.view(time)) == rows_of(graphium.read(path, at=time))


def test_andorra_through_time_is_its_monthly_snapshots():
    graph = read(real_data("osm/history/andorra.osh.pbf"))
    for month in ("2016-02-01", "2016-08-01", "2017-02-01"):
        snapshot = graphium.read(real_data(f"osm/series/andorra-{month}.osm.pbf"))
        assert segments(graph.view(parse_time(month))) == rows_of(snapshot)


def test_converting_at_a_time_gives_that_months_snapshot(tmp_path):
    history = real_data("osm/history/andorra.osh.pbf")
    assert command("convert", history, tmp_path / "at.json", "--at", "2016-08-01").returncode == 0
    graphium.convert([real_data("osm/series/andorra-2016-08-01.osm.pbf")], tmp_path / "month.json")
    assert (tmp_path / "at.json").read_bytes() == (tmp_path / "month.json").read_bytes()
    with pytest.raises(InvalidInput, match=r"is a history file.*--at"):
        graphium.read(history)


def test_a_map_and_its_changes_in_any_order(tmp_path):
    first = "\n".join(line for line in STREET.splitlines() if day(1) in line or day(2) in line)
    base = save_opl(tmp_path / "base.osm.pbf", first)
    grows = f"n4 v1 t{day(3)} x9.001 y0.001\nw2 v1 t{day(3)} Thighway=path Nn2,n4"
    # As `osmium derive-changes` writes a deletion: with the version and time of what is deleted.
    shrinks = f"n4 v2 t{day(5)} x9.001 y0.002\nw1 v1 dD t{day(2)}"
    changes = [save_opl(tmp_path / f"{n}.osc.gz", opl) for n, opl in enumerate([shrinks, grows])]
    graph = read(*changes, base)
    assert [graph.view(parse_time(day(n))).edge_count for n in range(1, 6)] == [0, 1, 3, 3, 1]
    assert graphium.read(base, *changes, at=day(5))["way_id"].to_pylist() == [2]
    with pytest.raises(InvalidInput, match=f"its history starts at {day(2)}"):
        graphium.read(base, at=day(1))
    with pytest.raises(InvalidInput, match="both plain maps"):
        read(base, base)
    with pytest.raises(InvalidInput, match="give the map that they change"):
        read(changes[0])
    with pytest.raises(InvalidInput, match="no timestamp for node/4"):
        read(base, save_opl(tmp_path / "undated.osc", "n4 v1 x9 y1"))


def test_a_version_with_a_wrong_clock_gives_way_to_the_next(tmp_path):
    path = save_opl(tmp_path / "a.osh", STREET + f"w2 v2 t{day(9)} Nn2,n4\nw2 v3 dD t{day(4)}")
    assert set(graphium.read(path, at=day(4))["way_id"].to_pylist()) == {1}
    assert read(path).view(parse_time(day(9))).vertex_count == 0


def test_a_cut_history_is_refused(tmp_path):
    path = save_opl(tmp_path / "a.osh.pbf", STREET)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(InvalidInput, match=r"cut short: it has \d+ bytes"):
        read(path)


def test_a_window_holds_the_roads_that_were_edited(tmp_path):
    view = read(save_opl(tmp_path / "a.osh", STREET)).view(parse_time(day(4)), window=1000)
    assert view.names.to_pylist() == [2, 3]


def test_the_history_of_one_road(tmp_path):
    intervals = osm_intervals([save_opl(tmp_path / "a.osh", STREET)], silent)
    changes = road_history(intervals, Road.parse("way/1"))
    assert [change["time"] for change in changes] == [parse_time(day(n)) for n in range(2, 7)]
    assert [change["change"] for change in changes] == ["added", *["changed"] * 3, "removed"]
    assert [change["was"] for change in changes[1:3]] == [{"segments": 1}, {"metres": 223}]
    assert (changes[3]["was"]["streetType"], changes[3]["name"]) == ("residential", "High")

    (whole,) = TemporalGraph(road_events(intervals)).view(parse_time(day(2))).keys.to_pylist()
    assert [each["change"] for each in road_history(intervals, Road.parse(str(whole)))] == [
        "added",
        "removed",
    ]
    with pytest.raises(NotFound, match="never been a way 9"):
        road_history(intervals, Road.parse("way/9"))
