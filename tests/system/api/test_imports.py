"""An import whose processes are killed."""

import psutil

from tests.support.needs import real_data
from tests.support.servers import eventually
from tests.support.uploads import leftovers, upload


def test_a_killed_import_leaves_nothing_behind(site, graph):
    central = site.central()
    content = real_data("osm/world-mix.osm.pbf").read_bytes()

    def start_import():
        job = upload(central, graph, "v1", "world.osm.pbf", content, wait=False).json()
        route = f"graphs/{graph}/jobs/{job['id']}"
        eventually(lambda: "reading" in central.http.get(route).json().get("step", ""))
        return route, central.children()

    route, processes = start_import()
    processes[0].kill()
    failure = eventually(lambda: central.http.get(route).json().get("problem"))
    assert "killed" in failure["message"]
    assert not leftovers(central)

    route, processes = start_import()
    central.kill()
    eventually(lambda: all(map(has_ended, processes)))
    central.start()
    failure = eventually(lambda: central.http.get(route).json().get("problem"))
    assert "stopped before the job was done" in failure["message"]
    assert not leftovers(central)
    assert central.client.graphs() == []


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
