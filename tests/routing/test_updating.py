"""A network that is made from another version's equals the one that is made from the graph."""

import random
from pathlib import Path

import pyarrow as pa
import pytest

from graphium.errors import Corrupt
from graphium.graph.columnar.batches import no_rows
from graphium.graph.deltas import differing_ids
from graphium.routing.building import files
from graphium.routing.building.builder import build_network
from graphium.routing.network_file import open_network
from graphium.routing.request import Mode
from graphium.server import networks
from graphium.store.changes import all_rows
from tests.checks.test_andorra import MONTHS, andorra
from tests.support.edited_maps import EditedMap
from tests.support.maps import Map, read_graph
from tests.support.networks import assert_same, copy_of
from tests.support.proxy import flip_a_byte
from tests.support.random_graphs import ALL, random_graph, tangled_graph


@pytest.fixture(autouse=True)
def afresh(monkeypatch):
    """The size of each graph whose file is built afresh. No change is too large for an update."""
    sizes, whole = [], files.base_network
    monkeypatch.setattr(files, "MOST_CHANGED", 10**6)
    monkeypatch.setattr(files, "base_network", lambda *w: sizes.append(len(w[0])) or whole(*w))
    return sizes


def version(table, number, folder, old=None):
    """Write a copy whose notes relate it to an old one. Return it with the path for its network."""
    notes = {}
    if old:
        digest = next(digest for digest, ids in old.notes.items() if not len(ids))
        notes[digest] = differing_ids(all_rows(old), table.to_batches() or [no_rows(table.schema)])
    return copy_of(table, folder / f"{number}.arrow", notes), folder / f"{number}.network"


def follow(tables, mode, folder, compare_every=1):
    """Make each network from the file of the one before, so that any fault would be handed on."""
    copy, others = None, []
    for number, table in enumerate(tables):
        copy, path = version(table, number, folder, copy)
        files.build_file(copy.path, mode, path, others)
        others = [(copy.path, path)]
        if number and number % compare_every == 0:
            assert_same(open_network(path), build_network(table, mode))
    return open_network(path)


@pytest.mark.parametrize(("seed", "mode"), [(0, Mode.CAR), (1, Mode.TRUCK), (2, Mode.BIKE)])
def test_edits_in_osm(seed, mode, tmp_path, afresh):
    def tables():
        town = EditedMap(seed)
        for _ in range(8):
            town.edit(12)
            yield read_graph(town.write(tmp_path / "map.osm.pbf"))[0]

    assert len(follow(tables(), mode, tmp_path).rules) > 1
    assert len(afresh) == 1


def test_a_year_of_andorra(tmp_path, afresh):
    follow(map(andorra, MONTHS), Mode.CAR, tmp_path, compare_every=4)
    assert len(afresh) == 1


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


@pytest.mark.slow
def test_a_hundred_updates_leave_no_trace(tmp_path, afresh):
    follow(with_lone_edits(tangled_graph(60, 0), 0, 101), Mode.CAR, tmp_path, compare_every=50)
    assert len(afresh) == 1


@pytest.mark.parametrize("name", ["0.arrow", "0.network"])
@pytest.mark.parametrize("is_missing", [False, True])
def test_a_missing_or_damaged_file_is_not_built_on(name, is_missing, tmp_path, afresh):
    first, second = with_lone_edits(random_graph(200), 0, 2)
    old, old_network = version(first, 0, tmp_path)
    new, path = version(second, 1, tmp_path, old)
    files.build_file(old.path, Mode.CAR, old_network)
    (Path.unlink if is_missing else damage)(tmp_path / name)
    files.build_file(new.path, Mode.CAR, path, [(old.path, old_network)])
    assert len(afresh) == 2
    assert_same(open_network(path), build_network(second, Mode.CAR))


def test_a_damaged_copy_gives_no_network_and_is_removed(tmp_path):
    copy, path = version(random_graph(200), 0, tmp_path)
    damage(copy.path)
    with pytest.raises(Corrupt, match="checksum"):
        networks.network(None, Mode.CAR).write(copy.path, path, tmp_path)
    assert list(tmp_path.iterdir()) == []


def damage(path):
    path.write_bytes(flip_a_byte(path.read_bytes()))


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
