"""The OSRM tutorial as it is written, with a real OSRM on two months of Andorra."""

import contextlib
import os
import re
import signal
import subprocess
import sysconfig

from tests.support.installed import shell_blocks
from tests.support.needs import ROOT, lacking, program, real_data
from tests.support.servers import clean_environment, reserve_port

TUTORIAL = ROOT / "tutorial/osrm"


def with_own_shared_memory():
    """OSRM's shared memory outlives its processes, and has one name on the whole machine."""
    mount = 'mount -t tmpfs none /dev/shm && exec "$@"'
    command = [program("unshare"), "--map-root-user", "--mount", "--ipc", "sh", "-c", mount, "sh"]
    if subprocess.run([*command, "true"], check=False).returncode:
        lacking("the right to make namespaces for mounts and shared memory")
    return command


def test_two_osrm_servers_switch_together_or_not_at_all(tmp_path):
    program("curl")
    variables = {
        "OSRM_PYTHON": os.environ.get("GRAPHIUM_TEST_OSRM_PYTHON")
        or lacking("a Python with osrm-bindings, named by GRAPHIUM_TEST_OSRM_PYTHON"),
        "HOOKS": TUTORIAL,
        "JULY": real_data("osm/series/andorra-2016-07-01.osm.pbf"),
        "AUGUST": real_data("osm/series/andorra-2016-08-01.osm.pbf"),
        "PATH": f"{sysconfig.get_path('scripts')}:{os.defpath}",
        "TMPDIR": tmp_path,
    }
    holders = {port: reserve_port() for port in (8080, 8081, 8082, 8091, 8092)}
    ports = {port: holder.getsockname()[1] for port, holder in holders.items()}
    with (tmp_path / "output").open("w") as output:
        shell = subprocess.Popen(
            [*with_own_shared_memory(), "bash", "-ec", shell_blocks(TUTORIAL / "README.md", ports)],
            cwd=tmp_path,
            env=clean_environment() | variables,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(240)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        for holder in holders.values():
            holder.close()

    printed = (tmp_path / "output").read_text()
    logs = "\n".join(f"{log.name}:\n{log.read_text()}" for log in tmp_path.glob("*.log"))
    assert shell.returncode == 0, printed + logs
    routes = re.findall(r"OSRM on (\w+) finds ([\d.]+) m", printed)
    july, august = routes[0], routes[4]
    assert routes == [july] * 4 + [august] * 2 + [july] * 2
    assert (july[0], august[0]) == ("july", "august")
    assert july[1] != august[1]
    assert all(35_000 < float(metres) < 45_000 for _, metres in routes)
    assert re.search(r"Error: .* stopped: south .*exited with status", printed)
    assert re.search(r"south, stage of august:\n(  .*\n)*  .*car\.lua", printed)
    assert "Traceback" not in logs, logs
