"""Traces and lines on one graph."""

import numpy as np

from graphium.errors import TooLarge
from graphium.graph.columnar.arrays import Floats, Ints
from graphium.matching.fixes import (
    between_gaps,
    check_length,
    checked,
    fixes_of,
    key_fixes,
    metres_between,
)
from graphium.matching.kernels.arrays import Fixes
from graphium.matching.lattice import Lattice
from graphium.matching.lines import (
    LINE_MODEL,
    NO_MATCH,
    VERTEX_ACCURACY,
    line_match_of,
    trace_along,
)
from graphium.matching.model import USUAL_ACCURACY, USUAL_SPEEDS, CostModel
from graphium.matching.paths import matching_of
from graphium.matching.results import LineMatch, Matching
from graphium.matching.surroundings import Rules, surroundings
from graphium.matching.trace import MatchOptions, Trace
from graphium.routing.request import Mode
from graphium.routing.router import Router

MAX_LINE_METRES = 2_000_000

_DEFAULTS = MatchOptions()
_ESTIMATES = 5.0, 20.0
_DEVIATIONS_PER_MEDIAN = 1.48


class Matcher:
    """Costs nothing to make, and serves any number of threads."""

    def __init__(self, router: Router) -> None:
        self.router = router

    def match(self, trace: Trace, options: MatchOptions = _DEFAULTS) -> list[Matching]:
        """Return the parts of a trace that follow roads, in their order."""
        trace, parts = checked(trace), [slice(0, None)]
        if len(trace.lons) > 1:
            check_length(trace, options.most_metres)
        if options.split_gaps and trace.times is not None and len(trace.times) > 1:
            parts = between_gaps(trace.times)
        return [
            matching._replace(fixes=matching.fixes + part.start)
            for part in parts
            for matching in self._match_part(
                Trace._make(None if values is None else values[part] for values in trace),
                Mode(options.mode),
            )
        ]

    def match_line(
        self, lons: Floats, lats: Floats, mode: Mode | None = None, directed: bool = False
    ) -> LineMatch:
        """Return the roads that a drawn line follows.

        With a mode, roads that are closed to it are unlikely. If the line is also directed, so are
        one-way roads that run against it.
        """
        line = checked(Trace(lons, lats))
        if (metres := metres_between(line.lons, line.lats).sum()) > MAX_LINE_METRES:
            raise TooLarge(
                f"a line may be at most {MAX_LINE_METRES // 1000:,} km long, "
                f"not {metres / 1000:,.0f} km"
            )
        if not metres:
            return NO_MATCH
        fixes = fixes_of(trace_along(line), VERTEX_ACCURACY, LINE_MODEL)
        lattice, keys = self._lattice(fixes, Rules(mode, directed, travels=False), LINE_MODEL)
        return line_match_of(lattice, keys, fixes) if lattice else NO_MATCH

    def _match_part(self, trace: Trace, mode: Mode) -> list[Matching]:
        """If fixes state no accuracy, a first matching tells it."""
        if len(trace.lons) < 2:
            return []
        matchings = self._match_at(USUAL_ACCURACY, trace, mode)
        if matchings and (trace.accuracies is None or not (trace.accuracies >= 0).any()):
            distances = np.concatenate([matching.distances for matching in matchings])
            accuracy = float(np.clip(_DEVIATIONS_PER_MEDIAN * np.median(distances), *_ESTIMATES))
            if not 0.7 < accuracy / USUAL_ACCURACY < 1.2:
                return self._match_at(accuracy, trace, mode)
        return matchings

    def _match_at(self, accuracy: float, trace: Trace, mode: Mode) -> list[Matching]:
        model = CostModel(USUAL_SPEEDS[mode])
        fixes = fixes_of(trace, accuracy, model)
        lattice, keys = self._lattice(fixes, Rules(mode), model)
        if lattice is None:
            return []
        return [matching_of(path, lattice, keys, fixes, trace.times) for path in lattice.paths()]

    def _lattice(self, fixes: Fixes, rules: Rules, model: CostModel) -> tuple[Lattice | None, Ints]:
        keys, chosen = key_fixes(fixes, model)
        around = surroundings(self.router, chosen, rules, model)
        return around and Lattice(around, chosen, model), keys
