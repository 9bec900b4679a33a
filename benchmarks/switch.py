"""Does a satellite's private memory grow when it switches between versions of world-mix?

It is sampled all the way from before the download to after several switches, while reads go on.
The processes that unpack a version end before it is ready, and are reported apart.
"""

import sys

from benchmarks.measures import at_most
from benchmarks.rig import GRAPH, central_with_two_versions, segment_ids, temporary_site
from benchmarks.usage import private_bytes, sampling
from tests.support.servers import eventually

SWITCHES, IDS = 7, 2000
MAX_GROWTH_PERCENT = 10


def main() -> bool:
    with temporary_site() as site:
        central = central_with_two_versions(site)
        (satellite,) = site.satellites("satellite", graph=GRAPH)
        ids = segment_ids(central, IDS)

        def switch_and_read(version: str) -> None:
            central.client.activate(GRAPH, version)
            eventually(lambda: satellite.current(GRAPH) == version)
            for first in range(0, len(ids), 10):
                satellite.client.segments(GRAPH, ids=ids[first : first + 10])

        switch_and_read("v1")
        before = private_bytes(satellite.process.pid)
        with sampling(satellite.process.pid) as peaks:
            for number in range(SWITCHES):
                switch_and_read("v1" if number % 2 else "v2")
        after = private_bytes(satellite.process.pid)
        mapped = max(path.stat().st_size for path in satellite.data.glob("graphs/*/*.arrow"))
    print(f"A version is a mapped file of {mapped / 1e6:.0f} MB")
    print(f"Private memory: {before / 1e6:.1f} MB before, {after / 1e6:.1f} MB after")
    print(f"The process that prepares a version has up to {peaks.children / 1e6:.0f} MB")
    growth = 100 * (max(peaks.server, after) / before - 1)
    return at_most("Growth at the peak", growth, MAX_GROWTH_PERCENT, "%")


if __name__ == "__main__":
    sys.exit(not main())
