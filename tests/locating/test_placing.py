"""Which road a point, a line, a way or a pair of nodes gets, and when it gets none."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shapely

from graphium.errors import InvalidInput, TooLarge
from graphium.layers.anchoring import anchored
from graphium.layers.limits import LayerLimits
from graphium.locating.headings import parse_heading
from graphium.locating.options import LoadOptions
from graphium.locating.reading import locate_again, locate_records
from graphium.locating.roads import ProcessWanted
from graphium.models.layers import Candidate
from graphium.models.locating import Roads
from graphium.osrm.speed_file import speed_file
from tests.locating.town import NAMES, TOWN, at, fields, line, load, places, road_map
from tests.support.loading import road_map_of
from tests.support.maps import Map

ANY = {"wayId": TOWN.way_id("DE")}


def located(*records, layer="notes", **options):
    return locate_records(records, LoadOptions(layer, **options), road_map()).draft


def point(node, east=0, north=0, **members):
    return dict(zip(("lon", "lat"), at(node, east, north), strict=True)) | members


def drawn(*points, **members):
    return {"geometry": line(*points).wkt} | members


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (point("x", 0, 6), [("AxB", None, 0.5, 0.5)]),
        (point("x", 0, 6, heading=93), [("AxB", True, 0.5, 0.5)]),
        (point("x", 0, 6, heading="W"), [("AxB", False, 0.5, 0.5)]),
        (point("x", 0, 6, direction="Westbound"), [("AxB", False, 0.5, 0.5)]),
        (point("x", 0, 6, direction="both"), [("AxB", None, 0.5, 0.5)]),
        (point("x", 0, 6, course=93), [("AxB", True, 0.5, 0.5)]),
        (point("x", 0, 6) | {"Heading (deg)": 270}, [("AxB", False, 0.5, 0.5)]),
        (point("x", 0, 6, heading=-1), [("AxB", None, 0.5, 0.5)]),
        (
            {"geometry": {"type": "Point", "coordinates": [*at("x"), 9, 1e9]}},
            [("AxB", None, 0.5, 0.5)],
        ),
        (drawn(at("A"), at("y"), at("x")), [("AxB", None, 0, 1), ("ByC", None, 0, 0.5)]),
        (point("D", -0.1, 4), [("CD", None, 1, 1)]),
        (point("H", 72, -2, heading=270), [("MJ", True, 0.5, 0.5)]),
        (point("B", 8, -9, heading=90), [("ByC", True, 0.06, 0.06)]),
        (point("P", 29, 1, modes="foot"), [("PQ", None, 0.1, 0.1)]),
        (drawn(at("x", 0, 4), at("y", 0, 4)), [("AxB", None, 0.5, 1), ("ByC", None, 0, 0.5)]),
        (drawn(at("B", -5, 3), at("C", 5, 3)), [("ByC", None, 0, 1)]),
        (drawn(at("y", 0, 4), at("B", 29, 4), direction="forward"), [("ByC", False, 0.2, 0.5)]),
        (drawn(at("y", 0, 4), at("B", 29, 4), direction="backward"), [("ByC", True, 0.2, 0.5)]),
        (drawn(at("y", 0, 4), at("B", 29, 4), direction="E"), [("ByC", True, 0.2, 0.5)]),
        (drawn(at("M", 0, 5), at("J", 0, 5), direction="forward"), [("MJ", True, 0, 1)]),
        ({"way_id": "w3"}, [("BF", None, 0, 1), ("FL", None, 0, 1), ("LM", None, 0, 1)]),
        ({"osm_id": "way/2", "direction": "backward"}, [("DE", False, 0, 1)]),
        ({"fromNodeId": ord("B"), "toNodeId": ord("x")}, [("AxB", False, 0.5, 1)]),
        ({"from_node": ord("A"), "to_node": ord("x"), "dir": "both"}, [("AxB", None, 0, 0.5)]),
        (
            {"fromNodeId": ord("C"), "toNodeId": ord("x")},
            [("AxB", False, 0.5, 1), ("ByC", False, 0, 1)],
        ),
        (
            {"geometry": shapely.MultiPoint([at("x"), at("y")]).__geo_interface__},
            [("AxB", None, 0.5, 0.5), ("ByC", None, 0.5, 0.5)],
        ),
    ],
)
def test_a_record_lands(record, expected):
    draft = located(record | {"name": "it"})
    assert sorted(places(draft)) == expected
    assert all(own.keys() - {"modes"} == {"name"} for own in fields(draft.rows))


@pytest.mark.parametrize(
    ("record", "reason", "candidates"),
    [
        (point("x", 0, 45), "no road for the mode car is within 30 m", {"AxB"}),
        (point("x", 0, 4000), "within 30 m", set()),
        (point("H", 72, -5), "several roads", {"HL", "MJ"}),
        (point("C", 0.5, 0.5), "several roads", {"ByC", "CD", "FGC"}),
        (point("x", 0, 3, heading=0), "its direction", {"AxB"}),
        (point("P", 72, 1), "closed to the mode car", {"PQ", "MJ"}),
        (drawn(at("H", 20, -5), at("L", -20, -5)), "several roads", {"HL", "MJ"}),
        (drawn(at("y"), at("A"), at("A", -200)), "a part of its line", {"ByC"}),
        (drawn(at("A", 0, 200), at("C", 0, 200)), "follows no road", set()),
        (drawn(at("P"), at("Q")), "closed to the mode car", {"PQ"}),
        (drawn(at("x"), at("y"), heading="N"), "across its heading", set()),
        ({"geometry": shapely.Point(at("x")).buffer(1e-4).wkt}, "an area", set()),
        ({"geometry": shapely.MultiPoint([at("x"), at("x", 0, 900)]).wkt}, "within", set()),
        ({"lon": None, "lat": None}, "no position", set()),
        ({"wayId": 99}, "no such way", set()),
        ({"fromNodeId": ord("A"), "toNodeId": ord("F")}, "both nodes", set()),
    ],
)
def test_a_doubtful_record_is_kept_aside_and_the_others_load(record, reason, candidates):
    draft = located(ANY, record | {"name": "it"})
    assert places(draft) == [("DE", None, 0, 1)]
    (unplaced,) = draft.unplaced.to_pylist()
    assert reason in unplaced["reason"]
    listed = map(Candidate.model_validate, json.loads(unplaced["candidates"]))
    assert {NAMES[each.stretches[0].segment_id] for each in listed} == candidates
    assert fields(draft.unplaced) == [{"name": "it"}]


def test_the_road_that_a_point_lies_on_is_its_first_candidate():
    (listed,) = located(ANY, point("B", -25, 1, heading=0)).unplaced["candidates"].to_pylist()
    assert [NAMES[each["stretches"][0]["segmentId"]] for each in json.loads(listed)] == [
        "AxB",
        "BF",
    ]


def test_options_widen_the_roads_and_the_distance_for_records_that_were_kept_aside():
    unplaced = located(ANY, point("x", 0, 45, heading="W"), point("P", 29, 1)).unplaced
    options = LoadOptions("notes", roads=Roads.ALL, max_distance=50)
    assert places(locate_again(unplaced, options, road_map()).draft) == [
        ("AxB", False, 0.5, 0.5),
        ("PQ", None, 0.1, 0.1),
    ]


def test_a_speed_at_a_point_holds_for_its_segment():
    draft = located(point("x", heading=90, speed=30), layer="speeds")
    assert places(draft) == [("AxB", True, 0, 1)]


def test_so_do_its_candidates_and_it_is_stored_once():
    twice = {"geometry": shapely.MultiPoint([at("x"), at("x", 9)]).wkt, "speed": 30}
    draft = located(twice, point("H", 72, -5, speed=30), layer="speeds")
    assert places(draft) == [("AxB", None, 0, 1)]
    offered = [each["stretches"][0] for each in json.loads(draft.unplaced["candidates"][0].as_py())]
    assert [(each["startShare"], each["endShare"]) for each in offered] == [(0, 1)] * 2


def test_a_position_must_agree_with_the_way_that_its_row_names():
    ways = TOWN.way_id("KMJ"), 987, TOWN.way_id("HLI")
    draft = located(*(point("H", 40, -9, way_id=way) for way in ways))
    assert fields(draft.rows) == [{"way_id": way} for way in ways[:2]]
    again = locate_again(draft.unplaced, LoadOptions("notes"), road_map()).draft
    for each in (draft, again):
        assert ["another way" in reason for reason in each.unplaced["reason"].to_pylist()] == [True]


@pytest.mark.parametrize("nodes", [(1001, 1002), ("a7", "a8")])
def test_a_link_with_nodes_of_its_own_goes_by_its_line(nodes):
    own = dict(zip(("from_node", "to_node"), nodes, strict=True))
    draft = located(drawn(at("B"), at("x"), **own))
    assert (places(draft), fields(draft.rows)) == ([("AxB", False, 0.5, 1)], [own])


def test_one_swapped_point_among_others_is_named_as_such():
    swapped = dict(zip(("lat", "lon"), at("x"), strict=True))
    records = [swapped, point("x", 0, 4000), point("y", 0, 4000)]
    reasons = located(*records, dry_run=True).unplaced["reason"].to_pylist()
    assert ["swapped" in reason for reason in reasons] == [True, False, False]


def test_long_lines_leave_the_server_and_count_against_a_limit():
    long = drawn(at("A"), at("A", 0, 150_000))
    with pytest.raises(ProcessWanted):
        locate_records([long] * 2, LoadOptions("notes"), replace(road_map(), is_in_server=True))
    with pytest.raises(TooLarge, match="250 km"):
        located(long, long, limits=LayerLimits(10_000))


def test_beside_a_segment_id_the_same_names_are_own_fields():
    own = point("x", heading=90, wayId=1, geometry={"type": "Point", "coordinates": [1, 2]})
    draft = located({"segmentId": TOWN.segment("DE")["id"]} | own, point("y"))
    assert places(draft) == [("DE", None, 0, 1), ("ByC", None, 0.5, 0.5)]
    assert fields(draft.rows) == [own, {}]


def test_a_column_id_names_segments_only_where_the_positions_agree():
    segment = TOWN.segment("AxB")["id"]
    assert fields(located(point("x", id=17)).rows) == [{"id": 17}]
    assert places(located(point("x", id=segment))) == [("AxB", None, 0, 1)]
    assert places(located(point("y", id=segment), key="id")) == [("ByC", None, 0.5, 0.5)]
    with pytest.raises(InvalidInput, match="positions lie elsewhere"):
        located(point("G", id=segment))


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([{"lon": 49.41, "lat": 8.681}], "swapped"),
        ([{"geometry": "LINESTRING (49.41 8.681, 49.41 8.682)"}], "swapped"),
        ([point("x", 0, 900), point("y", 0, 900)], r"no record can be placed.*30 m \(2\)"),
        ([{"x": 476_800, "y": 5_473_000}], "row 1.*--crs"),
        ([ANY, {"lon": "8°40'", "lat": 49.4}], "row 2: lon is"),
        ([point("x", heading=400)], "heading is '400'"),
        ([point("x", direction=1), point("y", direction=2)], "direction is '1'"),
        ([point("x", direction="01"), point("y", direction="02")], "may be a code"),
        ([point("x", direction="2.0"), point("y", direction="NE")], "may be a code"),
        ([ANY | {"start": 0, "end": 0.5}], "need a segment_id"),
        ([{"osm_id": "node/2"}], "id of a way"),
        ([{"osm_id": 2, "osm_type": "node"}], "no position"),
        ([point("x", direction="forward")], "clockwise from north"),
        ([ANY | {"startShare": 0.5}], "need a segment_id"),
        ([{"wayId": "High Street"}], "an OSM id"),
        ([{"geometry": "POINT (8.68)"}], "row 1: the geometry"),
    ],
)
def test_records_are_refused_with_the_cause(records, cause):
    with pytest.raises(InvalidInput, match=cause):
        located(*records)


def test_the_pieces_count_against_the_limit():
    with pytest.raises(TooLarge):
        located(*[{"wayId": 1}] * 4, limits=LayerLimits(20))


@pytest.mark.parametrize(
    ("text", "degrees"),
    [("n", 0), ("NNE", 22.5), ("South-West", 225), ("EB", 90), ("Süden", 180), ("12,5°", 12.5)],
)
def test_headings(text, degrees):
    assert parse_heading(text).degrees == degrees


def test_o_is_east_only_beside_a_w():
    assert parse_heading("NO", ["NO", "SW"]).degrees == 45
    with pytest.raises(ValueError, match="no"):
        parse_heading("NO", ["NO", "SE"])


def test_our_own_osrm_file_loads_as_the_same_speeds(tmp_path):
    def exported(draft):
        graph = road_map().graph.table
        rows = anchored(draft.rows, graph, "v1", 1, 0).sort_by("segment_id")
        return b"".join(speed_file(graph, rows, 0))

    speeds = [{"wayId": 1, "speed": 20}, {"wayId": 3, "direction": "bkw", "speed": 7}]
    content = exported(located(*speeds, layer="speeds"))
    assert len(content.splitlines()) == 13
    assert exported(load(tmp_path / "speeds.csv", content, "speeds")) == content


def test_noisy_points_land_on_their_road_or_nowhere_also_across_the_antimeridian():
    town = Map("A---B---C\n    |\n    D", {"ABC": "", "BD": ""}, origin=(179.997, -16.8))
    random = np.random.default_rng(1)
    along, noise = random.uniform(0.0003, 0.0037, 500), random.normal(0, 0.00004, (500, 2))
    records = [
        {"lon": (359.997 + east + x) % 360 - 180, "lat": y - 16.8, "heading": 270}
        for east, (x, y) in zip(along.tolist(), noise.tolist(), strict=True)
    ]
    rows = locate_records(records, LoadOptions("notes"), road_map_of(town)).draft.rows
    assert rows["segment_id"].to_pylist() == [town.segment("AB")["id"]] * 500
    assert rows["direction_tow"].to_pylist() == [False] * 500
    assert rows["start"].to_numpy() == pytest.approx((along + noise[:, 0]) / 0.004, abs=1e-3)
