"""Running the checks that compare a version with the current one."""

from collections.abc import Iterator

import sqlalchemy as sa

from central_server.catalog.snapshot import GraphSnapshot
from central_server.central import Central
from central_server.checks import results
from central_server.checks.edit_conflicts import judge_edits
from central_server.derived.comparisons import Comparison, comparison, reference_routes, worst_loss
from graphium.catalog import audit
from graphium.checks.inputs import input_cut
from graphium.checks.verdicts import MAX_PLACES, Assessment, Check, Place, Verdict
from graphium.layers.moving import Orphaned
from graphium.layers.shapes import FAR_METRES
from graphium.server.budget import Priority
from graphium.store.unpacked import Unpacked


async def assess_now(central: Central, graph: GraphSnapshot, version: str) -> Assessment:
    if key := await central.catalog.ask(results.key_of, graph, version):
        forced = await central.catalog.ask(results.forced_past, graph)
        return (await assess(central, graph, key)).replace(forced=forced.get(version))
    reason = "the checks are for roads, and this is RDF"
    return Assessment(version=version, verdicts=[Verdict.skipped(each, reason) for each in Check])


async def assess(central: Central, graph: GraphSnapshot, key: results.AssessmentKey) -> Assessment:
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
        new_suspects=found.new_suspects,
    )


async def compare(
    central: Central, graph: GraphSnapshot, key: results.AssessmentKey, priority: Priority
) -> Comparison:
    """Return the comparison that the catalog has, or else make it and store it there."""
    if stored := await central.catalog.ask(results.read_comparison, graph.name, key):
        return stored
    recipe = comparison(key.baseline.part, key.part, key.baseline.settings)
    found = await central.derived.get(recipe, priority)
    await central.graphs.change(
        graph.name, audit.SERVER, lambda tx: results.save_comparison(tx, key, found)
    )
    return found


def _judge_import(
    connection: sa.Connection, graph: GraphSnapshot, key: results.AssessmentKey
) -> list[Verdict]:
    """Make the checks that need only the version's import report."""
    report = results.report_of(connection, graph, key.version)
    limits = key.baseline.settings.thresholds
    return [
        input_cut(report, limits.input_cut),
        judge_edits(connection, graph.name, key.version, report, limits.edit_conflict),
    ]


async def _find_routes(central: Central, key: results.AssessmentKey) -> list[Verdict]:
    settings = key.baseline.settings
    if not settings.routes or settings.thresholds.route_longer is None:
        return []
    recipe = reference_routes(key.part, settings.routes)
    return (await central.derived.get(recipe, Priority.READER)).verdicts


async def _judge_views(
    central: Central, graph: GraphSnapshot, key: results.AssessmentKey
) -> list[Verdict]:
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
    central: Central, graph: GraphSnapshot, key: results.AssessmentKey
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
            f"{layer.lost:,} of {layer.records:,} records newly lose their place, "
            f"and {layer.moved_far:,} move more than {FAR_METRES} m",
            _places(old, layer),
        ).replace(subject=name)
        for name, layer in sorted(layers.items())
    ]


def _places(graph: Unpacked, layer: Orphaned) -> Iterator[Place]:
    for id_, lon, lat in layer.examples[:MAX_PLACES]:
        way_id, name = (
            next((graph.table[column][row].as_py() for row in graph.find([id_])), None)
            for column in ("way_id", "name")
        )
        lon, lat = round(lon, 7), round(lat, 7)
        yield Place(segment_id=id_, way_id=way_id, lon=lon, lat=lat, name=name or None)
