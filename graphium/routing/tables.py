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
    cells = _cells(search, starts, ends, distances)
    is_late = search.departure + 1000 * cells[0] >= [end.until for end in ends]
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
            _fill(search, moved_starts, moved_ends, missing & wanted, distances, cells)
        mended = missing & ~np.isnan(cells[0])
        starts = _chosen(starts, moved_starts, mended.any(axis=1))
        ends = _chosen(ends, moved_ends, mended.any(axis=0))
    for row, column in np.argwhere(is_late).tolist():
        legs = find_itinerary(snapper, [sources[row], destinations[column]], options).legs
        for leg in legs or ():
            cells[:, row, column] = leg.seconds.sum() + leg.turn_seconds.sum(), leg.metres.sum()
    stops = ([snap.stop() for snap in snaps] for snaps in (starts, ends))
    return Table(*stops, seconds=cells[0], metres=cells[1] if distances else None)


def _differ(snaps: list[Snap], others: list[Snap]) -> np.ndarray:
    return np.array([a.places != b.places for a, b in zip(snaps, others, strict=True)])


def _chosen(snaps: list[Snap], moved: list[Snap], is_used: np.ndarray) -> list[Snap]:
    return [b if used else a for a, b, used in zip(snaps, moved, is_used, strict=True)]


def _fill(
    search: Search,
    starts: list[Snap],
    ends: list[Snap],
    wanted: np.ndarray,
    distances: bool,
    cells: Floats,
) -> None:
    """Search again for some cells."""
    if wanted.any():
        rows, columns = np.flatnonzero(wanted.any(axis=1)), np.flatnonzero(wanted.any(axis=0))
        found = _cells(search, [starts[n] for n in rows], [ends[n] for n in columns], distances)
        cells[:, wanted] = found[:, wanted[np.ix_(rows, columns)]]


def _cells(search: Search, starts: list[Snap], ends: list[Snap], distances: bool) -> Floats:
    """Return a table of seconds and one of metres, by one search from each start."""
    turns, centimetres = search.network.turns, search.network.centimetres
    may_leave = not all(start.is_on_through_road for start in starts)
    aim = search.aim([targets_at(turns, end) for end in ends], may_leave)
    cells = np.full((2, len(starts), len(ends)), nan)
    for row, start in enumerate(starts):
        seeds = seeds_at(turns, start)
        arrivals = search.run(seeds, aim)
        reached = np.flatnonzero(arrivals["weight"] < inf)
        cells[0, row, reached] = arrivals["elapsed"][reached]
        for column in reached.tolist() if distances else ():
            seed, states = search.path(int(arrivals["label"][column]))
            lengths, end = centimetres[states].astype(float), arrivals["target"][column]
            untravelled = lengths[0] * seeds[seed].share
            untravelled += lengths[-1] * (1 - aim.goal.targets["share"][end])
            cells[1, row, column] = max(lengths.sum() - untravelled, 0) / 100
    return cells
