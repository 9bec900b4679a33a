"""Frequent patterns, grown an edge at a time: a pattern has no more support than its parts."""

from collections.abc import Collection, Iterator
from itertools import combinations

from graphium.analysis.mining.graph import Graph
from graphium.analysis.mining.growth import Growth, by_edge, by_vertex
from graphium.analysis.mining.patterns import Pattern
from graphium.analysis.mining.support import support
from graphium.analysis.tasks import sharing
from graphium.errors import TooLarge
from graphium.util.progress import Progress, silent

MAX_CANDIDATES = 50_000
_TASKS_PER_SIZE = 64


def frequent_patterns(
    graph: Graph,
    least: int,
    size: int | None,
    *,
    threads: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> dict[Pattern, int]:
    """Return the support of each pattern of up to `size` edges that has at least `least`."""
    growth, found = by_vertex(graph), dict[Pattern, int]()
    thickest = max(map(len, growth.bundles))
    candidates = {
        Pattern((one, other), ((0, 1, label),)).canonical()
        for one, other, label in by_edge(graph).labels
    }
    edges = 1
    with sharing((growth, least), threads, scheduler, ahead=_TASKS_PER_SIZE) as run_all:
        while candidates:
            step = f"trying {len(candidates):,} patterns of size {edges}"
            progress(step, 0)
            ordered, count = sorted(candidates), min(len(candidates), _TASKS_PER_SIZE)
            tasks = [ordered[first::count] for first in range(count)]
            newest: dict[Pattern, int] = {}
            for done, supports in enumerate(run_all(_frequent_among, tasks), 1):
                newest |= supports
                progress(step, done / count)
            found |= newest
            if edges == size:
                break
            singles = [pattern for pattern in found if len(pattern.edges) == 1]
            candidates, edges = _candidates(newest, singles, thickest), edges + 1
    return found


def _frequent_among(shared: tuple[Growth, int], patterns: list[Pattern]) -> dict[Pattern, int]:
    growth, least = shared
    return {pattern: found for pattern in patterns if (found := support(growth, pattern, least))}


def _candidates(
    frequent: Collection[Pattern], singles: list[Pattern], thickest: int
) -> set[Pattern]:
    """Return the patterns with one more edge, of which every part is frequent."""
    ends: dict[int, set[tuple[int, int]]] = {}
    for (one, other), ((_, _, label),) in singles:
        ends.setdefault(one, set()).add((other, label))
        ends.setdefault(other, set()).add((one, label))
    seen, candidates = set[Pattern](), set[Pattern]()
    for pattern in frequent:
        grown = {each.canonical() for each in _grown(pattern, ends, thickest)} - seen
        seen |= grown
        candidates |= {new for new in grown if all(part in frequent for part in _parts(new))}
        if len(candidates) > MAX_CANDIDATES:
            raise TooLarge(
                f"more than {MAX_CANDIDATES:,} patterns of {len(pattern.edges) + 1} edges may be "
                "frequent: ask for more support or a smaller size"
            )
    return candidates


def _grown(
    pattern: Pattern, ends: dict[int, set[tuple[int, int]]], thickest: int
) -> Iterator[Pattern]:
    """`ends` has for a vertex label the far label and the own of each frequent edge."""
    labels, edges, links = *pattern, pattern.links()
    for old, label in enumerate(labels):
        for far, edge_label in ends[label]:
            yield Pattern((*labels, far), (*edges, (old, len(labels), edge_label)))
    for one, other in combinations(range(len(labels)), 2):
        for far, edge_label in ends[labels[one]]:
            if far == labels[other] and len(links[one].get(other, ())) < thickest:
                yield Pattern(labels, (*edges, (one, other, edge_label)))


def _parts(pattern: Pattern) -> Iterator[Pattern]:
    """Yield the connected patterns that lack one edge."""
    for gone in range(len(pattern.edges)):
        edges = pattern.edges[:gone] + pattern.edges[gone + 1 :]
        reached = set(edges[0][:2])
        while (
            more := {end for edge in edges if reached & {*edge[:2]} for end in edge[:2]} - reached
        ):
            reached |= more
        if all(edge[0] in reached for edge in edges):
            kept = sorted(reached)
            yield Pattern(
                tuple(pattern.labels[old] for old in kept),
                tuple((kept.index(one), kept.index(other), label) for one, other, label in edges),
            ).canonical()
