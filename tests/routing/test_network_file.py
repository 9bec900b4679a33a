"""A network comes back from its file as it was built."""

from dataclasses import fields

import numpy as np
import pyarrow as pa
import pytest

from graphium.errors import Corrupt
from graphium.routing.building.builder import build_network
from graphium.routing.network_file import open_network, write_network
from graphium.routing.request import Mode
from graphium.store.mapped import write_mapped
from graphium.store.parts import write_part
from graphium.store.unpacked import unpack
from tests.support.maps import Map
from tests.support.random_graphs import tangled_graph

GRAPHS = {
    "tangled": lambda: tangled_graph(100, seed=1),
    "timed": Map("A-B-C", {"AB": "maxweight=3", "BC": "access:conditional=no @ (Su)"}).graph,
    "closed": Map("A-B", {"AB": "highway=footway"}).graph,
    "empty": lambda: Map("A-B", {"AB": ""}).graph().slice(0, 0),
}


def written(table, folder):
    part, copy, target = (folder / name for name in ("graph.parquet", "graph.arrow", "network"))
    batches = table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]
    unpack(part, write_part(batches, part).digest, copy)
    write_network(copy, Mode.CAR, target)
    return target


def contents(network):
    turns = network.turns
    values = {field.name: getattr(network, field.name) for field in fields(network)}
    values |= {"turns": turns.base_count, "rules": network.rules.to_json(), "arcs": turns.arcs}
    return values | dict(enumerate([*turns.onward, *turns.backward]))


@pytest.mark.parametrize("name", GRAPHS)
def test_the_file_holds_the_whole_network(name, tmp_path):
    table = GRAPHS[name]()
    built = contents(build_network(table, Mode.CAR))
    opened = contents(open_network(written(table, tmp_path)))
    assert built.keys() == opened.keys()
    for key, value in built.items():
        np.testing.assert_array_equal(opened[key], value, str(key), strict=True)
    arrays = [value for value in opened.values() if isinstance(value, np.ndarray)]
    assert all(array.flags.aligned and not array.flags.writeable for array in arrays)


def test_a_damaged_or_foreign_file_is_refused(tmp_path):
    path = written(GRAPHS["tangled"](), tmp_path)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(Corrupt, match="checksum"):
        open_network(path)
    write_mapped(pa.table({"id": [1]}), path)
    with pytest.raises(Corrupt, match="not a routing network"):
        open_network(path)
