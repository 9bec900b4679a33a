"""The parts of one worker of the central, and the library that its read routes use."""

import asyncio
from pathlib import Path

import pyarrow as pa
import sqlalchemy as sa

from central_server.catalog import jobs
from central_server.catalog.graphs import Graphs
from central_server.derived.cache import Cache
from central_server.derived.comparisons import Comparisons
from central_server.derived.layers import Layers
from central_server.derived.lineages import Lineages
from central_server.fleet.members import expire_leases
from central_server.fleet.syncs import Syncs
from central_server.jobs.runner import JobRunner
from central_server.settings import CentralSettings
from graphium.catalog import tables
from graphium.catalog.database import Catalog
from graphium.errors import Unavailable
from graphium.events import Offer, Offers
from graphium.layers.lsm import LayerStore
from graphium.models.api import Job, ServerStatus
from graphium.models.versions import Metadata
from graphium.server.settings import reveal
from graphium.server.versions import Segments, Version
from graphium.server.worker import Worker
from graphium.store.files import open_files
from graphium.store.folders import sweep

_READY_SECONDS = 3


class Central:
    def __init__(self, settings: CentralSettings) -> None:
        self.settings = settings
        self.worker = Worker()
        self.catalog = Catalog.of(settings.data, reveal(settings.database_url))
        self.files = open_files(settings.data, settings.storage_url)
        self.graphs = Graphs(self.catalog, settings.timing)
        self.syncs = Syncs(self.graphs, self.worker)
        self.cache = Cache(settings.data, self.files, self.worker)
        self.lineages = Lineages(settings.data, self.cache, self.worker)
        self.comparisons = Comparisons(
            settings.data / "work", self.cache, self.lineages, self.worker
        )
        self.layers = Layers(settings.data, self.graphs, self.files, self.cache, self.lineages)
        self.job_runner = JobRunner(self.graphs, self.files, settings.data / "work", self.worker)

    def start(self) -> None:
        self.worker.repeat("Watching the catalog", self.graphs.watch)
        self.worker.repeat("Ending leases", lambda: expire_leases(self.graphs))
        self.worker.repeat("Cleaning up", self._clean_up)
        self.worker.repeat("Deleting unused files", self._delete_files)
        self.worker.repeat("Forgetting old jobs", self._forget_old_jobs)
        self.worker.repeat("Closing deleted files", self.cache.open_copies.tidy)
        self.worker.repeat("Closing deleted layers", self.layers.layer_stores.tidy)

    async def describe(self) -> ServerStatus:
        imports = sum(job.kind == jobs.IMPORT for job in await self.running_jobs())
        return ServerStatus(server_name=self.settings.name, role="central", running_imports=imports)

    async def running_jobs(self) -> list[Job]:
        return await self.catalog.ask(jobs.running)

    async def stored(self, sha256: str) -> Path:
        """Return a stored file. From S3 it comes once, however many ask meanwhile."""
        return await self.worker.single_flight(
            sha256, lambda: asyncio.to_thread(self.files.fetch, sha256)
        )

    async def names(self) -> dict[str, str]:
        rows = await self.catalog.peek("SELECT name, graph FROM views")
        return {row[0]: row[1] for row in rows}

    async def versions(self, graph: str) -> list[Metadata]:
        found = await self.graphs.get(graph)
        shown = (version for version in found.versions if version not in found.hidden)
        return [found.version(graph, version).metadata for version in shown]

    async def offers(self) -> Offers:
        return {
            view: Offer(
                {name: graph.version(view, name).metadata.state for name in graph.retained},
                graph.fleet.central.current,
                graph.name,
            )
            for graph in await self.graphs.all()
            for view in graph.views
        }

    async def version(self, graph: str, version: str) -> Version:
        return (await self.graphs.get(graph)).version(graph, version)

    async def segments(self, version: Version) -> Segments:
        assert version.manifest
        return await self.cache.segments(version.manifest.graph_part)

    async def layer_store(self, version: Version) -> LayerStore:
        name, metadata = version.metadata.graph_name, version.metadata
        graph = await self.graphs.get(name)
        if graph.versions[metadata.version].id != metadata.id:
            raise Unavailable(f"version {metadata.version} was replaced during the request")
        return await self.layers.placed(graph, name, metadata.version)

    async def lineage(self, old: Version, new: Version) -> pa.Table:
        assert old.manifest
        assert new.manifest
        return await self.lineages.between(old.manifest.graph_part, new.manifest.graph_part)

    async def require_ready(self) -> None:
        """A catalog that can only be read is not enough, since syncs write to renew leases."""
        try:
            async with asyncio.timeout(_READY_SECONDS):
                await self.worker.single_flight(
                    "ready", lambda: asyncio.to_thread(self._write_nothing)
                )
        except TimeoutError:
            raise Unavailable(f"the catalog has taken no write for {_READY_SECONDS} s") from None

    def _write_nothing(self) -> None:
        with self.catalog.write() as connection:
            connection.execute(tables.graphs.delete().where(sa.false()))

    async def _clean_up(self) -> float:
        await asyncio.to_thread(lambda: jobs.give_up(self.catalog, sweep(self.job_runner.root)))
        # Listed first: what a job had made by then is named by the graphs, or is of no use.
        made = self.cache.made()
        if not await self.running_jobs():
            await asyncio.to_thread(self.cache.tidy, made, await self.graphs.all())
        return 2

    async def _delete_files(self) -> float:
        await asyncio.to_thread(jobs.clean_up, self.catalog, self.files)
        return 2

    async def _forget_old_jobs(self) -> float:
        await asyncio.to_thread(jobs.forget_old, self.catalog)
        return 3600
