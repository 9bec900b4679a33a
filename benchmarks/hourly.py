"""Do time, memory and disk stay flat over 300 hourly updates?

A central that keeps five versions and a satellite follow a feed that edits 0.1% of Liechtenstein's
roads an hour. Each update runs in a new process, which is forked with the modules already loaded.
"""

import multiprocessing
import os
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.copies import DAY, copies_in
from benchmarks.daily_edits import write_days
from benchmarks.measures import at_least, at_most
from benchmarks.rig import GRAPH, temporary_site
from benchmarks.usage import bytes_in, private_bytes, repeating, tree_seconds
from graphium import Client
from tests.support.mirror import serving
from tests.support.needs import DATA
from tests.support.servers import ADMIN, Server

MAP = DATA / "osm" / "extracts" / "liechtenstein-2021-10-28.osm.pbf"
KEPT_VERSIONS = 5
WARM_UP = 2 * KEPT_VERSIONS
"""After so many updates, the code is compiled and retention is at work."""
MAX_GROWTH = 1.2
MIN_NEW_BASES = 3


class Hour(NamedTuple):
    seconds: dict[str, float]
    private_bytes: dict[str, int]
    """The command's at its peak, and each server's afterwards."""
    disk_bytes: dict[str, int]
    base: str
    """The name of the newest base in the store."""


def update(url: str, cache: Path) -> tuple[float, int]:
    """Return this process's CPU time and its peak of private memory."""
    sizes: list[int] = []
    with repeating(lambda: sizes.append(private_bytes(os.getpid()))), Client(url, *ADMIN) as client:
        done = client.update(GRAPH, activate=True, cache=cache)
    if not (done.imported and done.activated):
        raise RuntimeError(f"the update did not arrive: {done}")
    return time.process_time(), max(sizes)


def measured(central: Server, satellite: Server, cache: Path) -> Hour:
    pids = {"central": central.process.pid, "satellite": satellite.process.pid}
    before = {role: tree_seconds(pid) for role, pid in pids.items()}
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        seconds, peak = pool.apply(update, (central.url, cache))
    store = central.data / "files"
    sizes = {each: each.stat() for each in store.iterdir()}
    largest = max(status.st_size for status in sizes.values())
    bases = [each for each, status in sizes.items() if status.st_size > largest / 2]
    return Hour(
        {"command": seconds} | {role: tree_seconds(pids[role]) - before[role] for role in pids},
        {"command": peak} | {role: private_bytes(pid) for role, pid in pids.items()},
        {
            "command": bytes_in(cache),
            "store": bytes_in(store),
            "central": bytes_in(central.data) - bytes_in(store),
            "satellite": bytes_in(satellite.data),
        },
        max(bases, key=lambda each: sizes[each].st_mtime).name,
    )


def hours(count: int) -> Iterator[Hour]:
    """Yield the first import, and then each update."""
    with temporary_site() as site, serving(site.folder / "feed") as mirror:
        changes = [path.read_bytes() for _, path in write_days(MAP, 1, count, site.folder)]
        central = site.central()
        source = copies_in(site.folder, MAP, 1)
        central.client.set_source(GRAPH, source, feed=f"{mirror.url}/feed")
        central.client.retain(GRAPH, KEPT_VERSIONS)
        # In one long valley, a road that is deleted at random may cut off a village.
        central.client.set_thresholds(GRAPH, network_left=100, network_closed=100)
        (satellite,) = site.satellites("satellite", graph=GRAPH)
        for number, change in enumerate(["n1 v1 dD", *changes]):
            mirror.change(number, str(DAY + timedelta(number // 24)), change, number % 24)
            yield measured(central, satellite, site.folder / "cache")


def summary(period: list[Hour]) -> dict[str, float]:
    seconds, memory, disk, _ = zip(*period, strict=True)
    return (
        {f"Mean CPU of the {who}, s": mean(each[who] for each in seconds) for who in seconds[0]}
        | {f"Memory of the {who}, MB": max(each[who] for each in memory) / 1e6 for who in memory[0]}
        | {f"Disk of the {who}, MB": max(each[who] for each in disk) / 1e6 for who in disk[0]}
    )


def main(count: int) -> bool:
    multiprocessing.set_forkserver_preload(["__main__", "graphium.upstream.converting"])
    done = []
    for number, hour in enumerate(hours(count)):
        done.append(hour)
        print(number, *(f"{value:.2f}" for value in summary([hour]).values()), flush=True)
    third = count // 3
    periods = done[WARM_UP : third + 1], done[third + 1 : -third], done[-third:]
    first, second, last = map(summary, periods)
    verdicts = [at_least("New bases", len({hour.base for hour in done}) - 1, MIN_NEW_BASES)]
    for name in first:
        what = f"{name}, by thirds: {first[name]:.3g}, {second[name]:.3g}, {last[name]:.3g}. Growth"
        verdicts.append(at_most(what, last[name] / first[name], MAX_GROWTH, "×"))
    return all(verdicts)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=300)
    count = parser.parse_args().hours
    if count < 3 * WARM_UP:
        parser.error(f"it takes at least {3 * WARM_UP} hours")
    sys.exit(not main(count))
