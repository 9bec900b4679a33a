"""How fast does one thread find the motifs and cliques of citeseer, against igraph?"""

import sys
import time
from collections.abc import Callable

import igraph
import numba
import numpy as np

from benchmarks.measures import at_least
from graphium.analysis import mining
from tests.support.needs import real_data


@numba.njit
def anything(embedding: mining.Embedding) -> bool:
    return len(embedding.edges) < 100


@numba.njit
def has_five(embedding: mining.Embedding) -> bool:
    return len(embedding.vertices) == 5


def seconds(title: str, total: int, repeats: int, work: Callable[[], float]) -> float:
    """Return the least CPU time of some runs, each of which must find the same total."""
    runs = []
    for _ in range(repeats):
        began, used = time.perf_counter(), time.process_time()
        if (found := work()) != total:
            sys.exit(f"{title} found {found}, and not {total}")
        runs.append((time.process_time() - used, time.perf_counter() - began))
    cpu, clock = np.min(runs, axis=0) * 1000
    print(f"{title}: {cpu:,.1f} ms of CPU, {clock:,.1f} ms on the clock")
    return cpu


def main() -> int:
    labelled = mining.read(real_data("analysis/mining/citeseer.graph"))
    graph = labelled.unlabelled()
    peer = igraph.Graph(len(graph.labels), graph.ends.tolist())
    fives, fours = int(np.nansum(peer.motifs_randesu(5))), len(peer.cliques(4, 4))

    motifs = seconds("5-motifs, igraph", fives, 3, lambda: np.nansum(peer.motifs_randesu(5)))
    motifs /= seconds("5-motifs", fives, 7, lambda: mining.motifs(graph, 5).total)
    cliques = seconds("4-cliques, igraph", fours, 10, lambda: len(peer.cliques(4, 4)))
    cliques /= seconds("4-cliques", fours, 20, lambda: mining.cliques(graph, 4).total)

    seconds("5-motifs, two threads", fives, 3, lambda: mining.motifs(graph, 5, threads=2).total)
    seconds("5-motifs with six labels", fives, 1, lambda: mining.motifs(labelled, 5).total)
    seconds(
        "5-motifs by a compiled filter and process",
        fives,
        3,
        lambda: mining.explore(graph, anything, has_five, size=5).total,
    )
    seconds(
        "Up to 4 vertices by a plain filter",
        mining.explore(graph, size=4).total,
        1,
        lambda: mining.explore(graph, anything.py_func, size=4).total,
    )
    seconds("Frequent patterns, support 300", 9, 3, lambda: mining.fsm(labelled, 300).total)
    verdicts = [
        at_least("5-motifs, igraph's time over ours", motifs, 10),
        at_least("4-cliques, igraph's time over ours", cliques, 10),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
