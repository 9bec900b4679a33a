"""A first import and some days of `graphium update --activate`, and what each costs."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryFile

from benchmarks.copies import DAY
from benchmarks.rig import GRAPH, temporary_site
from benchmarks.route_engines import coordinates
from benchmarks.route_trips import ACROSS_MALTA
from benchmarks.usage import (
    bytes_in,
    descendants,
    private_bytes,
    repeating,
    sampling,
    tree_seconds,
)
from tests.support.mirror import Mirror, serving
from tests.support.servers import ADMIN, Server, clean_environment, eventually

_PATIENCE_SECONDS = 3600
_QUIET_SECONDS, _QUIET_CPU_SECONDS = 3, 0.15
_NO_CHANGE = "n1 v1 dD"


@dataclass(frozen=True)
class Cost:
    """Of one update. The dictionaries have an entry for the command and for each server."""

    seconds: dict[str, float]
    """CPU time up to the first route."""
    later_seconds: float
    """CPU time that the servers use after it, until they rest."""
    wall_seconds: float
    peak_bytes: dict[str, int]
    resting_bytes: dict[str, int]
    disk_bytes: dict[str, int]
    """What the store and each of the three keep afterwards."""
    passing_disk_bytes: int
    """How much more than that was in use for a time, on the whole file system."""
    segments: int

    @property
    def total_seconds(self) -> float:
        return sum(self.seconds.values())


@dataclass(frozen=True)
class Fleet:
    programs: Path
    central: Server
    satellite: Server
    mirror: Mirror
    cache: Path

    def offer(self, sequence: int, day: date, change: bytes | str) -> None:
        self.mirror.change(sequence, str(day), change)

    def update(self) -> Cost:
        servers = {each.role: each.process.pid for each in (self.central, self.satellite)}
        before, start, used = _seconds(servers), time.perf_counter(), []
        with ExitStack() as stack:
            stack.enter_context(repeating(lambda: used.append(shutil.disk_usage(".").used)))
            peaks = {role: stack.enter_context(sampling(pid)) for role, pid in servers.items()}
            own_seconds, own_peak = self._run("update", GRAPH, "--activate")
            self._first_route()
            routed, wall_seconds = _seconds(servers), time.perf_counter() - start
            rested = _seconds_at_rest(servers)
        store = bytes_in(self.central.data / "files")
        return Cost(
            seconds={"command": own_seconds} | {r: routed[r] - before[r] for r in servers},
            later_seconds=rested - sum(routed.values()),
            wall_seconds=wall_seconds,
            peak_bytes={"command": own_peak} | {role: peaks[role].total for role in servers},
            resting_bytes={role: private_bytes(pid) for role, pid in servers.items()},
            disk_bytes={
                "command": bytes_in(self.cache),
                "store": store,
                "central": bytes_in(self.central.data) - store,
                "satellite": bytes_in(self.satellite.data),
            },
            passing_disk_bytes=max(used) - used[-1],
            segments=max(each.segments_count for each in self.central.client.versions(GRAPH)),
        )

    def _run(self, *arguments: str) -> tuple[float, int]:
        """Return the CPU time and the peak of private memory."""
        settings = {"URL": self.central.url, "USER": ADMIN[0], "PASSWORD": ADMIN[1]}
        settings["CACHE"] = str(self.cache)
        environment = clean_environment() | {f"GRAPHIUM_{k}": v for k, v in settings.items()}
        with TemporaryFile("w+") as output:
            command = [str(self.programs / "graphium"), *arguments]
            process = Popen(command, env=environment, stdout=output, stderr=output)
            with sampling(process.pid) as peaks:
                _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                output.seek(0)
                sys.exit(output.read() + self.central.log.read_text()[-3000:])
        return usage.ru_utime + usage.ru_stime, peaks.total

    def _first_route(self) -> None:
        version = self.central.current(GRAPH)
        query = {"coords": coordinates(ACROSS_MALTA), "criteria": "min_duration"}

        def is_routed() -> bool:
            route = f"routing/graphs/{GRAPH}/route"
            reply = self.satellite.http.get(route, params=query, timeout=_PATIENCE_SECONDS)
            if reply.status_code == 503:
                time.sleep(0.5)
                return False
            if not reply.raise_for_status().json()["route"]["geometry"]:
                sys.exit("There is no route across Malta")
            return bool(reply.headers["Graphium-Version"] == version)

        eventually(is_routed, _PATIENCE_SECONDS)


@contextmanager
def following(programs: Path, source: Path) -> Iterator[Fleet]:
    """Start a central and a satellite from a folder of programs, and give them a source."""
    # In a checkout, the children of another release's servers would import the checkout's code.
    with temporary_site() as site, chdir(site.folder), serving(site.folder / "feed") as mirror:
        central = site.central(command=[programs / "graphium-central"])
        central.client.set_source(GRAPH, source, feed=f"{mirror.url}/feed")
        command = [programs / "graphium-satellite"]
        (satellite,) = site.satellites("satellite", graph=GRAPH, command=command)
        fleet = Fleet(programs, central, satellite, mirror, site.folder / "cache")
        fleet.offer(0, DAY - timedelta(1), _NO_CHANGE)
        _seconds_at_rest({each.role: each.process.pid for each in (central, satellite)})
        yield fleet


def _seconds(servers: dict[str, int]) -> dict[str, float]:
    return {role: tree_seconds(pid) for role, pid in servers.items()}


def _seconds_at_rest(servers: dict[str, int]) -> float:
    while True:
        before = sum(_seconds(servers).values())
        time.sleep(_QUIET_SECONDS)
        after = sum(_seconds(servers).values())
        if after - before < _QUIET_CPU_SECONDS and not any(map(descendants, servers.values())):
            return after
