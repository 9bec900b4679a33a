"""Two replicas on PostgreSQL and five satellites, each satellite behind a proxy of its own."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from random import Random

from graphium import Client
from tests.support.backends import database
from tests.support.chaos.disks import small_disk
from tests.support.proxy import Proxy
from tests.support.servers import ADMIN, SUBSCRIBER, Server, Site

GRAPH = "roads"

_DAMAGE_ONE_IN = 7
_CENTRAL_OPTIONS = {"check_timeout": 2, "hold_timeout": 1, "spare_gigabytes": 0}
_SATELLITE_OPTIONS = {"gate_timeout": 0.5, "start_timeout": 0.5, "spare_gigabytes": 0}


@dataclass
class Fleet:
    site: Site
    database_url: str
    store: Path
    replicas: list[Server]
    satellites: list[Server]
    links: dict[Server, Proxy]
    operator: Client
    """Reaches either replica."""
    damaged_downloads: int = 0
    _downloads: Iterator[int] = field(default_factory=count)
    _hold: int = 0
    _voting: threading.Event = field(default_factory=threading.Event)
    _votes: AbstractContextManager = field(default_factory=threading.Lock)

    @property
    def servers(self):
        return self.replicas + self.satellites

    @contextmanager
    def in_a_hold(self):
        """Wait a little for a vote to commit, and keep such votes back until the block ends."""
        with self._votes:
            self._voting.clear()
            self._voting.wait(2)
            yield

    def relay(self, exchange, forward):
        """What a link does unless it is cut: watch for holds, and damage some downloads."""
        if exchange.body and exchange.readiness.get("epoch") == self._hold:
            self._voting.set()
            with self._votes:
                pass
        forward(exchange)
        if exchange.plan.get("phase") == "hold":
            self._hold = exchange.plan["epoch"]
        is_download = exchange.kind in ("files", "deltas") and exchange.status == 200
        if is_download and (number := next(self._downloads)) % _DAMAGE_ONE_IN == 0:
            reply = bytearray(exchange.reply)
            reply[Random(number).randrange(len(reply))] ^= 0xFF
            exchange.reply = bytes(reply)
            self.damaged_downloads += 1


@contextmanager
def running_fleet(folder):
    with ExitStack() as stack:
        url = stack.enter_context(database())
        names = ["store", "a", "b", "s1", "s2", "s3", "s4", "s5"]
        store, *disks = (stack.enter_context(small_disk(folder / name)) for name in names)
        site = stack.enter_context(closing(Site(folder)))
        shared = _CENTRAL_OPTIONS | {"database_url": url, "storage_url": store}
        replicas = [site.server("central", d.name, data=d, **shared) for d in disks[:2]]
        satellites = [
            site.server("satellite", d.name, data=d, **_SATELLITE_OPTIONS) for d in disks[2:]
        ]
        for server in site.servers:
            server.environment["PGAPPNAME"] = server.name
            server.launch()
        for server in site.servers:
            server.wait_until_up()

        def proxy():
            link = stack.enter_context(Proxy(*replicas))
            link.exchanges = deque(maxlen=1)  # a long run would fill the memory with them
            return link

        operator = stack.enter_context(Client(proxy().url, *ADMIN))
        operator.add_user(SUBSCRIBER[0], "subscriber", password=SUBSCRIBER[1])
        links = {satellite: proxy() for satellite in satellites}
        fleet = Fleet(site, url, store, replicas, satellites, links, operator)
        for satellite, link in links.items():
            link.fault = fleet.relay
            satellite.subscribe(GRAPH, link)
        yield fleet
