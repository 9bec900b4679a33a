"""How a version compares with the current one: stored, and computed again when out of date."""

from collections.abc import Iterator

import sqlalchemy as sa
from pydantic import Field

from central_server.catalog.graph_settings import read_setting
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.checks.edit_conflicts import judge_edits
from central_server.derived.comparisons import Comparison, comparison, reference_routes, worst_loss
from central_server.derived.layers import Orphaned
from graphium.catalog import audit
from graphium.catalog.tables import assessments, contents
from graphium.checks.inputs import input_cut
from graphium.checks.settings import CheckSettings
from graphium.checks.verdicts import MAX_PLACES, Assessment, Check, Place, Verdict
from graphium.errors import NotFound
from graphium.models.base import Model
from graphium.models.diff import DiffSummary
from graphium.models.versions import RDF, ImportReport, Part
from graphium.server.budget import Priority
from graphium.store.unpacked import Unpacked

TOPIC = "checks"
FORCE, NOTHING_FAILED = "force", "no check failed"
"""The action in the audit trail, and its detail where force was not needed."""


class Baseline(Model):
    """What a new version is measured by."""

    version: str
    part: Part
    settings: CheckSettings


class AssessmentKey(Model):
    """All that the stored verdicts on a version depend on."""

    version: str
    part: Part
    baseline: Baseline = Field(alias="yardstick")
    """The version itself, if there is no other current one."""

    @property
    def stands_alone(self) -> bool:
        return self.baseline.version == self.version


class _Stored(Model):
    key: AssessmentKey = Field(alias="basis")
    changes: DiffSummary | None
    verdicts: list[Verdict]
    admitted: Assessment | None = None
    """All that admission saw. No later comparison replaces it."""


def settings_of(connection: sa.Connection, graph: str) -> CheckSettings:
    return read_setting(connection, graph, TOPIC, CheckSettings) or CheckSettings()


def baseline_of(connection: sa.Connection, graph: GraphSnapshot) -> Baseline | None:
    """Take the central's current version. Until it has one, a canary's stands in."""
    if graph.kind == RDF:
        return None
    groups = [graph.fleet.central, *graph.fleet.groups.values()]
    if (current := next((group.current for group in groups if group.current), None)) is None:
        return None
    part, settings = graph.part(graph.name, current), settings_of(connection, graph.name)
    return Baseline(version=current, part=part, settings=settings)


def key_of(connection: sa.Connection, graph: GraphSnapshot, version: str) -> AssessmentKey | None:
    """Return None for RDF, which has no checks."""
    part = graph.part(graph.name, version)
    if graph.kind == RDF:
        return None
    baseline = baseline_of(connection, graph) or Baseline(
        version=version, part=part, settings=settings_of(connection, graph.name)
    )
    return AssessmentKey(version=version, part=part, baseline=baseline)


def _save(tx: Transaction, key: AssessmentKey, found: Comparison) -> None:
    before = _read(tx.connection, tx.graph.name, key.version)
    admitted = before.admitted if before and key.version in tx.fleet.states else None
    stored = _Stored(key=key, changes=found.changes, verdicts=found.verdicts, admitted=admitted)
    _write(tx, stored)


def save_admitted(tx: Transaction, key: AssessmentKey, assessment: Assessment) -> None:
    stored = _read(tx.connection, tx.graph.name, key.version)
    if stored is None or stored.key != key:
        stored = _Stored(key=key, changes=None, verdicts=[])
    _write(tx, stored.replace(admitted=assessment))


def _read(connection: sa.Connection, graph: str, version: str) -> _Stored | None:
    row = (assessments.c.graph == graph) & (assessments.c.version == version)
    text = connection.scalar(sa.select(assessments.c.assessment).where(row))
    return _Stored.model_validate_json(text) if text else None


def _write(tx: Transaction, stored: _Stored) -> None:
    """Store what is known of a version, and forget what was of deleted ones."""
    name, version = tx.graph.name, stored.key.version
    others = set(tx.graph.retained) - {version}
    tx.connection.execute(
        assessments.delete().where(
            assessments.c.graph == name, assessments.c.version.not_in(others)
        )
    )
    row = {"graph": name, "version": version, "assessment": stored.model_dump_json()}
    tx.connection.execute(assessments.insert().values(row))


def forced_past(connection: sa.Connection, graph: GraphSnapshot) -> dict[str, str]:
    """Return the versions that were admitted by force, and what stood against each."""
    entries = reversed(audit.with_action(connection, graph.name, FORCE))
    needed = (entry for entry in entries if entry.detail != NOTHING_FAILED)
    return {entry.version: entry.detail for entry in needed if entry.version and entry.detail}


def last_assessments(connection: sa.Connection, graph: GraphSnapshot) -> list[Assessment]:
    """Return what admission saw of each version, or else its last comparison, oldest first."""
    texts = sa.select(assessments.c.assessment).where(assessments.c.graph == graph.name)
    found = map(_Stored.model_validate_json, connection.scalars(texts))
    stored, forced = {each.key.version: each for each in found}, forced_past(connection, graph)

    def last(name: str) -> Assessment | None:
        each = stored.get(name)
        if each is None or each.key.part != graph.part(graph.name, name):
            return Assessment(version=name, verdicts=[]) if name in forced else None
        against = each.key.baseline.version
        return each.admitted or Assessment(
            version=name, against=against, changes=each.changes, verdicts=each.verdicts
        )

    known = filter(None, map(last, graph.retained))
    return [each.replace(forced=forced.get(each.version)) for each in known]


async def assess_now(central: Central, graph: GraphSnapshot, version: str) -> Assessment:
    if key := await central.catalog.ask(key_of, graph, version):
        forced = await central.catalog.ask(forced_past, graph)
        return (await assess(central, graph, key)).replace(forced=forced.get(version))
    reason = "the checks are for roads, and this is RDF"
    return Assessment(version=version, verdicts=[Verdict.skipped(each, reason) for each in Check])


async def assess(central: Central, graph: GraphSnapshot, key: AssessmentKey) -> Assessment:
    """Layers and views can be added at any time, so they are looked at each time."""
    own = await central.catalog.ask(_judge_import, graph, key)
    if key.stands_alone:
        verdicts = [*await _find_routes(central, key), *own]
        reason = "there is no other current version to compare with"
        left = [each for each in Check if all(verdict.check != each for verdict in verdicts)]
        skipped = [Verdict.skipped(each, reason) for each in left]
        return Assessment(version=key.version, verdicts=[*skipped, *verdicts])
    found = await compare(central, graph, key, Priority.READER)
    layers = await _judge_layers(central, graph, key)
    return Assessment(
        version=key.version,
        against=key.baseline.version,
        changes=found.changes,
        verdicts=[*found.verdicts, *layers, *await _judge_views(central, graph, key), *own],
    )


async def compare(
    central: Central, graph: GraphSnapshot, key: AssessmentKey, priority: Priority
) -> Comparison:
    """Return the comparison that the catalog has, or else make it and store it there."""
    stored, baseline = await central.catalog.ask(_read, graph.name, key.version), key.baseline
    if stored and stored.changes and stored.key == key:
        return Comparison(changes=stored.changes, verdicts=stored.verdicts)
    recipe = comparison(baseline.part, key.part, baseline.settings)
    found = await central.derived.get(recipe, priority)
    await central.graphs.change(graph.name, audit.SERVER, lambda tx: _save(tx, key, found))
    return found


def report_of(connection: sa.Connection, graph: GraphSnapshot, version: str) -> ImportReport:
    base = (contents.c.graph == graph.name) & (contents.c.view == graph.name)
    row = sa.select(contents.c.report).where(base, contents.c.version == version)
    if (text := connection.scalar(row)) is None:
        raise NotFound(f"version {version} of {graph.name} is deleted")
    return ImportReport.model_validate_json(text)


def _judge_import(
    connection: sa.Connection, graph: GraphSnapshot, key: AssessmentKey
) -> list[Verdict]:
    """Make the checks that need only the version's import report."""
    report = report_of(connection, graph, key.version)
    limits = key.baseline.settings.thresholds
    return [
        input_cut(report, limits.input_cut),
        judge_edits(connection, graph.name, key.version, report, limits.edit_conflict),
    ]


async def _find_routes(central: Central, key: AssessmentKey) -> list[Verdict]:
    settings = key.baseline.settings
    if not settings.routes or settings.thresholds.route_longer is None:
        return []
    recipe = reference_routes(key.part, settings.routes)
    return (await central.derived.get(recipe, Priority.READER)).verdicts


async def _judge_views(central: Central, graph: GraphSnapshot, key: AssessmentKey) -> list[Verdict]:
    check, baseline = Check.VIEW_LOST, key.baseline
    if (threshold := baseline.settings.thresholds.view_lost) is None:
        return [Verdict.turned_off(check)]

    async def judge(view: str) -> Verdict:
        old, new = graph.part(view, baseline.version), graph.part(view, key.version)
        if old.digest == new.digest:
            return Verdict.measured(check, 0, threshold, "it is unchanged", [])
        (worst,) = (await central.derived.get(worst_loss(old, new), Priority.READER)).verdicts
        return Verdict.measured(check, worst.value or 0, threshold, worst.message, worst.places)

    verdicts = [
        (await judge(view)).replace(subject=view) for view in graph.views if view != graph.name
    ]
    return verdicts or [Verdict.skipped(check, "the graph has no views")]


async def _judge_layers(
    central: Central, graph: GraphSnapshot, key: AssessmentKey
) -> list[Verdict]:
    check, baseline = Check.RECORDS_ORPHANED, key.baseline
    if (threshold := baseline.settings.thresholds.records_orphaned) is None:
        return [Verdict.turned_off(check)]
    layers = await central.layers.orphaned(graph, baseline.version, key.version)
    if not (layers := {name: layer for name, layer in layers.items() if layer.records}):
        return [Verdict.skipped(check, "no layer has records on the current version")]
    old = (await central.copies.get(baseline.part, Priority.READER)).unpacked
    return [
        Verdict.measured(
            check,
            100 * layer.lost / layer.records,
            threshold,
            f"{layer.lost:,} of {layer.records:,} records would have no place",
            _places(old, layer),
        ).replace(subject=name)
        for name, layer in sorted(layers.items())
    ]


def _places(graph: Unpacked, layer: Orphaned) -> Iterator[Place]:
    for id_, lon, lat in layer.examples[:MAX_PLACES]:
        way_id = next((graph.table["way_id"][row].as_py() for row in graph.find([id_])), None)
        yield Place(segment_id=id_, way_id=way_id, lon=round(lon, 7), lat=round(lat, 7))
