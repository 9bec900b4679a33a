"""The times and distances from each of some locations to each of some others."""

from collections.abc import Sequence
from math import inf, nan

import numpy as np

from graphium.graph.columnar.arrays import Floats
from graphium.routing.itineraries import find_itinerary
from graphium.routing.itinerary import Table
from graphium.routing.options import RouteOptions
from graphium.routing.request import Location
from graphium.routing.search import Search
from graphium.routing.snapping import Snap, Snapper
from graphium.routing.stops import second_choice, seeds_at, snap_all, targets_at

SOURCES_FOR_SHORTCUTS = 8
"""Making shortcuts costs about as much as they save in so many searches."""


def find_table(
    snapper: Snapper,
    sources: Sequence[Location],
    destinations: Sequence[Location],
    options: RouteOptions,
    distances: bool,
) -> Table:
    """Give each cell what `find_itinerary` would give its pair."""
    search = snapper.search
    snaps = snap_all(snapper, [*sources, *destinations], options.mode)
    starts, ends = snaps[: len(sources)], snaps[len(sources) :]
    cells = _cells(search, starts, ends)
    is_late = search.departure + 1000 * cells[0] >= [end.nearer_opens for end in ends]
    if (missing := np.isnan(cells[0])).any():
        rows, columns = np.flatnonzero(missing.any(axis=1)), np.flatnonzero(missing.any(axis=0))
        moved_starts, moved_ends = list(starts), list(ends)
        for n in rows.tolist():
            moved_starts[n] = second_choice(
                snapper, sources[n], starts[n], to_reach=False, to_leave=True
            )
        for n in columns.tolist():
            moved_ends[n] = second_choice(
                snapper, destinations[n], ends[n], to_reach=True, to_leave=False
            )
        is_start_moved, is_end_moved = _differ(starts, moved_starts), _differ(ends, moved_ends)
        # First the rows of the moved sources, and then what remains of the moved columns.
        for wanted in (is_start_moved[:, None], ~is_start_moved[:, None] & is_end_moved):
            _fill(search, moved_starts, moved_ends, missing & wanted, cells)
        mended = missing & ~np.isnan(cells[0])
        starts = _chosen(starts, moved_starts, mended.any(axis=1))
        ends = _chosen(ends, moved_ends, mended.any(axis=0))
    for row, column in np.argwhere(is_late).tolist():
        legs = find_itinerary(snapper, [sources[row], destinations[column]], options).legs
        for leg in legs or ():
            cells[:, row, column] = leg.seconds.sum() + leg.turn_seconds.sum(), leg.metres.sum()
    first, last = ([snap.stop() for snap in snaps] for snaps in (starts, ends))
    return Table(first, last, cells[0], cells[1] if distances else None)


def _differ(snaps: list[Snap], others: list[Snap]) -> np.ndarray:
    return np.array([a.places != b.places for a, b in zip(snaps, others, strict=True)])


def _chosen(snaps: list[Snap], moved: list[Snap], is_used: np.ndarray) -> list[Snap]:
    return [b if used else a for a, b, used in zip(snaps, moved, is_used, strict=True)]


def _fill(
    search: Search,
    starts: list[Snap],
    ends: list[Snap],
    wanted: np.ndarray,
    cells: Floats,
) -> None:
    """Search again for some cells."""
    if wanted.any():
        rows, columns = np.flatnonzero(wanted.any(axis=1)), np.flatnonzero(wanted.any(axis=0))
        found = _cells(search, [starts[n] for n in rows], [ends[n] for n in columns])
        cells[:, wanted] = found[:, wanted[np.ix_(rows, columns)]]


def _cells(search: Search, starts: list[Snap], ends: list[Snap]) -> Floats:
    """Return a table of seconds and one of metres, by one search from each start."""
    turns = search.network.turns
    may_leave = not all(start.is_on_through_road for start in starts)
    groups, seeds = [targets_at(turns, end) for end in ends], [seeds_at(turns, s) for s in starts]
    aim = search.aim(groups, may_leave, ends[0].position if len(ends) == 1 else None)
    if len(starts) >= SOURCES_FOR_SHORTCUTS:
        aim = search.with_shortcuts(aim, seeds)
    arrivals = np.stack([search.run(own, aim) for own in seeds])
    return np.where(arrivals["weight"] < inf, [arrivals["elapsed"], arrivals["metres"]], nan)
