"""One graph as the catalog has it at one instant."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TypeVar

import sqlalchemy as sa

from graphium.catalog import tables
from graphium.errors import NotFound
from graphium.fleet.compatibility import Protocols, protocol_for
from graphium.fleet.membership import plan_for
from graphium.fleet.messages import Plan, Release
from graphium.fleet.state import Fleet, Member
from graphium.models.api import View
from graphium.models.base import Model
from graphium.models.layers import LogHead, Origin
from graphium.models.versions import CURRENT, ROADS, Content, Metadata, Part, State
from graphium.server.versions import Version

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class GraphSnapshot:
    name: str
    revision: str
    fleet: Fleet
    keep: int | None
    """How many versions retention keeps."""
    views: dict[str, View]
    """The first is the base graph, under its own name."""
    versions: dict[str, Metadata]
    """In the order of import. The only state that is stored here is DELETED."""
    hidden: frozenset[str]
    """The versions that were deleted with their metadata."""
    contents: dict[tuple[str, str], Content]
    """By view and version. Every version that is not deleted has one for every view."""
    log: LogHead
    """The last write to any of its layers."""
    origins: dict[int, Origin]
    """By the version's number, which is its metadata's id."""
    _served: dict[tuple[str, str], Version] = field(default_factory=dict, init=False)

    @cached_property
    def retained(self) -> list[str]:
        return [name for name, version in self.versions.items() if version.state != State.DELETED]

    @property
    def kind(self) -> str | None:
        """Roads or RDF. None while it has no version, view or layer that would tell."""
        kinds = (content.manifest.kind for content in self.contents.values())
        return next(kinds, ROADS if len(self.views) > 1 or self.log.seq else None)

    @cached_property
    def digests(self) -> dict[str, str]:
        """Of the retained versions, by name."""
        return {name: self.part(self.name, name).digest for name in self.retained}

    @cached_property
    def protocols(self) -> Protocols:
        return {key: protocol_for(content.manifest) for key, content in self.contents.items()}

    def resolve(self, version: str) -> str:
        """Return the name of a version that was given by name or as `current`."""
        if version in self.versions and version not in self.hidden:
            return version
        if version.lower() != CURRENT:
            raise NotFound(f"graph {self.name} has no version {version[:100]}")
        if self.fleet.central.current is None:
            raise NotFound(f"no version of graph {self.name} has been activated yet")
        return self.fleet.central.current

    def part(self, view: str, version: str) -> Part:
        if (view, version) not in self.contents:
            raise NotFound(f"version {version} of {view} is deleted")
        return self.contents[view, version].manifest.graph_part

    def version(self, view: str, version: str) -> Version:
        """Return a version as readers of a view see it."""
        key = view, self.resolve(version)
        if key not in self._served:
            metadata = self.versions[key[1]].replace(graph_name=view)
            content = self.contents.get(key)
            if content:
                metadata = metadata.replace(
                    state=self.fleet.state_of(key[1]),
                    segments_count=content.segments_count,
                    connections_count=content.connections_count,
                    covered_area=content.covered_area,
                )
            manifest, has_layers = content.manifest if content else None, self.log.seq > 0
            self._served[key] = Version(metadata, manifest, has_layers and content is not None)
        return self._served[key]

    def plan(self, member: Member) -> Plan:
        group = self.fleet.groups.get(member.group, self.fleet.central)

        def release(name: str) -> Release:
            """A canary's versions are active and closed by its own history."""
            metadata = self.version(member.view, name).metadata.replace(state=State.SYNCHRONIZED)
            if group.current and name in group.history:
                valid_to = metadata.valid_to
                if name != group.current:
                    valid_to = valid_to or self.versions[group.current].valid_from
                elif name != self.fleet.central.current:
                    valid_to = None
                metadata = metadata.replace(state=State.ACTIVE, valid_to=valid_to)
            return Release(metadata=metadata, manifest=self.contents[member.view, name].manifest)

        return plan_for(self.fleet, member, release, self.protocols).replace(log=self.log)


def load(connection: sa.Connection, name: str) -> GraphSnapshot:
    graphs, views = tables.graphs, tables.views
    versions, contents = tables.versions, tables.contents
    row = connection.execute(sa.select(graphs).where(graphs.c.name == name)).one_or_none()
    if row is None:
        raise unknown(name)
    view_texts = sa.select(views.c.view).where(views.c.graph == name)
    version_texts = sa.select(versions.c.metadata).where(versions.c.graph == name)
    hidden = sa.select(versions.c.name).where(versions.c.graph == name, versions.c.hidden)
    content_rows = sa.select(contents.c.view, contents.c.version, contents.c.content)
    origins = sa.select(tables.origins).where(tables.origins.c.graph == name)
    found_views = [parse(View, text) for text in connection.scalars(view_texts)]
    found_versions = _parse_versions(name, connection.scalars(version_texts).all())
    found_contents = connection.execute(content_rows.where(contents.c.graph == name)).all()
    return GraphSnapshot(
        name=name,
        revision=row.revision,
        fleet=Fleet.model_validate_json(row.fleet),
        keep=row.keep,
        log=log_head(connection, name),
        origins={each.number: parse(Origin, each.origin) for each in connection.execute(origins)},
        views={v.name: v for v in sorted(found_views, key=lambda v: (v.name != name, v.name))},
        versions={v.version: v for v in sorted(found_versions, key=lambda v: v.id)},
        hidden=frozenset(connection.scalars(hidden)),
        contents={(view, version): parse(Content, text) for view, version, text in found_contents},
    )


def log_head(connection: sa.Connection, graph: str) -> LogHead:
    log = tables.layer_log
    last = sa.select(log.c.seq, log.c.token).where(log.c.graph == graph).order_by(log.c.seq.desc())
    row = connection.execute(last.limit(1)).one_or_none()
    return LogHead(seq=row.seq, token=row.token) if row else LogHead()


def load_members(connection: sa.Connection, graph: str) -> list[Member]:
    texts = sa.select(tables.members.c.member).where(tables.members.c.graph == graph)
    return [parse(Member, text) for text in connection.scalars(texts.order_by(tables.members.c.id))]


def unknown(name: str) -> NotFound:
    return NotFound(f"there is no graph or view {name}")


def parse(kind: type[M], text: str) -> M:
    """Most rows are read again and again without having changed."""
    value = _parse(kind, text)
    assert isinstance(value, kind)
    return value


@lru_cache(maxsize=4096)
def _parse(kind: type[Model], text: str) -> Model:
    return kind.model_validate_json(text)


def _parse_versions(graph: str, texts: Sequence[str]) -> list[Metadata]:
    """Hourly updates leave more rows than the cache of `parse` holds, so each graph has its own."""
    known = _parsed_versions(graph)
    found = {text: known.get(text) or Metadata.model_validate_json(text) for text in texts}
    known.clear()
    known.update(found)
    return list(found.values())


@lru_cache(maxsize=256)
def _parsed_versions(graph: str) -> dict[str, Metadata]:
    return {}
