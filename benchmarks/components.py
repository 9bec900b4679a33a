"""How fast do sketches take a dense stream, against an exact replay with scipy?"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.measures import at_least
from graphium.analysis.components.replay import replay
from graphium.analysis.components.report import Method, SketchOptions
from tests.support.edge_streams import binary

VERTICES, PARTS = 8192, 2
REPEATS = 3


def write_stream(path: Path) -> int:
    """Insert most edges within each part. Those between the parts come and go."""
    chance = np.random.default_rng(0)
    ones, others = (ends.astype(np.uint32) for ends in np.triu_indices(VERTICES, 1))
    within, luck = ones % PARTS == others % PARTS, chance.random(len(ones), np.float32)
    staying, passing = (
        np.flatnonzero(within & (luck < 0.9)),
        np.flatnonzero(~within & (luck < 0.15)),
    )
    edges = np.concatenate([staying, passing, passing])
    moments = chance.permutation(len(edges))
    moments[len(staying) :].reshape(2, -1).sort(axis=0)
    updates = np.zeros((len(edges), 3), np.uint32)
    updates[moments, 1], updates[moments, 2] = ones[edges], others[edges]
    updates[moments[-len(passing) :], 0] = 1
    path.write_bytes(binary(VERTICES, updates))
    return len(updates)


def with_scipy(path: Path) -> int:
    updates = np.fromfile(path, np.dtype("u1,<i4,<i4"), offset=12)
    signs = 1 - 2 * updates["f0"].view(np.int8)
    graph = coo_array((signs, (updates["f1"], updates["f2"])), (VERTICES, VERTICES)).tocsr()
    graph.eliminate_zeros()
    return int(connected_components(graph, directed=False)[0])


def ours(path: Path, method: Method, threads: int = 1, disk: Path | None = None) -> int:
    (report,) = replay(path, method=method, options=SketchOptions(threads=threads, disk=disk))
    return report.components


def rate(title: str, updates: int, work: Callable[[], int]) -> float:
    """Return the best updates a second on the clock, from opening the file to the answer."""
    runs = []
    for _ in range(REPEATS):
        began, used = time.perf_counter(), time.process_time()
        if (found := work()) != PARTS:
            sys.exit(f"{title} found {found} components, and not {PARTS}")
        runs.append((time.perf_counter() - began, time.process_time() - used))
    seconds, cpu = min(runs)
    print(
        f"{title}: {updates / seconds / 1e6:.1f} M updates/s, {seconds:.2f} s, {cpu:.2f} s of CPU"
    )
    return updates / seconds


def main() -> int:
    with TemporaryDirectory() as folder:
        path = Path(folder, "dense.stream")
        updates = write_stream(path)
        print(f"{VERTICES:,} vertices, {updates:,} updates")
        scipy = rate("scipy", updates, lambda: with_scipy(path))
        one = rate("Sketches", updates, lambda: ours(path, Method.SKETCH))
        two = rate("With two threads", updates, lambda: ours(path, Method.SKETCH, threads=2))
        rate("On disk", updates, lambda: ours(path, Method.SKETCH, disk=Path(folder)))
        rate("Our exact method", updates, lambda: ours(path, Method.EXACT))
    verdicts = [
        at_least("One thread over scipy", one / scipy, 0.35),
        at_least("Two threads over one", two / one, 1.6),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
