"""A stored graph's versions and closures, by route, client and command."""

from datetime import UTC, datetime

import pytest

from graphium.analysis.history.ingestion import Ingestion
from graphium.analysis.history.roads import INTERVALS, road_events
from graphium.analysis.history.served import thinned
from graphium.cli.history import _stored_roads
from graphium.errors import TooLarge, Unprocessable
from graphium.util.times import time_text
from tests.analysis.history.answers import printed, untimed
from tests.support.maps import Map

DRAWING = """
    A---B---C---D
        |
        E
"""
MAPS = {
    "january": Map(DRAWING, {"AB": "", "BC": "", "CD": ""}),
    "march": Map(DRAWING, {"AB": "highway=primary", "BC": "", "CD": "", "BE": ""}),
    "may": Map(DRAWING, {"AB": "highway=primary", "BC": "", "CD": "highway=razed", "BE": ""}),
}
BRIDGE = MAPS["january"].segment("BC")["id"]


def first_of(month):
    return int(datetime(2020, month, 1, tzinfo=UTC).timestamp() * 1000)


@pytest.fixture(scope="module")
def central(shared_site):
    """The versions are imported out of order. BC is closed from February until April."""
    central = shared_site.central()
    for name, month in (("march", 3), ("january", 1), ("may", 5)):
        file = MAPS[name].write(shared_site.folder / f"{name}.osm.pbf")
        central.client.import_version(file, "town", name, valid_from=f"2020-{month:02}-01")
    closure = {"segmentId": BRIDGE, "validFrom": first_of(2), "validTo": first_of(4)}
    one_way = {"segmentId": BRIDGE, "directionTow": True, "validFrom": first_of(6)}
    central.client.write_layer("town", "closures", [closure, one_way], "january")
    return central


def test_versions_and_closures_make_the_history(central):
    answers = central.client.history("town")
    assert [each["time"] for each in answers] == list(map(first_of, range(1, 7)))
    sizes = [(each["total"], each["biggest"]) for each in answers]
    assert sizes == [(1, 4), (2, 2), (2, 3), (1, 5), (1, 4), (1, 4)]

    degrees = central.client.history("town", at="2020-06-01", analyser="degree")[0]["top"]
    assert {"id": ord("C"), "degree": 1, "inDegree": 0, "outDegree": 1} in degrees
    edited = central.client.history("town", at="2020-03-02", windows=["1d"], analyser="length")
    assert edited[0]["classes"] == {"primary": 0.445, "residential": 0.221}
    assert central.client.history("town", "march", at="2020-05-01")[0]["biggest"] == 5
    assert central.client.history("town", at="2019-12-31")[0]["total"] == 0


def test_a_graph_that_is_all_closed_or_empty_has_answers(central, graph, tmp_path):
    lane = Map("A---B", {"AB": ""})
    central.client.import_version(
        lane.write(tmp_path / "a.osm"), graph, "v1", valid_from="2020-01-01"
    )
    closure = {"segmentId": lane.segment("AB")["id"], "validFrom": "2019-01-01"}
    central.client.write_layer(graph, "closures", [closure], "v1")
    assert [each["totalIslands"] for each in central.client.history(graph)] == [2]
    assert not len(road_events(INTERVALS.empty_table()))


def test_closures_that_recur_or_name_modes(central, graph, tmp_path):
    lane, client = Map("A---B", {"AB": ""}), central.client
    client.import_version(lane.write(tmp_path / "a.osm"), graph, "v1", valid_from="2020-01-01")
    road = {"segmentId": lane.segment("AB")["id"], "validFrom": "2020-01-01"}
    nights = road | {"hours": "Mo 22:00-05:00", "validTo": "2020-01-14 01:00"}
    client.write_layer(graph, "closures", [nights], "v1")
    changes = client.road_history(graph, road["segmentId"])[1:]
    assert [(time_text(each["time"])[5:13], each["change"]) for each in changes] == [
        ("01-06T21", "closed"),
        ("01-07T04", "opened"),
        ("01-13T21", "closed"),
        ("01-14T00", "opened"),
    ]

    records = [road | {"modes": "car, bike"}, road | {"hours": "Dec 24"}]
    client.write_layer(graph, "closures", records, "v1", mode="replace")
    days = ["2020-12-23", "2020-12-24", "2090-12-23", "2090-12-24"]
    assert [client.history(graph, at=day)[0]["biggest"] for day in days] == [2, 1, 2, 1]
    with pytest.raises(TooLarge, match="would recur on more than"):
        client.history(graph, at="9000-01-01")


def test_the_command_gives_the_routes_answers(central):
    query = {"start": "2019-12-01", "end": "2020-07-01", "step": "20d", "analyser": "length"}
    options = [f"--{name}={value}" for name, value in query.items()]
    local = printed(central.cli("history", "town@may", *options, "--windows=none,30d", "--json"))
    assert untimed(local) == untimed(central.client.history("town", **query, windows=[None, "30d"]))
    assert len(local) == 24


def test_the_history_of_one_road(central):
    changes = central.client.road_history("town", BRIDGE)
    assert [(each["time"], each["change"]) for each in changes] == [
        (first_of(month), change)
        for month, change in {1: "added", 2: "closed", 4: "opened", 6: "changed"}.items()
    ]
    assert central.client.road_history("town", "way/3")[-1]["change"] == "removed"


def test_live_follows_a_new_closure_at_the_time_of_the_clock(central, graph, tmp_path):
    central.client.import_version(MAPS["january"].write(tmp_path / "a.osm"), graph, "v1")
    ingestion = Ingestion([_stored_roads(central.client, graph, None)], 0.01, print)
    ingestion.poll()
    live, before = ingestion.live(), ingestion.graph
    (now,) = next(live)
    ingestion.poll()
    assert ingestion.graph is before
    assert before.view(now).edge_count == 3

    closure = {"segmentId": BRIDGE, "validTo": "2999-01-01"}
    central.client.write_layer(graph, "closures", [closure], "v1")
    (later,) = next(live)
    assert [ingestion.graph.view(time).edge_count for time in (now - 1, later)] == [3, 2]


@pytest.mark.parametrize(
    ("route", "status", "message"),
    [
        ("town?analyser=os:getcwd", 400, "there is no analyser"),
        ("town?at=2020&step=1d", 400, "either at"),
        ("town?start=2020-02-01&end=2020-01-01", 400, "before the start"),
        ("town?windows=1x", 400, "not a duration"),
        ("town?version=june", 404, "no version june"),
        ("town/road?id=node/1", 400, "not a road"),
        ("town/road?id=99", 404, "never been"),
        ("town/cutoff?start=2020-02-01&end=2020-01-01", 400, "before the start"),
        ("town/cutoff?step=1d", 400, "step"),
        ("nowhere", 404, "no graph"),
    ],
)
def test_bad_questions(central, route, status, message):
    reply = central.http.get(f"history/graphs/{route}")
    assert reply.status_code == status
    assert message in reply.json()["message"]


def test_refused_and_rolled_back_versions_are_left_out(central, graph, tmp_path):
    client = central.client
    whole, cut = MAPS["march"].write(tmp_path / "a.osm"), Map(DRAWING, {"AB": ""})
    files = {1: whole, 2: cut.write(tmp_path / "cut.osm"), 3: whole, 4: whole, 5: whole}
    for month, file in files.items():
        client.import_version(file, graph, f"v{month}", valid_from=first_of(month))

    def counts(*months, version=None):
        times = [each["time"] for each in client.history(graph, version, analyser="length")]
        return times == list(map(first_of, months))

    client.activate(graph, "v1")
    assert counts(1, 2, 3, 4, 5)
    with pytest.raises(Unprocessable):
        client.activate(graph, "v2")
    for version in ("v3", "v4"):
        client.activate(graph, version)
    client.rollback(graph)
    assert counts(1, 3, 5)
    assert counts(1, 3, 4, version="v4")
    listed = central.http.get(f"history/graphs/{graph}/versions").json()
    assert [each["leftOut"] for each in listed] == [None, "refused", None, "rolled back", None]
    client.activate(graph, "v4")
    client.publish(graph, "v2", force=True)
    assert counts(1, 2, 3, 4, 5)


def test_many_closures_crowd_out_no_version(central, graph, tmp_path):
    for name, month in (("january", 1), ("march", 3), ("may", 5)):
        file = MAPS[name].write(tmp_path / f"{name}.osm")
        central.client.import_version(file, graph, name, valid_from=first_of(month))
    daily = {"hours": "08:00-09:00,15:00-16:00", "validFrom": first_of(1), "validTo": first_of(9)}
    central.client.write_layer(graph, "closures", [{"segmentId": BRIDGE} | daily], "january")
    times = [each["time"] for each in central.client.history(graph, analyser="length")]
    assert len(times) == 206
    for month in (3, 5):
        before = times[times.index(first_of(month)) - 1]
        assert first_of(month) - before <= 10 * 3_600_000  # the end of the evening's closure


@pytest.mark.parametrize(
    ("limit", "kept"), [(1, [0]), (3, [0, 4, 9]), (4, [0, 4, 7, 9]), (6, [0, 3, 4, 6, 7, 9])]
)
def test_what_is_kept_of_too_many_times(limit, kept):
    assert thinned(range(10), {4, 7}, limit) == kept
