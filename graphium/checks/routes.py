"""Reference routes that are broken, or much longer."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from graphium.checks.pair import gained_columns, kilometres, place
from graphium.checks.settings import NetworkFiles, ReferenceRoute
from graphium.checks.verdicts import MAX_PLACES, Check, Outcome, Place, Verdict
from graphium.errors import InvalidInput
from graphium.graph.columnar.batches import array
from graphium.graph.diff import Diff
from graphium.routing.building.builder import build_network
from graphium.routing.network import Network
from graphium.routing.network_file import open_network
from graphium.routing.options import RouteOptions
from graphium.routing.replies import Route
from graphium.routing.request import Mode
from graphium.routing.router import Router
from graphium.store.unpacked import Unpacked

FURTHER_METRES = 100
"""A route is broken if it misses one of its points by this much more than it did."""


def routes_longer(
    old: Unpacked,
    new: Unpacked,
    diff: Diff,
    routes: Sequence[ReferenceRoute],
    threshold: float,
    networks: Sequence[NetworkFiles],
) -> Iterator[Verdict]:
    """Columns that the old version lacks are left out, so that like is compared with like."""
    left_out = gained_columns(old.table, new.table)
    found = _find(old, routes, networks[0]), _find(new, routes, networks[1], left_out)
    for route, before, after in zip(routes, *found, strict=True):
        yield _judge(before, after, diff, threshold).replace(subject=route.name)


def routes_exist(
    graph: Unpacked, routes: Sequence[ReferenceRoute], networks: NetworkFiles
) -> Iterator[Verdict]:
    for route, found in zip(routes, _find(graph, routes, networks), strict=True):
        yield _judge_alone(found).replace(subject=route.name)


def _find(
    graph: Unpacked,
    routes: Sequence[ReferenceRoute],
    networks: NetworkFiles,
    left_out: Sequence[str] = (),
) -> list[Route | str]:
    """Return each route at no particular time, or why there is none."""

    def network(mode: Mode) -> Network:
        if mode in networks and not left_out:
            return open_network(networks[mode])
        return build_network(graph.table.drop_columns(left_out), mode)

    router = Router(graph, network)

    def find(route: ReferenceRoute) -> Route | str:
        try:
            found = router.route(route.points, RouteOptions(route.mode, timed=False))
        except InvalidInput as error:
            return str(error).partition(";")[0]
        if not found.geometry:
            return f"there is no way through for the mode {route.mode}"
        return found if found.length else "its points all lead to one spot on the road"

    return [find(route) for route in routes]


def _judge_alone(route: Route | str) -> Verdict:
    """Where there is no earlier route to compare with, it must at least exist."""
    if isinstance(route, str):
        outcome, message = Outcome.FAILED, f"it does not exist: {route}"
    else:
        outcome, message = Outcome.PASSED, f"it exists, and is {kilometres(route.length)} long"
    return Verdict(check=Check.ROUTE_LONGER, outcome=outcome, message=message)


def _judge(before: Route | str, after: Route | str, diff: Diff, threshold: float) -> Verdict:
    check = Check.ROUTE_LONGER
    if isinstance(before, str):
        return _judge_alone(after)
    after = after if isinstance(after, str) else _missed_point(before, after) or after
    if isinstance(after, str):
        return Verdict(
            check=check,
            outcome=Outcome.FAILED,
            threshold=threshold,
            message=f"it is broken: {after}",
            places=_suspects(before, diff),
        )
    value = 100 * max(after.length - before.length, 0) / before.length
    message = f"{kilometres(before.length)} became {kilometres(after.length)}"
    places = _suspects(before, diff) if value else []
    return Verdict.measured(check, value, threshold, message, places)


def _missed_point(before: Route, after: Route) -> str | None:
    for number, (old, new) in enumerate(zip(before.waypoints, after.waypoints, strict=True), 1):
        if new.distance > old.distance + FURTHER_METRES:
            return f"it comes no nearer to point {number} than {new.distance:,.0f} m"
    return None


def _suspects(route: Route, diff: Diff) -> list[Place]:
    """Return the segments of an old route that changed, the likeliest causes first."""
    ids = np.array([segment.id for segment in route.segments], np.int64)
    lost = diff.turns.removed
    turns = set(zip(lost["segment_id"].to_pylist(), lost["to_id"].to_pylist(), strict=True))
    suspects = [
        *ids[np.isin(ids, diff.removed)],
        *(turn[0] for turn in pairwise(ids.tolist()) if turn in turns),
        *ids[np.isin(ids, array(diff.turns.changed, "segment_id"))],
        *ids[np.isin(ids, [path.segment_ids[0] for path in diff.paths_added])],
        *ids[np.isin(ids, diff.retagged)],
        *ids[np.isin(ids, diff.reshaped)],
    ]
    chosen = list(dict.fromkeys(suspects or ids[:1]))[:MAX_PLACES]
    return [place(diff.old, row) for row in array(diff.old, "id").searchsorted(chosen)]
