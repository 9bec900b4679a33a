"""Real centrals and satellites for tests, each a process on a loopback port.

    def test_something(site):
        central = site.central()
        north, south = site.satellites("north", "south", graph="roads")
        central.client.import_version(path, "roads", "v1")
        central.client.activate("roads", "v1")
        assert north.current("roads") == "v1"

A server takes a second or two to start, so tests that break nothing share theirs (`shared_site`)
and keep apart by the `graph` fixture's name. Outside tests/system, the same fixtures give the
servers of `in_process`.
"""

import base64
import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil

from graphium import Client

ADMIN = ("admin", "admin-secret")
SUBSCRIBER = ("satellite", "satellite-secret")
ROOTS = {"central": "/graphium/api", "satellite": "/graphium-satellite-server/api"}


def eventually(condition, seconds=60):
    """Return the first true result of `condition`. It may also raise AssertionError for "no"."""
    end = time.monotonic() + seconds
    while True:
        try:
            result = condition()
            assert result, f"not true after {seconds} s: {result!r}"
            return result
        except AssertionError:
            if time.monotonic() > end:
                raise
        time.sleep(0.05)


def reserve_port():
    """Return a bound socket. It keeps other tests off its port, and lets a server listen there."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("GRAPHIUM_")}


class Server:
    """Options are given as variables: `workers=2` is GRAPHIUM_WORKERS=2."""

    def __init__(self, role, name, data, command=None, **options):
        self.role, self.name, self.data = role, name, Path(data)
        self.command = command or [sys.executable, "-m", f"{role}_server"]
        self.options = {"name": name, "admin_password": ADMIN[1]} | options
        if role == "satellite":  # or each would load the compiler, though few tests route
            self.options.setdefault("routing_modes", "none")
        self.environment = {}
        self._port = reserve_port()
        self.port = self._port.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}{ROOTS[role]}"
        self.log = self.data.with_name(f"{self.data.name}.log")
        self.client = Client(self.url, *ADMIN)
        self.http = httpx.Client(base_url=self.url, auth=ADMIN, timeout=120, trust_env=False)
        self.process = None

    def launch(self):
        """Start the process without waiting for it."""
        options = self.options | {"data": self.data, "port": self.port}
        variables = {f"GRAPHIUM_{k.upper()}": str(v) for k, v in options.items() if v is not None}
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command,
                env=clean_environment() | variables | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def wait_until_up(self):
        def answers():
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.name} has exited:\n{self.log.read_text()}")
            with contextlib.suppress(httpx.TransportError):
                return self.http.get("health").is_success

        eventually(answers)
        return self

    def start(self):
        return self.launch().wait_until_up()

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def kill(self):
        """SIGKILL the server and its workers. What they run apart has to end by itself."""
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def pause(self):
        os.killpg(self.process.pid, signal.SIGSTOP)

    def resume(self):
        os.killpg(self.process.pid, signal.SIGCONT)

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def close(self):
        self.kill()
        self.client.close()
        self.http.close()
        self._port.close()

    def subscribe(self, graph, central, group="all", **options):
        """`central` is a server, or anything else with a `url`."""
        self.client.subscribe(graph, central.url, group, *SUBSCRIBER, **options)
        eventually(lambda: "not joined" not in (self.subscription(graph).problem or ""))

    def subscription(self, graph):
        return next(each for each in self.client.subscriptions() if each.view_name == graph)

    def read(self, graph, version="current", **query):
        return self.http.get(f"segments/graphs/{graph}/versions/{version}", params=query)

    def current(self, graph):
        """Return the version that a read gets, or its status if it fails."""
        reply = self.read(graph, ids=0)
        return reply.headers["Graphium-Version"] if reply.is_success else reply.status_code

    def cli(self, *arguments, input=None, account=ADMIN):
        """Run the command `graphium` against this server."""
        settings = {"URL": self.url, "USER": account[0], "PASSWORD": account[1]}
        return graphium(*arguments, input=input, **settings)


def stalled_reader(server, route):
    """Return a socket that has asked for a route, and takes in little until it is read."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(120)
    client.connect(("127.0.0.1", server.port))
    account = base64.b64encode(":".join(ADMIN).encode()).decode()
    start = f"GET {ROOTS[server.role]}/{route} HTTP/1.1\r\nHost: localhost"
    client.sendall(f"{start}\r\nAuthorization: Basic {account}\r\n\r\n".encode())
    return client


def graphium(*arguments, input=None, **settings):
    """Run the command `graphium`, with settings such as URL for GRAPHIUM_URL."""
    return subprocess.run(
        [sys.executable, "-m", "graphium.cli", *map(str, arguments)],
        env=clean_environment() | {f"GRAPHIUM_{name}": str(v) for name, v in settings.items()},
        input=input or "",
        capture_output=True,
        text=True,
        check=False,
    )


class Site:
    """A folder with servers, all of which end when it is closed."""

    server_class = Server

    def __init__(self, folder):
        self.folder = Path(folder)
        self.servers = []

    def server(self, role, name, **options):
        """Return a server that has not been started."""
        data = options.pop("data", None) or self.folder / f"{name}-{len(self.servers)}"
        self.servers.append(self.server_class(role, name, data, **options))
        return self.servers[-1]

    def central(self, name="central", **options):
        """Start a central that has the account SUBSCRIBER."""
        central = self.server("central", name, **options).start()
        if all(account.name != SUBSCRIBER[0] for account in central.client.users()):
            central.client.add_user(SUBSCRIBER[0], "subscriber", password=SUBSCRIBER[1])
        return central

    def satellites(self, *names, graph=None, group="all", central=None, **options):
        """Start satellites and, if a graph is named, subscribe them to the first central's."""
        satellites = [self.server("satellite", name, **options).launch() for name in names]
        for satellite in satellites:
            satellite.wait_until_up()
        for satellite in satellites if graph else []:
            first = next(server for server in self.servers if server.role == "central")
            satellite.subscribe(graph, central or first, group)
        return satellites

    def close(self):
        for server in self.servers:
            server.close()

    def logs(self):
        return {
            server.log.name: server.log.read_text() for server in self.servers if server.process
        }


@contextlib.contextmanager
def checked_site(folder, site_class=Site):
    """Whatever a test does, no server may log a bug or a password."""
    site = site_class(folder)
    try:
        yield site
    finally:
        site.close()
    for name, log in site.logs().items():
        assert "Traceback" not in log, f"{name}:\n{log}"
        assert ADMIN[1] not in log, name
        assert SUBSCRIBER[1] not in log, name
