"""A network comes back from its file as it was built, whatever other files were at hand."""

import numpy as np
import pyarrow as pa
import pytest

from graphium.errors import Corrupt
from graphium.routing.building import files
from graphium.routing.building.builder import build_network
from graphium.routing.network_file import open_network
from graphium.routing.request import Mode
from graphium.store.changes import changed_ids
from graphium.store.mapped import write_mapped
from tests.support.maps import Map
from tests.support.networks import assert_same, contents, copy_of
from tests.support.random_graphs import edited, random_graph, tangled_graph

GRAPHS = {
    "tangled": lambda: tangled_graph(100, seed=1),
    "timed": Map("A-B-C", {"AB": "maxweight=3", "BC": "access:conditional=no @ (Su)"}).graph,
    "closed": Map("A-B", {"AB": "highway=footway"}).graph,
    "empty": lambda: Map("A-B", {"AB": ""}).graph().slice(0, 0),
}


def written(copy, others=()):
    files.build_file(copy.path, Mode.CAR, target := copy.path.with_suffix(".network"), others)
    return target


def damage(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("name", GRAPHS)
def test_the_file_holds_the_whole_network(name, tmp_path):
    table = GRAPHS[name]()
    opened = open_network(written(copy_of(table, tmp_path / "graph.arrow")))
    assert_same(opened, build_network(table, Mode.CAR))
    arrays = [value for value in contents(opened).values() if isinstance(value, np.ndarray)]
    assert all(array.flags.aligned and not array.flags.writeable for array in arrays)


def test_a_damaged_or_foreign_file_is_refused(tmp_path):
    path = written(copy_of(GRAPHS["tangled"](), tmp_path / "graph.arrow"))
    damage(path)
    with pytest.raises(Corrupt, match="checksum"):
        open_network(path)
    write_mapped(pa.table({"id": [1]}), path)
    with pytest.raises(Corrupt, match="its end is missing or damaged"):
        open_network(path)


@pytest.mark.parametrize(
    "obstacle", [None, "damaged", "no network", "no copy", "unrelated", "far", "other columns"]
)
def test_a_related_network_is_used_if_it_can_be(obstacle, tmp_path, monkeypatch):
    table = random_graph(1000)
    later = edited(table, share=0.1 if obstacle == "far" else 0.002)
    if obstacle == "other columns":
        later = later.append_column("note", later["name"])
    old = copy_of(table, tmp_path / "old.arrow")
    changed = changed_ids(old, copy_of(later, tmp_path / "plain.arrow"))
    notes = {} if obstacle == "unrelated" else dict.fromkeys(old.notes, changed)
    new, network = copy_of(later, tmp_path / "new.arrow", notes), written(old)
    spoil = {"damaged": lambda: damage(network), "no network": network.unlink}
    (spoil | {"no copy": old.path.unlink}).get(obstacle, lambda: None)()

    afresh, whole = [], files.base_network
    monkeypatch.setattr(files, "base_network", lambda *what: afresh.append(1) or whole(*what))
    assert_same(open_network(written(new, [(old.path, network)])), build_network(later, Mode.CAR))
    assert bool(afresh) == bool(obstacle)
