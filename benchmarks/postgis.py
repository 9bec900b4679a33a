"""How long does Malta take to get into PostGIS, against osm2pgrouting?

Both end with indexed tables that pgRouting can use. A satellite unpacks, stages and switches. The
central has converted the version before, which is timed as a process of its own: from the PBF file,
and from the XML file that osm2pgrouting needs. Making that file is counted against neither.

The times are wall times, as much of the work is that of the server, which
GRAPHIUM_TEST_POSTGRESQL names.
"""

import asyncio
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import osmium
import psycopg
import sqlalchemy as sa

import graphium
from benchmarks.convert import CONVERT
from benchmarks.measures import at_least
from tests.support.backends import database
from tests.support.needs import DATA
from tests.support.postgis import delivery_of, sink_for

MALTA = DATA / "osm" / "extracts" / "malta-2016-11-09.osm.pbf"
ROUNDS = 3
LEAST_TIMES_AS_FAST = 3


@contextmanager
def timing(times: list[float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    times.append(time.perf_counter() - start)


def osm2pgrouting(source: Path, url: str, prefix: str) -> None:
    parts = sa.make_url(url)
    options = {
        "file": source,
        "prefix": prefix,
        "dbname": parts.database,
        "username": parts.username,
        "password": parts.password,
        "host": parts.host,
        "port": parts.port,
    }
    flags = [f"--{name}={value}" for name, value in options.items() if value]
    subprocess.run(["osm2pgrouting", *flags], check=True, stdout=subprocess.DEVNULL)


def main() -> bool:
    peer: list[float] = []
    from_pbf: list[float] = []
    from_xml: list[float] = []
    loading: list[float] = []
    with (
        TemporaryDirectory() as name,
        database() as url,
        psycopg.connect(url, autocommit=True) as connection,
    ):
        connection.execute("CREATE EXTENSION pgrouting CASCADE")
        source, converted = Path(name, "malta.osm"), Path(name, "malta.parquet")
        with osmium.SimpleWriter(source) as writer:
            osmium.apply(MALTA, writer)
        for number in range(ROUNDS):
            with timing(peer):
                osm2pgrouting(source, url, f"peer{number}_")
            for times, file in (from_xml, source), (from_pbf, MALTA):
                with timing(times):
                    subprocess.run([*CONVERT, file, converted], check=True, capture_output=True)
            with timing(loading):
                delivery = delivery_of(graphium.read(converted).to_batches(), "v1", Path(name))
                asyncio.run(sink_for(url, f"malta{number}").switch(delivery, 1))
        counts = "SELECT (SELECT count(*) FROM peer0_ways), count(*) FROM graphium_malta0.segments"
        theirs, ours = connection.execute(counts).fetchall()[0]

    slow, sink, pbf, xml = map(median, (peer, loading, from_pbf, from_xml))
    print(f"osm2pgrouting: {theirs:,} edges in {slow:.2f} s")
    print(f"The sink: {ours:,} segments in {sink:.2f} s")
    for kind, seconds in ("PBF", pbf), ("XML", xml):
        print(f"With {seconds:.2f} s to convert the {kind}: {slow / (sink + seconds):.2f}× as fast")
    return at_least("The sink against osm2pgrouting", slow / sink, LEAST_TIMES_AS_FAST, "×")


if __name__ == "__main__":
    sys.exit(not main())
