"""How the patterns and the suspects of a road graph change between versions."""

from collections import Counter
from typing import Unpack

import pyarrow as pa

from graphium.analysis.mining.engine import Running, describing, run
from graphium.analysis.mining.growth import by_vertex
from graphium.analysis.mining.report import Comparison, Counts
from graphium.analysis.mining.roads import from_roads
from graphium.analysis.mining.walk import WalkSpec
from graphium.graph.suspects import suspects
from graphium.models.suspects import Kind


def compare(old: pa.Table, new: pa.Table, size: int = 3, **running: Unpack[Running]) -> Comparison:
    """Count the motifs and the suspects of two road graphs."""
    graphs = [from_roads(roads)[0] for roads in (old, new)]
    before, after = (
        run(WalkSpec(graph, by_vertex(graph), size, size), **running).counts for graph in graphs
    )
    ranked = sorted(
        before | after, key=lambda one: (-abs(after[one] - before[one]), -after[one], one)
    )
    earlier, later = (Counter(each.kind for each in suspects(roads)) for roads in (old, new))
    describe = describing(graphs[1])
    return Comparison(
        size=size,
        total=Counts(old=before.total(), new=after.total()),
        suspects={kind: Counts(old=earlier[kind], new=later[kind]) for kind in Kind},
        patterns=[describe(pattern, old=before[pattern], new=after[pattern]) for pattern in ranked],
    )
