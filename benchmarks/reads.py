"""How many segments can a satellite serve by id, against a FastAPI route that does nothing?

wrk asks for segments from all over world-mix, on `current` and with a password. Both servers have
one worker and take turns, so that a change in the machine's pace hits both.
"""

import re
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.convert import WORLD
from benchmarks.measures import at_least
from benchmarks.rig import GRAPH, authorization, cpu_seconds, segment_ids, temporary_site
from tests.support.servers import ADMIN, ROOTS, Server

ROUNDS, SECONDS, CONNECTIONS, IDS = 7, 2, 32, 10_000
LEAST_TIMES_EMPTY_ROUTE = 0.55

EMPTY_SERVER = f"""
import os, fastapi, uvicorn
app = fastapi.FastAPI(openapi_url=None)

@app.get("{ROOTS["satellite"]}/health")
async def empty():
    return {{}}

port = int(os.environ["GRAPHIUM_PORT"])
uvicorn.run(app, port=port, access_log=False, server_header=False)
"""

_WRK_SCRIPT = """
local requests, turn = {}, 0
function init(arguments)
  for path in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format(nil, path) end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
"""


class Rate(NamedTuple):
    per_second: float
    per_cpu_second: float


def load(server: Server, paths: list[str], folder: Path) -> Rate:
    script, listing = folder / "requests.lua", folder / "paths"
    script.write_text(_WRK_SCRIPT)
    listing.write_text("".join(f"{ROOTS['satellite']}/{path}\n" for path in paths))
    login = f"Authorization: {authorization(ADMIN)}"
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}", "-H", login, "-s", str(script)]
    start = cpu_seconds(server)
    output = subprocess.check_output([*command, server.url, str(listing)], text=True)
    found = re.search(r"(\d+) requests in.*Requests/sec: +([\d.]+)", output, re.S)
    if not found or "Non-2xx" in output or "Socket errors" in output:
        sys.exit(f"requests failed:\n{output}")
    return Rate(float(found[2]), int(found[1]) / (cpu_seconds(server) - start))


def main() -> bool:
    with temporary_site() as site:
        central = site.central()
        central.client.import_version(WORLD, GRAPH, "v1")
        (satellite,) = site.satellites("satellite", graph=GRAPH)
        central.client.activate(GRAPH, "v1")
        ids = segment_ids(central, IDS)
        if len(satellite.client.segments(GRAPH, ids=ids[:1])) != 1:
            sys.exit("the satellite does not find the segment")
        empty = site.server("satellite", "empty", command=[sys.executable, "-c", EMPTY_SERVER])
        paths = [f"segments/graphs/{GRAPH}/versions/current?ids={id}" for id in ids]
        loads = [(empty.start(), ["health"]), (satellite, paths)]
        _, *rounds = [[load(*each, site.folder) for each in loads] for _ in range(1 + ROUNDS)]
    for name, rates in zip(("Empty route", "Segment"), zip(*rounds, strict=True), strict=True):
        wall, cpu = (median(each) for each in zip(*rates, strict=True))
        print(f"{name}: {wall:,.0f} requests a second, at {1e6 / cpu:.0f} µs of CPU each")
    by_cpu = median(ours.per_cpu_second / peer.per_cpu_second for peer, ours in rounds)
    print(f"Requests per CPU second, over the empty route: {by_cpu:.2f}×")
    ratio = median(ours.per_second / peer.per_second for peer, ours in rounds)
    return at_least("Requests a second, over the empty route", ratio, LEAST_TIMES_EMPTY_ROUTE, "×")


if __name__ == "__main__":
    sys.exit(not main())
