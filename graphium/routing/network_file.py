"""A network as a file that processes map: its arrays, a checksum, and a footer that lists them."""

import os
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from graphium.errors import Corrupt
from graphium.routing.network import Keep, Network
from graphium.routing.rules.table import RuleTable
from graphium.routing.topology.turns import Links, TurnsBothWays
from graphium.store.checksum import append_checksum, footer_start, verify_checksum
from graphium.store.parts import reading
from graphium.util.atomic import replacing

_MAGIC = b"NETWORK1"
_ALIGNMENT = 64


def write_network(build: Callable[[Keep], Network], target: Path) -> None:
    """Write each array as soon as it is built, so that it no longer takes private memory."""
    places: dict[str, tuple[int, str, tuple[int, ...]]] = {}
    with replacing(target) as draft, draft.open("wb") as file:

        def keep(name: str, array: np.ndarray) -> np.ndarray:
            places[name] = file.tell(), array.dtype.str, array.shape
            file.write(np.ascontiguousarray(array).reshape(-1).data)
            file.write(bytes(_ALIGNMENT - file.tell() % _ALIGNMENT))
            file.flush()
            with pa.memory_map(str(draft)) as mapped:
                return _array(mapped.read_buffer(), *places[name])

        network = build(keep)
        keep("rules", np.frombuffer(network.rules.to_json(), np.uint8))
        values = {field.name: getattr(network, field.name) for field in fields(network)}
        numbers = {name: value for name, value in values.items() if isinstance(value, float)}
        footer = orjson.dumps([places, numbers, network.turns.base_count])
        append_checksum(draft, footer + len(footer).to_bytes(4, "little") + _MAGIC)


def open_network(path: Path) -> Network:
    """Raise `Corrupt` if the file is missing or damaged, or lacks something."""
    with reading(path), pa.memory_map(str(path)) as file:
        verify_checksum(file.fileno(), _MAGIC)
        content, start = file.read_buffer(), footer_start(file.fileno(), _MAGIC)
        footer = os.pread(file.fileno(), len(content) - start - 4 - len(_MAGIC), start)
    try:
        places, numbers, base_count = orjson.loads(footer)
        arrays: dict[str, Any] = {name: _array(content, *place) for name, place in places.items()}
        onward, backward = (
            Links(*(arrays.pop(f"{side}.{name}") for name in Links._fields))
            for side in ("onward", "backward")
        )
        return Network(
            turns=TurnsBothWays(arrays.pop("arcs"), base_count, onward, backward),
            rules=RuleTable.from_json(arrays.pop("rules").tobytes()),
            **arrays,
            **numbers,
        )
    except (KeyError, TypeError, ValueError):
        raise Corrupt(f"{path.name} is not a routing network in this release's format") from None


def _array(content: pa.Buffer, start: int, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    array: np.ndarray = np.ndarray(shape, dtype, content, start)
    array.flags.writeable = False
    return array
