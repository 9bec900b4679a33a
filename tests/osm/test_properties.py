"""Random maps, checked against the rules spelled out the slow way."""

from collections import Counter
from itertools import pairwise, product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from graphium.graph.columnar.arrays import number_values
from graphium.graph.schema import Access
from graphium.osm import graph
from graphium.osm.input import opl, pbf
from tests.support.maps import Map, may_travel, read_graph
from tests.support.needs import real_data

GRID = "ABCD\nEFGH\nIJKL"
ways = st.dictionaries(
    st.text("ABCDEFGHIJKLxy", min_size=2, max_size=6),  # x and y are not on the map
    st.sampled_from(["", "oneway=yes", "oneway=-1", "highway=footway"]),
    min_size=1,
    max_size=6,
)
bollards = st.sets(st.sampled_from("ABCDEF"), max_size=2)


def steps(nodes):
    return [(a, b) for a, b in pairwise(nodes) if a != b and a in GRID and b in GRID]


def random_map(ways, bollards):
    assume(any(map(steps, ways)))
    return Map(GRID, ways, nodes=dict.fromkeys(bollards, "barrier=bollard"))


@given(ways, bollards)
def test_segments_cover_each_step_once_and_end_at_each_junction(ways, bollards):
    rows = random_map(ways, bollards).graph().to_pylist()
    shapes = ["".join(map(chr, row["node_ids"])) for row in rows]
    assert Counter(
        (row["way_id"], step)
        for row, shape in zip(rows, shapes, strict=True)
        for step in steps(shape)
    ) == Counter((id, step) for id, way in enumerate(ways, start=1) for step in steps(way))
    assert sum(len(shape) - 1 for shape in shapes) == sum(len(steps(way)) for way in ways)

    uses = Counter("".join(shapes))
    assert all(uses[node] == 1 and node not in bollards for s in shapes for node in s[1:-1])
    assert all(a["id"] < b["id"] for a, b in pairwise(rows))


@given(ways, bollards)
def test_cars_may_take_exactly_the_turns_of_the_rules(ways, bollards):
    car = Access.PRIVATE_CAR
    legs = list(product(random_map(ways, bollards).graph().to_pylist(), (False, True)))
    drivable = [leg for leg in legs if may_travel([leg], car)]
    for row, tow in drivable:
        node = row["node_ids"][-1 if tow else 0]
        exits = [(to, ahead) for to, ahead in drivable if to["node_ids"][ahead - 1] == node]
        back = [leg for leg in exits if leg == (row, not tow)]
        onward = [leg for leg in exits if leg not in back and chr(node) not in bollards]
        assert [leg for leg in legs if may_travel([(row, tow), leg], car)] == (onward or back)


text = st.text(
    st.characters(min_codepoint=1, max_codepoint=0xFFFFF, codec="utf-8")
    | st.sampled_from("%20,= @"),
    max_size=9,
)


@given(st.dictionaries(text, text, max_size=5))
def test_any_tags_are_kept_as_they_are_in_the_order_of_their_keys(tags):
    tags |= {"highway": "path", "access:conditional": "no @ (Mo-Fr 07:00-09:00)"}
    tags["note"] = "é" * 200
    kept = Map("A-B", {"AB": tags}).segment("AB")["tags"]
    assert [(tag["key"], tag["value"]) for tag in kept] == sorted(tags.items())


@given(st.lists(st.integers(-5, 5) | st.integers(-(2**63), 2**63 - 1)), st.integers(0, 63))
def test_nodes_are_numbered_as_numpy_would(ids, shift):
    ids = np.array(ids, np.int64) >> shift
    for ours, theirs in zip(number_values(ids), np.unique(ids, return_inverse=True), strict=True):
        assert ours.tolist() == theirs.tolist()


def test_the_size_of_blocks_makes_no_difference(monkeypatch):
    path = real_data("osm/extracts/atlanta-us-2021-09-10.osm.pbf")
    usual = read_graph(path)
    monkeypatch.setattr(graph, "BATCH_ROWS", 97)
    monkeypatch.setattr(opl, "_BLOCK_BYTES", 9973)
    monkeypatch.setattr(pbf, "_PIECE_BYTES", 1)
    assert read_graph(path) == usual
    assert any(usual[0]["forbidden_paths"].to_pylist())


@pytest.mark.parametrize("name", ["portland-us-2014.osm.pbf", "heidelberg-ors.osm.pbf"])
def test_real_turns_join_open_directions_at_one_node(name):
    table = read_graph(real_data(f"osm/extracts/{name}"))[0].combine_chunks()
    turns = table["connections"].chunk(0)
    own, fields = turns.value_parent_indices().to_numpy(), pa.table(turns.flatten())
    other = np.searchsorted(table["id"], fields["to_id"])
    from_tow, to_tow, modes = (np.array(fields[key]) for key in ("from_tow", "to_tow", "access"))
    first, last = np.array([(nodes[0], nodes[-1]) for nodes in table["node_ids"].to_pylist()]).T
    tow, bkw = np.array(table["access_tow"]), np.array(table["access_bkw"])

    arrival = np.where(from_tow, last[own], first[own])
    assert np.array_equal(arrival, np.where(to_tow, first[other], last[other]))
    both = np.where(from_tow, tow[own], bkw[own]) & np.where(to_tow, tow[other], bkw[other])
    assert np.all((modes != 0) & (modes & ~both == 0))
