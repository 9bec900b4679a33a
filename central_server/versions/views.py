"""Creating and deleting views."""

import asyncio
from dataclasses import replace
from functools import partial

import sqlalchemy as sa

from central_server.catalog import jobs
from central_server.catalog.snapshot import GraphSnapshot, load, load_members
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.jobs.runner import RunningJob
from central_server.versions.selecting import build_view, update_view
from central_server.versions.storing import newest_part, predecessor, store, store_file
from central_server.versions.writing import Built, Predecessor
from graphium.catalog import tables
from graphium.errors import Conflict, InvalidInput, NotFound
from graphium.filters.selection import Selection
from graphium.models.api import View
from graphium.models.versions import RDF, Part
from graphium.server.budget import Priority
from graphium.store.patches import read_files


async def require_creatable(central: Central, view: View) -> None:
    if not view.where and not view.area:
        raise InvalidInput("a view needs a filter, an area, or both")
    await asyncio.to_thread(Selection(where=view.where, area=view.area).check)
    graph = await central.graphs.get(view.graph)
    await central.catalog.ask(_require_free, graph, view)


async def create_view(central: Central, job: RunningJob, view: View) -> None:
    """Select the view from every version, including those imported while this runs."""
    built: dict[str, Built] = {}  # by the digest of the base graph

    def base_parts(graph: GraphSnapshot) -> dict[str, Part]:
        return {name: graph.part(graph.name, name) for name in graph.retained}

    def commit(tx: Transaction) -> bool:
        parts = base_parts(tx.graph)
        if any(part.digest not in built for part in parts.values()):
            return False
        if parts and not any(each.report.segments for each in built.values()):
            raise InvalidInput(f"the view selects no segment of any version of {view.graph}")
        jobs.succeed(tx.connection, job.id)
        _claim_name(tx, view)
        for version, part in parts.items():
            selected = built[part.digest]
            tx.save_content(view.name, version, selected.content, selected.report)
        tx.record("create view", detail=" ".join(filter(None, [view.name, view.where])))
        return True

    previous: Predecessor | None = None
    while True:
        for part in base_parts(await central.graphs.get(view.graph)).values():
            if part.digest not in built:
                selected = await _select_view(central, job, view, part, previous)
                await store_file(central, job, selected)
                if previous:
                    previous.copy.unlink()  # or the job would hold a copy of every version
                files = [await central.stored(sha256) for sha256 in selected.part.hashes]
                previous = Predecessor(selected.part, selected.copy, files)
                built[part.digest] = selected
        committed, _ = await central.graphs.change(view.graph, job.account, commit)
        if committed:
            return


async def store_view(
    central: Central, job: RunningJob, graph: GraphSnapshot, view: View, base: Part
) -> Built:
    """Build and store the view of a new version, from that of the newest if that is intact."""
    previous = await predecessor(central, job, newest_part(graph, view.name))
    if previous and (old := await predecessor(central, job, newest_part(graph, graph.name))):
        new = await central.copy_path(base, Priority.JOB)
        update = partial(update_view, view, old.copy, new, job.folder, previous)
        built = await central.job_runner.build(job, update)
    else:
        built = await _select_view(central, job, view, base, previous)
    await store(central, job, built)
    return built


async def _select_view(
    central: Central, job: RunningJob, view: View, base: Part, previous: Predecessor | None
) -> Built:
    """Build a view of one version."""
    files = [await central.stored(sha256) for sha256 in base.hashes]
    read = partial(read_files, files, base.digest)
    return await central.job_runner.build(
        job, partial(build_view, view, read, job.folder, previous)
    )


def delete_view(tx: Transaction, name: str) -> None:
    if name == tx.graph.name or name not in tx.graph.views:
        raise NotFound(f"graph {tx.graph.name} has no view {name}")
    if users := [member.label for member in tx.members() if member.view == name]:
        raise Conflict(f"view {name} still has subscribers: unsubscribe or evict {users[0]}")
    tx.drop_contents(view=name)
    tx.connection.execute(tables.views.delete().where(tables.views.c.name == name))
    kept = {key: view for key, view in tx.graph.views.items() if key != name}
    tx.graph = replace(tx.graph, views=kept)
    tx.record("delete view", detail=name)


def _require_free(connection: sa.Connection, graph: GraphSnapshot, view: View) -> bool:
    """Tell whether a graph without versions has the name, as after an early subscription."""
    if graph.kind == RDF:
        raise Conflict(f"a view selects roads, but graph {graph.name} holds RDF")
    if graph.name != view.graph:
        raise Conflict(f"{view.graph} is itself a view: name its graph {graph.name}")
    views = tables.views
    owner = connection.scalar(sa.select(views.c.graph).where(views.c.name == view.name))
    if owner is None:
        return False
    if owner == view.name != graph.name:
        other = load(connection, owner)
        if not other.versions and len(other.views) == 1:
            return True
    raise Conflict(f"a graph or view named {view.name} exists already")


def _claim_name(tx: Transaction, view: View) -> None:
    """Satellites that subscribed before the view existed are removed, and so join it anew."""
    connection, graphs = tx.connection, tables.graphs
    connection.execute(sa.select(graphs.c.name).where(graphs.c.name == view.name).with_for_update())
    if _require_free(connection, tx.graph, view):
        for member in load_members(connection, view.name):
            connection.execute(tables.removed_members.insert().values(id=member.id))
        for table in (tables.members, tables.epochs, tables.settings, tables.views):
            connection.execute(table.delete().where(table.c.graph == view.name))
        connection.execute(graphs.delete().where(graphs.c.name == view.name))
    row = {"name": view.name, "graph": view.graph, "view": view.to_json()}
    connection.execute(tables.views.insert().values(row))
    tx.graph = replace(tx.graph, views=tx.graph.views | {view.name: view})
