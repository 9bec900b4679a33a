"""The demo's servers: processes that stay up after the command has ended."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from graphium.errors import Unavailable

_PACKAGES = {"central": "central_server", "satellite": "satellite_server"}
_ROOTS = {"central": "/graphium/api", "satellite": "/graphium-satellite-server/api"}
_START_SECONDS = 60


@dataclass(frozen=True)
class DemoServer:
    name: str
    url: str
    process: subprocess.Popen[bytes]
    log: Path

    def wait_until_up(self) -> None:
        end = time.monotonic() + _START_SECONDS
        with httpx.Client(trust_env=False) as http:
            while self.process.poll() is None and time.monotonic() < end:
                with suppress(httpx.HTTPError):
                    if http.get(f"{self.url}/health").is_success:
                        return
                time.sleep(0.1)
        raise Unavailable(f"{self.name} did not start: {self.log.read_text()[-1000:]}")


def start(role: str, name: str, port: int, folder: Path, password: str) -> DemoServer:
    """Start a server on a port, or on any other if that one is taken."""
    port, log = _free(port), folder / f"{name}.log"
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GRAPHIUM_")}
    options = ["--data", str(folder / name), "--name", name, "--port", str(port)]
    if role == "satellite":  # or the first activation would wait for the search to be compiled
        options += ["--routing-modes", "none"]
    with log.open("w") as output, (folder / f"{name}.pid").open("w") as pid_file:
        fcntl.flock(pid_file, fcntl.LOCK_EX)  # the server inherits the lock, which shows it alive
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", _PACKAGES[role], *options],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=environment | {"GRAPHIUM_ADMIN_PASSWORD": password},
            pass_fds=[pid_file.fileno()],
            start_new_session=True,
        )
        pid_file.write(str(process.pid))
    return DemoServer(name, f"http://127.0.0.1:{port}{_ROOTS[role]}", process, log)


def stop_all(folder: Path) -> int:
    """End the servers that a demo started in a folder, and return how many there were."""
    stopped = 0
    for path in folder.glob("*.pid"):
        with path.open() as pid_file:
            try:
                fcntl.flock(pid_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                pid = int(pid_file.read())
                os.kill(pid, signal.SIGCONT)
                os.kill(pid, signal.SIGTERM)
                fcntl.flock(pid_file, fcntl.LOCK_EX)
                stopped += 1
    return stopped


def _free(wanted: int) -> int:
    try:
        listener = socket.create_server(("127.0.0.1", wanted))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return int(listener.getsockname()[1])
