"""Centrals, satellites and the command `graphium` inside the process of the tests.

An application runs in a thread, on a loopback port, so that a real `Client` and real satellites
can call it. What a server would give to a child process runs in a thread too. That saves a second
for each start, import and command. Tests of processes, signals and memory are in tests/system.
"""

import asyncio
import logging
import os
import pickle
import secrets
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest
import uvicorn
from typer.testing import CliRunner

from central_server.app import central_app
from central_server.settings import CentralSettings
from graphium.cli.application import app
from graphium.cli.output import exit_on_errors
from graphium.fleet.member_state import Start
from graphium.server.settings import reveal
from graphium.util.progress import silent
from graphium.web.serve import prepare_data
from satellite_server.app import satellite_app
from satellite_server.clock import now
from satellite_server.settings import SatelliteSettings
from tests.support.servers import ADMIN, Server, Site, clean_environment, eventually


@contextmanager
def variables(settings):
    """Make these the only GRAPHIUM_* variables, as they are for a process that a test starts."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - clean_environment().keys():
            patch.delenv(name)
        for name, value in settings.items():
            if value is not None:
                patch.setenv(f"GRAPHIUM_{name.upper()}", str(value))
        yield


def graphium(*arguments, input=None, **settings):
    """Run the command `graphium`, with settings such as URL for GRAPHIUM_URL."""
    with variables(settings), CliRunner().isolation(input=input) as (stdout, stderr, _):
        with pytest.raises(SystemExit) as ended, exit_on_errors():
            app([*map(str, arguments)], prog_name="graphium")
        sys.stdout.flush()
        sys.stderr.flush()
        printed, errors = stdout.getvalue().decode(), stderr.getvalue().decode()
    status = ended.value.code or 0
    if isinstance(status, str):  # Python prints it and exits with 1
        status, errors = 1, f"{errors}{status}\n"
    return subprocess.CompletedProcess(arguments, status, printed, errors)


async def run_in_thread(work, scratch, progress=silent):
    """Stand for `run_in_process`. The work and its result must still be picklable."""
    loop = asyncio.get_running_loop()

    def report(step, share):
        loop.call_soon_threadsafe(progress, step, share)

    result = await asyncio.to_thread(pickle.loads(pickle.dumps(work)), report)
    return pickle.loads(pickle.dumps(result))


class ThreadServer(Server):
    def launch(self):
        config = uvicorn.Config(self._application(), log_config=None, access_log=False, ws="none")
        self._uvicorn = uvicorn.Server(config)
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or replies take 40 ms
        serving = self._uvicorn.serve([listener])
        self._thread = threading.Thread(target=asyncio.run, args=[serving], daemon=True)
        self._thread.start()
        return self

    def _application(self):
        with variables(self.options | {"data": self.data}):
            settings = CentralSettings() if self.role == "central" else SatelliteSettings()
        if self.role == "central":
            prepare_data(settings, reveal(settings.database_url))
            return central_app(settings)
        prepare_data(settings)
        start = Start(id=secrets.token_hex(8), trusts_from=now() + settings.start_timeout)
        return satellite_app(settings, start)

    def wait_until_up(self):
        eventually(lambda: self._uvicorn.started or not self._thread.is_alive())
        assert self._uvicorn.started, self.log.read_text()
        return self

    def stop(self):
        """Drop the connections too, or a satellite's long request would hold up its central."""
        if self._thread and self._thread.is_alive():
            self._uvicorn.should_exit = True
            for connection in list(self._uvicorn.server_state.connections):
                with suppress(RuntimeError):  # the loop has ended meanwhile
                    connection.loop.call_soon_threadsafe(connection.transport.close)
            self._thread.join()

    kill = stop
    _thread = None

    def cli(self, *arguments, input=None, account=ADMIN):
        settings = {"URL": self.url, "USER": account[0], "PASSWORD": account[1]}
        return graphium(*arguments, input=input, **settings)


class ThreadSite(Site):
    """Its servers share one log, which has every request."""

    server_class = ThreadServer

    def __init__(self, folder):
        super().__init__(folder)
        self._log, self._undo = self.folder / "servers.log", ExitStack()
        patch = self._undo.enter_context(pytest.MonkeyPatch.context())
        for module in ("central_server.jobs.runner", "graphium.server.budget"):
            patch.setattr(f"{module}.run_in_process", run_in_thread)
        handler = self._undo.enter_context(closing(logging.FileHandler(self._log)))
        logging.root.addHandler(handler)
        self._undo.callback(logging.root.removeHandler, handler)
        for logger in map(logging.getLogger, ("graphium", "central_server", "satellite_server")):
            self._undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.DEBUG)

    def server(self, role, name, **options):
        server = super().server(role, name, **options)
        server.log = self._log
        return server

    def close(self):
        with self._undo:
            for server in reversed(self.servers):
                server.close()

    def logs(self):
        return {self._log.name: self._log.read_text()}
