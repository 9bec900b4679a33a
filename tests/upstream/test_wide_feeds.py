"""A feed that covers more than the file that it starts from."""

import json

import osmium
import pytest

from graphium.upstream.fetching import fetching
from graphium.upstream.source import Source
from graphium.util.progress import silent
from tests.support.fetched import whole_graph
from tests.support.maps import read_graph, save_opl
from tests.support.needs import real_data

TOWN = "n1 v1 x9 y47\nn2 v1 x9.001 y47\nw1 v1 Thighway=primary Nn1,n2\n"
FAR = "n8 v1 x100 y5\nn9 v1 x100.001 y5\nw9 v1 Thighway=primary Nn8,n9\n"


@pytest.fixture
def fetch(tmp_path, mirror):
    def fetch(file, keep_source=True):
        source = Source(file=str(file), feed=f"{mirror.url}/feed", keep_source=keep_source)
        with fetching(source, tmp_path / "cache", silent) as fetched:
            return fetched

    return fetch


def objects(fetched):
    return [f"{each.type_str()}{each.id}" for each in osmium.FileProcessor(fetched.inputs[0])]


@pytest.mark.parametrize("box", [None, (8.9, 46.9, 9.1, 47.1)])
def test_the_copy_keeps_to_the_area_with_whole_ways(mirror, fetch, box):
    url = mirror.offer("town.osm.pbf", TOWN, sequence=1, box=box)
    leaving = "n3 v1 x9.5 y47\nw2 v1 Thighway=primary Nn2,n3\nw8 v7 Thighway=path Nn70,n71\n"
    relations = "r1 v1 Mr2@\nr2 v1 Mw2@a,w9@b\nr3 v1 Mw9@\nr4 v1 Mr3@"
    mirror.change(2, "03-02", FAR + leaving + relations)
    fetched = fetch(url)
    kept = ["n1", "n2", "n3", "w1", "w2", "r1", "r2"]
    assert objects(fetched) == kept
    assert f"{fetched.time:%m-%d}" == "03-02"

    mirror.change(3, "03-03", "n4 v1 x9.6 y47\nw3 v1 Thighway=primary Nn3,n4")
    assert objects(fetch(url)) == kept


def test_a_copy_that_already_holds_far_roads_is_cleaned_and_counts_as_new(mirror, fetch):
    url = mirror.offer("town.osm.pbf", TOWN, sequence=1)
    mirror.change(2, "03-02", "w1 v2 Thighway=primary Nn1,n2")
    before = fetch(url)
    [copy] = before.inputs
    save_opl(copy, "\n".join(sorted((TOWN + FAR).splitlines())))
    copy.with_name("position.json").write_text(json.dumps({"sequence": 2, "box": None}))

    after = fetch(url)
    assert objects(after) == ["n1", "n2", "w1"]
    assert before.fingerprint != after.fingerprint == fetch(url).fingerprint


def test_a_real_worldwide_change_adds_nothing_to_a_city(mirror, fetch):
    city = real_data("osm/extracts/atlanta-us-2021-09-10.osm.pbf")
    mirror.change(0, "2022-01-01", "n1 v1 dD")
    mirror.change(1, "2022-01-02", real_data("osm/history/000466354.osc.gz").read_bytes())
    start = mirror.folder / "city.osm.pbf"
    header = osmium.io.Header()
    header.set("osmosis_replication_timestamp", "2022-01-01T12:00:00Z")
    with osmium.SimpleWriter(start, header=header) as writer:
        osmium.apply(city, writer)
    assert whole_graph(fetch(start, keep_source=False)) == read_graph(city)
    assert read_graph(*fetch(start).inputs) == read_graph(city)
