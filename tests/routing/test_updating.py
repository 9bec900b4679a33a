"""A network that is made from another version's equals the one that is made from the graph."""

import random

import pyarrow as pa
import pytest

from graphium.routing.building.builder import build_network, complete
from graphium.routing.building.updating import updated_base
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Mode
from graphium.store.changes import changed_ids
from tests.support.edited_maps import EditedMap
from tests.support.maps import Map, read_graph
from tests.support.networks import assert_same, copy_of
from tests.support.random_graphs import ALL, random_graph, tangled_graph


def follow(tables, mode, folder):
    """Make each network from the one before, so that any fault would be handed on."""
    old = network = None
    for number, table in enumerate(tables):
        new, expected = copy_of(table, folder / f"{number}.arrow"), build_network(table, mode)
        if old:
            network = complete(
                updated_base(network, old, new, changed_ids(old, new), PROFILES[mode])
            )
            assert_same(network, expected)
        old, network = new, network or expected
    return network


@pytest.mark.parametrize(("seed", "mode"), [(0, Mode.CAR), (1, Mode.TRUCK), (2, Mode.BIKE)])
def test_edits_in_osm(seed, mode, tmp_path):
    def tables():
        town = EditedMap(seed)
        for _ in range(8):
            town.edit(12)
            yield read_graph(town.write(tmp_path / "map.osm.pbf"))[0]

    assert len(follow(tables(), mode, tmp_path).rules) > 1


def with_lone_edits(table, seed, steps):
    """Yield versions in which rows change, go and come back, and their neighbours stay the same."""
    chance, rows, gone = random.Random(seed), table.to_pylist(), []
    for _ in range(steps):
        rows, gone = sorted(rows + gone, key=lambda row: row["id"]), []
        for _ in range(4):
            closed, opened, moved, leading, led_to, banning = chance.sample(rows, 6)
            closed["access_tow"], opened["access_tow"], opened["access_bkw"] = 0, ALL, ALL
            moved["node_ids"][0] = led_to["node_ids"][0]
            jump = {"to_id": led_to["id"], "from_tow": True, "to_tow": True, "access": ALL}
            leading["connections"] = [jump]
            banning["forbidden_paths"] = []
            targets = {turn["to_id"] for row in rows for turn in row["connections"][:1]}
            gone.append(chance.choice([row for row in rows if row["id"] in targets]))
            rows.remove(gone[-1])
        yield pa.Table.from_pylist(rows, table.schema)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("make", [random_graph, tangled_graph])
def test_graphs_whose_turns_need_not_fit_their_nodes(make, seed, tmp_path):
    follow(with_lone_edits(make(200, seed), seed, 12), Mode.CAR, tmp_path)


def test_a_network_with_landmarks(tmp_path):
    network = follow(with_lone_edits(random_graph(2500), 0, 2), Mode.CAR, tmp_path)
    assert network.landmark_seconds.size


def test_from_and_to_nothing(tmp_path):
    table = tangled_graph(30, 0)
    follow([table, table.slice(0, 0), table, table], Mode.CAR, tmp_path)


def ferry(drawing):
    ways = {"ABCDE": "route=ferry, motor_vehicle=yes, duration=00:07"}
    return Map(drawing, ways | {f"{stop}{stop.lower()}": "" for stop in "BCD"}).graph()


def test_a_ferry_keeps_its_duration_when_one_end_moves(tmp_path):
    quays = "\n    b-c-d"
    tables = [ferry(f"A---B-C-D-E{quays}"), ferry(f"A---B-C-D--E{quays}")]
    network = follow(tables, Mode.CAR, tmp_path)
    assert network.seconds[:8].sum() == pytest.approx(2 * 420)


def test_batches_change_nothing():
    table = ferry("A---B-C-D-E\n    b-c-d")
    in_pairs = pa.Table.from_batches(table.to_batches(2))
    assert_same(build_network(in_pairs, Mode.CAR), build_network(table, Mode.CAR))
