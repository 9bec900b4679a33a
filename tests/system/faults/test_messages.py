"""The rows of the fault table about messages and membership."""

import copy
import json
import random
import secrets
import threading

import pytest

from graphium.errors import Conflict
from tests.support import launchers
from tests.support.proxy import Lost
from tests.support.rig import GRAPH, member_id
from tests.support.servers import SUBSCRIBER, eventually


def rejoin(rig, satellite):
    former = member_id(satellite)
    rig.client.evict(GRAPH, former)
    eventually(lambda: member_id(satellite) != former)


@pytest.fixture
def leased(rig, south):
    """South, with a lease of three seconds."""
    rig.client.set_group(GRAPH, "all", 3)
    rejoin(rig, south)
    rig.reset()
    yield south
    rig.client.set_group(GRAPH, "all", None)
    rig.reset()
    rejoin(rig, south)


def test_message_lost_repeated_or_reordered(rig):
    def garble(seed):
        dice, past = random.Random(seed), []

        def fault(exchange, forward):
            fate = dice.choice(["lost", "reply lost", "repeated", "old request", "old reply", ""])
            if fate == "lost":
                raise Lost
            if past and fate == "old request":
                forward(without_wait(dice.choice(past)))
            if fate == "repeated":
                forward(without_wait(exchange))
            forward(exchange)
            if exchange.plan:
                past.append(copy.deepcopy(exchange))
            if fate == "reply lost":
                raise Lost
            if past and fate == "old reply":
                exchange.answer(200, dice.choice(past).reply)

        return fault

    for seed, satellite in enumerate(rig.satellites):
        satellite.proxy.fault = garble(seed)
    with rig.recording() as reads:
        for version in [rig.new, rig.old] * 3:
            rig.activate(reads, version)
            reads.await_reads(*rig.satellites, of=version)
    assert not rig.status().diverged


def without_wait(sync):
    again = copy.deepcopy(sync)
    again.body = json.dumps(json.loads(sync.body) | {"wait": 0}).encode()
    again.headers["Content-Length"] = str(len(again.body))
    return again


def test_vote_from_an_aborted_attempt_arrives_during_the_retry(rig, north, south):
    with rig.recording() as reads:
        late = rig.start_until("hold", south)
        rig.client.cancel(GRAPH)
        rig.start_until("hold", south)
        eventually(lambda: rig.member(north).voted)
        assert south.proxy.forward(without_wait(late)).status == 200
        assert rig.status().activation.phase == "hold"
        assert not rig.member(south).voted
        rig.client.cancel(GRAPH)
        south.proxy.heal()
        reads.await_reads(north, south, of=rig.old)


def test_second_activation_or_deleting_a_current_or_next_version(rig, south):
    with rig.recording() as reads:
        switch = reads.expect(rig.new)
        rig.start_until("check", south)
        running = rig.status().activation
        assert rig.request(rig.old).status_code == 409
        for version in (rig.old, rig.new):
            with pytest.raises(Conflict, match="cannot be deleted"):
                rig.client.delete(GRAPH, version)
        assert rig.request(rig.new).json()["id"] == running.id
        south.proxy.heal()
        assert rig.outcome() is None
        switch.committed()
        epoch = rig.status().epoch
        rig.client.activate(GRAPH, rig.new)
        assert rig.status().epoch == epoch


def test_join_races_with_commit(rig, north, south):
    """South previews the old version, and its join arrives in the hold and then after it."""
    previewed, member_state = threading.Event(), threading.Event()

    def delay_join(exchange, forward):
        if exchange.kind == "join":
            previewed.set()
            member_state.wait(60)
        forward(exchange)

    south.proxy.fault = delay_join
    rejoin(rig, south)
    assert previewed.wait(60)
    with rig.recording() as reads:
        switch = reads.expect(rig.new)
        rig.start_until("hold", north)
        member_state.set()
        eventually(lambda: any(join.status == 409 for join in south.proxy.seen("join")))
        north.proxy.heal()
        assert rig.outcome() is None
        switch.committed()
        reads.await_reads(north, south, of=rig.new)
    assert rig.old not in {read.version for read in reads.reads if read.server == "south"}


def test_leave_lost(rig, north, south):
    member = member_id(south)
    with rig.recording() as reads:
        south.proxy.cut()
        south.client.unsubscribe(GRAPH)
        assert south.current(GRAPH) == 404
        assert member in rig.members()
        south.proxy.heal()
        eventually(lambda: member not in rig.members())
        rig.activate(reads)
        south.subscribe(GRAPH, south.proxy)
        reads.await_reads(north, south, of=rig.new)


def test_partitioned_member_evicted(rig, north, south):
    former = member_id(south)
    south.proxy.drop()
    with rig.recording(rig.central, north) as reads:
        switch = reads.expect(rig.new)
        rig.request().raise_for_status()
        rig.client.evict(GRAPH, "south")
        assert rig.outcome() is None
        switch.committed()
        assert south.current(GRAPH) == rig.old  # which only a lease would prevent
        south.proxy.heal()
        eventually(lambda: member_id(south) != former)
        reads.watch(south)
        reads.await_reads(north, south, of=rig.new)


def test_late_join_for_a_removed_id(rig, south):
    def join(member):
        route, who = f"graphs/{GRAPH}/members/{member}", {"name": "south", "group": "all"}
        return rig.central.http.put(route, json=who, auth=SUBSCRIBER).status_code

    evicted, overtaken = member_id(south), secrets.token_hex(16)
    with rig.recording() as reads:
        rejoin(rig, south)
        leave = rig.central.http.post(f"graphs/{GRAPH}/members/{overtaken}/leave", auth=SUBSCRIBER)
        assert (leave.status_code, join(evicted), join(overtaken)) == (204, 410, 410)
        reads.await_reads(south, of=rig.old)
    assert not {evicted, overtaken} & rig.members().keys()


def test_lease_expires(rig, north, leased):
    member = member_id(leased)
    with rig.recording() as reads:
        leased.proxy.drop()
        rig.activate(reads)  # it waits for the member's removal, and south is read throughout
        assert member not in rig.members()
        assert leased.current(GRAPH) == 503
        assert leased.read(GRAPH, rig.old, ids=0).is_success
        leased.proxy.heal()
        reads.await_reads(north, leased, of=rig.new)
    assert "expire" in [entry.action for entry in rig.client.audit(GRAPH)]


def test_satellite_clock_wrong(rig, north, leased):
    with rig.restarted(leased, launchers.command(launchers.wild_clock)):
        rig.reset()
        with rig.recording() as reads:
            rig.activate(reads)
            reads.await_reads(north, leased, of=rig.new)
            leased.proxy.cut()
            rig.activate(reads, rig.old)
            reads.await_reads(leased, of=503)


def test_two_satellites_one_name(rig, north, south):
    with rig.restarted(south, name="north"):
        rejoin(rig, south)
        rig.reset()
        assert [member.name for member in rig.members().values()] == ["north", "north"]
        with pytest.raises(Conflict, match="2 members are named north"):
            rig.client.evict(GRAPH, "north")
        with rig.recording() as reads:
            rig.activate(reads)
            reads.await_reads(north, south, of=rig.new)
        rig.client.evict(GRAPH, member_id(south))


def test_same_graph_name_from_a_second_central(rig, north):
    other = rig.site.central("other")
    other.client.import_version(rig.towns["v3"], GRAPH, "theirs")
    other.client.activate(GRAPH, "theirs")
    with rig.recording() as reads:
        with pytest.raises(Conflict, match="already comes from"):
            north.subscribe(GRAPH, other)
        north.subscribe("other_roads", other, central_graph=GRAPH)
        assert eventually(lambda: north.current("other_roads") == "theirs")
        reads.await_reads(north, of=rig.old)
    north.client.unsubscribe("other_roads")
    other.kill()
