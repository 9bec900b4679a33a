"""The times and distances from each of some locations to each of some others."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import inf, nan

import numpy as np

from graphium.graph.columnar.arrays import Floats, Mask
from graphium.routing.request import Location, Mode
from graphium.routing.results import Table
from graphium.routing.searching.search import Search
from graphium.routing.searching.shortcuts import ShortcutCache
from graphium.routing.searching.snapping import Snap, Snapper
from graphium.routing.searching.stops import (
    seeds_at,
    snap_all,
    snap_at_arrival,
    snap_to_connected,
    targets_at,
)

SOURCES_FOR_SHORTCUTS = 8
"""Making shortcuts costs about as much as they save in so many searches."""


def find_table(
    snapper: Snapper,
    shortcuts: ShortcutCache,
    sources: Sequence[Location],
    destinations: Sequence[Location],
    mode: Mode,
    distances: bool,
) -> Table:
    """Give each cell what `find_itinerary` would give its pair."""
    find = partial(_cells, snapper.search, shortcuts)
    snaps = snap_all(snapper, [*sources, *destinations], mode)
    starts, ends = snaps[: len(sources)], snaps[len(sources) :]
    cells = find(starts, ends)
    missing, ends_used = np.isnan(cells[0]), list(ends)
    for later_ends, wanted in _ends_at_arrival(snapper, destinations, ends, cells[0].copy()):
        is_moved = _fill(find, starts, later_ends, wanted, cells)
        ends_used = _chosen(ends_used, later_ends, np.asarray(is_moved.any(axis=0)))
    if missing.any():
        rows, columns = np.flatnonzero(missing.any(axis=1)), np.flatnonzero(missing.any(axis=0))
        moved_starts, moved_ends = list(starts), list(ends)
        for n in rows.tolist():
            moved_starts[n] = snap_to_connected(
                snapper, sources[n], starts[n], to_reach=False, to_leave=True
            )
        for n in columns.tolist():
            moved_ends[n] = snap_to_connected(
                snapper, destinations[n], ends[n], to_reach=True, to_leave=False
            )
        is_start_moved, is_end_moved = _differ(starts, moved_starts), _differ(ends, moved_ends)
        # First the rows of the moved sources, and then what remains of the moved columns.
        for wanted in (is_start_moved[:, None], ~is_start_moved[:, None] & is_end_moved):
            _fill(find, moved_starts, moved_ends, missing & wanted, cells)
        mended = missing & ~np.isnan(cells[0])
        starts = _chosen(starts, moved_starts, mended.any(axis=1))
        ends_used = _chosen(ends_used, moved_ends, mended.any(axis=0))
    first, last = ([snap.stop() for snap in snaps] for snaps in (starts, ends_used))
    return Table(first, last, cells[0], cells[1] if distances else None)


def _ends_at_arrival(
    snapper: Snapper, destinations: Sequence[Location], ends: list[Snap], seconds: Floats
) -> Iterator[tuple[list[Snap], Mask]]:
    """Yield the ends with some moved to nearer roads, and the cells that find those roads open."""
    moments = snapper.search.departure + 1000 * seconds
    left = moments >= [end.nearer_opens for end in ends]
    while left.any():
        moved, wanted = list(ends), np.zeros_like(left)
        for n in np.flatnonzero(left.any(axis=0)).tolist():
            first = seconds[left[:, n], n].min()
            moved[n] = snap_at_arrival(snapper, destinations[n], ends[n], first)
            then = snapper.snap(destinations[n], snapper.search.departure + 1000 * first)
            alike = moments[:, n] < then.until if then else seconds[:, n] == first
            wanted[:, n] = left[:, n] & alike
        left &= ~wanted
        yield moved, wanted & _differ(ends, moved)


def _differ(snaps: list[Snap], others: list[Snap]) -> np.ndarray:
    return np.array([a.places != b.places for a, b in zip(snaps, others, strict=True)])


def _chosen(snaps: list[Snap], moved: list[Snap], is_used: np.ndarray) -> list[Snap]:
    return [b if used else a for a, b, used in zip(snaps, moved, is_used, strict=True)]


def _fill(
    find: Callable[[list[Snap], list[Snap]], Floats],
    starts: list[Snap],
    ends: list[Snap],
    wanted: Mask,
    cells: Floats,
) -> Mask:
    """Search again for some cells. Replace those for which there is a route, and tell which."""
    found = np.full_like(cells, nan)
    if wanted.any():
        rows, columns = np.flatnonzero(wanted.any(axis=1)), np.flatnonzero(wanted.any(axis=0))
        found[:, rows[:, None], columns] = find(
            [starts[n] for n in rows], [ends[n] for n in columns]
        )
    replaced: Mask = wanted & ~np.isnan(found[0])
    cells[:, replaced] = found[:, replaced]
    return replaced


def _cells(
    search: Search, shortcuts: ShortcutCache, starts: list[Snap], ends: list[Snap]
) -> Floats:
    """Return a table of seconds and one of metres, by one search from each start."""
    turns = search.network.turns
    may_leave = not all(start.is_on_through_road for start in starts)
    groups, seeds = [targets_at(turns, end) for end in ends], [seeds_at(turns, s) for s in starts]
    prepared = search.prepare_targets(
        groups, may_leave, ends[0].position if len(ends) == 1 else None
    )
    if len(starts) >= SOURCES_FOR_SHORTCUTS:
        prepared = shortcuts.added_to(prepared, search, seeds)
    arrivals = np.stack([search.run(own, prepared) for own in seeds])
    return np.where(arrivals["weight"] < inf, [arrivals["elapsed"], arrivals["metres"]], nan)
