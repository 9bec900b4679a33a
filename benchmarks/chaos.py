"""Does a fleet keep its promises through a long run of faults?

Two replicas and five satellites are killed, paused, cut off, given full disks and damaged files,
until so many activations have committed. GRAPHIUM_TEST_POSTGRESQL names the database server.
"""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measures import at_most
from tests.support.chaos.fleet import running_fleet
from tests.support.chaos.journal import Journal
from tests.support.chaos.run import Record, Run


def main(activations: int, seed: int, folder: Path) -> bool:
    start, shown = time.monotonic(), 0

    def enough(record: Record) -> bool:
        nonlocal shown
        if record.commits >= shown + 50:
            shown = record.commits
            print(f"{shown} committed after {time.monotonic() - start:.0f} s", file=sys.stderr)
        return bool(record.commits >= activations)

    with running_fleet(folder) as fleet:
        journal = Journal(fleet)
        disks = "small file systems" if fleet.store.is_mount() else "limits on the size of files"
        record = Run(fleet, journal, seed).until(enough)
    stale, statuses = record.stale(), Counter(read.status for read in record.reads)
    bugs = sum(log.count("Traceback") for log in fleet.site.logs().values())

    print(f"The fleet converged after {time.monotonic() - start:.0f} s. Disks were {disks}.")
    print("Activations:", ", ".join(f"{n} {what}" for what, n in record.outcomes.most_common()))
    for (kind, role), number in sorted(record.faults.items()):
        print(f"Fault {kind} on a {role}: {number}")
    print(f"Damaged downloads: {fleet.damaged_downloads}")
    print(f"Reads: {statuses[200]:,} answered, {statuses[503]:,} got 503, {statuses[0]:,} nothing")
    print(
        f"Imports: {len(journal.expected)} tried, {journal.acknowledged} acknowledged, "
        f"{journal.deleted} deleted later"
    )
    for finding in [*stale[:10], *record.wrong[:10], *sorted(journal.lost)]:
        print(finding)
    verdicts = [
        at_most("Stale reads", len(stale), 0),
        at_most("Wrong replies", len(record.wrong), 0),
        at_most("Acknowledged imports that were lost", len(journal.lost), 0),
        at_most("Tracebacks in the servers' logs", bugs, 0),
    ]
    return all(verdicts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--activations", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--logs", type=Path, help="a new folder in which to keep the servers' logs")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if options.logs:
            options.logs.mkdir(parents=True)
        sys.exit(not main(options.activations, options.seed, options.logs or Path(scratch)))
