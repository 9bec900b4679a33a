"""A central that shards RDF over a Dask cluster."""

import os
import signal

import pytest

from graphium.analysis.cluster import connected
from graphium.analysis.query.dialect import ask
from graphium.analysis.query.postings import Postings
from graphium.rdf.loading import load
from tests.support.queries import DIRECTOR, FILMS, predicates_held, saved
from tests.support.servers import eventually


def test_a_server_spreads_its_shards_again_when_a_worker_is_lost(own_scheduler, site, tmp_path):
    central, path = site.central(query_scheduler=own_scheduler), saved(tmp_path, FILMS)
    central.client.import_version(path, "films", "v1")
    right = ask(Postings(load([path])), DIRECTOR)
    assert central.client.query("films", DIRECTOR, "v1") == right
    with connected(own_scheduler) as client:
        holdings, pids = client.run(predicates_held), client.run(os.getpid)
    os.kill(next(pids[each] for each in holdings if "_xid_" in holdings[each]), signal.SIGKILL)

    def answers():
        reply = central.http.post("query/graphs/films/versions/v1", content=DIRECTOR)
        assert reply.status_code in (200, 503) or pytest.fail(reply.text)
        return reply.is_success and reply.json()

    assert eventually(answers) == right
