"""However a map is saved or split over files, it gives one graph."""

import bz2
import gzip
import re
import subprocess
from xml.etree import ElementTree

import pytest

from graphium.errors import InvalidInput
from graphium.graph.schema import Access
from graphium.osm import read_osm
from tests.support.maps import Map, read_graph, save_opl
from tests.support.needs import program, real_data

TOWN = Map(
    """
    A-B-C-E
      |
      D
    """,
    {"ABCE": {"name": 'Café "A&B",\t<1>\n'}, "BD": "oneway=yes"},
    nodes={"C": "barrier=bollard"},
    restrictions=[("ABCE", "B", "BD", "restriction=no_right_turn")],
)

STREET = """
    n1 v1 x9.000 y0
    n2 v1 x9.001 y0 Tbarrier=bollard
    n3 v1 x9.002 y0
    n4 v1 x9.003 y0
    w1 v1 Thighway=residential Nn1,n2,n3
    w2 v1 Twaterway=ditch Nn3,n4
    r1 v1 Ttype=restriction,restriction=no_u_turn Mw1@from,n1@via,w1@to
"""


def graph(*paths):
    return read_graph(*paths)[0]


def shapes(*paths):
    return sorted(graph(*paths)["node_ids"].to_pylist())


@pytest.fixture
def xml(tmp_path):
    return TOWN.write(tmp_path / "clean.osm").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("TOWN.OSM", str.encode),
        ("town.xml", str.encode),
        ("http:town.osm", str.encode),
        ("town.osm.GZ", lambda text: gzip.compress(text.encode())),
        (
            "town.osm.bz2",
            lambda text: b"".join(bz2.compress(x.encode()) for x in text.partition("<w")),
        ),
        ("town.osm", lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")),
        ("town.osm", lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16")),
    ],
)
@pytest.mark.parametrize("extra", ["", "<way id='9' action='delete'>{}</way>"])
def test_any_way_of_saving_xml(tmp_path, monkeypatch, xml, name, encode, extra):
    deleted = extra.format("<nd ref='65'/><nd ref='68'/><tag k='highway' v='path'/>")
    (tmp_path / name).write_bytes(encode(xml.replace("</osm>", f"{deleted}</osm>")))
    monkeypatch.chdir(tmp_path)
    assert graph(name) == TOWN.graph()


def test_overpass_with_centres_shapes_of_members_and_bare_repeats(tmp_path, xml):
    xml = re.sub(r"(<member type=.way.*)/>", r'\1><nd lat="0" lon="9"/></member>', xml)
    xml = xml.replace("</way>", '<center lat="0" lon="9"/></way>')
    bare = '<node id="67" lat="0" lon="9.004"/><way id="2"><nd ref="66"/><nd ref="68"/></way>'
    (tmp_path / "answer.osm").write_text(xml.replace("</osm>", f"{bare}</osm>"), encoding="utf-8")
    assert graph(tmp_path / "answer.osm") == TOWN.graph()


@pytest.mark.parametrize("format", ["pbf", "osm"])
def test_locations_on_ways(tmp_path, format):
    opl = "w1 Thighway=path Nn1x9.5y-0.0000001,n2x-9y1,n3"
    table = graph(save_opl(tmp_path / f"ways.{format}", opl, f"{format},locations_on_ways=true"))
    assert table.select(["lons", "lats"]).to_pylist() == [
        {"lons": [95_000_000, -90_000_000], "lats": [-1, 10_000_000]}
    ]


def test_ids_below_one_in_a_pbf(tmp_path):
    opl = "n-1 x9 y0\nn0 x9.001 y0\nn1 x9.002 y0\nw-1 Thighway=path Nn-1,n0,n1"
    assert shapes(save_opl(tmp_path / "new.osm.pbf", opl)) == [[-1, 0, 1]]


def test_a_road_across_the_antimeridian_is_short():
    assert Map("A-B", {"AB": ""}, origin=(179.999, 0)).segment("AB")["length_cm"] == 22264


def test_progress_is_reported_to_the_end(tmp_path):
    calls = []
    with read_osm(
        TOWN.write(tmp_path / "town.pbf"), progress=lambda *call: calls.append(call)
    ) as s:
        list(s.batches)
    assert ("reading town.pbf", 1.0) in calls
    assert calls[-1] == ("writing segments", 1.0)


@pytest.mark.parametrize("base_name", ["base.osm.pbf", "base.osm"])
@pytest.mark.parametrize("later_name", ["later.osm.pbf", "later.osm", "later.osc"])
@pytest.mark.parametrize(
    "edit",
    [
        "n2 v2 x9.001 y0",
        "n3 v2 x9.002 y0.5 Tbarrier=gate",
        "w2 v2 Thighway=path Nn3,n4",
        "w1 v2 Twaterway=ditch Nn1,n2,n3\nw2 v2 Thighway=path Nn3,n4",
        "r1 v2 Ttype=route Mw1@",
        "n-1 v1 x9 y1\nw-1 v1 Thighway=path Nn4,n-1",
    ],
)
def test_the_later_file_wins(tmp_path, base_name, later_name, edit):
    lines = [*STREET.strip().splitlines(), *edit.splitlines()]
    merged = "\n".join({line.split()[0]: line for line in lines}.values())
    base, later = save_opl(tmp_path / base_name, STREET), save_opl(tmp_path / later_name, edit)
    assert graph(base, later) == graph(save_opl(tmp_path / "merged.osm", merged)) != graph(base)


def test_a_change_file_deletes_and_its_highest_version_counts(tmp_path):
    change = """
        w2 v3 Thighway=path Nn3,n4
        w2 v2 Thighway=path Nn2,n4
        w1 v2 Thighway=primary Nn1,n2
        w1 v2 dD
    """
    files = save_opl(tmp_path / "base.pbf", STREET), save_opl(tmp_path / "change.osc.gz", change)
    assert shapes(*files) == [[3, 4]]


def test_a_josm_file_deletes_from_the_base(tmp_path):
    edits = tmp_path / "edits.osm"
    edits.write_text("<osm version='0.6'><relation id='1' action='delete' version='1'/></osm>")
    base = save_opl(tmp_path / "base.pbf", STREET)

    def u_turn_modes(*paths):
        [first] = [row for row in graph(*paths).to_pylist() if row["node_ids"] == [1, 2]]
        return first["connections"][0]["access"]

    assert u_turn_modes(base) == Access.PEDESTRIAN
    assert u_turn_modes(base, edits) & Access.PRIVATE_CAR


def test_neighbouring_extracts_complete_each_other(tmp_path):
    way = "w1 Thighway=path Nn1,n2,n3,n4"
    west = save_opl(tmp_path / "west.pbf", f"n1 x1 y0\nn2 x1.001 y0\n{way}")
    east = save_opl(tmp_path / "east.pbf", f"n3 x1.002 y0\nn4 x1.003 y0\n{way}")
    assert [finding.examples for finding in read_graph(west)[1]] == [["way/1"]]
    assert shapes(west, east) == [[1, 2, 3, 4]]


def test_two_editors_files_may_not_share_a_negative_id(tmp_path):
    files = [
        save_opl(tmp_path / f"edits{n}.osm", f"n-1 x9 y{n}\nw-{n} Thighway=path Nn-1,n1")
        for n in (1, 2)
    ]
    base = save_opl(tmp_path / "base.pbf", STREET)
    assert graph(base, files[0], files[0]) == graph(base, files[0])
    with pytest.raises(InvalidInput, match=r"edits1\.osm and edits2\.osm use node/-1"):
        graph(base, *files)


@pytest.mark.parametrize(
    "name",
    [
        "api-export-moscow.osm.gz",
        "fiji-antimeridian.osm.pbf",
        "liechtenstein-2013-08-03.osm.bz2",
        "monaco-2021-04-21.o5m",
        "monaco-lz4.osm.pbf",
        "overpass-ways-before-nodes-no-metadata.osm",
        "r5-duplicate-objects.osm.pbf",
    ],
)
def test_real_files_equal_their_clean_form(tmp_path, name):
    saved, tool = real_data(f"osm/as-saved/{name}"), program("osmium")
    subprocess.run([tool, "sort", saved, "-o", tmp_path / "sorted.pbf"], check=True)
    subprocess.run([tool, "time-filter", "sorted.pbf", "-o", "clean.pbf"], check=True, cwd=tmp_path)
    assert read_graph(saved) == read_graph(tmp_path / "clean.pbf")


def test_real_overpass_geometry_equals_its_nodes():
    folder = real_data("osm/as-saved")
    with_nodes = graph(folder / "overpass-ways-before-nodes-no-metadata.osm")
    assert graph(folder / "overpass-out-geom-DERIVED.osm") == with_nodes


def test_a_real_josm_file_equals_one_without_what_it_deletes(tmp_path):
    saved = real_data("osm/as-saved/josm-edited-roundabout.osm")
    tree = ElementTree.parse(saved)
    tree.getroot()[:] = [each for each in tree.getroot() if each.get("action") != "delete"]
    tree.write(tmp_path / "clean.osm")
    assert graph(saved) == graph(tmp_path / "clean.osm")
    assert graph(saved)["way_id"][0].as_py() < 0


def test_a_real_month_of_changes_gives_the_next_month():
    base, later = (real_data(f"osm/series/andorra-2017-0{month}-01.osm.pbf") for month in (1, 2))
    change = real_data("osm/history/andorra-2017-01-01_to_2017-02-01.osc.gz")
    assert graph(base, change) == graph(later) != graph(base)


def test_of_a_repeated_key_the_first_value_counts_whatever_other_ways_have(tmp_path):
    opl = STREET + "w3 Thighway=path,name=B Nn3,n4\nw4 Tname=A,highway=path,name=B Nn4,n1"
    names = graph(save_opl(tmp_path / "twice.pbf", opl))["name"].to_pylist()
    assert names[-2:] == ["B", "A"]


@pytest.mark.parametrize("sign", ["restriction", "restriction:bus"])
def test_a_restriction_of_any_type_reads_the_same_from_every_file(tmp_path, sign):
    plain = save_opl(tmp_path / "plain.pbf", STREET)
    taxi = f"r2 v1 Ttype=restriction:taxi,{sign}=no_u_turn Mw1@from,n3@via,w1@to"
    from_change = read_graph(plain, save_opl(tmp_path / "taxi.osc", taxi))
    assert read_graph(save_opl(tmp_path / "taxi.pbf", STREET + taxi)) == from_change
    assert from_change != read_graph(plain)
