"""Private edits over a map that upstream goes on changing."""

import gzip

import pytest

from graphium.errors import InvalidInput
from graphium.models.versions import EDIT_CONFLICT
from tests.support.maps import read_graph, save_opl
from tests.support.needs import real_data
from tests.support.osm_samples import DEPOT, LAST_YEAR, ROAD


def upstream(path, changes=""):
    lines = [line.strip() for line in [*LAST_YEAR.strip().splitlines(), *changes.splitlines()]]
    latest = sorted({line.split()[0]: line for line in lines}.values())
    return save_opl(path, "\n".join(line for line in latest if "dD" not in line))


def conflicts(findings):
    return [text for each in findings if each.reason == EDIT_CONFLICT for text in each.examples]


@pytest.fixture
def depot(tmp_path):
    (tmp_path / "depot.osm").write_text(DEPOT)
    return tmp_path / "depot.osm"


@pytest.mark.parametrize("name", ["map.pbf", "map.osm"])
def test_what_was_merely_downloaded_follows_upstream(tmp_path, depot, name):
    changes = """n1 v2 x9.0005 y47
        n6 v1 x9.0015 y47
        n7 v1 x9.0015 y46.999
        w10 v2 Thighway=residential,oneway=yes Nn1,n6,n2,n3
        w14 v1 Thighway=residential Nn6,n7"""
    table, findings = read_graph(upstream(tmp_path / name, changes), depot)
    rows = {tuple(row["node_ids"]): row for row in table.to_pylist()}
    assert set(rows) == {(2, -1), (1, 6), (6, 2), (2, 3), (3, 4), (6, 7)}
    assert (rows[1, 6]["lanes_bkw"], rows[1, 6]["lons"][0]) == (0, 90_005_000)
    assert (rows[3, 4]["name"], conflicts(findings)) == ("Ours", [])


@pytest.mark.parametrize("as_change_file", [False, True])
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ("w11 v2 Thighway=primary Nn3,n4", "way/11 has changed upstream, to version 2"),
        ("w11 v2 Twaterway=ditch Nn3,n4", "way/11 has changed upstream, to version 2"),
        ("w11 v2 dD", "way/11 is gone upstream"),
        ("w12 v4 Thighway=primary Nn4,n5", "way/12 has changed upstream, to version 4"),
        ("n2 v2 x9.002 y46.9", "node/2 has changed upstream, to version 2"),
        ("n2 v2 dD\nw10 v2 Thighway=residential Nn1,n3", "node/2 is gone upstream"),
        ("w10 v2 Thighway=residential Nn1,n3", "node/2 is on no road upstream"),
        (
            "w14 v1 Thighway=path Nn1,n5",
            "node/5 is deleted by the edits, but upstream's way/14 runs through it",
        ),
        ("w11 v2 Tname=Ours,highway=residential Nn3,n4", None),
        ("n2 v2 x9.002 y47 Tnote=checked", None),
        ("n2 v2 x9.002 y47 Thighway=crossing", None),
        ("n2 v2 x9.002 y47 Tbarrier=gate", "node/2 has changed upstream, to version 2"),
        ("n5 v2 dD\nw12 v2 dD", None),
        ("w13 v2 Tbuilding=house Nn1,n2", None),
    ],
)
def test_conflicts_are_named_and_the_edits_stay_on_top(
    tmp_path, depot, as_change_file, changes, expected
):
    files = [upstream(tmp_path / "map.pbf", "" if as_change_file else changes), depot]
    files += [save_opl(tmp_path / "later.osc", changes)] * as_change_file
    table, findings = read_graph(*files)
    assert conflicts(findings) == [expected] * bool(expected)
    ways = dict(zip(table["way_id"].to_pylist(), table["name"].to_pylist(), strict=True))
    assert (-1 in ways, ways[11], 12 in ways) == (True, "Ours", False)


def test_a_new_restriction_hangs_on_its_members(tmp_path, depot):
    members = [("way", 10, "from"), ("node", 3, "via"), ("way", 11, "to")]
    ban = "".join(f"<member type='{t}' ref='{ref}' role='{role}'/>" for t, ref, role in members)
    ban += "<tag k='type' v='restriction'/><tag k='restriction' v='no_straight_on'/>"
    depot.write_text(DEPOT.replace("</osm>", f"<relation id='-1'>{ban}</relation></osm>"))
    split = "w10 v2 Thighway=residential Nn1,n2\nw14 v1 Thighway=residential Nn2,n3"
    findings = read_graph(upstream(tmp_path / "map.pbf", split), depot)[1]
    assert conflicts(findings) == ["way/10 has changed upstream, to version 2"]


def test_a_change_file_stays_on_top_if_it_is_declared_as_edits(tmp_path):
    base = upstream(tmp_path / "map.pbf", "w11 v5 Thighway=primary Nn3,n4")
    ours = "w11 v2 Thighway=primary,name=Ours Nn3,n4\nw900 v1 Thighway=path Nn1,n4"
    edits = save_opl(tmp_path / "ours.osc", ours)
    assert "Ours" not in read_graph(base, edits)[0]["name"].to_pylist()
    table, findings = read_graph(base, edits, edits_count=1)
    assert "Ours" in table["name"].to_pylist()
    assert conflicts(findings) == ["way/11 has changed upstream, to version 5"]
    with pytest.raises(InvalidInput, match="need a map"):
        read_graph(edits, edits_count=1)


def test_a_save_without_edits_is_a_map_unless_it_is_declared_as_edits(tmp_path):
    base, saved = upstream(tmp_path / "map.pbf", "w10 v2 dD"), tmp_path / "saved.osm"
    way = f"<way id='10' version='1'><nd ref='1'/><nd ref='3'/>{ROAD}</way>"
    saved.write_text(f"<osm version='0.6' generator='JOSM'>{way}</osm>")
    assert read_graph(base, saved)[0]["way_id"].to_pylist() == [10, 11, 12]
    assert read_graph(base, saved, edits_count=1)[0]["way_id"].to_pylist() == [11, 12]


def test_an_object_without_a_version_was_not_downloaded(tmp_path):
    way = f"<way id='900'><nd ref='1'/><nd ref='4'/>{ROAD}</way>"
    (tmp_path / "ours.osm").write_text(f"<osm version='0.6' upload='false'>{way}</osm>")
    table, _ = read_graph(upstream(tmp_path / "map.pbf"), tmp_path / "ours.osm", edits_count=1)
    assert 900 in table["way_id"].to_pylist()


def test_a_save_is_recognised_however_it_is_stored(tmp_path, depot):
    base, packed = upstream(tmp_path / "map.pbf", "w10 v2 dD"), tmp_path / "DEPOT.OSM.GZ"
    packed.write_bytes(gzip.compress(DEPOT.replace("'", '"').encode("utf-16")))
    assert read_graph(base, packed)[0] == read_graph(base, depot)[0]


def test_a_save_cannot_be_laid_over_a_history(tmp_path, depot):
    with pytest.raises(InvalidInput, match="private edits have no time"):
        read_graph(upstream(tmp_path / "map.osh.pbf"), depot, at=0)


def test_every_conflict_is_named(tmp_path):
    def roads(version, kind):
        return "\n".join(f"w{w} v{version} Thighway={kind} Nn1,n2" for w in range(20, 50))

    base = upstream(tmp_path / "map.pbf", roads(3, "road"))
    edits = save_opl(tmp_path / "ours.osc", roads(2, "path"))
    assert len(conflicts(read_graph(base, edits, edits_count=1)[1])) == 30


def test_a_real_save_laid_over_itself_changes_nothing():
    saved = real_data("osm/as-saved/josm-edited-roundabout.osm")
    table, findings = read_graph(saved, saved)
    assert (table, conflicts(findings)) == (read_graph(saved)[0], [])
