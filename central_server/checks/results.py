"""What the catalog keeps of a version's checks, and what those results depend on."""

import sqlalchemy as sa
from pydantic import Field

from central_server.catalog.graph_settings import read_setting
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.derived.comparisons import Comparison
from graphium.catalog import audit
from graphium.catalog.tables import assessments, contents
from graphium.checks.settings import CheckSettings
from graphium.checks.verdicts import Assessment
from graphium.errors import NotFound
from graphium.models.base import Model
from graphium.models.versions import RDF, ImportReport, Part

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


class _Stored(Comparison):
    key: AssessmentKey = Field(alias="basis")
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


def save_comparison(tx: Transaction, key: AssessmentKey, found: Comparison) -> None:
    content = tx.graph.contents.get((tx.graph.name, key.version))
    if content is None or content.manifest.graph_part != key.part:
        return  # the version was deleted or replaced while it was compared
    before = _read(tx.connection, tx.graph.name, key.version)
    admitted = before.admitted if before and key.version in tx.fleet.states else None
    stored = _Stored(key=key, admitted=admitted, **dict(found))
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
            version=name,
            against=against,
            changes=each.changes,
            verdicts=each.verdicts,
            new_suspects=each.new_suspects,
        )

    known = filter(None, map(last, graph.retained))
    return [each.replace(forced=forced.get(each.version)) for each in known]


def report_of(connection: sa.Connection, graph: GraphSnapshot, version: str) -> ImportReport:
    base = (contents.c.graph == graph.name) & (contents.c.view == graph.name)
    row = sa.select(contents.c.report).where(base, contents.c.version == version)
    if (text := connection.scalar(row)) is None:
        raise NotFound(f"version {version} of {graph.name} is deleted")
    return ImportReport.model_validate_json(text)


def read_comparison(connection: sa.Connection, graph: str, key: AssessmentKey) -> Comparison | None:
    stored = _read(connection, graph, key.version)
    if stored and stored.changes and stored.key == key:
        return stored
    return None
