"""The rows of the fault table about replicas of the central, on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.backends import options_for
from tests.support.proxy import Lost
from tests.support.rig import GRAPH, PATIENT, Rig, is_vote
from tests.support.servers import checked_site, eventually


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory, towns):
    with (
        options_for("postgresql") as options,
        checked_site(tmp_path_factory.mktemp("site")) as site,
    ):
        replicas = [site.central(name, **options, **PATIENT) for name in ("first", "second")]
        with closing(Rig(site, towns, replicas)) as rig:
            yield rig.add("north", "south")


def test_replicas_race_to_commit_and_abort(rig, north, south):
    """The last vote goes to one replica while a cancellation goes to the other."""
    first, second = rig.centrals
    for _ in range(4):
        with rig.recording() as reads, ThreadPoolExecutor() as pool:
            switch = reads.expect(rig.new)
            vote = rig.start_until("hold", south)
            eventually(lambda: rig.member(north).voted)
            attempt = rig.status().activation.id
            route = vote.path.removeprefix("/graphium/api/")
            voting = pool.submit(
                first.http.post, route, content=vote.body, headers=vote.headers, auth=None
            )
            cancelling = pool.submit(second.http.delete, f"graphs/{GRAPH}/activation")
            assert voting.result().status_code == 200
            switch.refused = {204: True, 409: False}[cancelling.result().status_code]
            south.proxy.heal()
            for replica in rig.centrals:
                outcome = replica.client.fleet(GRAPH).outcome
                assert (outcome.activation.id, bool(outcome.refusal)) == (attempt, switch.refused)
            reads.await_reads(
                first, second, north, south, of=rig.old if switch.refused else rig.new
            )
        actions = [entry.action for entry in rig.client.audit(GRAPH, limit=3)]
        ends = [each for each in actions[: actions.index("start activation")] if each != "cancel"]
        assert ends == ["abort activation" if switch.refused else "commit activation"]
        rig.reset()


def test_central_dies_in_hold_and_a_replica_settles_it(rig, north, south):
    with rig.recording() as reads:
        rig.start_until("hold", south)
        reads.await_reads(north, south, of=503)
        rig.central.kill()
        reads.expect(rig.new)
        south.proxy.heal()
        reads.await_reads(rig.centrals[1], north, south, of=rig.new)


def test_central_dies_just_after_commit_and_a_replica_tells_of_it(rig, north, south):
    first, second = rig.centrals

    def die_on_commit(exchange, forward):
        vote = is_vote(south.proxy, exchange, "hold")
        forward(exchange)
        if vote and first.process.poll() is None:
            first.kill()
            south.proxy.servers = [first, second]
            raise Lost

    with rig.recording() as reads:
        rig.start_until("hold", south)
        eventually(lambda: rig.member(north).voted)
        switch = reads.expect(rig.new)
        south.proxy.servers, south.proxy.fault = [first], die_on_commit
        first.process.wait(60)
        switch.committed()
        reads.await_reads(second, north, south, of=rig.new)


def test_a_replica_enforces_the_deadline_of_one_that_has_died(rig, north, south):
    first, second = rig.centrals
    with rig.restarted(first, hold_timeout=3), rig.restarted(second, hold_timeout=3):
        with rig.recording() as reads:
            rig.start_until("hold", south)
            first.kill()
            eventually(lambda: not second.client.fleet(GRAPH).activation)
            south.proxy.heal()
            reads.await_reads(second, north, south, of=rig.old)
        assert "ready to switch" in second.client.fleet(GRAPH).outcome.refusal
