"""What holds for any two versions, on seeded graphs and on real ones."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from graphium import read
from graphium.graph.diff import compare
from graphium.graph.lineage import LINEAGE, PLACES, carry, trace
from tests.support.needs import real_data
from tests.support.random_graphs import edited, random_graph
from tests.support.true_lineage import judge, renumber


def check_lineage(old, new):
    lineage = trace(old, new)
    assert lineage.schema == LINEAGE
    assert lineage == lineage.sort_by([("old_id", "ascending"), ("old_start", "ascending")])
    assert set(lineage["old_id"].to_pylist()) == set(old["id"].to_pylist())
    links = lineage.drop_null()
    assert set(links["new_id"].to_pylist()) <= set(new["id"].to_pylist())
    for side in ("old", "new"):
        names = [f"{side}_{name}" for name in ("id", "start", "end")]
        ordered = links.sort_by([(name, "ascending") for name in names])
        ids, start, end = (ordered[name].to_numpy() for name in names)
        assert ((start >= 0) & (start < end) & (end <= 1)).all()
        assert (end[:-1] <= start[1:])[ids[1:] == ids[:-1]].all(), "stretches overlap"

    random = np.random.default_rng(0)
    start, end = np.sort(random.random((2, len(old))), axis=0)
    end[::3] = start[::3]
    places = pa.table([old["id"], start < 0.5, start, end], PLACES)
    result = carry(places, lineage)
    kept, lost = (set(each["row"].to_pylist()) for each in (result.places, result.lost))
    assert kept | lost == set(range(len(old)))
    assert result == carry(places, pa.Table.from_batches(lineage.to_batches(97), LINEAGE))

    summary = compare(old, new, lineage).summary
    turns = [len(pc.list_flatten(graph["connections"])) for graph in (old, new)]
    assert turns[1] - turns[0] == summary.turns_added - summary.turns_removed
    return lineage


def shaken(graph, seed):
    """Return the same roads as if drawn again: other nodes and ways, each point a little off."""
    random = np.random.default_rng(seed)
    changes = {"way_id": pc.add(graph["way_id"], 10**10)}
    for name in ("node_ids", "lons", "lats"):
        lists = graph[name].combine_chunks()
        values = lists.values.to_numpy()
        noise = 10**12 if name == "node_ids" else random.integers(-150, 150, len(values))
        changes[name] = pa.LargeListArray.from_arrays(
            lists.offsets, (values + noise).astype(values.dtype)
        )
    return pa.table({name: changes.get(name, graph[name]) for name in graph.column_names})


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_in_either_order(seed):
    old = random_graph(200, seed)
    new = pa.Table.from_batches(edited(old, seed, 0.1).to_batches(37))
    check_lineage(old, new)
    check_lineage(new, shaken(old, seed))


def test_empty_versions():
    graph, empty = random_graph(10), random_graph(0)
    assert check_lineage(graph, empty)["new_id"].null_count == 10
    assert len(check_lineage(empty, graph)) == 0


@pytest.fixture(scope="module")
def monaco():
    return read(real_data("graphium/monaco-latest.osm.pbf"))


def test_a_town_drawn_anew_keeps_its_roads(monaco):
    links = check_lineage(monaco, shaken(monaco, 1)).drop_null()
    lengths = monaco["length_cm"].to_numpy()
    covered = lengths[np.searchsorted(monaco["id"], links["old_id"])] * (
        links["old_end"].to_numpy() - links["old_start"].to_numpy()
    )
    is_right = (links["old_id"].to_numpy() == links["new_id"].to_numpy()) & ~links[
        "flipped"
    ].to_numpy()
    assert covered[is_right].sum() > 0.9 * lengths.sum()
    assert covered[~is_right].sum() < 0.002 * lengths.sum()


def test_the_java_originals_graph_carries_over_whole(monaco):
    java = read(real_data("graphium/monaco-car.json"))
    ways = [
        dict(zip(*g.select(["id", "way_id"]).to_pydict().values(), strict=True))
        for g in (java, monaco)
    ]
    links = check_lineage(java, monaco).to_pylist()
    assert all(ways[0][link["old_id"]] == ways[1][link["new_id"]] for link in links)
    assert not any(link["flipped"] for link in links)
    assert sum(link["old_end"] - link["old_start"] for link in links) == pytest.approx(len(java))
    check_lineage(monaco, java)


def test_versions_that_use_the_same_ids_for_other_things(tmp_path, monaco):
    names = renumber(real_data("graphium/monaco-latest.osm.pbf"), tmp_path / "a.osm.pbf", 1)
    renumber(real_data("graphium/monaco-latest.osm.pbf"), tmp_path / "b.osm.pbf", 2)
    metres = judge([monaco, read(tmp_path / "b.osm.pbf"), read(tmp_path / "a.osm.pbf")], names)
    assert metres["right"] > 0.999 * metres.total()
    assert metres["wrong"] == 0
