"""What the read routes need of a server."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from graphium.errors import Conflict, NotFound
from graphium.events import Offers
from graphium.formats.graphium_json.row_writer import Rows
from graphium.layers.lsm import EMPTY, LayerStore
from graphium.models.versions import Manifest, Metadata
from graphium.rdf import NOT_ROADS
from graphium.server.derived import DerivedFiles
from graphium.store.folders import Stamp
from graphium.store.unpacked import Copy, Unpacked


@dataclass(frozen=True)
class Version:
    """One version under one graph or view name."""

    metadata: Metadata
    manifest: Manifest | None
    """None once it is deleted."""
    has_layers: bool
    """Without this, there is no need to ask for its layer store."""

    @cached_property
    def metadata_json(self) -> bytes:
        return self.metadata.to_json().encode()

    @cached_property
    def headers(self) -> dict[str, str]:
        """For every reply that is made from it. A cached `current` would break the promise."""
        return {"Graphium-Version": self.metadata.version, "Cache-Control": "no-store"}

    def require_manifest(self) -> Manifest:
        if self.manifest is None:
            name, graph = self.metadata.version, self.metadata.graph_name
            raise NotFound(f"version {name} of {graph} has been deleted")
        return self.manifest


@dataclass(frozen=True)
class OpenVersion:
    """A version's segments, mapped into memory. They stay readable if the version is deleted."""

    copy: Copy
    stamp: Stamp

    @cached_property
    def unpacked(self) -> Unpacked:
        """Whatever needs roads comes by here, and so refuses a version of RDF."""
        if not isinstance(self.copy, Unpacked):
            raise Conflict(NOT_ROADS)
        return self.copy

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.unpacked.table)


class VersionSource(Protocol):
    derived: DerivedFiles

    async def names(self) -> dict[str, str]:
        """Return the name of every graph and view, each with the name of its graph."""

    async def versions(self, graph: str) -> list[Metadata]:
        """Return a graph's versions, oldest first."""

    async def offers(self) -> Offers:
        """Return what every graph and view offers at this instant, without waiting at a gate."""

    async def version(self, graph: str, version: str) -> Version:
        """Find a version by its name or as `current`. Call this once for a request."""

    async def segments(self, version: Version) -> OpenVersion:
        """Open a version. Raise NotFound if it has been deleted."""

    async def layer_store(self, version: Version) -> LayerStore:
        """Return a version's layers. Raise Conflict if this server does not keep them."""

    async def require_ready(self) -> None:
        """Raise Unavailable unless a load balancer should send requests here."""


async def layer_store_of(source: VersionSource, version: Version) -> LayerStore:
    """Return a version's layers, which are empty if the graph has none."""
    return await source.layer_store(version) if version.has_layers else EMPTY
