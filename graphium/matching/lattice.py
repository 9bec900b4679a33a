"""The hidden Markov model of one trace: its candidates, and the explanations that join them."""

from typing import NamedTuple

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.columnar.lists import rows_of
from graphium.matching.kernels.arrays import Candidates, Fixes, Workspace
from graphium.matching.kernels.positions import find_candidates
from graphium.matching.kernels.viterbi import follow, viterbi
from graphium.matching.model import CostModel
from graphium.matching.surroundings import Surroundings

_LONGEST_INTERVAL = 120


class Path(NamedTuple):
    """An unbroken part of an explanation. Its arcs are those of the surroundings."""

    chain: Ints
    """A candidate for each key fix that it explains."""
    along: Floats
    """The metres from the path's start to each of them."""
    arcs: Ints
    starts: Floats
    ends: Floats
    """In metres along the arcs."""

    @property
    def bounds(self) -> Floats:
        """The metres from the path's start to that of each step, and to its end."""
        return np.append(0, (self.ends - self.starts).cumsum())


class Lattice:
    def __init__(self, around: Surroundings, fixes: Fixes, model: CostModel) -> None:
        self.around, self.fixes, self._model = around, fixes, model
        lines, roads = around.lines, around.roads
        shapes = lines.offsets, lines.lons, lines.lats, lines.metres
        offsets, found = find_candidates(
            fixes, around.near, around.ranges, around.boxes, shapes, roads.entry, model
        )
        self.owners = rows_of(offsets).astype(np.int64)
        """The key fix of each candidate."""

        seconds = np.diff(fixes.clock).clip(max=_LONGEST_INTERVAL)
        before, after = np.append(seconds[0], seconds), np.append(seconds, seconds[-1])
        interval = np.minimum(before, after)
        weights = np.clip(interval / model.drift_seconds, model.least_weight, 1)
        arcs, along, distances, misfits = (np.ascontiguousarray(column) for column in found.T)
        misfits *= weights[self.owners]
        self.candidates = Candidates(offsets, arcs.astype(np.int64), along, distances, misfits)

        per_second = model.speed / model.interval_metres
        outliers = np.append(0, weights * model.outlier + per_second * interval).cumsum()
        self._splits = model.split + per_second * after
        self._work = Workspace.empty(len(roads.states))
        costs, self._previous, self._following = viterbi(
            roads, fixes, self.candidates, outliers, self._splits, model, self._work
        )
        self.margins: Floats = costs[: len(arcs)] - costs[-1]
        """How much more than the best explanation the best one through each candidate costs."""

    def paths(self, through: int = -1) -> list[Path]:
        """Return the parts of the best explanation, or of the best through a candidate."""
        nodes = [through % len(self._previous)]
        for neighbours in (self._previous.data, self._following.data):
            while (node := neighbours[nodes[-1]]) >= 0:
                nodes.append(node)
            nodes.reverse()
        order = np.array(nodes[::-1])
        runs = np.split(order, np.flatnonzero(order >= len(self.owners)))
        paths = [self._path(run[1:]) for run in runs if len(run) > 2]
        return [path for path in paths if not self._only_crosses(path)]

    def is_rival(self, arcs: Ints, among: slice = slice(None)) -> Mask:
        """Tell which candidates lie on other arcs than these, and not just at an end of theirs."""
        own, along = self.candidates.arcs[among], self.candidates.along[among]
        is_inside = (along > 0) & (along < self.around.roads.metres[own])
        return np.asarray(is_inside & ~np.isin(own, arcs))

    def _path(self, chain: Ints) -> Path:
        found, step_of = follow(
            self.around.roads,
            self.fixes,
            self.candidates,
            chain,
            self.owners[chain],
            self._splits,
            self._model,
            self._work,
        )
        arcs, starts, ends = np.array(found).T
        path = Path(chain, np.empty(0), arcs.astype(np.int64), starts, ends)
        within = (self.candidates.along[chain] - starts[step_of]).clip(0)
        return path._replace(along=path.bounds[step_of] + within)

    def _only_crosses(self, path: Path) -> bool:
        """Tell whether the fixes move on while the path hardly does, as across a road."""
        first, last = self.owners[path.chain[[0, -1]]]
        moved = np.linalg.norm(self.fixes.points[first] - self.fixes.points[last])
        is_whole = last - first + 1 == len(self.fixes.lons)
        drift = self.fixes.accuracies[first] * (self._model.radius if is_whole else 0)
        return bool(path.bounds[-1] < 0.7 * (moved - drift))
