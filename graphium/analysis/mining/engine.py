"""Exploring a graph: dealing out the tasks, and adding up their totals by pattern."""

from collections import Counter, defaultdict
from collections.abc import Callable
from math import ceil
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

import numpy as np
from numba.extending import is_jitted
from scipy.special import comb

from graphium.analysis.mining.graph import Graph, Numbers
from graphium.analysis.mining.growth import by_edge, by_vertex
from graphium.analysis.mining.patterns import Pattern
from graphium.analysis.mining.report import Found, Mined
from graphium.analysis.mining.walk import Function, WalkSpec, unpacked, walk
from graphium.analysis.tasks import sharing
from graphium.errors import InvalidInput, TooLarge
from graphium.util.progress import Progress, silent

EMBEDDINGS_PER_TASK = 500_000
_MAX_TASKS = 1024
_COST_OF_PYTHON = 30

Sink = Callable[[Numbers], object]
"""Takes embeddings of one size: a row of vertices for each, or of edges if those induce them."""


class Running(TypedDict, total=False):
    """Where work runs. No result depends on it."""

    threads: int
    scheduler: str | None
    progress: Progress


class Totals(NamedTuple):
    counts: Counter[Pattern]
    sums: dict[Pattern, float]
    item_counts: Numbers


def explore(
    graph: Graph,
    filter: Function | None = None,
    process: Function | None = None,
    *,
    induced: Literal["vertex", "edge"] = "vertex",
    size: int | None = None,
    embeddings: Sink | None = None,
    **running: Unpack[Running],
) -> Mined:
    """Visit each connected subgraph of up to `size` vertices, or edges, exactly once.

    One that fails `filter` is dropped and does not grow, so whatever contains it must fail too.
    For the others, `process` returns a number to add to their pattern's sum. Unless that is 0,
    False or None, they also count and go to `embeddings`.
    """
    if induced not in ("vertex", "edge"):
        raise InvalidInput('embeddings are induced by "vertex" or by "edge"')
    if size is None and filter is None:
        raise InvalidInput("give a size or a filter, or else the exploration has no end")
    growth = by_edge(graph) if induced == "edge" else by_vertex(graph)
    job = WalkSpec(graph, growth, size, 1, filter, process, lists_embeddings=embeddings is not None)
    return mined(job, run(job, embeddings, **running))


def run(
    job: WalkSpec,
    embeddings: Sink | None = None,
    *,
    threads: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Totals:
    check_size(job.size, job.growth.largest)
    tasks = _tasks(job)
    counts: Counter[bytes] = Counter()
    sums: dict[bytes, float] = defaultdict(float)
    totals = Totals(Counter(), defaultdict(float), np.zeros_like(job.growth.lists.labels))
    progress("exploring", 0)
    with sharing(job, threads, scheduler, ahead=4 if job.lists_embeddings else 64) as run_all:
        for done, task in enumerate(run_all(walk, tasks), 1):
            for shape, count, value in zip(task.shapes, task.counts, task.sums, strict=True):
                counts[shape] += count
                sums[shape] += value
            totals.item_counts[task.items] += task.item_counts
            if embeddings is not None:
                for block in task.embeddings:
                    embeddings(block)
            progress("exploring", done / len(tasks))
    for done, (shape, count) in enumerate(counts.items(), 1):
        pattern = job.growth.pattern(unpacked(shape)).canonical()
        totals.counts[pattern] += count
        totals.sums[pattern] += sums[shape]
        if done % 10_000 == 0:
            progress("telling patterns apart", done / len(counts))
    return totals


def check_size(size: int | None, largest: int) -> None:
    if size is not None and size < 1:
        raise InvalidInput("the size must be at least 1")
    if size is not None and size > largest:
        raise TooLarge(f"the size can be at most {largest} for this graph")


def mined(job: WalkSpec, totals: Totals) -> Mined:
    """Report the commonest pattern first."""
    ranked = sorted(totals.counts.items(), key=lambda pair: (-pair[1], pair[0]))
    describe = describing(job.graph)
    patterns = [
        describe(pattern, count=count, sum=totals.sums[pattern] if job.process else None)
        for pattern, count in ranked
    ]
    return Mined(total=totals.counts.total(), size=job.size, patterns=patterns)


def describing(graph: Graph) -> Callable[..., Found]:
    """Return a function from a pattern and its figures to its place in a report."""
    has_edge_labels = graph.has_edge_labels()

    def describe(pattern: Pattern, **figures: Any) -> Found:
        edge_labels = [graph.edge_label_name(label) for *_, label in pattern.edges]
        return Found(
            edges=[edge[:2] for edge in pattern.edges],
            labels=list(pattern.labels),
            edge_labels=edge_labels if has_edge_labels else None,
            **figures,
        )

    return describe


def _tasks(job: WalkSpec) -> list[slice]:
    """Interleave the roots, as the lowest have the most to do.

    The number of tasks follows a rough guess at the work. It ignores the threads, so that sums
    and embeddings come in the same order wherever they are found.
    """
    lists, size = job.growth.lists, job.size or 5
    stars = comb(np.arange(len(lengths := np.bincount(np.diff(lists.offsets)))), size - 1) @ lengths
    work = stars + len(lists.members) * (1 if lists.cliques else 2.0**size / 4)
    if any(function and not is_jitted(function) for function in (job.filter, job.process)):
        work *= _COST_OF_PYTHON
    count = max(ceil(min(work / EMBEDDINGS_PER_TASK, _MAX_TASKS, len(lists.labels))), 1)
    return [slice(first, None, count) for first in range(count)]
