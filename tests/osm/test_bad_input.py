import bz2
import gc
import gzip
import shutil
import tempfile
import zlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphium.errors import InvalidInput, TooLarge
from graphium.osm import read_osm
from graphium.osm.input import pbf
from tests.support.maps import Map, read_graph, save_opl
from tests.support.needs import real_data

TOWN = Map("A-B-C", {"AB": "name=Mill Lane", "BC": ""}, nodes={"B": "barrier=gate"})
PATH = "n1 v1 x9 y0\nn2 v1 x9.001 y0\nw1 v1 Thighway=path Nn1,n2"
ENTITIES = '<!DOCTYPE osm [<!ENTITY a "b">]><osm version="0.6">{}&a;</osm>'


def refused(path, message, error=InvalidInput):
    with pytest.raises(error, match=message), read_osm([path]):
        pass


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("map.osm.pbf", "", "map.osm.pbf is empty"),
        ("map.osm.pbf", "<html>Not Found</html>", "map.osm.pbf is not an OSM PBF file"),
        ("map.o5m", "Not Found", "map.o5m is not an o5m file"),
        ("map.osm", "<html>Not Found</html>", "map.osm cannot be read as an OSM file: .*html"),
        ("map.osm", "lon,lat", "map.osm cannot be read as an OSM file"),
        ("map.osm.gz", "lon,lat", "map.osm.gz cannot be read as an OSM file: Not a gzipped"),
        ("map.osm.bz2", "lon,lat", "map.osm.bz2 cannot be read as an OSM file"),
        ("map.txt", "x", "map.txt is not named like an OSM file"),
        ("map.osm", '<osm version="0.6"/>', "there are no roads in map.osm"),
        ("map.osm", '<osm version="0.6"><node id="1" lat="1,5" lon="1"/></osm>', ",5"),
        ("map.osm", ENTITIES.format(""), "entities are not supported"),
        ("map.osm", ENTITIES.format("<remark/>"), "entities are not supported"),
        ("map.osm", "<osm><remark>runtime error: Query timed out</remark></osm>", "timed out"),
        ("map.osm", '<osmChange version="0.6"/>', "map.osm is a change file"),
        ("map.osh.pbf", "x", "map.osh.pbf is a history file"),
    ],
)
def test_a_file_that_is_no_map(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    refused(tmp_path / name, message)


def test_a_path_that_is_no_file(tmp_path):
    refused(tmp_path / "absent.osm.pbf", "absent.osm.pbf does not exist")
    refused(tmp_path, "is a folder")


@pytest.mark.parametrize("name", ["map.osm", "map.osm.pbf"])
@pytest.mark.parametrize(
    ("opl", "message"),
    [
        ("n1 x9 y0\nn2 x9 y1\nw1 Tbuilding=yes Nn1,n2", "there are no roads in"),
        ("w1 Thighway=path Nn1,n2", "the nodes of its ways are missing"),
        ("w1 Thighway=path", "the nodes of its ways are missing"),
        (f"{PATH}\nw1 v2 Thighway=track Nn1,n2", "history file.*way/1"),
        (f"{PATH}\nn2 v2 x9.002 y0", "history file.*node/2"),
    ],
)
def test_a_map_that_gives_no_graph(tmp_path, name, opl, message):
    refused(save_opl(tmp_path / name, opl), message)


def test_overpass_geometry_without_node_ids(tmp_path):
    way = '<way id="1"><nd lat="0" lon="9"/><nd lat="1" lon="9"/><tag k="highway" v="path"/></way>'
    (tmp_path / "map.osm").write_text(f'<osm version="0.6">{way}</osm>')
    refused(tmp_path / "map.osm", "have no node ids")


def test_real_history_and_changes_are_known_under_any_name(tmp_path):
    history = shutil.copy(real_data("osm/history/andorra.osh.pbf"), tmp_path / "andorra.osm.pbf")
    refused(history, "andorra.osm.pbf is a history file")
    refused(real_data("osm/history/008-ch.osc.gz"), "008-ch.osc.gz is a change file")


def test_a_pbf_cut_anywhere_is_refused(tmp_path):
    path = TOWN.write(tmp_path / "map.osm.pbf")
    whole = path.read_bytes()
    for length in range(16, len(whole)):
        path.write_bytes(whole[:length])
        refused(path, "is cut short|there are no roads")  # the latter if cut between blocks


@pytest.mark.parametrize("name", ["map.osm", "map.osm.gz", "map.osm.bz2"])
def test_cut_xml_is_refused(tmp_path, name):
    path = TOWN.write(tmp_path / name)
    path.write_bytes(path.read_bytes()[:-12])
    refused(path, "is cut short")


def test_a_cut_o5m_is_refused(tmp_path):
    whole = real_data("osm/as-saved/monaco-2021-04-21.o5m").read_bytes()
    (tmp_path / "map.o5m").write_bytes(whole[:-1000])
    refused(tmp_path / "map.o5m", "is cut short")


@pytest.mark.parametrize(
    ("name", "options"), [("m.osm", ""), ("m.pbf", "pbf,pbf_compression=none")]
)
@given(position=st.integers(0, 1000), byte=st.integers(0, 255))
def test_a_damaged_byte_gives_a_valid_graph_or_a_clear_error(
    tmp_path_factory, name, options, position, byte
):
    path = save_opl(tmp_path_factory.getbasetemp() / name, PATH, options)
    content = bytearray(path.read_bytes())
    content[position % len(content)] = byte
    path.write_bytes(content)
    with suppress(InvalidInput):
        read_graph(path)[0].validate(full=True)


@pytest.mark.parametrize("damage", [b"Mi\0l", b"Mi\xfcl", b"M\xe9ll"])
def test_a_pbf_with_bad_text_is_refused(tmp_path, damage):
    opl = PATH.replace("=path", "=path,name=Mill")
    path = save_opl(tmp_path / "map.pbf", opl, "pbf,pbf_compression=none")
    path.write_bytes(path.read_bytes().replace(b"Mill", damage))
    refused(path, "text that is not UTF-8")


def test_a_failure_of_osmiums_writer_is_an_error_and_no_crash(tmp_path):
    whole = real_data("osm/as-saved/monaco-2021-04-21.o5m").read_bytes()
    (tmp_path / "map.o5m").write_bytes(whole.replace(b"Avenue", b"Av\xffnue"))
    refused(tmp_path / "map.o5m", "text that is not UTF-8")
    gc.collect()


def test_no_temporary_file_is_left(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (tmp_path / "map.osm").write_text('<osm version="0.6"><way id="1" action="delete"/></osm>')
    refused(tmp_path / "map.osm", "no roads")
    with read_osm(TOWN.write(tmp_path / "map.pbf")):
        assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(("name", "packing"), [("map.osm.gz", gzip), ("map.osm.bz2", bz2)])
def test_an_xml_bomb(tmp_path, name, packing):
    (tmp_path / name).write_bytes(packing.compress(b" " * (1 << 20)) * 2000)
    refused(tmp_path / name, "more than the limit of 200 times its size", TooLarge)


def test_a_pbf_bomb(tmp_path):
    def varint(number):
        return bytes([number >> shift & 0x7F | 0x80 for shift in (0, 7, 14)] + [number >> 21])

    packed = zlib.compress(bytes(1 << 24))
    blob = b"\x10" + varint(1 << 24) + b"\x1a" + varint(len(packed)) + packed
    header = b"\x0a\x07OSMData\x18" + varint(len(blob))
    path = TOWN.write(tmp_path / "map.pbf")
    path.write_bytes(
        b"".join(next(pbf.blocks(path))) + (len(header).to_bytes(4) + header + blob) * 9
    )
    refused(path, "more than the limit of 200 times its size", TooLarge)


def nodes(count):
    return "".join(f"n{id} x{id / 10_000} y0\n" for id in range(1, count + 1))


def way(id, node_ids, tags=""):
    return f"w{id} Thighway=road{tags} N{','.join(f'n{node}' for node in node_ids)}\n"


def star(arms):
    return nodes(arms + 1) + "".join(way(arm, [1, arm + 1]) for arm in range(1, arms + 1))


def heavy_tags():
    tags = "".join(f",note{number}={'x' * 250}" for number in range(400))
    return nodes(1000) + way(1, range(1, 1001), tags) + way(2, range(1, 1001))


def long_commands():
    roads = way(1, [1, 2]) + way(2, range(2, 130)) + way(3, [129, 130]) + way(4, range(2, 130))
    relation = "Ttype=restriction,restriction=only_straight_on Mw1@from,w2@via,w3@to\n"
    return nodes(130) + roads + "".join(f"r{id} {relation}" for id in range(1, 1000))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: star(129), "129 segments meet at node/1;"),
        (lambda: nodes(2) + way(7, [1, 2] * 50_001), "way/7 has more than 100,000 nodes"),
        (lambda: nodes(2) + way(2**43, [1, 2]), "osmium renumber"),
        (heavy_tags, "way/1 has the most"),
        (long_commands, "turn restrictions span more than"),
    ],
)
def test_limits(tmp_path, make, message):
    refused(save_opl(tmp_path / "map.pbf", make()), message, TooLarge)


def test_the_largest_junction_is_allowed(tmp_path):
    assert len(read_graph(save_opl(tmp_path / "map.pbf", star(128)))[0]) == 128
