"""The version that a write is for."""

from dataclasses import dataclass

import pyarrow as pa

from central_server.catalog import layer_log
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from graphium.errors import Conflict
from graphium.models.layers import Origin
from graphium.server.budget import Priority


@dataclass(frozen=True)
class Target:
    """The version whose segment ids a write uses."""

    graph: GraphSnapshot
    version: str

    @property
    def number(self) -> int:
        return self.graph.versions[self.version].id

    async def table(self, central: Central, view: str | None = None) -> pa.Table:
        part = self.graph.part(view or self.graph.name, self.version)
        return (await central.copies.get(part, Priority.URGENT)).unpacked.table

    def pin(self, tx: Transaction) -> None:
        """Keep the version's file for as long as records need it, even if it is deleted."""
        now = tx.graph
        if self.version not in now.retained or now.versions[self.version].id != self.number:
            raise Conflict(f"version {self.version} was deleted or replaced during the write")
        origin = Origin(version=self.version, part=now.part(now.name, self.version))
        layer_log.set_origin(tx, self.number, origin)
