"""What does a car network cost to build afresh, and from that of the day before?

Each figure is of a whole child process, as a server starts it. The day edits 0.1% of the roads.
"""

import os
import sys
from argparse import ArgumentParser
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.convert import WORLD, cost
from benchmarks.copies import copies_in
from benchmarks.daily_edits import write_days
from benchmarks.measures import at_most, verdict
from graphium.conversion import open_graph
from graphium.graph.deltas import differing_ids
from graphium.routing.network_file import open_network
from graphium.store.changes import all_rows
from graphium.store.unpacked import Unpacked, write_copy
from tests.support.networks import differences

MAX_SECONDS_AFRESH = 4
MAX_SECONDS_A_DAY = 1.5
MAX_BYTES_A_SEGMENT = 120
COPIES_FOR_MEMORY = 10
"""With fewer, the libraries take much of the memory."""

_BUILD = """
import gc, pathlib, sys
gc.disable()
from graphium.routing.building.files import Mode, build_file
gc.freeze(), gc.enable()
copy, target, *other = map(pathlib.Path, sys.argv[1:])
build_file(copy, Mode.CAR, target, [other] if other else [])
"""


def two_days(copies: int, work: Path) -> tuple[Path, Path]:
    """Make the unpacked copies of two days, unless an earlier run has left them."""
    before, after = work / f"{copies}-before.arrow", work / f"{copies}-after.arrow"
    if not after.exists():
        source, ((_, change),) = copies_in(work, WORLD, copies), write_days(WORLD, copies, 1, work)
        with open_graph([source]) as graph:
            digest = write_copy(graph.batches, before, {})
        with open_graph([source, change]) as graph:
            write_copy(graph.batches, draft := work / "draft.arrow", {})
        changed = differing_ids(all_rows(Unpacked(before)), all_rows(Unpacked(draft)))
        write_copy(all_rows(Unpacked(draft)), after, {digest: changed})
        draft.unlink()
    return before, after


def main(copies: int, rounds: int, work: Path) -> bool:
    before, after = two_days(copies, work)
    first, afresh, updated = (work / f"{name}.network" for name in ("first", "afresh", "updated"))
    build, segments = [sys.executable, "-c", _BUILD], len(Unpacked(after).ids)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    cost(build, before, first)
    verdicts = []
    for name, files, most in (
        ("Afresh", [afresh], MAX_SECONDS_AFRESH),
        ("From the day before", [updated, before, first], MAX_SECONDS_A_DAY),
    ):
        runs = [cost(build, after, *files) for _ in range(rounds)]
        seconds, peak = median(run.seconds for run in runs), max(run.peak_bytes for run in runs)
        print(f"{name}: {seconds:.2f} s and {peak / 1e6:.0f} MB for {segments:,} segments")
        verdicts.append(at_most("  CPU for each copy", seconds / copies, most, " s"))
        if copies >= COPIES_FOR_MEMORY:
            share = peak / segments
            verdicts.append(at_most("  Private bytes a segment", share, MAX_BYTES_A_SEGMENT))
    print(f"The file has {afresh.stat().st_size / 1e6:.0f} MB")
    differing = differences(open_network(updated), open_network(afresh))
    return verdict(f"Arrays in which the two differ: {differing}", not differing) and all(verdicts)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--work", type=Path, help="a folder that keeps the copies for the next run")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        sys.exit(not main(options.copies, options.rounds, options.work or Path(scratch)))
