"""The message in which a satellite hands its layers back to a central that has lost writes."""

from dataclasses import dataclass

import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.layers.records import from_bytes, to_bytes
from graphium.layers.updates import LayerUpdate

_COPIES = pa.schema(
    [
        ("version", pa.string()),
        ("digest", pa.string()),
        ("protocol", pa.int64()),
        ("layers", pa.large_binary()),
    ]
)


@dataclass(frozen=True)
class HeldRecords:
    """All records that a satellite holds on one version."""

    version: str
    digest: str
    """Of its graph, since a restored central may lack the name or have given it to another."""
    protocol: int
    """The protocol for which the central chose them."""
    layers: LayerUpdate


def copies_to_bytes(copies: list[HeldRecords]) -> bytes:
    rows = [vars(copy) | {"layers": copy.layers.to_bytes()} for copy in copies]
    return to_bytes(pa.Table.from_pylist(rows, _COPIES))


def copies_from_bytes(message: bytes) -> list[HeldRecords]:
    try:
        rows = from_bytes(message).cast(_COPIES).to_pylist()
        return [
            HeldRecords(**row | {"layers": LayerUpdate.from_bytes(row["layers"])}) for row in rows
        ]
    except (pa.ArrowException, OSError, ValueError):
        raise InvalidInput("the body is not a satellite's copy of its layers") from None
