"""How long does a vector tile of world-mix take, the first time and again, and how large is it?

At each zoom the tiles are those under some segments drawn by lot, so crowded ones prevail. The peer
is the route `segments`, which a map would have to use without tiles, on the same boxes.
"""

import math
import sys
import time
from statistics import median

import pyarrow.parquet as pq

from benchmarks.convert import WORLD
from benchmarks.measures import at_most
from benchmarks.rig import GRAPH, cpu_seconds, temporary_site
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.tiles.grid import Tile
from tests.support.servers import Server
from tests.support.tiles import tile_at

ZOOMS, POINTS, PEER_ZOOM, WARM_ROUNDS = range(0, 17, 2), 20, 12, 10
MAX_TIMES_PEER = 1
MAX_WARM_SHARE = 0.1
VERSION = f"graphs/{GRAPH}/versions/v1"


def fetch(server: Server, paths: list[str]) -> tuple[float, list[float], list[int]]:
    """Return the server's mean CPU time, and each reply's time and size, in ms and bytes."""
    start, times, sizes = cpu_seconds(server), [], []
    for path in paths:
        begun = time.perf_counter()
        sizes.append(server.http.get(path).raise_for_status().num_bytes_downloaded)
        times.append(1000 * (time.perf_counter() - begun))
    return 1000 * (cpu_seconds(server) - start) / len(paths), times, sizes


def box_of(tile: Tile) -> str:
    west, east = (x / 2**tile.z * 360 - 180 for x in (tile.x, tile.x + 1))
    heights = (math.pi * (1 - 2 * y / 2**tile.z) for y in (tile.y, tile.y + 1))
    north, south = (math.degrees(math.atan(math.sinh(height))) for height in heights)
    return f"{west},{south},{east},{north}"


def main() -> bool:
    with temporary_site() as site:
        central = site.central()
        central.client.import_version(WORLD, GRAPH, "v1")
        lines = pq.read_table(next((central.data / "files").iterdir()), columns=["lons", "lats"])
        rows = lines.take(list(range(0, len(lines), len(lines) // POINTS))).to_pylist()
        points = [[row[axis][0] / UNITS_PER_DEGREE for axis in ("lons", "lats")] for row in rows]
        fetch(central, [f"tiles/{VERSION}/1/1/0.pbf"])  # unpacks the version
        print("Zoom  Tiles  Cold: CPU ms  median ms  most ms  Warm: CPU ms  kB: median  most")
        for z in ZOOMS:
            tiles = {tile_at(z, *point) for point in points}
            paths = [f"tiles/{VERSION}/{z}/{tile.x}/{tile.y}.pbf" for tile in tiles]
            (cold, times, sizes), warm = fetch(central, paths), fetch(central, paths * WARM_ROUNDS)
            print(
                f"{z:4} {len(tiles):6} {cold:13.0f} {median(times):10.0f} {max(times):8.0f} "
                f"{warm[0]:13.1f} {median(sizes) / 1000:11.0f} {max(sizes) / 1000:5.0f}"
            )
            if z == PEER_ZOOM:
                peer = fetch(central, [f"segments/{VERSION}?bbox={box_of(each)}" for each in tiles])
                against_peer, against_cold = cold / peer[0], warm[0] / cold
    return at_most(
        f"A cold tile's CPU time at zoom {PEER_ZOOM}, over its box as JSON",
        against_peer,
        MAX_TIMES_PEER,
        "×",
    ) & at_most("A warm tile's, over a cold one's", against_cold, MAX_WARM_SHARE, "×")


if __name__ == "__main__":
    sys.exit(not main())
