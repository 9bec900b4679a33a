"""Reading `current` from every server throughout a run, and comparing the segments."""

import base64
import http.client
import json
import time
from contextlib import closing
from random import Random
from urllib.parse import urlsplit

from tests.support.chaos.fleet import GRAPH
from tests.support.reads import Read
from tests.support.servers import ADMIN

_PAUSE = 0.05
_LOGIN = {"Authorization": "Basic " + base64.b64encode(":".join(ADMIN).encode()).decode()}


def read_until(done, server, journal, reads, wrong):
    """Add each read to `reads`, and to `wrong` if it is not what its version should hold."""
    url, chance = urlsplit(server.url), Random(server.name)
    path = f"{url.path}/segments/graphs/{GRAPH}/versions/current"
    with closing(http.client.HTTPConnection(url.netloc, timeout=60)) as connection:
        while not done.wait(chance.uniform(0, 2 * _PAUSE)):
            ids = sorted({journal.ids[0], *chance.sample(journal.ids, 4)})
            start, version, status = time.monotonic(), None, 0
            try:
                connection.request("GET", f"{path}?ids={','.join(map(str, ids))}", headers=_LOGIN)
                reply = connection.getresponse()
                body = reply.read()
                version, status = reply.getheader("Graphium-Version"), reply.status
            except (OSError, http.client.HTTPException):
                connection.close()
            reads.append(read := Read(server.name, start, time.monotonic(), version, status))
            if status not in (0, 503) and not (version and _is_right(body, version, ids, journal)):
                wrong.append(f"{read}: {body[:200]!r}")


def _is_right(body, version, ids, journal):
    found, expected = json.loads(body), journal.expected[version]
    segments = [expected[id] for id in ids if id in expected]
    return (found["graphVersionMetadata"]["version"], found["waysegment"]) == (version, segments)
