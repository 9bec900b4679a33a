"""A loopback HTTP proxy that loses, delays, repeats and damages messages, and balances load.

    with Proxy(replica, other_replica) as proxy:
        satellite.subscribe("roads", proxy)
        proxy.cut()
        proxy.heal()

For finer faults, set `proxy.fault` to a function of an exchange and of `forward`, which passes
the exchange to a server and fills in the reply. It runs in the connection's thread, so it may
wait. It may call `forward` twice, change the reply, or raise `Lost`.
"""

import http.client
import itertools
import json
import socket
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Lost(ConnectionError):
    """Closes the connection without a reply."""


@dataclass
class Exchange:
    method: str
    path: str
    headers: dict
    body: bytes
    status: int | None = None
    reply_headers: dict = field(default_factory=dict)
    reply: bytes = b""
    """If it is made shorter than its stated length, the connection is cut after it."""

    @property
    def kind(self):
        """One of preview, join, sync, leave, files and deltas, or else empty."""
        parts = urlsplit(self.path).path.split("/")
        if parts[-2] == "members" and self.method == "PUT":
            return "join"
        kinds = ("preview", "sync", "leave", "files", "deltas")
        return next((part for part in parts[-2:] if part in kinds), "")

    @property
    def readiness(self):
        """What a sync reports."""
        return json.loads(self.body)["standing"] if self.kind == "sync" else {}

    @property
    def plan(self):
        """The plan in the reply to a sync, if there is one."""
        answered = self.kind == "sync" and self.status == 200
        return json.loads(self.reply).get("plan", {}) if answered else {}

    def answer(self, status, reply):
        self.reply, self.status = reply, status
        self.reply_headers["content-length"] = str(len(reply))


def no_fault(exchange, forward):
    forward(exchange)


class Proxy:
    """Sends each request to the next of its servers that takes a connection."""

    def __init__(self, *servers):
        self.servers = list(servers)
        self.fault = no_fault
        self.exchanges = []
        """All that have arrived, in order."""
        self._turns = itertools.count()
        self._open = set()
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.proxy = self
        self.url = f"http://127.0.0.1:{self._listener.server_port}{urlsplit(servers[0].url).path}"
        threading.Thread(target=self._listener.serve_forever, args=[0.05], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        self.cut()
        self._listener.shutdown()
        self._listener.server_close()

    def cut(self):
        """Break all connections, and those to come."""

        def refuse(exchange, forward):
            raise Lost

        self.fault = refuse
        self.disconnect()

    def drop(self):
        """Swallow all requests from now on: their senders hear nothing until the fault ends."""

        def swallow(exchange, forward):
            while self.fault is swallow:
                time.sleep(0.05)
            raise Lost

        self.fault = swallow
        self.disconnect()

    def delay(self, seconds):
        """Hold back each request, and then its reply."""

        def linger(exchange, forward):
            time.sleep(seconds)
            forward(exchange)
            time.sleep(seconds)

        self.fault = linger

    def heal(self):
        self.fault = no_fault

    def disconnect(self):
        """Break the connections that are open now."""
        for connection in list(self._open):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def seen(self, kind):
        return [exchange for exchange in self.exchanges if exchange.kind == kind]

    def forward(self, exchange):
        """Pass a request to a server, and put the reply into the exchange, which is returned."""
        first = next(self._turns) % len(self.servers)
        for server in self.servers[first:] + self.servers[:first]:
            with closing(http.client.HTTPConnection(urlsplit(server.url).netloc)) as connection:
                try:
                    connection.connect()
                except ConnectionRefusedError:
                    continue
                connection.request(exchange.method, exchange.path, exchange.body, exchange.headers)
                reply = connection.getresponse()
                exchange.reply = reply.read()
                exchange.reply_headers = {
                    name.lower(): value
                    for name, value in reply.getheaders()
                    if name.lower() != "transfer-encoding"
                }
                exchange.answer(reply.status, exchange.reply)
                return exchange
        raise Lost


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.proxy._open.add(self.connection)
        with suppress(OSError, http.client.HTTPException):
            super().handle()
        self.server.proxy._open.discard(self.connection)

    def relay(self):
        proxy = self.server.proxy
        size = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(size)) < size:
            raise Lost  # its sender has given it up
        exchange = Exchange(self.command, self.path, dict(self.headers), body)
        proxy.exchanges.append(exchange)
        proxy.fault(exchange, proxy.forward)
        self.send_response_only(exchange.status)
        for name, value in exchange.reply_headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(exchange.reply)
        if len(exchange.reply) < int(exchange.reply_headers["content-length"]):
            raise Lost

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


def damage(*kinds, how):
    def fault(exchange, forward):
        if forward(exchange).kind in kinds and exchange.status < 300:
            exchange.reply = how(exchange.reply)

    return fault


def flip_a_byte(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
