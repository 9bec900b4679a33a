"""Promise 1 through many activations, with one worker and with several."""

import itertools
from contextlib import closing

import pytest

from tests.support import launchers
from tests.support.reads import recording
from tests.support.rig import GRAPH, PATIENT, Rig, member_id
from tests.support.servers import eventually


@pytest.fixture(scope="module")
def shared_rig(shared_site, towns):
    with closing(Rig(shared_site, towns, [shared_site.central(workers=2, **PATIENT)])) as rig:
        rig.satellites.append(rig.launch("north", workers=2, gate_timeout=120))
        rig.satellites.append(rig.launch("south", gate_timeout=120))
        yield rig.add("canary", group="canaries", gate_timeout=120)


def switch_back_and_forth(rig, times):
    """South hears of everything late. Many connections spread the reads over all workers."""
    rig.satellites[1].proxy.delay(0.04)
    servers = [rig.central, *rig.satellites]
    with recording(GRAPH, servers + servers[:2] * 2, rig.old) as reads:
        for turn, version in zip(range(times), itertools.cycle([rig.new, rig.old])):
            if turn % 4 == 1:
                with reads.switching(version):
                    rig.client.rollback(GRAPH)
            else:
                rig.activate(reads, version)
            reads.await_reads(*servers, of=version)
    return reads


def syncing_worker(satellite):
    """The one that has a connection to the central."""
    port = int(satellite.proxy.url.split(":")[2].split("/")[0])

    def syncs(worker):
        return any(each.raddr and each.raddr.port == port for each in worker.net_connections())

    return eventually(lambda: next(filter(syncs, satellite.children()), None))


def test_no_read_fails_or_is_stale_through_repeated_activations(rig):
    assert not switch_back_and_forth(rig, 12).failed


def test_the_same_check_fails_without_the_hold(rig, south):
    with rig.restarted(south, launchers.command(launchers.no_hold)):
        rig.reset()
        with pytest.raises(AssertionError, match=r"broke the promise:\nsouth served"):
            switch_back_and_forth(rig, 6)


def test_a_canary_goes_first_and_the_rest_follow(rig, north, south):
    canary = rig.satellites[2]
    with rig.recording(canary) as first, rig.recording(rig.central, north, south) as rest:
        with first.switching(rig.new):
            rig.client.activate(GRAPH, rig.new, "canaries")
        first.await_reads(canary, of=rig.new)
        rest.await_reads(rig.central, north, south, of=rig.old)
        rig.activate(rest)
        rest.await_reads(rig.central, north, south, of=rig.new)
    assert not first.failed + rest.failed


def test_several_workers_and_the_syncing_worker_killed(rig, north):
    member, worker = member_id(north), syncing_worker(north)
    with rig.recording() as reads:
        switch = reads.expect(rig.new)
        rig.start_until("hold", rig.satellites[1])
        worker.kill()
        rig.satellites[1].proxy.heal()
        assert rig.outcome() is None
        switch.committed()
        rig.activate(reads, rig.old)
        reads.await_reads(*rig.satellites, of=rig.old)
    assert syncing_worker(north).pid != worker.pid
    assert rig.members()[member].fault is None
