"""Recording concurrent reads of `current`, and checking that a group switched together.

    with recording(graph, [central, north, south], current="v1") as reads:
        with reads.switching("v2"):
            central.client.activate(graph, "v2")
    assert not reads.failed

Leaving `recording` raises AssertionError if a read broke the promise.
"""

import base64
import heapq
import http.client
import math
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from graphium.errors import Conflict, RolloutFailed
from tests.support.servers import ADMIN, eventually


@dataclass(frozen=True)
class Read:
    server: str
    start: float
    end: float
    version: str | None
    status: int = 200
    """0 if there was no answer."""


@dataclass
class Switch:
    """An activation or rollback. It may commit from `asked` on, and has done so by `done`."""

    version: str
    asked: float
    done: float = math.inf
    refused: bool = False

    def committed(self):
        self.done = time.monotonic()


def violations(reads, switches):
    """Describe every read that no order of instantaneous switches can explain.

    `switches` are in the order of their requests, and the first is the version at the start. A
    name can come back, so each read is credited to the earliest switch that could have served it.
    """
    switches = [switch for switch in switches if not switch.refused]
    known = [(switch.done, place, "it was committed") for place, switch in enumerate(switches)]
    heapq.heapify(known)
    floor, witness, found = 0, "it was current at the start", []
    for read in sorted((read for read in reads if read.version), key=lambda read: read.start):
        while known and known[0][0] < read.start:
            _, place, why = heapq.heappop(known)
            if place > floor:
                floor, witness = place, why
        places = range(floor, len(switches))
        place = next((p for p in places if switches[p].version == read.version), None)
        if place is not None and switches[place].asked <= read.end:
            heapq.heappush(known, (read.end, place, f"{read.server} had served it"))
        else:
            found.append(
                f"{read.server} served {read.version} at {read.start:.3f}, "
                f"when {switches[floor].version} was due: {witness}"
            )
    return found


class Recorder:
    """Reads each server again and again, in a thread of its own. A server has `name` and `url`."""

    def __init__(self, graph, current, pause=0.02):
        self.reads = []
        self.switches = [Switch(current, -math.inf, -math.inf)]
        self._graph, self._pause = graph, pause
        self._stopping = threading.Event()
        self._threads = []

    @property
    def failed(self):
        return [read for read in self.reads if read.version is None]

    def watch(self, server, graph=None):
        """Start to read a server, where the graph may have another name, such as a view's."""
        arguments = server, graph or self._graph
        self._threads.append(threading.Thread(target=self._read, args=arguments, daemon=True))
        self._threads[-1].start()

    def expect(self, version):
        """Call this before asking for a switch. Its outcome stays open until it is told one."""
        self.switches.append(Switch(version, time.monotonic()))
        return self.switches[-1]

    @contextmanager
    def switching(self, version):
        """Wrap a call that returns once a switch has committed, or raises that it was refused."""
        switch = self.expect(version)
        try:
            yield switch
        except (Conflict, RolloutFailed):
            switch.refused = True
            raise
        switch.committed()

    def await_reads(self, *servers, of):
        """Wait until each server has given a new read a version, or a status such as 503."""
        since, skipped, names = time.monotonic(), len(self.reads), {s.name for s in servers}

        def all_have_answered():
            new = [read for read in self.reads[skipped:] if read.start > since]
            lacking = names - {r.server for r in new if of in (r.version, r.status)}
            assert not lacking, f"no read of {of} from {lacking}; the last were {new[-6:]}"
            return True

        eventually(all_have_answered)

    def stop(self):
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def check(self):
        assert len(self.failed) < len(self.reads), "no read succeeded, so nothing was checked"
        found = violations(self.reads, self.switches)
        assert not found, f"{len(found)} reads broke the promise:\n" + "\n".join(found[:5])

    def _read(self, server, graph):
        url = urlsplit(server.url)
        path = f"{url.path}/segments/graphs/{graph}/versions/current?ids=0"
        headers = {"Authorization": "Basic " + base64.b64encode(":".join(ADMIN).encode()).decode()}
        with closing(http.client.HTTPConnection(url.netloc, timeout=60)) as connection:
            while not self._stopping.wait(self._pause):
                start, version, status = time.monotonic(), None, 0
                try:
                    connection.request("GET", path, headers=headers)
                    reply = connection.getresponse()
                    reply.read()
                    version, status = reply.getheader("Graphium-Version"), reply.status
                except (OSError, http.client.HTTPException):
                    connection.close()
                self.reads.append(Read(server.name, start, time.monotonic(), version, status))


@contextmanager
def recording(graph, servers, current, pause=0.02):
    """Read servers throughout a block, then check. `pause` is the seconds between two reads."""
    recorder = Recorder(graph, current, pause)
    for server in servers:
        recorder.watch(server)
    try:
        yield recorder
    finally:
        recorder.stop()
    recorder.check()
