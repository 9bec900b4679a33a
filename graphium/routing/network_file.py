"""A network as a file that processes map: one row, with a list for each array."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa

from graphium.errors import Corrupt
from graphium.routing.network import Network
from graphium.routing.request import Mode
from graphium.routing.rules.table import RuleTable
from graphium.routing.topology.turns import Links, Turns
from graphium.store.mapped import open_mapped, write_mapped
from graphium.store.unpacked import Unpacked


def write_network(graph: Path, mode: Mode, target: Path) -> None:
    """Build the network of an unpacked copy."""
    from graphium.routing.building.builder import build_network  # readers need no scipy

    write_mapped(_as_table(build_network(Unpacked(graph).table, mode)), target)


def open_network(path: Path) -> Network:
    """Raise `Corrupt` if the file is missing or damaged, or lacks something."""
    table = open_mapped(path)
    try:
        arrays = {
            name: table[name].chunk(0).values.to_numpy().view(dtype).reshape(shape)
            for name, (dtype, shape) in orjson.loads(table.schema.metadata[b"arrays"]).items()
        }
        numbers = orjson.loads(table.schema.metadata[b"numbers"])
        onward, backward = (
            Links(*(arrays.pop(f"{side}.{name}") for name in Links._fields))
            for side in ("onward", "backward")
        )
        return Network(
            turns=Turns(arrays.pop("arcs"), numbers.pop("base_count"), onward, backward),
            rules=RuleTable.from_json(arrays.pop("rules").tobytes()),
            **arrays,
            **numbers,
        )
    except (KeyError, TypeError, ValueError):
        raise Corrupt(f"{path.name} is not a routing network in this release's format") from None


def _as_table(network: Network) -> pa.Table:
    turns = network.turns
    values = {field.name: getattr(network, field.name) for field in fields(network)}
    numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    arrays |= {"arcs": turns.arcs, "rules": np.frombuffer(network.rules.to_json(), np.uint8)}
    for side, links in (("onward", turns.onward), ("backward", turns.backward)):
        arrays |= {f"{side}.{name}": array for name, array in links._asdict().items()}
    metadata = {
        "arrays": orjson.dumps({name: (a.dtype.str, a.shape) for name, a in arrays.items()}),
        "numbers": orjson.dumps(numbers | {"base_count": turns.base_count}),
    }
    return pa.table({name: _as_list(array) for name, array in arrays.items()}, metadata=metadata)


def _as_list(array: np.ndarray) -> pa.LargeListArray:
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return pa.LargeListArray.from_arrays([0, len(data)], data)
