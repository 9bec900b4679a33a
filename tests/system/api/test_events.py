"""The event stream, and the client that follows it."""

import json
import subprocess
import sys
from contextlib import contextmanager
from threading import Thread

import pytest
from httpx_sse import connect_sse
from hypothesis import given
from hypothesis import strategies as st

from graphium import Client, errors
from graphium.events import CurrentEvent, Offer, VersionEvent, applied, changes
from graphium.models.versions import State
from tests.support.servers import ADMIN, clean_environment, eventually


@pytest.fixture(scope="module")
def central(shared_site, towns):
    central = shared_site.central()
    for version in ("v1", "v2"):
        central.client.import_version(towns[version], "roads", version)
    central.client.create_view("main", "roads", where="frc = 0")
    return central


@pytest.fixture(scope="module")
def north(shared_site, central):
    return shared_site.satellites("north", graph="roads", gate_timeout=0)[0]


@pytest.fixture
def at_v1(central):
    central.client.activate("roads", "v1")


class Watcher:
    """Collects what `watch` yields, until it raises."""

    def __init__(self, client, graph=None):
        self.events, self.error = [], None
        Thread(target=self._follow, args=[client.watch(graph)], daemon=True).start()
        eventually(self.currents)

    def currents(self):
        return [event.version for event in self.events if isinstance(event, CurrentEvent)]

    def _follow(self, events):
        try:
            for event in events:
                self.events.append(event)
        except (
            errors.GraphiumError,
            RuntimeError,
        ) as error:  # the latter once the client is closed
            self.error = error


@contextmanager
def listening(server, **options):
    with connect_sse(server.http, "GET", "events", **options) as source:
        yield ((message.event, message.json()) for message in source.iter_sse() if message.data)


def present(server, auth=ADMIN, **query):
    with listening(server, auth=auth, params={"follow": False, **query}) as messages:
        return list(messages)


@pytest.mark.usefixtures("at_v1")
def test_a_stream_starts_with_the_present_state(central):
    reply = central.http.get("events?graph=roads&follow=false")
    assert reply.headers["X-Accel-Buffering"] == "no"
    assert reply.headers["Cache-Control"] == "no-store"
    messages = present(central, graph="roads")
    assert [(kind, data.get("version")) for kind, data in messages] == [
        ("version", "v1"),
        ("version", "v2"),
        ("current", "v1"),
        ("ready", None),
    ]
    assert messages[0][1] == {
        "event": "version",
        "graph": "roads",
        "version": "v1",
        "state": "ACTIVE",
    }
    assert {data.get("graph") for _, data in present(central)} == {"roads", "main", None}
    assert present(central, graph="later") == [("ready", {})]
    assert central.http.get("events?graph=a/b").status_code == 400


@pytest.mark.usefixtures("at_v1")
def test_each_current_is_served_when_it_is_announced(central, north):
    eventually(lambda: north.current("roads") == "v1")
    for server in (central, north):
        events = server.client.watch("roads")
        currents = (e.version for e in events if isinstance(e, CurrentEvent) and e.version)
        assert next(currents) == "v1"
        for version in ("v2", "v1"):
            switch = Thread(target=central.client.activate, args=["roads", version])
            switch.start()
            assert next(currents) == server.current("roads") == version
            switch.join()
            eventually(lambda: north.current("roads") == version)  # noqa: B023
        events.close()


@pytest.mark.usefixtures("at_v1")
def test_a_stream_keeps_to_the_grants_and_ends_with_them(central):
    admin = central.client
    accounts = {
        name: (name, admin.add_user(name, "reader", graphs=[graph]))
        for name, graph in {"removed": "roads", "narrowed": "roads", "part": "main"}.items()
    }
    assert {data.get("graph") for _, data in present(central, accounts["part"])} == {"main", None}
    assert central.http.get("events?graph=roads", auth=accounts["part"]).status_code == 403
    assert present(central, accounts["removed"], graph="main")[-2][0] == "current"

    removed, narrowed = (Watcher(Client(central.url, *accounts[n])) for n in list(accounts)[:2])
    admin.remove_user("removed")
    admin.add_user(
        "narrowed", "reader", graphs=["x"], password=accounts["narrowed"][1], replace=True
    )
    for name, status in [("removed", 401), ("narrowed", 403)]:
        route, auth = "metadata/graphs/roads/versions", accounts[name]
        eventually(lambda: central.http.get(route, auth=auth).status_code == status)  # noqa: B023
    admin.activate("roads", "v2")

    assert isinstance(eventually(lambda: removed.error), errors.Unauthorized)
    assert isinstance(eventually(lambda: narrowed.error), errors.Forbidden)
    assert "v2" not in removed.currents() + narrowed.currents()


@pytest.mark.usefixtures("at_v1")
def test_the_command_prints_a_line_for_each_event(central):
    settings = {"GRAPHIUM_URL": central.url, "GRAPHIUM_PASSWORD": ADMIN[1]}
    command = [sys.executable, "-m", "graphium.cli", "watch", "main", "--json"]
    with subprocess.Popen(
        command, env=clean_environment() | settings, stdout=subprocess.PIPE
    ) as run:
        try:
            currents = (e for e in map(json.loads, run.stdout) if e["event"] == "current")
            assert next(currents) == {"event": "current", "graph": "main", "version": "v1"}
            central.client.activate("roads", "v2")
            assert next(currents)["version"] == "v2"
        finally:
            run.terminate()


@pytest.mark.usefixtures("at_v1")
def test_watch_rides_out_a_restart_and_a_closed_gate_has_no_current(central, north):
    eventually(lambda: north.current("roads") == "v1")
    watcher = Watcher(north.client)
    with listening(north) as messages:
        next(messages)
        north.stop()
        assert list(messages)[-1][0] != "problem"  # a stream that had to be cut would raise
    with pytest.raises(errors.Unreachable):
        next(north.client.watch())

    central.pause()
    try:
        north.options["start_timeout"] = 600
        north.start()
        eventually(lambda: watcher.currents() == ["v1", None])
        assert north.current("roads") == 503
        assert "current" not in dict(present(north))
    finally:
        central.resume()
    eventually(lambda: watcher.currents() == ["v1", None, "v1"])
    assert watcher.events.count(VersionEvent(graph="roads", version="v1", state="ACTIVE")) == 1


@st.composite
def offers(draw):
    states = st.sampled_from([state for state in State if state is not State.DELETED])
    found = draw(st.dictionaries(st.sampled_from("123"), states, min_size=1))
    return Offer(found, draw(st.sampled_from([None, *found])))


@given(*[st.dictionaries(st.sampled_from("ab"), offers())] * 2)
def test_events_lead_from_any_state_to_any_other_and_current_is_always_known(before, after):
    for event in changes(before, after):
        before = applied(before, event)
        assert all(offer.current in (None, *offer.states) for offer in before.values())
    assert {graph: offer for graph, offer in before.items() if offer != Offer()} == after
