"""Importing a version: build it, store its files, and only then write its rows."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from pydantic import Json, NonNegativeInt

from central_server.catalog import jobs
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.checks import assessments
from central_server.checks.assessments import AssessmentKey, Baseline
from central_server.derived.comparison_steps import Comparison
from central_server.jobs.runner import RunningJob
from central_server.versions import attachments
from central_server.versions import build as building
from central_server.versions.build import Built, Made
from graphium.catalog import tables
from graphium.errors import Conflict, GraphiumError, InvalidInput, NotFound
from graphium.models.api import View
from graphium.models.base import Model
from graphium.models.versions import CURRENT, RDF, ROADS, Metadata, Part, State, Time
from graphium.rdf import is_rdf
from graphium.util.atomic import move

log = logging.getLogger(__name__)

_NOT_COMPARED = "An import into %s was not compared with the current version: %s"


class ImportOptions(Model):
    override_if_exists: bool = False
    """Replace a version of the same name, which must be INITIAL."""
    edits_count: NonNegativeInt = 0
    """So many of the last files are private edits, which stay on top of all others."""
    bounds: str | None = None
    """Take only the roads that meet an area: GeoJSON, a .poly file's text, or a box."""
    highway_types: str | None = None
    """Take only these values of `highway`, separated by commas."""
    excluded_x_infos: str = ""
    """Leave out a Graphium file's xInfo of these types, separated by commas."""
    keep_source: bool = False
    """Attach the uploaded files to the version."""
    description: str | None = None
    valid_from: Time | None = None
    tags: Json[dict[str, str]] | None = None
    """A JSON object of strings, added to the metadata's tags."""


@dataclass(frozen=True)
class Import:
    graph: str
    version: str
    inputs: list[Path]
    options: ImportOptions

    @property
    def kind(self) -> str:
        return RDF if any(is_rdf(path.name) for path in self.inputs) else ROADS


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


async def import_version(central: Central, job: RunningJob, request: Import) -> None:
    name, version, options = request.graph, request.version, request.options
    with suppress(NotFound):
        _require_kind(await central.graphs.get(name), request)
    sources = attachments.as_sources(request.inputs) if options.keep_source else {}
    (said, base, copy), examined = await _build(central, job, request)
    part = base.content.manifest.graph_part
    await central.job_runner.store(job, base.content.manifest, base.path)
    central.cache.adopt(copy, part)
    kept = {
        n: await attachments.store(central.job_runner, job, path) for n, path in sources.items()
    }
    base = replace(base, content=attachments.with_attachments(base.content, kept))
    built = {View(name=name, graph=name): base}

    def commit(tx: Transaction) -> bool:
        _require_free(tx.connection, tx.graph, name, version, options.override_if_exists)
        _require_kind(tx.graph, request)
        if any(view not in built for view in tx.graph.views.values()):
            return False
        jobs.succeed(tx.connection, job.id)
        _save(tx, request, said, built)
        if examined:
            assessments.save(tx, *examined)
        return True

    while True:  # a view may be created while this runs
        for view in await require_free(central, name, version, options.override_if_exists):
            if view not in built:
                _require_kind(await central.graphs.get(name), request)
                source = await asyncio.to_thread(central.files.fetch, part.sha256)
                target = job.folder / "view.parquet"
                cut = partial(building.build_view, view, source, part.digest, target)
                built[view] = await central.job_runner.build(job, cut)
                await central.job_runner.store(job, built[view].content.manifest, built[view].path)
        committed, graph = await central.graphs.change(name, job.account, commit, create=True)
        if committed:
            central.worker.spawn(_prepare_delta(central, graph, part))
            return


async def _prepare_delta(central: Central, graph: GraphSnapshot, part: Part) -> None:
    """Make the delta that satellites will most likely ask for, before they have to wait for it."""
    groups = [group for name, group in graph.fleet.groups.items() if name and group.published]
    if groups:
        base = graph.contents[graph.name, groups[0].published[-1]].manifest.graph_part
        with suppress(GraphiumError, OSError):  # whoever asks for it will hear why
            await central.cache.delta(base, part)


async def _build(
    central: Central, job: RunningJob, request: Import
) -> tuple[Made, tuple[AssessmentKey, Comparison] | None]:
    """Build the version, and in the same process compare it. Only the building must succeed."""
    options, folder = request.options, job.folder
    if request.kind == RDF:
        if not all(is_rdf(path.name) for path in request.inputs):
            raise InvalidInput("RDF and roads cannot be in one version: import them as two graphs")
        if options.bounds or options.highway_types or options.excluded_x_infos:
            raise InvalidInput("bounds, highway types and xInfo types are for roads, not for RDF")
        loading = partial(building.build_triples, request.inputs, folder)
        return await central.job_runner.build(job, loading), None
    types = options.highway_types.replace(",", " ").split() if options.highway_types else None
    excluded = options.excluded_x_infos.replace(",", " ").split()
    build = partial(
        building.build_version,
        request.inputs,
        options.edits_count,
        options.bounds,
        types,
        excluded,
        folder,
    )
    if (current := await _current(central, request.graph)) is None:
        return await central.job_runner.build(job, build), None
    baseline, copy = current
    try:
        task = partial(building.build_and_examine, build, copy, baseline.settings, folder)
        made, findings = await central.job_runner.build(job, task)
        part = made[1].content.manifest.graph_part
        lineage = central.lineages.path(baseline.part, part)
        await asyncio.to_thread(move, folder / building.LINEAGE, lineage)
    except (GraphiumError, OSError) as error:
        if (salvaged := building.salvage(folder)) is None:
            raise
        log.warning(_NOT_COMPARED, request.graph, error)
        return salvaged, None
    return made, (AssessmentKey(version=request.version, part=part, baseline=baseline), findings)


async def _current(central: Central, name: str) -> tuple[Baseline, Path] | None:
    """Return what to compare with, and its unpacked copy."""
    try:
        graph = await central.graphs.get(name)
        if baseline := await central.catalog.ask(assessments.baseline_of, graph):
            return baseline, (await central.cache.segments(baseline.part)).unpacked.path
    except NotFound:
        pass  # a new graph
    except (GraphiumError, OSError) as error:
        log.warning(_NOT_COMPARED, name, error)
    return None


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


def _save(tx: Transaction, request: Import, said: Metadata, built: dict[View, Built]) -> None:
    graph, now, options = tx.graph, int(tx.now * 1000), request.options
    base = built[graph.views[graph.name]].content
    valid_from = (said.valid_from or now) if options.valid_from is None else options.valid_from
    metadata = said.replace(
        id=max((each.id for each in graph.versions.values()), default=0) + 1,
        graph_name=graph.name,
        version=request.version,
        origin_graph_name=said.origin_graph_name or said.graph_name or None,
        origin_version=said.origin_version or said.version or None,
        state=State.INITIAL,
        valid_from=valid_from,
        valid_to=said.valid_to if said.valid_to and said.valid_to > valid_from else None,
        covered_area=base.covered_area,
        segments_count=base.segments_count,
        connections_count=base.connections_count,
        tags=said.tags | (options.tags or {}),
        description=options.description or said.description,
        creation_timestamp=said.creation_timestamp or now,
        storage_timestamp=now,
        creator=said.creator or tx.account,
    )
    action = "overwrite" if request.version in graph.retained else "import"
    tx.drop_contents(version=request.version)
    tx.save_version(metadata)
    for view in graph.views.values():
        tx.save_content(view.name, request.version, built[view].content, built[view].report)
    tx.record(action, request.version, ", ".join(path.name for path in request.inputs))
