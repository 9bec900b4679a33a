"""How fast does RDF load and answer, against pyoxigraph, and what does a server make of that?

The query is the one about an actor, for actors drawn at random from films30k. Both engines take
its text and give JSON, and they take turns. Then wrk asks satellites that have 0, 1 and 2 shards.
"""

import gzip
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import orjson
import pyoxigraph as ox
from distributed import LocalCluster

from benchmarks.measures import at_least
from benchmarks.rig import authorization, temporary_site
from graphium.analysis.query.dialect import ask
from graphium.analysis.query.postings import Postings
from graphium.rdf.loading import load
from tests.support.needs import DATA
from tests.support.servers import ADMIN, Server

FILMS = DATA / "analysis/rdf/films30k.rdf.gz"
LOADS, ROUNDS, ACTORS = 3, 9, 1500
SHARDS, CONNECTIONS, SECONDS = (0, 1, 2), (1, 16, 128), 2
LEAST_TIMES_LOADING, LEAST_TIMES_QUERIES, LEAST_TIMES_UNSHARDED = 1, 3, 0.5

BASE = "http://films.invalid/"
QUERY = """{ me(_xid_: %s) {
    type.object.name.en film.actor.film { film.performance.film { type.object.name.en } } } }"""
# Of the ways to write it, this is the fastest for pyoxigraph. It has a row for each title.
SPARQL = """SELECT * { <%s> <type.object.name> ?name . <%s> <film.actor.film> ?role .
    ?role <film.performance.film> ?film . ?film <type.object.name> ?title
    FILTER(lang(?name) = "en" && lang(?title) = "en") }"""

_WRK_SCRIPT = """
local requests, turn = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, nil, body)
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  print("figures", summary.requests / summary.duration * 1e6,
    latency.mean, latency:percentile(50), latency:percentile(95))
end
"""


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def load_peer() -> ox.Store:
    """As Turtle, since its reader of N-Triples refuses relative names."""
    store = ox.Store()
    with gzip.open(FILMS) as file:
        store.bulk_load(file, ox.RdfFormat.TURTLE, base_iri=BASE)
    return store


def ask_ours(films: Postings, actors: list[str]) -> int:
    """Return the number of titles found. Every actor has a name as well."""
    return sum(orjson.dumps(ask(films, QUERY % actor)).count(b"name.en") - 1 for actor in actors)


def ask_peer(store: ox.Store, actors: list[str]) -> int:
    found = (store.query(SPARQL % (actor, actor), base_iri=BASE) for actor in actors)
    texts = (each.serialize(format=ox.QueryResultsFormat.JSON) for each in found)
    return sum(text.count(b'"title":') for text in texts)


def in_process() -> tuple[bool, list[str]]:
    loads = []
    for _ in range(LOADS):
        (ours, films), (peers, store) = timed(lambda: Postings(load([FILMS]))), timed(load_peer)
        loads.append((ours, peers))
    print(
        "Loading: {:.2f} CPU seconds, pyoxigraph {:.2f}".format(
            *map(median, zip(*loads, strict=True))
        )
    )
    roles = store.quads_for_pattern(None, ox.NamedNode(f"{BASE}film.actor.film"), None)
    actors = sorted({role.subject.value.removeprefix(BASE) for role in roles})
    random.Random(1).shuffle(actors)
    rounds = []
    for start in range(0, ROUNDS * ACTORS, ACTORS):
        some = actors[start : start + ACTORS]
        (ours, titles), (peers, rows) = timed(ask_ours, films, some), timed(ask_peer, store, some)
        if titles != rows:
            sys.exit("the engines find different numbers of titles")
        rounds.append((ours, peers))
    rates = (ACTORS / median(each) for each in zip(*rounds, strict=True))
    print("Actor queries a CPU second: {:,.0f}, pyoxigraph {:,.0f}".format(*rates))
    holds = [
        at_least(f"{what}, over pyoxigraph", median(b / a for a, b in pairs), least, "×")
        for what, pairs, least in [
            ("Speed of loading", loads, LEAST_TIMES_LOADING),
            ("Queries a second", rounds, LEAST_TIMES_QUERIES),
        ]
    ]
    return all(holds), actors[:10_000]


def hammer(server: Server, connections: int, folder: Path) -> tuple[float, list[float]]:
    """Return the queries a second, and the mean, p50 and p95 of their milliseconds."""
    login = f"Authorization: {authorization(ADMIN)}"
    url = f"{server.url}/query/graphs/films/versions/current"
    command = ["wrk", "-t1", f"-c{connections}", f"-d{SECONDS}", "--timeout", "30", "-H", login]
    output = subprocess.check_output(
        [*command, "-s", "wrk.lua", url, "bodies"], cwd=folder, text=True
    )
    found = re.search(r"figures(.*)", output)
    if not found or "Non-2xx" in output or "Socket errors" in output:
        sys.exit(f"requests failed:\n{output}")
    rate, *latencies = map(float, found[1].split())
    return rate, [each / 1000 for each in latencies]


def over_http(actors: list[str]) -> bool:
    rates = {}
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=True, **options) as cluster, temporary_site() as site:
        (site.folder / "wrk.lua").write_text(_WRK_SCRIPT)
        bodies = (" ".join((QUERY % actor).split()) for actor in actors)
        (site.folder / "bodies").write_text("\n".join(bodies))
        central = site.central()
        central.client.import_version(FILMS, "films", "v1")
        print("Shards Connections  Queries/s  Mean ms   p50 ms   p95 ms")
        for shards in SHARDS:
            cluster.scale(max(shards, 1))
            cluster.wait_for_workers(max(shards, 1))
            name, scheduler = f"with{shards}", cluster.scheduler_address if shards else None
            (satellite,) = site.satellites(
                name, graph="films", group=name, query_scheduler=scheduler
            )
            central.client.activate("films", "v1", name)
            if not satellite.client.query("films", QUERY % actors[0])["me"]:
                sys.exit("the satellite does not find the actor")
            for connections in CONNECTIONS:
                rate, latencies = hammer(satellite, connections, site.folder)
                times = "".join(f"{each:9.1f}" for each in latencies)
                print(f"{shards:6}{connections:12} {rate:10,.0f}{times}")
                rates[shards, connections] = rate
            satellite.stop()
    times_unsharded = rates[2, 128] / rates[0, 128]
    name = "Two shards over none, with 128 connections"
    return at_least(name, times_unsharded, LEAST_TIMES_UNSHARDED, "×")


def main() -> bool:
    holds, actors = in_process()
    return over_http(actors) and holds


if __name__ == "__main__":
    sys.exit(not main())
