"""The memory that a history takes in one process, and on four Dask workers."""

import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any, NamedTuple

import numpy as np
import psutil
import pyarrow as pa
from distributed import Client, LocalCluster
from pyarrow import csv

from benchmarks.measures import at_most
from benchmarks.usage import private_bytes, repeating
from graphium.analysis.history import analyse, read, read_onto
from tests.analysis.history.answers import untimed

EVENTS, VERTICES, WORKERS = 4_000_000, 200_000, 4
START, YEAR = 1_700_000_000_000, 365 * 86_400_000
ANALYSERS = ("components", "degree", "pagerank", "length")


class Run(NamedTuple):
    held: list[float]
    """The megabytes that each process has grown by: first the reader, and then any workers."""
    peak: list[float]
    seconds: list[float]
    """CPU time of all processes, for the ingestion and then for each analyser."""
    answers: list[Any]


def write_events(path: Path, count: int) -> None:
    """Vertices are the busier the lower their number is."""
    chance = np.random.default_rng(0)
    src, dst = (VERTICES * chance.random((2, count)) ** 2).astype(np.int64)
    ops = chance.choice(3, count, p=[0.899, 0.1, 0.001])
    earlier = np.flatnonzero(ops == 1)
    src[earlier], dst[earlier] = src[earlier // 2], dst[earlier // 2]
    columns = {
        "op": pa.array(["add_edge", "delete_edge", "delete_vertex"]).take(ops),
        "time": np.sort(chance.integers(START, START + YEAR, count)),
        "src": src,
        "dst": pa.array(dst, mask=ops == 2),
        "length_cm": chance.integers(1, 100_000, count),
    }
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def release() -> None:
    """Give freed memory back, so that it does not count as held."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    pa.default_memory_pool().release_unused()


@contextmanager
def peaks_of(pids: list[int]) -> Iterator[np.ndarray]:
    peaks = np.zeros(len(pids))
    with repeating(lambda: np.copyto(peaks, np.maximum(peaks, list(map(private_bytes, pids))))):
        yield peaks


def measure(small: Path, large: Path, scheduler: str | None, others: list[int]) -> Run:
    """It runs in a new process. The small file loads all libraries before the measuring."""
    pids = [os.getpid(), *others]

    def graph_of(path: Path) -> AbstractContextManager[Any]:
        return read_onto(scheduler, path) if scheduler else nullcontext(read(path))

    def cpu() -> float:
        return process_time() + sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in others)

    with graph_of(small) as graph:
        for name in ANALYSERS:
            list(analyse(graph, [START + YEAR], [None], name))
    release()
    before, clock, answers = np.array(list(map(private_bytes, pids))), [cpu()], []
    with peaks_of(pids) as peaks, graph_of(large) as graph:
        clock.append(cpu())
        release()
        held = np.array(list(map(private_bytes, pids)))
        for name in ANALYSERS:
            answers += untimed(analyse(graph, [START + YEAR], [None], name))
            clock.append(cpu())
    grown = (((sizes - before) / 1e6).tolist() for sizes in (held, peaks))
    return Run(*grown, np.diff(clock).tolist(), answers)


def in_a_new_process(function: Any, *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> int:
    with TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        write_events(small, 1000)
        in_a_new_process(write_events, large, EVENTS)
        alone = in_a_new_process(measure, small, large, None, [])
        options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
        with LocalCluster(n_workers=WORKERS, threads_per_worker=1, **options) as cluster:
            with Client(cluster) as client:
                others = [os.getpid(), *client.run(os.getpid).values()]  # first the scheduler
            spread = in_a_new_process(measure, small, large, cluster.scheduler_address, others)
    assert spread.answers == alone.answers, "the answers differ"
    for name, run in (("One process", alone), ("The reader, the scheduler, the workers", spread)):
        print(f"{name}: hold {np.round(run.held)} MB, and at most {np.round(run.peak)} MB")
        print(f"  CPU seconds to ingest, and for {ANALYSERS}: {np.round(run.seconds, 1)}")
    verdicts = [
        at_most("Held by any, of one process's", 100 * max(spread.held) / alone.held[0], 40, "%"),
        at_most("Peak of any, of one process's", 100 * max(spread.peak) / alone.peak[0], 40, "%"),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
