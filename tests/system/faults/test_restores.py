"""The rows of the fault table about disks that are lost, restored or copied."""

import shutil
import time

import pytest

from graphium.errors import Conflict, RolloutFailed
from tests.support.rig import GRAPH, member_id
from tests.support.servers import eventually, graphium


def restore(rig, backup):
    rig.central.kill()
    shutil.rmtree(rig.central.data)
    restoring = graphium("restore", backup, "--data", rig.central.data)
    assert restoring.returncode == 0, restoring.stderr


def test_satellite_loses_its_disk(rig, north, south):
    former = member_id(south)
    with rig.recording() as reads:
        south.kill()
        shutil.rmtree(south.data)
        south.start()
        reads.await_reads(south, of=rig.old)
        assert rig.members().keys() == {former, member_id(north), member_id(south)}
        rig.request().raise_for_status()
        eventually(lambda: rig.member(north).voted and rig.member(south).voted)
        assert rig.status().activation.phase == "check"
        reads.expect(rig.new)
        rig.client.evict(GRAPH, former)
        reads.await_reads(north, south, of=rig.new)


def test_satellite_restored_central_reachable(rig, north, south, tmp_path):
    south.pause()
    shutil.copytree(south.data, tmp_path / "saved")
    south.resume()
    with rig.recording() as reads:
        rig.activate(reads)
        south.kill()
        shutil.rmtree(south.data)
        shutil.move(tmp_path / "saved", south.data)
        south.proxy.cut()  # until the satellite has had every chance to serve its old plan
        south.start()
        eventually(lambda: south.read(GRAPH, rig.old, ids=0).is_success)
        reads.await_reads(south, of=503)
        south.proxy.heal()
        reads.await_reads(north, south, of=rig.new)
    assert not rig.status().diverged


def test_two_run_ids_keep_using_one_member_id(rig, north, south, tmp_path):
    shared = member_id(south)
    south.pause()
    shutil.copytree(south.data, tmp_path / "clone")
    south.resume()
    clone = rig.site.server("satellite", "clone", data=tmp_path / "clone").start()
    eventually(lambda: clone.current(GRAPH) == rig.old)
    assert member_id(clone) == shared
    with rig.recording(rig.central, north, south, clone) as reads:

        def is_found():
            """An edit ends the open syncs, which would take 25 s each."""
            rig.central.http.put(f"metadata/graphs/{GRAPH}/versions/v1/description/edited")
            return rig.members()[shared].fault

        assert "share its member id" in eventually(is_found)
        with pytest.raises(RolloutFailed, match="two satellites share its member id"):
            rig.activate(reads)
        rig.client.evict(GRAPH, shared)
        eventually(lambda: len(rig.members()) == 3)
        assert rig.members().keys() == {member_id(each) for each in (north, south, clone)}
        rig.activate(reads)
        reads.await_reads(north, south, clone, of=rig.new)
    clone.kill()


def test_central_restored(rig, north, south, tmp_path):
    assert rig.central.cli("backup", tmp_path / "backup.tar").returncode == 0
    lost_id = member_id(south)
    with rig.recording(north, south) as reads:
        rig.client.evict(GRAPH, lost_id)
        eventually(lambda: member_id(south) != lost_id and len(rig.members()) == 2)
        rig.activate(reads)
        reads.await_reads(north, south, of=rig.new)

        restore(rig, tmp_path / "backup.tar")
        rig.central.start()
        eventually(lambda: len(rig.members()) == 3)
        assert (rig.status().diverged, rig.status().current) == (True, rig.old)
        eventually(lambda: "lost history" in (north.subscription(GRAPH).problem or ""))
        reads.await_reads(north, south, of=rig.new)
        with pytest.raises(Conflict, match="lost history"):
            rig.client.rollback(GRAPH)
        with pytest.raises(Conflict, match="lost history"):
            rig.client.update(GRAPH, activate=True)
        publishing = f"metadata/graphs/{GRAPH}/versions/{rig.new}/state/PUBLISH"
        assert rig.central.http.put(publishing).status_code == 409

        rig.request(rig.old).raise_for_status()
        reads.await_reads(north, south, of=503)  # the repair waits for the member that is no more
        with pytest.raises(Conflict, match="repair cannot be cancelled"):
            rig.client.cancel(GRAPH)
        reads.expect(rig.old)
        rig.client.evict(GRAPH, lost_id)
        reads.await_reads(north, south, of=rig.old)
    assert not rig.status().diverged


def test_central_restored_after_every_lease_in_the_backup_has_run_out(rig, tmp_path):
    rig.client.set_group(GRAPH, "all", 3)
    for member in rig.members():
        rig.client.evict(GRAPH, member)
    rig.reset()
    rig.client.backup(tmp_path / "backup.tar")
    long_overdue = time.monotonic() + 9
    with rig.recording(*rig.satellites) as reads:
        rig.activate(reads)
        reads.await_reads(*rig.satellites, of=rig.new)
        restore(rig, tmp_path / "backup.tar")
        eventually(lambda: time.monotonic() > long_overdue)
        rig.central.start()
        eventually(lambda: rig.status().diverged)
        rig.client.activate(GRAPH, rig.new)
        reads.await_reads(*rig.satellites, of=rig.new)
    rig.client.set_group(GRAPH, "all", None)
    for member in rig.members():
        rig.client.evict(GRAPH, member)
