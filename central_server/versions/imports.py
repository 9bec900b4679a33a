"""Importing a version: build it, store its files, commit its rows, and compare it."""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from central_server.catalog import jobs
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.checks import assessments, results
from central_server.derived.deltas import delta
from central_server.jobs.runner import RunningJob
from central_server.versions import attachments, storing
from central_server.versions.build import BuildResult, Import
from central_server.versions.views import store_view
from central_server.versions.writing import Built, Predecessor
from graphium.catalog import tables
from graphium.errors import Conflict, GraphiumError, InvalidInput, NotFound, UnknownDigest
from graphium.models.api import View
from graphium.models.versions import CURRENT, DIGEST_TAG, Part, State
from graphium.server.budget import Priority

log = logging.getLogger(__name__)


async def import_version(central: Central, job: RunningJob, request: Import) -> None:
    previous = await _predecessor(central, job, request)
    sources = attachments.as_sources(request.inputs) if request.options.keep_source else {}
    result = await central.job_runner.build(job, partial(request.build, job.folder, previous))
    digest = result.base.part.digest
    if request.unless_known and await _is_known(central, request.graph, digest):
        await central.catalog.commit(jobs.end_without_version, job.row, digest)
        return
    result = await _store(central, job, result, sources)
    graph = await _commit(central, job, request, result)
    await _compare(central, graph, request.version)
    central.worker.spawn(_prepare_delta(central, graph, result.base.part))


async def require_free(central: Central, name: str, version: str, override: bool) -> list[View]:
    """Refuse an import that could not be stored. Return the views that it must fill."""
    if version.lower() == CURRENT:
        raise InvalidInput(f"a version cannot be named {version}: that stands for the current one")
    try:
        graph = await central.graphs.get(name)
    except NotFound:
        return []
    await central.catalog.ask(_require_free, graph, name, version, override)
    return [view for view in graph.views.values() if view.name != name]


async def _predecessor(central: Central, job: RunningJob, request: Import) -> Predecessor | None:
    """Return the version that the request changes, or else the newest."""
    part = None
    with suppress(NotFound):
        graph = await central.graphs.get(request.graph)
        _require_kind(graph, request)
        part = storing.newest_part(graph, graph.name)
        if request.against:
            parts = (graph.part(graph.name, name) for name in reversed(graph.retained))
            part = next((part for part in parts if part.digest == request.against), None)
    previous = await storing.predecessor(central, job, part)
    if request.against and not previous:
        raise UnknownDigest(
            f"graph {request.graph} has no intact version with the digest {request.against}: "
            "send all rows instead of the changed ones"
        )
    return previous


async def _is_known(central: Central, name: str, digest: str) -> bool:
    with suppress(NotFound):
        graph = await central.graphs.get(name)
        former = (each.tags.get(DIGEST_TAG) for each in graph.versions.values())
        return digest in graph.digests.values() or digest in former
    return False


async def _store(
    central: Central, job: RunningJob, result: BuildResult, sources: dict[str, Path]
) -> BuildResult:
    base, runner = result.base, central.job_runner
    await storing.store(central, job, base)
    kept = {name: await attachments.store(runner, job, path) for name, path in sources.items()}
    content = attachments.with_attachments(base.content, kept)
    return replace(result, base=replace(base, content=content))


async def _commit(
    central: Central, job: RunningJob, request: Import, result: BuildResult
) -> GraphSnapshot:
    """Fill the graph's views, including those created meanwhile, and write the version's rows."""
    name, version, override = request.graph, request.version, request.options.override_if_exists
    built = {View(name=name, graph=name): result.base}

    def commit(tx: Transaction) -> bool:
        _require_free(tx.connection, tx.graph, name, version, override)
        _require_kind(tx.graph, request)
        if any(view not in built for view in tx.graph.views.values()):
            return False
        jobs.begin_comparing(tx.connection, job.row)
        _save(tx, request, result, built)
        return True

    while True:
        for view in await require_free(central, name, version, override):
            if view not in built:
                _require_kind(graph := await central.graphs.get(name), request)
                built[view] = await store_view(central, job, graph, view, result.base.part)
        committed, graph = await central.graphs.change(name, job.account, commit, create=True)
        if committed:
            return graph


async def _compare(central: Central, graph: GraphSnapshot, version: str) -> None:
    """Spare the first publication its wait. If this fails, the publication compares again."""
    try:
        key = await central.catalog.ask(results.key_of, graph, version)
        if key and not key.stands_alone:
            await assessments.compare(central, graph, key, Priority.JOB)
    except (GraphiumError, OSError) as error:
        log.warning("An import into %s was not compared: %s", graph.name, error)


async def _prepare_delta(central: Central, graph: GraphSnapshot, part: Part) -> None:
    """Make the delta that satellites will most likely ask for, before they have to wait for it."""
    groups = [group for name, group in graph.fleet.groups.items() if name and group.published]
    if groups:
        with suppress(GraphiumError, OSError):  # whoever asks for it will hear why
            old = graph.part(graph.name, groups[0].published[-1])
            await central.derived.get(delta(old, part), Priority.JOB)


def _require_kind(graph: GraphSnapshot, request: Import) -> None:
    if graph.kind not in (None, request.kind):
        raise Conflict(
            f"graph {graph.name} is of the kind {graph.kind}, and this is {request.kind}: "
            "import it under another graph's name"
        )


def _require_free(
    connection: sa.Connection, graph: GraphSnapshot, name: str, version: str, override: bool
) -> None:
    if graph.name != name:
        raise Conflict(f"{name} is a view: import into its graph {graph.name}")
    if version not in graph.versions:
        return
    versions = tables.versions
    row = sa.select(versions.c.retired).where(versions.c.graph == name, versions.c.name == version)
    if version in graph.fleet.states or connection.scalar(row):
        raise Conflict(
            f"version {version} of graph {name} exists already and has been published, "
            "so its name cannot be used again"
        )
    if version in graph.retained and not override:
        raise Conflict(
            f"version {version} of graph {name} exists already: "
            "choose another name, or replace it with --overwrite (overrideIfExists=true)"
        )


def _valid_from(graph: GraphSnapshot, request: Import, result: BuildResult, now: int) -> int:
    """Of versions that are made from one file, each begins just after the one before."""
    if request.options.valid_from is not None:
        return request.options.valid_from
    if (time := result.data_time) is None:
        return result.source_metadata.valid_from or now
    others = (each.valid_from for name, each in graph.versions.items() if name != request.version)
    return max((begin + 1 for begin in others if time <= begin < time + 1000), default=time)


def _save(tx: Transaction, request: Import, result: BuildResult, built: dict[View, Built]) -> None:
    graph, now, options = tx.graph, int(tx.now * 1000), request.options
    base = built[graph.views[graph.name]].content
    source, valid_from = result.source_metadata, _valid_from(graph, request, result, now)
    metadata = source.replace(
        id=max((each.id for each in graph.versions.values()), default=0) + 1,
        graph_name=graph.name,
        version=request.version,
        origin_graph_name=source.origin_graph_name or source.graph_name or None,
        origin_version=source.origin_version or source.version or None,
        state=State.INITIAL,
        valid_from=valid_from,
        valid_to=source.valid_to if source.valid_to and source.valid_to > valid_from else None,
        covered_area=base.covered_area,
        segments_count=base.segments_count,
        connections_count=base.connections_count,
        tags=source.tags | (options.tags or {}),
        description=options.description or source.description,
        creation_timestamp=source.creation_timestamp or now,
        storage_timestamp=now,
        creator=source.creator or tx.account,
    )
    if metadata.fingerprint is not None:
        digest = base.manifest.graph_part.digest
        metadata = metadata.replace(tags=metadata.tags | {DIGEST_TAG: digest})
    action = "overwrite" if request.version in graph.retained else "import"
    tx.drop_contents(version=request.version)
    tx.save_version(metadata)
    for view in graph.views.values():
        tx.save_content(view.name, request.version, built[view].content, built[view].report)
    tx.record(action, request.version, ", ".join(request.file_names))
