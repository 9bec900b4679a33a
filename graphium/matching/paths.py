"""From a path through the key fixes to a matching of all fixes."""

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.geometry.distance import eastward, step_lengths, unwrapped
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.matching.kernels.arrays import Fixes
from graphium.matching.kernels.positions import place_on_line
from graphium.matching.lattice import Lattice, Path
from graphium.matching.results import Matching
from graphium.matching.surroundings import Surroundings

_USUAL_ACCURACIES, _OUTLIER_ACCURACIES = 2, 4
_CLEAR_MARGIN = 4.0
NO_LENGTH = 0.02  # metres, since coordinates are rounded


def matching_of(
    path: Path, lattice: Lattice, keys: Ints, fixes: Fixes, times: Floats | None
) -> Matching:
    """`keys` are the positions of the lattice's fixes among all of them."""
    around = lattice.around
    line = _line(path, around)
    own_keys = keys[lattice.owners[path.chain]]
    members, along = _place(path, line, own_keys, fixes)
    confidence, confidences, alternatives = _certainty(path, lattice)
    latest_keys = own_keys.searchsorted(members, "right") - 1
    lons = np.interp(along, line[2], unwrapped(line[0]))
    lats = np.interp(along, line[2], line[1])
    pairs = np.column_stack([fixes.lons[members], np.rint(lons), fixes.lats[members], lats])
    distances = step_lengths(pairs[:, :2].astype(np.int64).ravel(), pairs[:, 2:].ravel())[::2]

    # The path is cut to its first and last fix.
    bounds = path.bounds
    last = max(int(bounds[:-1].searchsorted(along[-1] - NO_LENGTH)) - 1, 0)
    first = min(int(bounds[1:].searchsorted(along[0] + NO_LENGTH)), last)
    kept, cuts = slice(first, last + 1), bounds[first : last + 2].clip(along[0], along[-1])
    arcs, lengths = path.arcs[kept], around.roads.metres[path.arcs[kept]]
    origins = bounds[kept] - path.starts[kept]
    starts = np.where(cuts[:-1] > bounds[kept], cuts[:-1] - origins, path.starts[kept])
    ends = np.where(cuts[1:] < bounds[1:][kept], cuts[1:] - origins, path.ends[kept])
    starts, ends = (starts / lengths).clip(0, 1), (ends / lengths).clip(0, 1)
    steps = cuts[1:-1].searchsorted(along)
    shares = ((along - origins[steps]) / lengths[steps]).clip(starts[steps], ends[steps])

    moments = np.full(len(cuts), np.nan)
    if times is not None:  # Between two fixes, slow roads take more of the time.
        expected = np.append(0, (np.diff(cuts) * around.roads.pace[arcs]).cumsum())
        moments = np.interp(expected, np.interp(along, cuts, expected), times[members])
        moments[[0, -1]] = times[members[[0, -1]]]
    return Matching(
        members,
        steps,
        shares,
        distances,
        eastward(0, np.rint(lons).astype(np.int64)) / UNITS_PER_DEGREE,
        np.rint(lats) / UNITS_PER_DEGREE,
        alternatives[latest_keys],
        np.minimum(confidences[latest_keys], confidences[own_keys.searchsorted(members)]),
        around.arcs_in_graph(arcs),
        starts,
        ends,
        (ends - starts) * lengths,
        moments[:-1],
        moments[1:],
        confidence,
    )


def _line(path: Path, around: Surroundings) -> tuple[Ints, Ints, Floats]:
    """Return a path's points, and the metres to each."""
    lines, shares = around.lines, np.array([path.starts, path.ends])
    shares = (shares / around.roads.metres[path.arcs]).clip(0, 1)
    shares = np.where(path.arcs % 2 == 1, shares, 1 - shares)
    lons, lats = np.ascontiguousarray(lines.follow(path.arcs // 2, *shares).T)
    offsets, _ = lines.touched(path.arcs // 2, *shares)
    metres = step_lengths(lons, lats)
    metres[offsets[1:-1] - 1] = 0  # Arcs that are joined need not quite meet.
    return lons, lats, np.append(0, metres.cumsum())


def _place(
    path: Path, line: tuple[Ints, Ints, Floats], keys: Ints, fixes: Fixes
) -> tuple[Ints, Floats]:
    """Return the fixes from the first key to the last, less outliers, and their metres along."""
    members = np.arange(keys[0], keys[-1] + 1)
    before, after = keys.searchsorted(members, "right") - 1, keys.searchsorted(members)
    limits = np.sort([path.along[before], path.along[after]], axis=0)
    along, distances = place_on_line(line, fixes.lons[members], fixes.lats[members], *limits)
    is_kept = (before == after) | (distances <= _OUTLIER_ACCURACIES * fixes.accuracies[members])
    along = along[is_kept]
    # Nobody moves backwards: where fixes do, the traveller stands halfway.
    rising = (np.maximum.accumulate(along) + np.minimum.accumulate(along[::-1])[::-1]) / 2
    return members[is_kept], rising


def _certainty(path: Path, lattice: Lattice) -> tuple[float, Floats, Ints]:
    """Return the confidence, and for each key fix of the path its own and its alternatives.

    The confidence is the mean of how well each fits, times how much worse any other road would.
    """
    explained = lattice.owners[path.chain]
    own = slice(*lattice.candidates.offsets[[explained[0], explained[-1] + 1]])
    rivals = own.start + np.flatnonzero(lattice.is_rival(path.arcs, own))
    margins, numbers = np.full(explained[-1] + 1 - explained[0], np.inf), explained - explained[0]
    owners = lattice.owners[rivals] - explained[0]
    np.minimum.at(margins, owners, lattice.margins[rivals])
    counts = np.bincount(owners[lattice.margins[rivals] < _CLEAR_MARGIN], minlength=len(margins))
    clarity = np.tanh(margins[numbers].clip(0) / _CLEAR_MARGIN)
    deviations = lattice.candidates.distances[path.chain] / lattice.fixes.accuracies[explained]
    fit = np.exp(-((deviations - _USUAL_ACCURACIES).clip(0) ** 2))
    return float((clarity * fit).sum() / len(margins)), clarity * fit, counts[numbers]
