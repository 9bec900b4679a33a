"""A small fleet that the tests of one file share, as servers and versions are slow to make."""

from contextlib import ExitStack, contextmanager, suppress

from graphium.errors import Conflict
from tests.support.proxy import Lost, Proxy
from tests.support.reads import recording
from tests.support.servers import SUBSCRIBER, eventually

GRAPH = "roads"
PATIENT = {"check_timeout": 300, "hold_timeout": 300}
"""For centrals, so that no deadline passes unless a test wants it to."""


class Rig:
    """Centrals with v1 and v2, and satellites that each reach them through a proxy of their own.

    After `reset`, all serve the version `old` and hold the version `new`.
    """

    def __init__(self, site, towns, centrals=None):
        self.site, self.towns = site, towns
        self.centrals = centrals or [site.central(**PATIENT)]
        self.central, self.client = self.centrals[0], self.centrals[0].client
        self.satellites, self.old, self.new = [], "v1", "v2"
        self._proxies = ExitStack()
        for version in ("v1", "v2"):
            self.client.import_version(towns[version], GRAPH, version)
        self.client.activate(GRAPH, "v1")
        self.client.publish(GRAPH, "v2")

    def close(self):
        self._proxies.close()

    def launch(self, name, group="all", **options):
        """Start a satellite that subscribes by its options, without waiting for it."""
        proxy = self._proxies.enter_context(Proxy(*self.centrals))
        subscription = {
            "subscribe": GRAPH,
            "group": group,
            "central_url": proxy.url,
            "central_user": SUBSCRIBER[0],
            "central_password": SUBSCRIBER[1],
            "gate_timeout": 0.3,
            "start_timeout": 300,
        }
        satellite = self.site.server("satellite", name, **subscription | options)
        satellite.proxy = proxy
        return satellite.launch()

    def add(self, *names, **options):
        self.satellites += [self.launch(name, **options) for name in names]
        self.reset()
        return self

    def reset(self):
        """Undo what a test has broken, and wait until all is quiet."""
        for satellite in self.satellites:
            satellite.proxy.heal()
        for server in self.centrals + self.satellites:
            if server.process.poll() is not None:
                server.launch()
        for server in self.centrals + self.satellites:
            server.wait_until_up()
        with suppress(Conflict):
            self.client.cancel(GRAPH)
        eventually(self._is_quiet)
        self.old = self.status().current
        self.new = "v2" if self.old == "v1" else "v1"
        for satellite in self.satellites:
            satellite.proxy.exchanges[:] = satellite.proxy.exchanges[-1:]

    @contextmanager
    def restarted(self, server, command=None, **options):
        """Start a server again in another way, and leave it dead afterwards."""
        usual = server.command, server.options
        server.command, server.options = command or server.command, server.options | options
        server.kill()
        try:
            yield server.start()
        finally:
            server.command, server.options = usual
            server.kill()

    def status(self):
        return self.client.fleet(GRAPH)

    def members(self):
        return {member.id: member for group in self.status().groups for member in group.members}

    def member(self, satellite):
        return self.members()[member_id(satellite)]

    def recording(self, *servers):
        """Record and check the reads of these servers, by default of all."""
        return recording(GRAPH, servers or self.centrals + self.satellites, self.old, pause=0.05)

    def activate(self, reads, version=None):
        """Switch to a version, by default the new one."""
        with reads.switching(version or self.new):
            self.client.activate(GRAPH, version or self.new)

    def request(self, version=None):
        """Ask for an activation without waiting for its end, and return the reply."""
        route = f"metadata/graphs/{GRAPH}/versions/{version or self.new}/state/ACTIVE"
        return self.central.http.put(route, params={"wait": False})

    def start_until(self, phase, satellite):
        """Start an activation that sticks in a phase, as a satellite's vote keeps getting lost.

        Returns that vote. Healing the satellite's proxy lets the activation go on.
        """
        proxy, votes, before = satellite.proxy, [], self.status().epoch

        def lose_vote(exchange, forward):
            if is_vote(proxy, exchange, phase) and exchange.readiness["epoch"] > before:
                votes.append(exchange)
                raise Lost
            forward(exchange)

        proxy.fault = lose_vote
        self.request().raise_for_status()
        return eventually(lambda: votes)[0]

    def outcome(self):
        """Wait for the activation's end, and return why it was refused, if it was."""
        eventually(lambda: not self.status().activation)
        return self.status().outcome.refusal

    def _is_quiet(self):
        status, members = self.status(), self.members()
        ids = {member_id(satellite) for satellite in self.satellites}
        for stranger in members.keys() - ids:
            self.central.http.delete(f"graphs/{GRAPH}/members/{stranger}")
        assert members.keys() == ids
        assert all(m.up_to_date and {"v1", "v2"} <= set(m.ready) for m in members.values())
        return all(satellite.current(GRAPH) == status.current for satellite in self.satellites)


def member_id(satellite):
    return satellite.subscription(GRAPH).member


def is_vote(proxy, exchange, phase):
    """Tell whether a request is a vote of yes in a phase."""
    readiness = exchange.readiness
    plans = (earlier.plan for earlier in reversed(proxy.exchanges))
    plan = readiness.get("vote") and next(p for p in plans if p.get("epoch") == readiness["epoch"])
    return bool(plan) and plan["phase"] == phase


def files_of(satellite, rig, version):
    """Return the paths of a version's unpacked copy and of its patch or whole part."""
    preview = rig.central.http.get(f"graphs/{GRAPH}/preview?groupname=all&protocol=2")
    part = preview.json()["keep"][version]["manifest"]["parts"]["segments"]
    digest, ending = (
        part["digest"],
        f"{part['base']['digest']}.patch" if "base" in part else "parquet",
    )
    (folder,) = (satellite.data / "graphs").iterdir()
    return folder / f"{digest}.arrow", folder / f"{digest}.{ending}"
