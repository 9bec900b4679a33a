"""How a version compares with the current one: stored, and worked out again when out of date."""

from collections.abc import Iterator
from functools import partial

import sqlalchemy as sa

from central_server.catalog.graph_settings import read_setting
from central_server.catalog.snapshot import Graph
from central_server.catalog.transaction import Change
from central_server.central import Central
from central_server.checks.edit_conflicts import judge_edits
from central_server.derived.comparison_steps import Findings
from central_server.derived.layers import Orphaned
from graphium.catalog import audit
from graphium.catalog.tables import assessments, contents
from graphium.checks.inputs import input_cut
from graphium.checks.settings import CheckSettings
from graphium.checks.verdicts import MOST_PLACES, Assessment, Check, Place, Verdict
from graphium.errors import NotFound
from graphium.models.base import Model
from graphium.models.diff import DiffSummary
from graphium.models.versions import RDF, ImportReport, Part
from graphium.store.unpacked import Unpacked

TOPIC = "checks"
FORCE, NOTHING_FAILED = "force", "no check failed"
"""The action in the audit trail, and its detail where force was not needed."""


class Yardstick(Model):
    """What a new version is measured by."""

    version: str
    part: Part
    settings: CheckSettings


class Basis(Model):
    """All that the stored verdicts on a version depend on."""

    version: str
    part: Part
    yardstick: Yardstick
    """The version itself, if there is no other current one."""

    @property
    def stands_alone(self) -> bool:
        return self.yardstick.version == self.version


class _Stored(Model):
    basis: Basis
    changes: DiffSummary | None
    verdicts: list[Verdict]
    admitted: Assessment | None = None
    """All that the gate saw. No later comparison replaces it."""


def settings_of(connection: sa.Connection, graph: str) -> CheckSettings:
    return read_setting(connection, graph, TOPIC, CheckSettings) or CheckSettings()


def yardstick_of(connection: sa.Connection, graph: Graph) -> Yardstick | None:
    """Take the central's current version. Until it has one, a canary's stands in."""
    if graph.kind == RDF:
        return None
    groups = [graph.fleet.central, *graph.fleet.groups.values()]
    if (current := next((group.current for group in groups if group.current), None)) is None:
        return None
    part, settings = graph.part(graph.name, current), settings_of(connection, graph.name)
    return Yardstick(version=current, part=part, settings=settings)


def basis_of(connection: sa.Connection, graph: Graph, version: str) -> Basis | None:
    """Return None for RDF, which has no checks."""
    part = graph.part(graph.name, version)
    if graph.kind == RDF:
        return None
    yardstick = yardstick_of(connection, graph) or Yardstick(
        version=version, part=part, settings=settings_of(connection, graph.name)
    )
    return Basis(version=version, part=part, yardstick=yardstick)


def save(change: Change, basis: Basis, findings: Findings) -> None:
    before = _read(change.connection, change.graph.name, basis.version)
    admitted = before.admitted if before and basis.version in change.fleet.states else None
    stored = _Stored(basis=basis, changes=findings[0], verdicts=findings[1], admitted=admitted)
    _write(change, stored)


def save_admitted(change: Change, basis: Basis, assessment: Assessment) -> None:
    stored = _read(change.connection, change.graph.name, basis.version)
    if stored is None or stored.basis != basis:
        stored = _Stored(basis=basis, changes=None, verdicts=[])
    _write(change, stored.but(admitted=assessment))


def _read(connection: sa.Connection, graph: str, version: str) -> _Stored | None:
    row = (assessments.c.graph == graph) & (assessments.c.version == version)
    text = connection.scalar(sa.select(assessments.c.assessment).where(row))
    return _Stored.model_validate_json(text) if text else None


def _write(change: Change, stored: _Stored) -> None:
    """Store what is known of a version, and forget what was of deleted ones."""
    name, version = change.graph.name, stored.basis.version
    others = set(change.graph.retained) - {version}
    change.connection.execute(
        assessments.delete().where(
            assessments.c.graph == name, assessments.c.version.not_in(others)
        )
    )
    row = {"graph": name, "version": version, "assessment": stored.model_dump_json()}
    change.connection.execute(assessments.insert().values(row))


def forced_past(connection: sa.Connection, graph: Graph) -> dict[str, str]:
    """Return the versions that went through the gate by force, and what stood against each."""
    entries = reversed(audit.with_action(connection, graph.name, FORCE))
    needed = (entry for entry in entries if entry.detail != NOTHING_FAILED)
    return {entry.version: entry.detail for entry in needed if entry.version and entry.detail}


def last_assessments(connection: sa.Connection, graph: Graph) -> list[Assessment]:
    """Return what the gate saw of each version, or else its last comparison, oldest first."""
    texts = sa.select(assessments.c.assessment).where(assessments.c.graph == graph.name)
    found = map(_Stored.model_validate_json, connection.scalars(texts))
    stored, forced = {each.basis.version: each for each in found}, forced_past(connection, graph)

    def last(name: str) -> Assessment | None:
        each = stored.get(name)
        if each is None or each.basis.part != graph.part(graph.name, name):
            return Assessment(version=name, verdicts=[]) if name in forced else None
        against = each.basis.yardstick.version
        return each.admitted or Assessment(
            version=name, against=against, changes=each.changes, verdicts=each.verdicts
        )

    known = filter(None, map(last, graph.retained))
    return [each.but(forced=forced.get(each.version)) for each in known]


async def assess_now(central: Central, graph: Graph, version: str) -> Assessment:
    if basis := await central.catalog.ask(basis_of, graph, version):
        forced = await central.catalog.ask(forced_past, graph)
        return (await assess(central, graph, basis)).but(forced=forced.get(version))
    reason = "the checks are for roads, and this is RDF"
    return Assessment(version=version, verdicts=[Verdict.skipped(each, reason) for each in Check])


async def assess(central: Central, graph: Graph, basis: Basis) -> Assessment:
    """Layers and views can be added at any time, so they are looked at each time."""
    own = await central.catalog.ask(_judge_import, graph, basis)
    if basis.stands_alone:
        made = [*await _find_routes(central, basis), *own]
        reason = "there is no other current version to compare with"
        left = [each for each in Check if all(verdict.check != each for verdict in made)]
        skipped = [Verdict.skipped(each, reason) for each in left]
        return Assessment(version=basis.version, verdicts=[*skipped, *made])
    changes, verdicts = await _compare(central, graph, basis)
    layers = await _judge_layers(central, graph, basis)
    return Assessment(
        version=basis.version,
        against=basis.yardstick.version,
        changes=changes,
        verdicts=[*verdicts, *layers, *await _judge_views(central, graph, basis), *own],
    )


async def _compare(central: Central, graph: Graph, basis: Basis) -> Findings:
    stored, yardstick = await central.catalog.ask(_read, graph.name, basis.version), basis.yardstick
    if stored and stored.changes and stored.basis == basis:
        return stored.changes, stored.verdicts

    async def work_out() -> Findings:
        found = await central.comparisons.examine(yardstick.part, basis.part, yardstick.settings)
        await central.graphs.change(graph.name, audit.SERVER, lambda c: save(c, basis, found))
        return found

    return await central.life.once((graph.name, basis.model_dump_json()), work_out)


def report_of(connection: sa.Connection, graph: Graph, version: str) -> ImportReport:
    whole = (contents.c.graph == graph.name) & (contents.c.view == graph.name)
    row = sa.select(contents.c.report).where(whole, contents.c.version == version)
    if (text := connection.scalar(row)) is None:
        raise NotFound(f"version {version} of {graph.name} is deleted")
    return ImportReport.model_validate_json(text)


def _judge_import(connection: sa.Connection, graph: Graph, basis: Basis) -> list[Verdict]:
    """Make the checks that need only the version's import report."""
    report = report_of(connection, graph, basis.version)
    limits = basis.yardstick.settings.thresholds
    return [
        input_cut(report, limits.input_cut),
        judge_edits(connection, graph.name, basis.version, report, limits.edit_conflict),
    ]


async def _find_routes(central: Central, basis: Basis) -> list[Verdict]:
    settings = basis.yardstick.settings
    if not settings.routes or settings.thresholds.route_longer is None:
        return []
    find = partial(central.comparisons.find_routes, basis.part, settings.routes)
    return await central.life.once(basis.model_dump_json(), find)


async def _judge_views(central: Central, graph: Graph, basis: Basis) -> list[Verdict]:
    check, yardstick = Check.VIEW_LOST, basis.yardstick
    if (threshold := yardstick.settings.thresholds.view_lost) is None:
        return [Verdict.turned_off(check)]

    async def judge(view: str) -> Verdict:
        old, new = graph.part(view, yardstick.version), graph.part(view, basis.version)
        if old.digest == new.digest:
            return Verdict.measured(check, 0, threshold, "it is unchanged", [])
        worst = await central.comparisons.worst_loss(old, new)
        return Verdict.measured(check, worst.value or 0, threshold, worst.message, worst.places)

    verdicts = [(await judge(view)).but(subject=view) for view in graph.views if view != graph.name]
    return verdicts or [Verdict.skipped(check, "the graph has no views")]


async def _judge_layers(central: Central, graph: Graph, basis: Basis) -> list[Verdict]:
    check, yardstick = Check.RECORDS_ORPHANED, basis.yardstick
    if (threshold := yardstick.settings.thresholds.records_orphaned) is None:
        return [Verdict.turned_off(check)]
    layers = await central.layers.orphaned(graph, yardstick.version, basis.version)
    if not (layers := {name: layer for name, layer in layers.items() if layer.records}):
        return [Verdict.skipped(check, "no layer has records on the current version")]
    old = (await central.cache.segments(yardstick.part)).unpacked
    return [
        Verdict.measured(
            check,
            100 * layer.lost / layer.records,
            threshold,
            f"{layer.lost:,} of {layer.records:,} records would have no place",
            _places(old, layer),
        ).but(subject=name)
        for name, layer in sorted(layers.items())
    ]


def _places(graph: Unpacked, layer: Orphaned) -> Iterator[Place]:
    for id_, lon, lat in layer.examples[:MOST_PLACES]:
        way_id = next((graph.table["way_id"][row].as_py() for row in graph.find([id_])), None)
        yield Place(segment_id=id_, way_id=way_id, lon=round(lon, 7), lat=round(lat, 7))
