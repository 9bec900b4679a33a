"""The files in tutorial/, run by the real programs with loopback addresses for their own."""

import contextlib
import os
import signal
import subprocess
from contextlib import contextmanager

import httpx

from tests.support.needs import ROOT
from tests.support.servers import eventually

TUTORIAL = ROOT / "tutorial"


def adapted(name, folder, replacements):
    """Copy a file into a folder. Each text to be replaced must be in it."""
    text = (TUTORIAL / name).read_text()
    for old, new in replacements.items():
        assert old in text, old
        text = text.replace(old, str(new))
    (folder / name).write_text(text)
    return folder / name


@contextmanager
def running(command, log, http, route):
    """Run a server for the length of the block, which begins when a route answers."""
    with log.open("a") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)

    def answers():
        if process.poll() is not None:
            raise RuntimeError(log.read_text())
        with contextlib.suppress(httpx.TransportError):
            return http.get(route).is_success

    try:
        eventually(answers)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
