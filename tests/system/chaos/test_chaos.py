"""A short chaos run, and proof that each of its checks can fail."""

import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.chaos.faults import FAULTS
from tests.support.chaos.fleet import running_fleet
from tests.support.chaos.journal import Journal
from tests.support.chaos.run import Run


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with running_fleet(tmp_path_factory.mktemp("chaos")) as fleet:
        yield fleet
    for name, log in fleet.site.logs().items():
        assert "Traceback" not in log, f"{name}:\n{log}"


@pytest.fixture(scope="module")
def journal(fleet):
    return Journal(fleet)


@contextmanager
def broken(satellite, rule):
    def restart(command):
        satellite.kill()
        satellite.command = command
        satellite.start()

    sound, satellite.environment["BROKEN_RULE"] = satellite.command, rule
    restart([sys.executable, "-P", str(Path(__file__).with_name("broken_satellite.py"))])
    try:
        yield
    finally:
        restart(sound)


def test_the_promise_holds_under_every_kind_of_fault(fleet, journal):
    def enough(record):
        kinds = {kind for kind, _ in record.faults}
        return record.commits >= 30 and len(kinds) == len(FAULTS)

    record = Run(fleet, journal, seed=1).until(enough)
    assert record.stale() == []
    assert record.wrong == []
    assert journal.lost == set()
    assert journal.patched.intersection(journal.rotation)
    assert len({read.server for read in record.reads if read.version}) == len(fleet.servers)


def test_a_satellite_that_serves_through_the_hold_is_caught(fleet, journal):
    culprit = fleet.satellites[0]
    with broken(culprit, "serve_through_the_hold"):
        run = Run(fleet, journal, seed=2, stormy=False)
        fleet.links[culprit].delay(0.15)  # it hears of each commit after the others
        record = run.until(lambda record: record.stale() or record.commits > 50)
        fleet.links[culprit].fault = fleet.relay
    assert any(stale.startswith(f"{culprit.name} served") for stale in record.stale())


def test_segments_of_another_version_are_caught(fleet, journal):
    culprit = fleet.satellites[0]
    with broken(culprit, "keep_the_first_segments"):
        run = Run(fleet, journal, seed=3, stormy=False)
        with pytest.raises(AssertionError, match=f"on {culprit.name}"):
            run.until(lambda record: record.wrong or record.commits > 50)
    assert run.record.wrong


def test_an_import_that_has_left_the_store_is_caught(fleet):
    journal = Journal(fleet, prefix="lost")
    before = set(fleet.store.iterdir())
    journal.import_version()
    (version,) = journal.kept
    journal.audit(version)
    assert not journal.lost
    for path in set(fleet.store.iterdir()) - before:
        path.unlink()
    journal.audit(version)
    assert journal.lost == {version}
