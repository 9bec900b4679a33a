"""Matching a drawn line, whose vertices are near the road but whose straight parts may not be."""

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.columnar.lists import spread
from graphium.graph.geometry.distance import eastward, step_lengths, unwrapped
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.matching.kernels.arrays import Fixes
from graphium.matching.lattice import Lattice, Path
from graphium.matching.model import CostModel
from graphium.matching.paths import NO_LENGTH, matching_of
from graphium.matching.results import LineMatch, Stretches
from graphium.matching.trace import Trace

VERTEX_ACCURACY = 7.0
LINE_MODEL = CostModel(
    speed=10.0, spacing=1.5, least_weight=1.0, beam=60.0, clear_margin=60.0, u_turn=12.0
)
NO_MATCH = LineMatch(Stretches(np.empty(0, np.int64), np.empty(0), np.empty(0)), 0.0, 1.0, None)

_STEP_METRES = 12.0
_BEND = 0.15  # how far a road may leave a straight part, for each metre from the nearest vertex
_MOST_BEND_METRES = 25.0
_MOST_RIVALS = 24
_OTHER_ROAD_METRES = 15.0
_AS_NEAR_TIMES, _AS_NEAR_METRES, _AS_LIKELY = 1.5, 2.0, 3.0


def trace_along(line: Trace) -> Trace:
    """Return a line's vertices with points between them."""
    lons, lats = (np.rint(x * UNITS_PER_DEGREE).astype(np.int64) for x in (line.lons, line.lats))
    metres = step_lengths(lons, lats)
    counts = np.append(np.ceil(metres / _STEP_METRES), 1).astype(np.int64)
    parts, numbers = spread(np.zeros_like(counts), counts)
    shares, vertices = numbers / counts[parts], np.arange(len(lons))
    from_vertex = np.minimum(shares, 1 - shares) * np.append(metres, 0)[parts]
    eastings = np.rint(np.interp(parts + shares, vertices, unwrapped(lons))).astype(np.int64)
    return Trace(
        eastward(0, eastings) / UNITS_PER_DEGREE,
        np.interp(parts + shares, vertices, line.lats),
        accuracies=VERTEX_ACCURACY + np.minimum(_BEND * from_vertex, _MOST_BEND_METRES),
    )


def line_match_of(lattice: Lattice, keys: Ints, fixes: Fixes) -> LineMatch:
    if not (paths := [path for path in lattice.paths() if path.bounds[-1] > NO_LENGTH]):
        return NO_MATCH
    matchings = [matching_of(path, lattice, keys, fixes, None) for path in paths]
    metres = step_lengths(fixes.lons, fixes.lats)
    is_on_road = np.zeros(len(fixes.lons), bool)
    is_on_road[np.concatenate([matching.fixes for matching in matchings])] = True
    is_off = ~(is_on_road[:-1] & is_on_road[1:])
    is_off[[matching.fixes[-1] for matching in matchings[:-1]]] = True
    rival = _runner_up(lattice, paths)
    return LineMatch(
        _stretches(lattice, paths),
        max(float(matching.distances.max()) for matching in matchings),
        float(metres[is_off].sum() / metres.sum()),
        _stretches(lattice, rival) if rival else None,
    )


def _steps(lattice: Lattice, paths: list[Path]) -> tuple[Ints, Floats, Floats]:
    """Leave out the bit by which a line that was meant to end at a junction overshoots it."""
    steps = []
    for path in paths:
        metres, lengths = path.ends - path.starts, lattice.around.roads.metres[path.arcs]
        kept = np.flatnonzero(metres > NO_LENGTH)
        is_bit = (metres < np.minimum(VERTEX_ACCURACY, metres.sum() / 4)) & (metres < lengths / 2)
        kept = np.setdiff1d(kept, [n for n in (*kept[:1], *kept[-1:]) if is_bit[n]]).astype(int)
        steps.append((path.arcs[kept], path.starts[kept], path.ends[kept]))
    arcs, starts, ends = map(np.concatenate, zip(*steps, strict=True))
    return arcs, starts, ends


def _stretches(lattice: Lattice, paths: list[Path]) -> Stretches:
    arcs, starts, ends = _steps(lattice, paths)
    lengths = lattice.around.roads.metres[arcs]
    shares = (np.array([starts, ends]) / lengths).clip(0, 1)
    return Stretches(lattice.around.arcs_in_graph(arcs), *shares)


def _runner_up(lattice: Lattice, best: list[Path]) -> list[Path] | None:
    """Return an explanation by other roads that are about as near and as open.

    Distances are compared by their mean, since a line's offset does not even out over its length.
    """
    arcs, starts, ends = _steps(lattice, best)
    taken, candidates = np.append(arcs, arcs ^ 1), lattice.candidates
    chain = np.concatenate([path.chain for path in best])
    chosen = np.full(len(lattice.fixes.lons), -1)
    chosen[lattice.owners[chain]] = chain
    least = min(_OTHER_ROAD_METRES, (ends - starts).sum() / 2)
    margins = np.where(lattice.is_rival(taken), lattice.margins, np.inf)
    for _ in range(_MOST_RIVALS):
        if (margin := margins[rival := int(margins.argmin())]) > LINE_MODEL.beam:
            break
        margins[rival] = np.inf
        if not (paths := lattice.paths(rival)):
            continue
        others = np.concatenate([path.chain for path in paths])
        margins[others] = np.inf
        own = chosen[lattice.owners[others]]
        others, own = others[own >= 0], own[own >= 0]
        differs = ~np.isin(candidates.arcs[others], taken)
        arcs, starts, ends = _steps(lattice, paths)
        if not differs.any() or (ends - starts)[~np.isin(arcs, taken)].sum() < least:
            continue
        theirs, ours = (candidates.distances[each[differs]].mean() for each in (others, own))
        for_distance = candidates.costs[others].sum() - candidates.costs[own].sum()
        if theirs <= _AS_NEAR_TIMES * ours + _AS_NEAR_METRES and (
            margin - max(for_distance, 0) <= _AS_LIKELY
        ):
            return paths
    return None
