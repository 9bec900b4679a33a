"""The rows of the fault table about processes that die."""

import pytest

from graphium.errors import RolloutFailed
from tests.support.proxy import Lost
from tests.support.rig import GRAPH, is_vote
from tests.support.servers import eventually


def test_member_dead_before_activation(rig, north, south):
    with rig.restarted(rig.central, check_timeout=2):
        south.kill()
        with rig.recording(rig.central, north) as reads:
            with pytest.raises(RolloutFailed, match=r"south [^;]*that it has the version"):
                rig.activate(reads)
            reads.await_reads(north, of=rig.old)
        assert not reads.failed
        assert "hold" not in {sync.plan.get("phase") for sync in north.proxy.exchanges}
    rig.reset()
    with rig.recording() as reads:
        rig.activate(reads)
        reads.await_reads(north, south, of=rig.new)


def test_member_dies_in_hold_before_voting(rig, north, south):
    def die(exchange, forward):
        if forward(exchange).plan.get("phase") == "hold":
            south.kill()

    with rig.restarted(rig.central, hold_timeout=2), rig.recording() as reads:
        south.proxy.fault = die
        with pytest.raises(RolloutFailed, match=r"south [^;]*ready to switch"):
            rig.activate(reads)
        reads.await_reads(rig.central, north, of=rig.old)


def test_member_killed_after_voting_restarts_without_contact(rig, north, south):
    with rig.recording() as reads:
        switch = reads.expect(rig.new)
        rig.start_until("hold", north)
        eventually(lambda: rig.member(south).voted)
        south.kill()
        south.proxy.cut()
        north.proxy.heal()
        assert rig.outcome() is None
        switch.committed()
        with rig.restarted(south, start_timeout=0):
            refusal = south.read(GRAPH, ids=0)
            assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "1")
            assert f"whether {rig.new} is now current" in refusal.text
            assert south.read(GRAPH, rig.old, ids=0).is_success
            south.proxy.heal()
            reads.await_reads(north, south, of=rig.new)


@pytest.mark.parametrize("phase", ["idle", "check"])
def test_central_down_while_idle_or_in_check(rig, north, south, phase):
    with rig.recording() as reads:
        if phase == "check":
            rig.start_until("check", south)
        rig.central.kill()
        with rig.restarted(south, start_timeout=1):
            reads.await_reads(north, south, of=rig.old)
            eventually(lambda: "cannot reach" in (south.subscription(GRAPH).problem or ""))
    assert "north" not in {read.server for read in reads.failed}


def test_central_dies_in_hold(rig, north, south):
    with rig.recording() as reads:
        rig.start_until("hold", south)
        eventually(lambda: rig.member(north).voted)
        rig.central.kill()
        south.proxy.heal()
        reads.await_reads(north, south, of=503)
        reads.expect(rig.new)
        rig.central.start()
        reads.await_reads(rig.central, north, south, of=rig.new)


def test_central_dies_just_after_commit(rig, north, south):
    def die_on_commit(exchange, forward):
        vote = is_vote(south.proxy, exchange, "hold")
        forward(exchange)
        if vote:
            rig.central.kill()
            raise Lost

    with rig.recording() as reads:
        rig.start_until("hold", south)
        eventually(lambda: rig.member(north).voted)
        north.proxy.cut()
        switch = reads.expect(rig.new)
        south.proxy.fault = die_on_commit
        rig.central.process.wait(60)
        switch.committed()
        reads.await_reads(north, south, of=503)
        north.proxy.heal()
        south.proxy.heal()
        rig.central.start()
        reads.await_reads(rig.central, north, south, of=rig.new)


def test_a_satellite_subscribes_by_its_options_before_the_central_starts(rig):
    rig.central.kill()
    early = rig.launch("early", central_url=rig.central.url).wait_until_up()
    eventually(lambda: "cannot reach" in early.subscription(GRAPH).problem)
    assert (early.current(GRAPH), early.http.get("ready").status_code) == (503, 503)
    rig.central.start()
    eventually(lambda: early.current(GRAPH) == rig.old)
    assert early.http.get("ready").is_success
    early.kill()
