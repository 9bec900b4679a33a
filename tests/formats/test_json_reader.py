import io
import json
import random
import zipfile

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from graphium import conversion
from graphium.errors import InvalidInput, TooLarge
from graphium.formats import sorting
from graphium.formats.graphium_json import blocks as json_blocks
from tests.support.documents import CAR, as_java_sees, exported, saved, segment, text_of, turns
from tests.support.needs import real_data
from tests.support.random_graphs import random_graph, stream_of

PAIR = segment(1, 1, 2, [(2, 2)], name="Straße"), segment(2, 2, 3, [(2, 1)])


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, text in entries.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "segments", "connections"),
    [
        ("osm_lu_180213.json", 570, 559),
        ("osm_dk_180209.zip", 1497, 1480),
        ("monaco-car.json", 1094, 2088),
    ],
)
def test_the_originals_files_lose_nothing(tmp_path, name, segments, connections):
    path = real_data(f"graphium/{name}")
    source = next(zipfile.Path(path).iterdir()) if name.endswith(".zip") else path
    before, after = json.loads(source.read_bytes()), exported(path, tmp_path)
    assert len(after["waysegment"]) == segments
    assert sum(len(each["connection"]) for each in after["waysegment"]) == connections
    old, new = (as_java_sees(each["waysegment"]) for each in (before, after))
    for id in old:
        lines = (shapely.from_wkt(each[id].pop("geometry")) for each in (old, new))
        assert shapely.equals_exact(*lines, tolerance=1e-12)
    assert old == new
    counted = before["graphVersionMetadata"] | {"segmentsCount": segments}
    assert after["graphVersionMetadata"] == counted


def test_lengths_agree_with_osm2pgrouting(tmp_path):
    report = conversion.convert([real_data("graphium/monaco-car.json")], tmp_path / "out.json")
    assert report.kilometres == 68.665


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_segments_come_out_sorted_through_many_blocks_and_runs(
    tmp_path, monkeypatch, seed
):
    monkeypatch.setattr(json_blocks, "BLOCK_BYTES", 20_011)
    monkeypatch.setattr(sorting, "_RUN_BYTES", 30_000)
    table = random_graph(600, seed)
    conversion.write_graph(stream_of(table), tmp_path / "sorted.json")
    segments = json.loads((tmp_path / "sorted.json").read_bytes())["waysegment"]
    random.Random(seed).shuffle(segments)
    read = conversion.read(saved(tmp_path, text_of(*segments)))
    assert read.equals(table)
    assert len(read.to_batches()) > 3


@given(st.lists(st.text('\\"{}[],x'), min_size=1, max_size=8), st.integers(1, 40))
def test_a_document_is_cut_between_segments_whatever_its_strings_hold(names, block_bytes):
    items = [{name: [{"name": name}]} for name in names]
    text = json.dumps({"head": {names[0]: [1]}, "items": items, "tail": names[0]})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_blocks, "BLOCK_BYTES", block_bytes)
        blocks = json_blocks.Blocks(io.BytesIO(text.encode()))
        head, _ = blocks.head()
        assert [item for block in blocks.items() for item in json.loads(block)] == items
        assert json.loads(head + blocks.tail()) == json.loads(text) | {"items": []}


def test_an_hd_graph_loses_nothing_and_lane_changes_are_no_turns(tmp_path):
    def connection(node, to, kind, **more):
        return {
            "nodeId": node,
            "toSegmentId": to,
            "access": CAR,
            "tags": {"connectionType": kind},
        } | more

    segments = [
        segment(
            2**63 - 1, 1, 2,
            [
                connection(2, -(2**63), "connects", xInfo={"default": [{"k": "v"}]}),
                connection(-1, 5, "connects"),
                connection(2, 5, "connects_forbidden"),
            ],
            geometry="LINESTRING (13.123456789 47.0, 13.2 47.1)",
            leftBorderGeometry="LINESTRING (13.1 47.0, 13.2 47.1)",
            leftBorderStartNodeId=2**63 - 2,
            xInfo={"pixelcut": [{"segmentId": 2**63 - 1, "startCutRight": 0.1}]},
            tags={"roadType": "road", "left": "line_thin"},
        ),
        segment(-(2**63), 2, 3, geometry="LINESTRING Z (1 2 3, 4 5 6, 7 8 9)", frc=300),
        segment(5, 2, 4, startNodeIndex=4, endNodeIndex=6, accessTow=["TRAM", "NONE"]),
    ]  # fmt: skip
    path = saved(tmp_path, text_of(*segments, key="hdwaysegment", connectionsCount=3))
    after = exported(path, tmp_path)
    assert as_java_sees(after["hdwaysegment"]) == as_java_sees(segments)
    assert after["graphVersionMetadata"]["type"] == "hdwaysegment"
    table = conversion.read(path)
    assert turns(table, 2) == [(True, -(2**63), True)]
    assert conversion.read(tmp_path / "out.json").equals(table)


@pytest.mark.parametrize(
    ("closed", "directions"),
    [({}, [False, True]), ({"accessBkw": []}, [True]), ({"accessTow": None}, [False])],
)
def test_a_node_on_a_loop_means_every_open_direction(tmp_path, closed, directions):
    text = text_of(segment(1, 1, 2, [(2, 2)]), segment(2, 2, 2, [(2, 1)], **closed))
    table = conversion.read(saved(tmp_path, text))
    assert turns(table, 0) == [(True, 2, tow) for tow in directions]
    assert turns(table, 1) == [(tow, 1, False) for tow in directions]


def test_off_a_loop_the_node_decides_the_directions(tmp_path):
    stale = {"nodeId": 2, "toSegmentId": 2, "access": CAR, "fromTow": False, "toTow": False}
    table = conversion.read(saved(tmp_path, text_of(segment(1, 1, 2, [stale]), segment(2, 2, 3))))
    assert turns(table, 0) == [(True, 2, True)]


@pytest.mark.parametrize("count", [-1, 0, 1])
def test_the_count_of_connections_may_be_unknown(tmp_path, count):
    text = text_of(segment(1, 1, 2, [(2, 2)]), segment(2, 2, 2), connectionsCount=count)
    assert len(conversion.read(saved(tmp_path, text))) == 2


def test_what_points_to_unknown_segments_is_dropped_with_a_finding(tmp_path):
    dangling = {"nodeId": 2, "toSegmentId": 9, "access": CAR, "tags": {"a": "b"}}
    paths = [{"toSegmentIds": [2, 8], "access": CAR}]
    first = segment(1, 1, 2, [(2, 2), dangling], forbiddenPaths=paths)
    path = saved(tmp_path, text_of(first, segment(2, 2, 3), connectionsCount=2))
    report = conversion.convert([path], tmp_path / "out.json")
    assert [(each.reason, each.count, each.examples) for each in report.findings] == [
        ("connection to an unknown segment, dropped", 1, ["segment/1 to segment/9"]),
        ("forbidden path through an unknown segment, dropped", 1, ["segment/1 to segment/8"]),
    ]
    table = conversion.read(tmp_path / "out.json")
    assert turns(table, 0) == [(True, 2, True)]
    assert (table["forbidden_paths"][0].as_py(), table["extra"][0].as_py()) == ([], None)


def test_null_is_absent_and_absent_is_zero(tmp_path):
    bare = {"id": 1, "geometry": "LINESTRING (1 2, 3 4)"}
    nulls = dict.fromkeys(segment(1, 1, 2)) | bare | {"xInfo": None, "tags": {"a": None}}
    tables = [
        conversion.read(saved(tmp_path, text_of(each, validTo=None))) for each in (bare, nulls)
    ]
    assert tables[0].equals(tables[1])
    (row,) = tables[0].select(["max_speed_tow", "bridge", "name", "extra"]).to_pylist()
    assert row == {"max_speed_tow": 0, "bridge": False, "name": None, "extra": None}


CLEAN = text_of(*PAIR)
AS_SAVED = {
    "bom.json": "\ufeff" + CLEAN,
    "crlf.JSON": json.dumps(json.loads(CLEAN), indent="\t").replace("\n", "\r\n") + "\r\n\r\n",
    "keys.json": json.dumps(json.loads(CLEAN), sort_keys=True),
    "last.json": json.dumps(dict(reversed(json.loads(CLEAN).items()))),
    "wkt.json": CLEAN.replace("LINESTRING (", "LineString( ").replace(".0, ", ".0 ,"),
    "quoted.json": CLEAN.replace('"id": 1', '"id": "1"').replace(": 50", ": 50.0"),
    "any.ZIP": zipped({"graph.txt": CLEAN}),
    "finder.zip": zipped(
        {"a/": "", "__MACOSX/a/._g.json": "x", "a/LICENSE": "x", "a/g.json": CLEAN}
    ),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_file_as_users_save_it_gives_the_same_graph(tmp_path, name):
    clean = conversion.read(saved(tmp_path, CLEAN))
    assert conversion.read(saved(tmp_path, AS_SAVED[name], name)).equals(clean)


def broken(**members):
    return text_of(segment(1, 1, 2), segment(2, 2, 3) | members)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("<osm/>", "not Graphium JSON"),
        ("[]", "not Graphium JSON"),
        ('{"roads": [{}]}', "'roads' is neither"),
        ('{"version": 0.6, "osm3s": {}, "elements": [{"type": "node"}]}', "Overpass JSON"),
        ('{"type": "FeatureCollection", "features": []}', "GeoJSON"),
        ('{"basesegment": [{"id": 7}]}', "only xinfo"),
        (text_of(), "no segments"),
        ('{"graphVersionMetadata": {}}', "no segments"),
        (CLEAN[:300], "cut short"),
        (CLEAN[:-1], "cut short"),
        (CLEAN[:20], "cut short"),
        (CLEAN + CLEAN, "not valid JSON"),
        (CLEAN[:-1] + ', "hdwaysegment": []}', "more than one array"),
        (CLEAN.replace('"wayId": 7,', '"wayId": 7'), "not valid JSON.*wayId"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode("latin-1"), "not UTF-8"),
        (text_of(*PAIR, segmentsCount=3), "declares 3 segments but holds 2"),
        (text_of(*PAIR, connectionsCount=3), "declares 3 connections but holds 2"),
        (text_of(*PAIR, validFrom="soon"), "metadata's validFrom"),
        (text_of(*PAIR, validFrom=2**63), "metadata's validFrom"),
        (broken(id=1), "more than one segment has the id 1"),
        (broken(id=2**63), "segment number 2, id"),
        (broken(id=9.2e18), "segment number 2, id"),
        (broken(maxSpeedTow=40000), "segment number 2, maxSpeedTow"),
        (broken(accessTow=["UFO"]), "accessTow.*UFO"),
        (broken(formOfWay="ROAD"), "formOfWay.*ROAD"),
        (broken(geometry=None), "segment number 2, geometry"),
        (broken(geometry="POINT (1 2)"), "segment 2 has a geometry that is no WKT"),
        (broken(geometry="LINESTRING EMPTY"), "no WKT"),
        (broken(geometry="LINESTRING (1,5 2,5, 3,5 4,5)"), "no WKT"),
        (broken(geometry="LINESTRING (1 2, nan 4)"), "no WKT"),
        (broken(geometry="LINESTRING (1 2)"), "segment 2 .* fewer than two points"),
        (broken(geometry="LINESTRING (1 2, 3 91)"), "segment 2 .* no WGS84"),
        (broken(nodeIds=[2, 5, 6, 3]), "one per point"),
        (broken(nodeIds=[2, 5, 4]), "nodeIds that do not run"),
        (broken(forbiddenPaths=[{"toSegmentIds": []}]), "path without segments"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_by_its_cause(tmp_path, content, cause):
    with pytest.raises(InvalidInput, match=f"cannot read in.json: .*{cause}"):
        conversion.convert([saved(tmp_path, content)], tmp_path / "out.parquet")
    assert [path.name for path in tmp_path.iterdir()] == ["in.json"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no zip file"),
        (zipped({"g.json": CLEAN})[:-30], "cut short"),
        (zipped({"g.json": CLEAN}, zipfile.ZIP_STORED).replace(b"47.5", b"48.5"), "damaged"),
        (zipped({}), "holds 0"),
        (zipped({"a.json": CLEAN, "b.json": CLEAN}), "holds 2"),
        (zipped({"g.json": CLEAN}, zipfile.ZIP_BZIP2), "deflate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_is_refused_by_its_cause(tmp_path, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        conversion.read(saved(tmp_path, content, "in.zip"))


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("in.zip", lambda: zipped({"g.json": " " * 70_000_000}), "200 times"),
        ("in.json", lambda: broken(name="x" * 20_000_000), "16 MiB"),
        ("in.json", lambda: text_of(*PAIR, description="x" * 20_000_000), "16 MiB"),
        (
            "in.json",
            lambda: broken(xInfo="?").replace('"?"', "[" * 10**5 + "]" * 10**5),
            "64 levels",
        ),
    ],
)
def test_a_file_past_a_limit_is_refused(tmp_path, name, content, limit):
    with pytest.raises(TooLarge, match=limit):
        conversion.read(saved(tmp_path, content(), name))
