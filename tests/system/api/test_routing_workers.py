"""The workers of a satellite share one routing network, and have it open before a switch."""

import psutil

from tests.support.servers import eventually

GRAPH = "roads"
WORKERS = 2


def mapped_networks(satellite):
    """Return for each process that maps any networks their paths."""
    found = [
        {area.path for area in process.memory_maps() if ".network-" in area.path}
        for process in [psutil.Process(satellite.process.pid), *satellite.children()]
    ]
    return [paths for paths in found if paths]


def test_every_worker_has_the_one_file_open_at_the_switch(site, towns):
    central = site.central()
    central.client.import_version(towns["v1"], GRAPH, "v1")
    (satellite,) = site.satellites("north", graph=GRAPH, workers=WORKERS, routing_modes=None)
    eventually(lambda: len(list(satellite.data.glob("workers/*"))) == WORKERS)
    central.client.activate(GRAPH, "v1")
    (path,) = satellite.data.glob("cache/*.network-car-*")
    assert mapped_networks(satellite) == [{str(path)}] * WORKERS
