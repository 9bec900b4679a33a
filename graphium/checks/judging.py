"""Running the checks that need nothing but two versions."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from graphium.checks.displacement import roads_displaced
from graphium.checks.lengths import length_lost, roads_gone
from graphium.checks.network import Networks
from graphium.checks.pair import Pair
from graphium.checks.restrictions import restrictions_lost
from graphium.checks.settings import CheckSettings, NetworkFiles
from graphium.checks.surveys import Survey
from graphium.checks.verdicts import Check, Verdict
from graphium.graph.diff import Diff
from graphium.store.unpacked import Unpacked


def judge(
    old: Unpacked,
    new: Unpacked,
    diff: Diff,
    settings: CheckSettings,
    surveys: tuple[Survey, Survey] | None = None,
    network_files: Sequence[NetworkFiles] = ({}, {}),
) -> Iterator[Verdict]:
    """Yield the verdicts of the checks that compare the roads, and fill in the surveys."""
    pair = Pair.of(old.table, new.table, diff.lineage, surveys)
    networks = cache(partial(Networks.of, pair))
    measures: dict[Check, Callable[[float], Verdict]] = {
        Check.LENGTH_LOST: partial(length_lost, pair),
        Check.ROADS_GONE: partial(roads_gone, pair),
        Check.ROADS_DISPLACED: partial(roads_displaced, pair),
        Check.RESTRICTIONS_LOST: partial(restrictions_lost, pair),
        Check.NETWORK_LEFT: lambda threshold: networks().network_left(threshold),
        Check.NETWORK_CLOSED: lambda threshold: networks().network_closed(threshold),
    }
    for check, measure in measures.items():
        threshold = getattr(settings.thresholds, check.field)
        yield Verdict.turned_off(check) if threshold is None else measure(threshold)
    networks.cache_clear()

    if settings.thresholds.route_longer is None:
        yield Verdict.turned_off(Check.ROUTE_LONGER)
    elif not settings.routes:
        yield Verdict.skipped(Check.ROUTE_LONGER, "the graph has no reference routes")
    else:
        from graphium.checks.routes import routes_longer  # numba is slow to import

        threshold = settings.thresholds.route_longer
        yield from routes_longer(old, new, diff, settings.routes, threshold, network_files)


def worst_loss(pair: Pair) -> Verdict:
    """Measure a view as a graph of its own, and return the greatest loss. None of them fails."""
    losses = [length_lost(pair, 100), roads_gone(pair, 100)]
    if len(pair.old) and len(pair.new):
        networks = Networks.of(pair)
        losses += [networks.network_left(100), networks.network_closed(100)]
    return max(losses, key=lambda verdict: verdict.value or 0)
