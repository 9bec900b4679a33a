"""The parts of one worker of the central, which is also the source of versions for its reads."""

import asyncio
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from central_server.catalog import cleanup, jobs
from central_server.catalog.graphs import Graphs
from central_server.catalog.snapshot import GraphSnapshot
from central_server.derived.copies import Copies
from central_server.derived.layers import Layers
from central_server.derived.origins import OriginLineages
from central_server.fleet.members import expire_leases
from central_server.fleet.syncs import Syncs
from central_server.jobs.runner import JobRunner
from central_server.settings import CentralSettings
from graphium.catalog import tables
from graphium.catalog.database import Catalog
from graphium.errors import Unavailable
from graphium.events import Offer, Offers
from graphium.fleet.membership import live_versions
from graphium.layers.lsm import LayerStore
from graphium.models.api import Job, ServerStatus
from graphium.models.versions import Metadata, Part
from graphium.server.budget import Priority
from graphium.server.derived import DerivedFiles
from graphium.server.settings import reveal
from graphium.server.versions import OpenVersion, Version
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
        self.derived = DerivedFiles(
            settings.data, self.worker, self.copy_path, settings.spare_gigabytes
        )
        self.copies = Copies(self.derived, self.files, self.worker)
        lineages = OriginLineages(self.derived, self.copies, self.worker)
        self.layers = Layers(settings.data, self.graphs, self.files, self.copies, lineages)
        self.job_runner = JobRunner(self.graphs, self.files, self.derived.budget, self.worker)

    def start(self) -> None:
        self.worker.repeat("Watching the catalog", self.graphs.watch)
        self.worker.repeat("Ending leases", lambda: expire_leases(self.graphs))
        self.worker.repeat("Cleaning up", self._clean_up)
        self.worker.repeat("Deleting unused files", self._delete_files)
        self.worker.repeat("Forgetting old jobs", self._forget_old_jobs)
        self.worker.repeat("Closing deleted files", self.copies.tidy)
        self.worker.repeat("Closing deleted layers", self.layers.layer_stores.tidy)

    async def describe(self) -> ServerStatus:
        imports = sum(job.kind == jobs.IMPORT for job in await self.running_jobs())
        return ServerStatus(server_name=self.settings.name, role="central", running_imports=imports)

    async def running_jobs(self) -> list[Job]:
        return await self.catalog.ask(jobs.running)

    async def stored(self, sha256: str) -> Path:
        """Return a stored file. From S3 it comes once, however many ask meanwhile."""
        fetch = partial(asyncio.to_thread, self.files.fetch, sha256)
        return await self.worker.single_flight(sha256, fetch)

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
                await self.layers.last_writes(graph),
            )
            for graph in await self.graphs.all()
            for view in graph.views
        }

    async def version(self, graph: str, version: str) -> Version:
        return (await self.graphs.get(graph)).version(graph, version)

    async def segments(self, version: Version) -> OpenVersion:
        return await self.copies.get(version.require_manifest().graph_part, Priority.READER)

    async def copy_path(self, part: Part, priority: Priority) -> Path:
        return (await self.copies.get(part, priority)).unpacked.path

    async def layer_store(self, version: Version) -> LayerStore:
        name, metadata = version.metadata.graph_name, version.metadata
        graph = await self.graphs.get(name)
        if graph.versions[metadata.version].id != metadata.id:
            raise Unavailable(f"version {metadata.version} was replaced during the request")
        return await self.layers.placed(graph, name, metadata.version, Priority.READER)

    async def require_ready(self) -> None:
        """A catalog that can only be read is not enough, since syncs write to renew leases."""
        write = partial(self.catalog.commit, _write_nothing)
        try:
            async with asyncio.timeout(_READY_SECONDS):
                await self.worker.single_flight("ready", write)
        except TimeoutError:
            raise Unavailable(f"the catalog has taken no write for {_READY_SECONDS} s") from None

    async def _clean_up(self) -> float:
        root = self.derived.budget.scratch_root
        await asyncio.to_thread(lambda: jobs.give_up(self.catalog, sweep(root)))
        # Listed first: what a job had made by then is named by the graphs, or is of no use.
        listed = self.derived.listing()
        is_idle = not await self.running_jobs()
        stored, in_use = _digests(await self.graphs.all())
        await self.derived.spares.evict([p for p in listed if p.suffix], stored, in_use)
        if is_idle:
            await self.derived.evict(listed, stored, in_use)
        return 2

    async def _delete_files(self) -> float:
        await asyncio.to_thread(cleanup.clean_up, self.catalog, self.files)
        return 2

    async def _forget_old_jobs(self) -> float:
        await self.catalog.commit(jobs.forget_old)
        return 3600


def _write_nothing(connection: sa.Connection) -> None:
    connection.execute(tables.graphs.delete().where(sa.false()))


def _digests(graphs: list[GraphSnapshot]) -> tuple[set[str], set[str]]:
    """Return the digests and hashes of all stored files, and of the versions in use."""
    stored, in_use = set(), set()
    for graph in graphs:
        groups, activation = graph.fleet.groups.values(), graph.fleet.activation
        versions = {version for group in groups for version in live_versions(group, activation)}
        versions.update(graph.retained[-1:])  # the next update starts from it
        for (_, version), content in graph.contents.items():
            names = content.manifest.hashes | {content.manifest.graph_part.digest}
            stored |= names | {file.digest for file in content.manifest.graph_part.files}
            in_use |= names if version in versions else set()
        for part in filter(None, (origin.part for origin in graph.origins.values())):
            stored |= {part.digest, *part.hashes}
    return stored, in_use
