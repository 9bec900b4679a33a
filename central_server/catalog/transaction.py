"""A change to one graph: one transaction that holds the lock on the graph's row."""

import secrets
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

import sqlalchemy as sa

from central_server.catalog import cleanup, counters, jobs
from central_server.catalog.snapshot import GraphSnapshot, load, load_members, parse, unknown
from graphium.catalog import audit, tables
from graphium.catalog.database import Catalog
from graphium.errors import RolloutFailed
from graphium.fleet import requests
from graphium.fleet.membership import expiry
from graphium.fleet.messages import Phase
from graphium.fleet.review import review
from graphium.fleet.state import Activation, Fleet, Member, Timing
from graphium.models.api import Job, View
from graphium.models.versions import Content, ImportReport, Metadata, State

T = TypeVar("T")


def change_graph(
    catalog: Catalog,
    name: str,
    account: str,
    timing: Timing,
    work: Callable[["Transaction"], T],
    known: Callable[[str], GraphSnapshot | None],
    create: bool,
) -> tuple[T, GraphSnapshot]:
    """Do `work` on the graph that a graph's or view's name stands for. Return it as committed."""
    graphs, views = tables.graphs, tables.views
    owner = sa.select(views.c.graph).where(views.c.name == name).scalar_subquery()
    revision = sa.select(graphs.c.name, graphs.c.revision)
    lock = revision.where(graphs.c.name == owner).with_for_update()
    with catalog.write() as connection:
        row = connection.execute(lock).one_or_none()
        if row is None and create:
            _create(connection, name)
            row = connection.execute(lock).one_or_none()
        if row is None:
            raise unknown(name)
        graph = known(row.name)
        if graph is None or graph.revision != row.revision:
            graph = load(connection, row.name)
        tx = Transaction(connection, graph, account, timing)
        return work(tx), tx.finish()


class Transaction:
    """Everything written through it is committed together, or not at all."""

    def __init__(
        self, connection: sa.Connection, graph: GraphSnapshot, account: str, timing: Timing
    ):
        self.connection = connection
        self.graph = graph
        """Always shows what this transaction has written so far."""
        self.account = account
        self.now = time.time()
        self._timing = timing
        self._stored = graph
        self._review_due = False

    @property
    def fleet(self) -> Fleet:
        return self.graph.fleet

    def record(self, action: str, version: str | None = None, detail: str | None = None) -> None:
        audit.record(self.connection, self.account, action, self.graph.name, version, detail)

    def apply(self, fleet: Fleet) -> None:
        """Take a rule's result, with what follows from an activation's start or end."""
        before = self.fleet
        if fleet == before:
            return
        self.graph = replace(self.graph, fleet=fleet)
        self._review_due = True
        old, new = before.activation, fleet.activation
        if old and (new is None or new.id != old.id):
            self._end(old, before)
        if new and (old is None or new.id != old.id):
            job = Job(
                id=new.id,
                kind=new.kind,
                graph=self.graph.name,
                version=new.version,
                account=self.account,
                started=int(self.now * 1000),
            )
            jobs.insert(self.connection, job)
            self.record(f"start {new.kind}", new.version, new.group and f"group {new.group}")

    def review(self) -> None:
        """Have the fleet reviewed before the commit, although no rule has changed it."""
        self._review_due = True

    def finish(self) -> GraphSnapshot:
        if self._review_due and _is_moving(self.fleet):
            members, protocols = self.members(), self.graph.protocols
            self.apply(review(self.fleet, members, self.now, self._timing, protocols))
        if self.graph is self._stored:
            return self.graph
        self._retain()
        fleet, name = self.fleet, self.graph.name
        if fleet.epoch != self._stored.fleet.epoch:
            fleet = _tagged(self.connection, name, fleet)
        graph = replace(self.graph, fleet=fleet, revision=secrets.token_hex(8))
        row = tables.graphs.update().where(tables.graphs.c.name == name)
        self.connection.execute(
            row.values(revision=graph.revision, fleet=fleet.to_json(), keep=graph.keep)
        )
        return graph

    # Members

    def members(self) -> list[Member]:
        return load_members(self.connection, self.graph.name)

    def find_members(self, ids: Iterable[str]) -> dict[str, Member]:
        """Members of other graphs are found too, so that nobody can take their ids."""
        rows = sa.select(tables.members.c.member).where(tables.members.c.id.in_(list(ids)))
        found = (parse(Member, text) for text in self.connection.scalars(rows))
        return {member.id: member for member in found}

    def removed(self, ids: Iterable[str]) -> set[str]:
        column = tables.removed_members.c.id
        return set(self.connection.scalars(sa.select(column).where(column.in_(list(ids)))))

    def save_members(self, members: Iterable[Member]) -> None:
        rows = [
            {
                "id": member.id,
                "graph": self.graph.name,
                "member": member.to_json(),
                "expires": expiry(member, self._timing),
            }
            for member in members
        ]
        if rows:
            ids = [row["id"] for row in rows]
            self.connection.execute(tables.members.delete().where(tables.members.c.id.in_(ids)))
            self.connection.execute(tables.members.insert(), rows)

    def remove_member(self, member: Member, action: str) -> None:
        self.connection.execute(tables.members.delete().where(tables.members.c.id == member.id))
        self.connection.execute(tables.removed_members.insert().values(id=member.id))
        self.record(action, detail=member.label)
        self.apply(self.fleet.replanned())

    # Versions and views

    def save_version(self, metadata: Metadata, retired: bool = False) -> None:
        versions, graph, name = tables.versions, self.graph.name, metadata.version
        this = (versions.c.graph == graph) & (versions.c.name == name)
        self.connection.execute(versions.delete().where(this))
        row = {"graph": graph, "name": name, "metadata": metadata.to_json(), "retired": retired}
        self.connection.execute(versions.insert().values(row))
        ordered = sorted((self.graph.versions | {name: metadata}).values(), key=lambda v: v.id)
        by_name = {each.version: each for each in ordered}
        self.graph = replace(self.graph, versions=by_name, hidden=self.graph.hidden - {name})

    def save_content(self, view: str, version: str, content: Content, report: ImportReport) -> None:
        key = {"graph": self.graph.name, "view": view, "version": version}
        values = {"content": content.to_json(), "report": report.to_json()}
        self.connection.execute(tables.contents.insert().values(key | values))
        self.graph = replace(self.graph, contents=self.graph.contents | {(view, version): content})

    def replace_content(self, version: str, content: Content) -> None:
        """Give an unpublished version of the base graph other files."""
        table, name = tables.contents, self.graph.name
        dropped = self.graph.contents[name, version].manifest.hashes - content.manifest.hashes
        cleanup.mark_for_cleanup(self.connection, dropped)
        row = (table.c.graph == name) & (table.c.view == name) & (table.c.version == version)
        self.connection.execute(table.update().where(row).values(content=content.to_json()))
        self.graph = replace(self.graph, contents=self.graph.contents | {(name, version): content})

    def drop_contents(self, *, view: str | None = None, version: str | None = None) -> None:
        """Forget all contents of a view or of a version, and offer their files for clean-up."""
        table, kept = tables.contents, {}
        for key, content in self.graph.contents.items():
            if key[0] == view or key[1] == version:
                cleanup.mark_for_cleanup(self.connection, content.manifest.hashes)
            else:
                kept[key] = content
        chosen = table.c.view == view if view else table.c.version == version
        self.connection.execute(table.delete().where(table.c.graph == self.graph.name, chosen))
        self.graph = replace(self.graph, contents=kept)

    def delete_version(self, version: str, detail: str | None = None) -> None:
        published = version in self.fleet.states
        self.apply(requests.withdraw(self.fleet, version))
        self.drop_contents(version=version)
        deleted = self.graph.versions[version].replace(state=State.DELETED)
        self.save_version(deleted, retired=published)
        self.record("delete", version, detail)

    def hide_version(self, version: str) -> None:
        """Take a deleted version's metadata from readers too."""
        versions = tables.versions
        row = (versions.c.graph == self.graph.name) & (versions.c.name == version)
        self.connection.execute(versions.update().where(row).values(hidden=True))
        self.graph = replace(self.graph, hidden=self.graph.hidden | {version})
        self.record("delete metadata", version)

    def _retain(self) -> None:
        if self.graph.keep is None or self.fleet.diverged or self.fleet.activation:
            return
        needed = requests.needed(self.fleet)
        for version in self.graph.retained[: -self.graph.keep]:
            if version not in needed:
                self.delete_version(version, f"retention keeps the newest {self.graph.keep}")

    def _end(self, activation: Activation, before: Fleet) -> None:
        assert self.fleet.outcome
        refusal, version = self.fleet.outcome.refusal, activation.version
        error = None
        if refusal:
            error = RolloutFailed(f"the {activation.kind} to version {version} stopped: {refusal}")
        job = jobs.finish(self.connection, activation.id, error)
        if activation.phase is Phase.HOLD:
            counters.count_hold(self.connection, self.graph.name, self.now - activation.since)
        action = f"{'abort' if refusal else 'commit'} {activation.kind}"
        detail = refusal or (activation.group and f"group {activation.group}")
        account = job.account if job else audit.SERVER
        audit.record(self.connection, account, action, self.graph.name, version, detail)
        if self.fleet.central.current != before.central.current:
            self._hand_over(before, self.graph.versions[version])

    def _hand_over(self, before: Fleet, successor: Metadata) -> None:
        """Open the period of the central's new version, and close that of the one before."""
        if before.states.get(successor.version) is State.ACTIVE:
            self.save_version(successor.replace(valid_to=None))
        if self.fleet.states.get(before.central.current or "") is State.ACTIVE:
            ended = self.graph.versions[before.central.current or ""]
            end = successor.valid_from
            if end <= ended.valid_from:
                end = max(int(self.now * 1000), ended.valid_from + 1)
            self.save_version(ended.replace(valid_to=min(end, ended.valid_to or end)))


def _is_moving(fleet: Fleet) -> bool:
    arriving = (State.PUBLISH, State.PUBLISH_FAILED)
    return fleet.activation is not None or any(state in arriving for state in fleet.states.values())


def _create(connection: sa.Connection, name: str) -> None:
    try:
        with connection.begin_nested():
            row = {"name": name, "revision": secrets.token_hex(8), "fleet": "{}"}
            connection.execute(tables.graphs.insert().values(row))
            base = View(name=name, graph=name).to_json()
            connection.execute(tables.views.insert().values(name=name, graph=name, view=base))
    except sa.exc.IntegrityError:
        return  # another replica was first
    fleet = _tagged(connection, name, Fleet())
    connection.execute(
        tables.graphs.update().where(tables.graphs.c.name == name).values(fleet=fleet.to_json())
    )


def _tagged(connection: sa.Connection, graph: str, fleet: Fleet) -> Fleet:
    tag = secrets.token_hex(8)
    connection.execute(tables.epochs.insert().values(graph=graph, epoch=fleet.epoch, tag=tag))
    return fleet.replace(tag=tag)
