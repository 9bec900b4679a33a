"""What a server keeps for routing, and what routing leaves of its time."""

import asyncio
import threading
import weakref

import numpy as np

from graphium.routing import router
from graphium.routing.kernels import a_star
from graphium.routing.request import Criterion, Mode
from graphium.server.routers import VERSIONS_KEPT, Routers
from graphium.store.parts import write_part
from graphium.store.unpacked import Unpacked, unpack
from tests.support.random_graphs import random_graph

TRIP = [(13.0, 47.8), (13.003, 47.803)]


def unpacked(folder, seed):
    part, copy = folder / f"{seed}.parquet", folder / f"{seed}.arrow"
    unpack(part, write_part(random_graph(50, seed).to_batches(), part).digest, copy)
    return Unpacked(copy)


async def route(routers, name, graph):
    return await routers.route(name, graph, TRIP, Mode.CAR, Criterion.LENGTH)


def test_old_and_deleted_versions_are_let_go(tmp_path):
    async def scenario():
        routers, graphs = Routers(), []
        for seed, name in enumerate(["other", *["roads"] * (VERSIONS_KEPT + 1)]):
            graph = unpacked(tmp_path, seed)
            await route(routers, name, graph)
            graphs.append(weakref.ref(graph))
        del graph
        graphs[-2]().path.unlink()
        await routers.tidy()
        return [graph() is not None for graph in graphs]

    assert asyncio.run(scenario()) == [True, False, True, False, True]


def test_simultaneous_first_routes_build_one_network(tmp_path, monkeypatch):
    builds, build = [], router.build_network
    monkeypatch.setattr(router, "build_network", lambda *what: builds.append(1) or build(*what))

    async def scenario():
        routers, graph = Routers(), unpacked(tmp_path, 0)
        await asyncio.gather(*(route(routers, "roads", graph) for _ in range(10)))

    asyncio.run(scenario())
    assert len(builds) == 1


def test_other_threads_run_during_a_search():
    """A search along a chain of states is seen half done, which a held lock would not allow."""
    count = 2_000_000
    states = np.arange(count, dtype=np.int32)
    best, nothing = np.full(count, np.inf), np.zeros(1)
    chain = np.append(np.arange(count), count - 1), states[1:], np.ones(count, np.float32)
    nowhere = 0.0, np.zeros((count, 3), np.int32), np.zeros(3, np.int32)
    ends = states[:1], nothing, states[-1:], nothing
    arguments = (*chain, *nowhere, *ends, False, best, np.empty_like(states))
    seen_half_done = False
    for _ in range(20):
        best[:] = np.inf
        (search := threading.Thread(target=a_star, args=arguments)).start()
        while search.is_alive():
            seen_half_done |= best[0] == 0 and best[-1] == np.inf
        assert best[-1] == count - 1
        if seen_half_done:
            break
    assert seen_half_done
