"""Running an operator's command: for a limited time, and never longer than the satellite."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress

from graphium.errors import Unavailable
from graphium.util.processes import signal_group

_GRACE_SECONDS = 3
_PIPE_SIZE = 1 << 16
_GUARD = ["/bin/sh", "-c", "trap '' TERM; read nothing; kill -s KILL 0"]
"""Leads the command's process group, and ends it when the satellite's death closes its input."""


async def run(
    command: Sequence[str],
    variables: Mapping[str, str],
    seconds: float,
    printed: Callable[[bytes], None],
) -> None:
    """Raise Unavailable unless it succeeds. Only a success may leave processes running."""
    inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith("GRAPHIUM_")}
    with ExitStack() as stack:
        group = _guarded_group(stack)
        process = _start(command, inherited | dict(variables), group)
        assert process.stdout
        _listen(stack.enter_context(process.stdout).fileno(), printed, stack)
        ended = asyncio.ensure_future(asyncio.to_thread(process.wait))
        try:
            await asyncio.wait([ended], timeout=seconds)
        finally:
            if (status := process.returncode) != 0:
                await _end(process, group, ended)
    if status is None:
        raise Unavailable(f"the command was stopped after its limit of {seconds:g} s")
    if status:
        how = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        raise Unavailable(f"the command {how}")


def _guarded_group(stack: ExitStack) -> int:
    guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, env={}, process_group=0)
    stack.enter_context(guard)
    stack.callback(guard.kill)  # before its input is closed
    return guard.pid


def _start(
    command: Sequence[str], environment: dict[str, str], group: int
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            process_group=group,
        )
    except OSError as error:
        raise Unavailable(f"{command[0]} cannot be run: {error.strerror}") from None


def _listen(pipe: int, printed: Callable[[bytes], None], stack: ExitStack) -> None:
    """Nothing waits for the pipe's end, as a server that the command has started may hold it."""
    loop = asyncio.get_running_loop()

    def read() -> None:
        with suppress(BlockingIOError):
            if chunk := os.read(pipe, _PIPE_SIZE):
                printed(chunk)
            else:
                loop.remove_reader(pipe)

    os.set_blocking(pipe, False)
    loop.add_reader(pipe, read)
    stack.callback(loop.remove_reader, pipe)
    stack.callback(read)  # its last words


async def _end(process: subprocess.Popen[bytes], group: int, ended: asyncio.Future[int]) -> None:
    try:
        signal_group(group, signal.SIGTERM)
        await asyncio.wait([ended], timeout=_GRACE_SECONDS)
    finally:
        signal_group(group, signal.SIGKILL)
        process.kill()  # it may have left the group, as setsid does
    await asyncio.wait([ended], timeout=_GRACE_SECONDS)
