"""Running heavy work in a process of its own, so that a server keeps its memory and its pace."""

import asyncio
import contextlib
import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from graphium.errors import GraphiumError, Unavailable
from graphium.util.progress import Progress, silent

T = TypeVar("T")

_PROGRESS_INTERVAL = 0.2
_NICENESS = 5


async def run_in_process(
    work: Callable[[Progress], T], scratch: Path, progress: Progress = silent
) -> T:
    """Run picklable `work` with its temporary files in `scratch`.

    The process and its children end when the caller is cancelled or killed.
    """
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        # Idle threads for linear algebra would take a fifth of the time to start.
        env=os.environ | {"TMPDIR": str(scratch), "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )
    assert process.stdin
    assert process.stdout
    try:
        process.stdin.write(pickle.dumps(work))
        while True:
            size = int.from_bytes(await process.stdout.readexactly(4))
            kind, value = pickle.loads(await process.stdout.readexactly(size))
            if kind == "error":
                raise value
            if kind == "result":
                result: T = value
                return result
            progress(*value)
    except asyncio.IncompleteReadError:
        status = await process.wait()
        cause = "was killed, perhaps for lack of memory" if status < 0 else "failed: see the log"
        raise Unavailable(f"the server's worker process {cause}") from None
    finally:
        signal_group(process.pid, signal.SIGKILL)
        process.stdin.close()
        await process.wait()


def call(work: Callable[[], T], progress: Progress) -> T:
    """Stand for work that reports no progress."""
    return work()


def signal_group(group: int, number: signal.Signals) -> None:
    """Signal what is left of a process group. macOS answers EPERM if that is only zombies."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _serve(requests: BinaryIO, replies: BinaryIO) -> None:
    last_step, last_time = "", 0.0

    def send(kind: str, value: Any) -> None:
        message = pickle.dumps((kind, value))
        replies.write(len(message).to_bytes(4) + message)
        replies.flush()

    def progress(step: str, share: float | None) -> None:
        nonlocal last_step, last_time
        if step != last_step or time.monotonic() - last_time > _PROGRESS_INTERVAL:
            last_step, last_time = step, time.monotonic()
            send("progress", (step, share))

    def end_with_parent() -> None:
        os.read(requests.fileno(), 1)
        os.killpg(0, signal.SIGKILL)

    gc.disable()  # loading the work imports its libraries, which leave no garbage
    work = pickle.load(requests)
    gc.freeze()
    gc.enable()
    threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        send("result", work(progress))
    except (GraphiumError, OSError) as error:
        send("error", error)
    except MemoryError:
        send("error", Unavailable("the server has too little memory for this"))


if __name__ == "__main__":
    os.nice(_NICENESS)
    with contextlib.suppress(OSError):  # if memory runs out, Linux should end this and no server
        Path("/proc/self/oom_score_adj").write_text("1000")
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what libraries print goes to the log
    _serve(sys.stdin.buffer, pipe)
