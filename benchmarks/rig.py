"""What the benchmarks of servers share: a site, two versions of world-mix, and a process's cost."""

import base64
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import osmium
import psutil
import pyarrow.parquet as pq

from benchmarks.convert import WORLD
from tests.support.servers import Server, Site

GRAPH = "world"
ONE_IN = 200


class DefaultSite(Site):
    """Unlike those of tests, its satellites prepare for routes as they do by default."""

    def satellites(self, *names: str, **options: Any) -> list[Server]:
        return list(super().satellites(*names, **{"routing_modes": None} | options))


@contextmanager
def temporary_site() -> Iterator[Site]:
    with TemporaryDirectory() as folder, closing(DefaultSite(folder)) as site:
        yield site


def central_with_two_versions(site: Site) -> Server:
    """Start a central whose `v1` is world-mix, and whose `v2` differs in 1% of the ways."""
    central, edited = site.central(), site.folder / "edited.osm.pbf"
    central.client.import_version(WORLD, GRAPH, "v1")
    write_edited(edited)
    central.client.import_version(edited, GRAPH, "v2")
    central.client.set_thresholds(GRAPH, restrictions_lost=None)  # some lose one of their ways
    return central


def write_edited(target: Path) -> None:
    with osmium.SimpleWriter(target) as writer:
        ways = osmium.FileProcessor(WORLD).with_filter(osmium.filter.EntityFilter(osmium.osm.WAY))
        for way in ways.handler_for_filtered(writer):
            if way.id % ONE_IN == 0:
                writer.add_way(way.replace(tags=dict(way.tags) | {"name": f"Way {way.id}"}))
            elif way.id % ONE_IN != 1:
                writer.add_way(way)


def segment_ids(central: Server, count: int) -> list[int]:
    """Return ids from all over the graph, so that reads of them touch all of its file."""
    ids = pq.read_table(next((central.data / "files").iterdir()), columns=["id"])["id"]
    return list(ids.take(list(range(0, len(ids), len(ids) // count))).to_pylist())


def cpu_seconds(*servers: Server) -> float:
    """Return the CPU time that servers have used, with that of their ended children."""
    return float(sum(sum(psutil.Process(each.process.pid).cpu_times()[:4]) for each in servers))


def authorization(account: tuple[str, str]) -> str:
    """Return the header's value, for the clients that are too plain to make it."""
    return f"Basic {base64.b64encode(':'.join(account).encode()).decode()}"
