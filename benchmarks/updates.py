"""What does a day's update cost, beside a first import?

A central, a satellite and `graphium update --activate` run as real processes with default settings,
on copies of world-mix and a feed that edits 0.1% of the roads a day. A run on Malta goes first and
is not counted, so that the inner loops are compiled.
"""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.convert import WORLD
from benchmarks.copies import copies_in
from benchmarks.daily_edits import write_days
from benchmarks.measures import at_most
from benchmarks.update_runs import Cost, following
from tests.support.needs import DATA

MALTA = DATA / "osm" / "extracts" / "malta-2016-11-09.osm.pbf"
OUR_PROGRAMS = Path(sys.executable).parent

MAX_DAY_PERCENT = 35
MAX_TIMES_RELEASE = 1.5
MAX_GB_FOR_TEN_COPIES = 1.5
MAX_PATCH_PERCENT = 5
MAX_TIMES_PATCH = 2
FILLING_DAYS = 2
"""After so many days, a server holds all the unpacked copies that it keeps."""


def updates(programs: Path, source: Path, copies: int, days: int, work: Path) -> Iterator[Cost]:
    """Yield the cost of the first import, and then that of each day."""
    changes = write_days(source, copies, days, work) if days else []
    with following(programs, copies_in(work, source, copies)) as fleet:
        yield fleet.update()
        for sequence, (day, change) in enumerate(changes, start=1):
            fleet.offer(sequence, day, change.read_bytes())
            yield fleet.update()


def measured(name: str, programs: Path, copies: int, days: int, work: Path) -> list[Cost]:
    list(updates(programs, MALTA, 1, min(days, 1), work))
    costs = []
    for day, cost in enumerate(updates(programs, WORLD, copies, days, work)):
        show(f"{name}, day {day}" if day else f"{name}, first import", cost)
        costs.append(cost)
    return costs


def show(title: str, cost: Cost) -> None:
    def sizes(of: Mapping[str, int]) -> str:
        return ", ".join(
            f"{who} {size / 1e6:,.1f} ({size / cost.segments:.0f})" for who, size in of.items()
        )

    seconds = ", ".join(f"{who} {each:.1f}" for who, each in cost.seconds.items())
    print(f"{title}: {cost.segments:,} segments in {cost.wall_seconds:.0f} s")
    print(f"  CPU, s: {seconds}; {cost.total_seconds:.1f} in all; {cost.later_seconds:.1f} later")
    print(f"  Peak private memory, MB (bytes a segment): {sizes(cost.peak_bytes)}")
    print(f"  Private memory at rest: {sizes(cost.resting_bytes)}")
    disk = cost.disk_bytes | {"temporary": cost.passing_disk_bytes}
    print(f"  Disk: {sizes(disk)}", flush=True)


def verdicts(costs: list[Cost], released: Cost | None, options: Namespace) -> Iterator[bool]:
    first, *days = costs
    percent = 100 * mean(day.total_seconds for day in days) / first.total_seconds
    yield at_most("CPU of a day over the first import's", percent, MAX_DAY_PERCENT, "%")
    if released:
        times = first.total_seconds / released.total_seconds
        yield at_most("CPU of the first import over the release's", times, MAX_TIMES_RELEASE, "×")

    most = MAX_GB_FOR_TEN_COPIES * max(options.copies / 10, 1)
    for who in first.peak_bytes:
        peak = max(cost.peak_bytes[who] for cost in costs) / 1e9
        yield at_most(f"Peak private memory of the {who}", peak, most, " GB")
    if options.memory_cap:
        peaks = max(sum(cost.peak_bytes.values()) for cost in costs) / 1e9
        yield at_most("The three peaks together", peaks, options.memory_cap / 1e9, " GB")

    patch, on_satellite = (
        (costs[-1].disk_bytes[who] - costs[FILLING_DAYS].disk_bytes[who])
        / (len(days) - FILLING_DAYS)
        for who in ("store", "satellite")
    )
    print(f"A further version, MB: store {patch / 1e6:.2f}, satellite {on_satellite / 1e6:.2f}")
    percent = 100 * patch / first.disk_bytes["store"]
    yield at_most("In the store, over the first version", percent, MAX_PATCH_PERCENT, "%")
    yield at_most("On a satellite, over the store", on_satellite / patch, MAX_TIMES_PATCH, "×")


def gigabytes(text: str) -> int:
    if not (number := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?GB?", text.upper())):
        raise ArgumentTypeError("give gigabytes, such as 8G")
    return int(float(number[1]) * 1e9)


def parse_options() -> Namespace:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--days", type=int, default=FILLING_DAYS + 2)
    parser.add_argument(
        "--memory-cap",
        type=gigabytes,
        help="the private memory that all must keep to together; to enforce it, and for mapped "
        "files too, run the script in a container or a cgroup with that much memory",
    )
    parser.add_argument("--release", type=Path, help="the folder with another release's programs")
    parser.add_argument("--work", type=Path, help="a folder that keeps the copies for the next run")
    options = parser.parse_args()
    if options.copies < 1 or options.days <= FILLING_DAYS:
        parser.error(f"it takes at least one copy, and more than {FILLING_DAYS} days")
    return options


def main(options: Namespace, work: Path) -> bool:
    work.mkdir(parents=True, exist_ok=True)
    released = None
    if options.release:
        (released,) = measured("The release", options.release.absolute(), options.copies, 0, work)
    costs = measured("Graphium", OUR_PROGRAMS, options.copies, options.days, work)
    return all(list(verdicts(costs, released, options)))


if __name__ == "__main__":
    arguments = parse_options()
    with TemporaryDirectory() as scratch:
        sys.exit(not main(arguments, (arguments.work or Path(scratch)).absolute()))
