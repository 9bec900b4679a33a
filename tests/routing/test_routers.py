"""When servers build routing networks, and what they keep of them."""

import gc
import os
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from graphium.errors import GraphiumError, RolloutFailed, Unavailable
from graphium.layers.lsm import EMPTY
from graphium.routing.building import files
from graphium.routing.live.speeds import LiveTravelTimes
from graphium.routing.request import Mode
from graphium.routing.router import Router
from graphium.server.routers import VERSIONS_KEPT, Routers
from satellite_server.settings import SatelliteSettings
from tests.support.maps import Map
from tests.support.servers import eventually

TRIP = "9,0;9.004,0"


@pytest.fixture(scope="module")
def central(shared_site):
    return shared_site.central()


@pytest.fixture
def publish(central, graph, tmp_path):
    def publish(version):
        town = Map("A-B-C", {"AB": f"name={graph} {version}", "BC": "access=private"})
        central.client.import_version(town.write(tmp_path / "town.osm"), graph, version)
        central.client.publish(graph, version, force=True)

    return publish


@pytest.fixture
def satellite(shared_site, graph):
    started = []

    def start(modes, name=graph):
        started.extend(shared_site.satellites(graph, graph=name, routing_modes=modes))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def builds(monkeypatch):
    """The mode of each network that is built."""
    modes, write = [], files.build_file
    monkeypatch.setattr(files, "build_file", lambda *what: modes.append(what[1]) or write(*what))
    return modes


def length(server, graph, version="current", **query):
    route = f"routing/graphs/{graph}/versions/{version}/route"
    reply = server.http.get(route, params={"coords": TRIP, **query})
    return round(reply.raise_for_status().json()["route"]["length"])


def member_of(central, graph):
    return central.client.fleet(graph).groups[0].members[0]


def step_of(central, graph):
    activity = member_of(central, graph).activity
    return activity and activity.step


def networks(server):
    return sorted(server.data.glob("cache/*.network-*"))


def test_the_central_builds_one_network_for_simultaneous_first_routes(
    central, graph, publish, builds
):
    publish("v1")
    assert builds == []
    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(lambda _: length(central, graph, "v1"), range(6))) == {445}
    assert builds == [Mode.CAR]


def test_servers_make_a_network_from_that_of_the_version_before(
    central, graph, satellite, tmp_path, monkeypatch
):
    afresh, whole = [], files.base_network
    monkeypatch.setattr(files, "base_network", lambda *what: afresh.append(1) or whole(*what))
    footways = {f"{chr(0x4E00 + n)}{chr(0x4E01 + n)}": "highway=footway" for n in range(200)}
    drawing = "A-B-C\n" + "".join(chr(0x4E00 + n) for n in range(201))
    server = satellite("car")
    for version in ("v1", "v2"):
        town = Map(drawing, {"AB": f"name={graph} {version}", "BC": ""} | footways)
        central.client.import_version(town.write(tmp_path / "town.osm"), graph, version)
        central.client.publish(graph, version, force=True)
        central.client.activate(graph, version)
        assert length(server, graph) == length(central, graph) == 445
        assert len(afresh) == 2


def test_only_the_versions_routed_on_last_stay_open(central, graph, publish, monkeypatch):
    routers, create = [], Router.__init__

    def record(router, *arguments):
        routers.append(weakref.ref(router))
        create(router, *arguments)

    monkeypatch.setattr(Router, "__init__", record)
    for number in range(VERSIONS_KEPT + 1):
        publish(f"v{number}")
        length(central, graph, f"v{number}")
    gc.collect()
    assert [router() is not None for router in routers] == [False] + [True] * VERSIONS_KEPT


def test_routes_on_other_versions_leave_the_warmed_one_open(
    central, graph, publish, satellite, monkeypatch
):
    monkeypatch.setattr("graphium.server.routers.VERSIONS_KEPT", 1)
    publish("v1")
    publish("v2")
    server = satellite("car")
    central.client.activate(graph, "v1")
    central.client.activate(graph, "v2")
    assert length(server, graph, "v1") == 445
    monkeypatch.setattr(Router, "__init__", None)
    assert length(server, graph) == 445


def test_a_satellite_builds_its_modes_before_it_votes_and_others_on_first_use(
    central, graph, publish, satellite, builds
):
    publish("v1")
    server = satellite("Truck, car")
    central.client.activate(graph, "v1")
    assert builds == [Mode.TRUCK, Mode.CAR]
    assert [length(server, graph, mode=mode) for mode in ("car", "truck", "bike")] == [445] * 3
    assert builds == [Mode.TRUCK, Mode.CAR, Mode.BIKE]


def test_a_view_has_a_network_of_its_own(central, graph, publish, satellite):
    publish("v1")
    view = f"{graph}_public"
    central.client.create_view(view, graph, where="name IS NOT NULL")
    server = satellite("car", view)
    central.client.activate(graph, "v1")
    assert len(networks(server)) == 1
    assert length(server, view) == 223


def test_the_switch_waits_for_the_warm_up(central, graph, publish, satellite, monkeypatch):
    may_end, warm_up = threading.Event(), Router.warm_up
    monkeypatch.setattr(Router, "warm_up", lambda *what: may_end.wait(60) and warm_up(*what))
    publish("v1")
    satellite("car")
    with ThreadPoolExecutor(1) as thread:
        activation = thread.submit(central.client.activate, graph, "v1")
        eventually(lambda: (step_of(central, graph) or "").startswith("warming up"))
        assert central.client.fleet(graph).current is None
        may_end.set()
        activation.result()
    assert central.client.fleet(graph).current == "v1"


def test_the_next_versions_speeds_are_read_before_the_switch(
    central, graph, publish, satellite, monkeypatch
):
    readers, during = set(), LiveTravelTimes.during

    def record(reader, since, until, store):
        readers.update([reader] if store is not EMPTY else [])
        return during(reader, since, until, store)

    publish("v1")
    central.client.activate(graph, "v1")
    segment = Map("A-B", {"AB": ""}).segment("AB")["id"]
    central.client.write_layer(graph, "speeds", [{"segmentId": segment, "speed": 10}])
    monkeypatch.setattr(LiveTravelTimes, "during", record)
    satellite("car")
    eventually(lambda: len(readers) == 1)
    publish("v2")
    central.client.activate(graph, "v2")
    assert len(readers) == 2


def test_a_cancelled_activation_waits_for_no_worker(
    central, graph, publish, satellite, monkeypatch
):
    async def never(*_):
        raise Unavailable("too early")

    monkeypatch.setattr(Routers, "warm_up", never)
    monkeypatch.setattr("satellite_server.downloads.networks._WARM_UP_SECONDS", 3600)
    publish("v1")
    satellite("car")
    route = f"metadata/graphs/{graph}/versions/v1/state/ACTIVE"
    central.http.put(route, params={"wait": False}).raise_for_status()
    eventually(lambda: (step_of(central, graph) or "").startswith("warming up"))
    central.client.cancel(graph)
    publish("v2")
    assert "v2" in member_of(central, graph).ready


def test_a_failed_build_stops_the_activation_and_is_tried_again(
    central, graph, publish, satellite, monkeypatch
):
    def fail(*_):
        raise OSError(28, "No space left on device")

    server = satellite("car")
    with monkeypatch.context() as patch:
        patch.setattr(files, "build_file", fail)
        with pytest.raises(RolloutFailed, match=r"network for car .* No space left"):
            publish("v1")
        with pytest.raises(GraphiumError, match=r"network for car .* No space left"):
            central.client.activate(graph, "v1")
    eventually(lambda: member_of(central, graph).ready)
    central.client.activate(graph, "v1")
    assert length(server, graph) == 445


def test_a_restart_keeps_a_network_however_old_and_mends_a_damaged_one(
    central, graph, publish, satellite, builds
):
    publish("v1")
    server = satellite("car,bike")
    central.client.activate(graph, "v1")
    server.stop()
    bike, car = networks(server)
    os.truncate(bike, 100)
    earlier_release = car.with_suffix(".network-car-0_0_1")
    earlier_release.touch()
    for path in (car, earlier_release):
        os.utime(path, (0, 0))
    builds.clear()
    server.start()
    eventually(lambda: networks(server) == [bike, car] and bike.stat().st_size > 100)
    assert builds == [Mode.BIKE]


@pytest.mark.parametrize(
    ("text", "modes"),
    [(None, ["car"]), ("None", []), (" CAR, bike car", ["car", "bike"]), ("truck", ["truck"])],
)
def test_the_modes_as_people_type_them(text, modes):
    given = {"routing_modes": text} if text else {}
    assert list(SatelliteSettings(data=".", name="north", **given).modes) == modes


@pytest.mark.parametrize("text", ["tram", "none,car", ","])
def test_unknown_modes_are_refused(text):
    with pytest.raises(ValidationError, match="give none, or some of car, truck"):
        SatelliteSettings(data=".", name="north", routing_modes=text)
