"""Hooks on real satellites, with the rows of the fault table that are about them."""

import shlex
import sys
from contextlib import closing, suppress

import psutil
import pytest
from pydantic import ValidationError

from graphium.errors import RolloutFailed
from graphium.fleet.messages import MAX_OUTPUT_LENGTH
from satellite_server.settings import SatelliteSettings
from tests.support.rig import GRAPH, Rig
from tests.support.servers import ADMIN, SUBSCRIBER, eventually

SCRIPT = """
cd "$(dirname "$0")"
echo "$1 $GRAPHIUM_VERSION ${GRAPHIUM_EPOCH-0}" >>calls
if [ -e "$1" ]; then . "./$1"; fi
case $1 in
stage) echo "$GRAPHIUM_VERSION" >"$GRAPHIUM_WORK/built" ;;
switch) cp "$GRAPHIUM_WORK/built" serving.new && mv serving.new serving ;;
esac
"""
HANG = "(trap '' TERM; exec sleep 600) & echo $$ $! >pids.new; mv pids.new pids; wait"


class Engine:
    """Stands beside a satellite, and does what a test tells it to before each step."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "hook.sh").write_text(SCRIPT)
        self.options = {
            f"{step}_hook": shlex.join(["sh", str(folder / "hook.sh"), step])
            for step in ("stage", "switch")
        }

    def before(self, step, commands):
        (self.folder / "next").write_text(commands)
        (self.folder / "next").replace(self.folder / step)

    def read(self, name):
        with suppress(FileNotFoundError):
            return (self.folder / name).read_text().strip()
        return ""

    def calls(self, step):
        calls = (line.split() for line in self.read("calls").splitlines())
        return [(version, int(epoch)) for name, version, epoch in calls if name == step]

    def hanging(self):
        """Wait for HANG, and return its processes."""
        pids = eventually(lambda: self.read("pids")).split()
        (self.folder / "pids").unlink()
        return list(map(int, pids))

    def reset(self):
        for name in ("stage", "switch", "pids"):
            (self.folder / name).unlink(missing_ok=True)


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture(scope="module")
def shared_rig(shared_site, towns):
    with closing(Rig(shared_site, towns)) as rig:
        for name in ("north", "south"):
            engine = Engine(shared_site.folder / f"{name}'s $(engine)")
            rig.satellites.append(rig.launch(name, **engine.options))
            rig.satellites[-1].engine = engine
        rig.reset()
        yield rig


@pytest.fixture
def rig(shared_rig):
    for satellite in shared_rig.satellites:
        satellite.engine.reset()
    shared_rig.reset()
    eventually(lambda: serving(shared_rig) == [shared_rig.old] * 2)
    eventually(lambda: shared_rig.client.await_consumers(GRAPH) == [])
    return shared_rig


@pytest.fixture
def north(rig):
    return rig.satellites[0]


def serving(rig):
    return [satellite.engine.read("serving") for satellite in rig.satellites]


def hooks_of(rig, satellite):
    return next(each for each in rig.member(satellite).consumers if each.name == "hooks")


def unstage(satellite, version):
    """Lose a file that the stage hook has made, so that the next check runs it again."""
    (built,) = satellite.data.glob(f"staged/*/{version}/built")
    built.unlink()


def test_a_version_is_staged_once_and_switched_to_in_order(rig, north):
    before = len(north.engine.calls("switch"))
    with rig.recording() as reads:
        for version in (rig.new, rig.old):
            rig.activate(reads, version)
            assert rig.client.await_consumers(GRAPH) == []
            assert serving(rig) == [version] * 2
    assert sorted(version for version, _ in north.engine.calls("stage")) == ["v1", "v2"]
    (first, early), (second, late) = north.engine.calls("switch")[before:]
    assert (first, second) == (rig.new, rig.old)
    assert early < late == rig.status().epoch


def test_a_hook_gets_its_version_as_data_and_no_secret(rig, north):
    count = "import os, pyarrow; f = pyarrow.ipc.open_file(os.environ['GRAPHIUM_SEGMENTS'])"
    count = shlex.join([sys.executable, "-c", f"{count}; print(len(f.read_all()))"])
    link = 'readlink "$GRAPHIUM_ATTACHMENTS/../current"'
    north.engine.before("switch", f"env >environment; {link} >link; {count} >count")
    rig.client.activate(GRAPH, rig.new)
    rig.client.await_consumers(GRAPH)

    environment = north.engine.read("environment")
    names = {line.partition("=")[0] for line in environment.splitlines()}
    ours = {name.removeprefix("GRAPHIUM_") for name in names if name.startswith("GRAPHIUM_")}
    assert ours == {"GRAPH", "VERSION", "EPOCH", "ATTACHMENTS", "SEGMENTS", "WORK"}
    assert "PATH" in names
    assert ADMIN[1] not in environment
    assert SUBSCRIBER[1] not in environment
    assert north.engine.read("link") == rig.new
    assert int(north.engine.read("count")) == rig.client.metadata(GRAPH).segments_count


def test_stage_fails(rig, north):
    unstage(north, rig.new)
    north.engine.before("stage", r"seq 100000; printf '1%%\r\033[31mno \377room\a\n' >&2; exit 3")
    with rig.recording() as reads:
        with pytest.raises(RolloutFailed, match=r"north .*status 3: no �room$"):
            rig.client.activate(GRAPH, rig.new)
        assert serving(rig) == [rig.old] * 2
        (output,) = hooks_of(rig, north).output
        assert (output.step, output.version, output.failed) == ("stage", rig.new, True)
        assert output.text.endswith("99999\n100000\nno �room")
        assert len(output.text) <= MAX_OUTPUT_LENGTH
        assert not reads.failed

        north.engine.reset()
        rig.activate(reads)
    eventually(lambda: serving(rig) == [rig.new] * 2)
    assert not hooks_of(rig, north).output


def test_switch_fails(rig, north):
    north.engine.before("switch", "echo the engine is down; exit 1")
    with rig.recording() as reads, reads.switching(rig.new):
        done = rig.central.cli("activate", GRAPH, rig.new)
    assert done.returncode == 3
    assert "Not switched yet: north" in done.stderr
    assert rig.status().states[rig.new] == "ACTIVE"
    assert (north.current(GRAPH), serving(rig)) == (rig.new, [rig.old, rig.new])
    hooks = hooks_of(rig, north)
    assert (hooks.current, hooks.behind) == (rig.old, True)
    assert hooks.error.endswith("exited with status 1: the engine is down")

    north.engine.reset()
    eventually(lambda: not hooks_of(rig, north).behind)
    assert (serving(rig), hooks_of(rig, north).error) == ([rig.new] * 2, None)


def test_a_rollback_undoes_a_switch_that_failed_halfway(rig, north):
    north.engine.before("switch", f"[ $GRAPHIUM_VERSION = {rig.old} ] || {{ : >serving; exit 1; }}")
    rig.client.activate(GRAPH, rig.new)
    assert len(rig.client.await_consumers(GRAPH)) == 1
    rig.client.rollback(GRAPH)
    assert rig.client.await_consumers(GRAPH) == []
    assert serving(rig) == [rig.old] * 2


def test_switch_is_interrupted(rig, north):
    north.engine.before("switch", HANG)
    rig.client.activate(GRAPH, rig.new)
    hanging, staged = north.engine.hanging(), north.engine.calls("stage")
    north.kill()
    eventually(lambda: not any(map(is_alive, hanging)))
    assert (rig.status().states[rig.new], serving(rig)[0]) == ("ACTIVE", rig.old)

    north.engine.reset()
    north.start()
    eventually(lambda: serving(rig) == [rig.new] * 2)
    assert north.engine.calls("stage") == staged


def test_no_switch_before_the_commit(rig, north):
    before = north.engine.calls("switch")
    rig.start_until("hold", north)
    rig.client.cancel(GRAPH)
    rig.reset()
    assert north.engine.calls("switch") == before


def test_a_stage_gives_way_to_an_activation_and_ends_with_its_version(rig, north):
    rig.client.activate(GRAPH, rig.new)  # with both in the history, a third pushes neither out
    rig.client.import_version(rig.towns["v3"], GRAPH, "v3")
    north.engine.before("stage", f"echo building; {HANG}")
    rig.central.http.put(f"metadata/graphs/{GRAPH}/versions/v3/state/PUBLISH").raise_for_status()
    first = north.engine.hanging()
    eventually(lambda: [each.text for each in hooks_of(rig, north).output] == ["building"])
    assert rig.status().states["v3"] == "PUBLISH"

    rig.client.rollback(GRAPH)
    eventually(lambda: not any(map(is_alive, first)))
    second = north.engine.hanging()
    rig.client.delete(GRAPH, "v3")
    eventually(lambda: not any(map(is_alive, second)))
    eventually(lambda: not list(rig.site.folder.glob("*/staged/*/*v3*")))
    eventually(lambda: serving(rig) == [rig.old] * 2)


def test_a_successful_switch_may_leave_a_server_running(rig, north):
    north.engine.before("switch", "sleep 600 & echo $! >pids")
    rig.client.activate(GRAPH, rig.new)
    assert rig.client.await_consumers(GRAPH) == []
    (server,) = north.engine.hanging()
    assert is_alive(server)
    psutil.Process(server).kill()


def test_a_running_stage_keeps_putting_off_the_checks_deadline(rig, north):
    unstage(north, rig.new)
    north.engine.before("stage", "while [ -e stage ]; do sleep 0.2; done")
    rig.request().raise_for_status()
    eventually(lambda: getattr(rig.member(north).activity, "step", "") == "running the stage hook")
    eventually(lambda: rig.member(rig.satellites[1]).voted)
    deadline = rig.status().activation.deadline
    eventually(lambda: rig.status().activation.deadline > deadline + 1.5)
    north.engine.reset()
    assert rig.outcome() is None


def test_stage_passes_its_time_limit(rig, north):
    with rig.restarted(north, stage_timeout=1):
        north.engine.before("stage", HANG)
        unstage(north, rig.new)
        rig.request().raise_for_status()
        hanging = north.engine.hanging()
        assert "stopped after its limit of 1 s" in rig.outcome()
        eventually(lambda: not any(map(is_alive, hanging)))
        assert serving(rig) == [rig.old] * 2


@pytest.mark.parametrize("command", ["no-such-program --help", " ", "sh 'unclosed"])
def test_a_hook_that_cannot_run_is_refused_at_the_start(command, tmp_path):
    with pytest.raises(ValidationError, match="stage_hook"):
        SatelliteSettings(data=tmp_path, name="north", stage_hook=command)
