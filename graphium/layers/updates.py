"""The message that brings a satellite's layers of one version up to date."""

from dataclasses import dataclass, field
from itertools import accumulate

import pyarrow as pa
import xxhash
from pydantic import Field

from graphium.errors import Corrupt
from graphium.layers.lsm import LayerStore, RowChange
from graphium.layers.records import PLACED, from_bytes, to_bytes
from graphium.models.base import Model
from graphium.models.layers import LogHead

_CHECKSUM_BYTES = 16


class _Contents(Model):
    head: LogHead
    layers: list[tuple[str, bool, int]]
    """Each one's name, whether it comes whole, and its number of rows."""
    writes: dict[str, int] = Field(default_factory=dict)
    source: str = ""


@dataclass(frozen=True)
class LayerUpdate:
    head: LogHead
    changes: dict[str, RowChange]
    """One for every layer that the version has, even if it is empty."""
    writes: dict[str, int] = field(default_factory=dict)
    source: str = ""
    """The central's name for the store, by which a satellite can offer its copy as a start."""

    @classmethod
    def of(cls, store: LayerStore, after: int | None) -> "LayerUpdate":
        changes = {name: store.change(name, after) for name in store.names}
        return cls(store.head, changes, store.writes)

    def to_bytes(self) -> bytes:
        """A checksum, and an Arrow stream of all layers' rows with their bounds as metadata."""
        layers = [
            (name, change.is_snapshot, len(change.rows)) for name, change in self.changes.items()
        ]
        table = pa.concat_tables(
            [PLACED.empty_table(), *(each.rows for each in self.changes.values())]
        )
        contents = _Contents(
            head=self.head, layers=layers, writes=self.writes, source=self.source
        ).to_json()
        stream = to_bytes(table.replace_schema_metadata({"contents": contents}))
        return xxhash.xxh3_128_digest(stream) + stream

    @classmethod
    def from_bytes(cls, message: bytes) -> "LayerUpdate":
        checksum, stream = message[:_CHECKSUM_BYTES], message[_CHECKSUM_BYTES:]
        if xxhash.xxh3_128_digest(stream) != checksum:
            raise Corrupt("the layers' changes were damaged on their way")
        table = from_bytes(stream)
        contents = _Contents.model_validate_json(table.schema.metadata[b"contents"])
        rows, starts = (
            table.replace_schema_metadata(),
            accumulate((n for *_, n in contents.layers), initial=0),
        )
        changes = {
            name: RowChange(rows.slice(start, count), whole)
            for (name, whole, count), start in zip(contents.layers, starts, strict=False)
        }
        return cls(contents.head, changes, contents.writes, contents.source)
