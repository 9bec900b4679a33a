"""What a process and its children use of memory and CPU, and a folder of disk.

Private memory is what the system cannot drop or share: anonymous pages, without the mapped files.
"""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_SAMPLE_SECONDS = 0.02


@dataclass
class Peaks:
    server: int = 0
    children: int = 0
    total: int = 0


def private_bytes(pid: int) -> int:
    with suppress(FileNotFoundError, ProcessLookupError):
        sizes = re.findall(r"(?:RssAnon|VmSwap):\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
        return 1024 * sum(map(int, sizes))
    return 0


def descendants(pid: int) -> list[int]:
    """Psutil would read every process of the machine, which is too slow for sampling."""
    children: list[int] = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                children += map(int, (thread / "children").read_text().split())
    return sorted(each for child in children for each in (child, *descendants(child)))


@contextmanager
def repeating(sample: Callable[[], None]) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            sample()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def sampling(pid: int) -> Iterator[Peaks]:
    peaks = Peaks()

    def sample() -> None:
        own, children = private_bytes(pid), sum(map(private_bytes, descendants(pid)))
        peaks.server, peaks.children = max(peaks.server, own), max(peaks.children, children)
        peaks.total = max(peaks.total, own + children)

    with repeating(sample):
        yield peaks


def tree_seconds(pid: int) -> float:
    """Return the CPU time of a process and of all its children, running or ended."""
    while True:
        with suppress(psutil.NoSuchProcess):
            children = descendants(pid)
            seconds = sum(sum(psutil.Process(each).cpu_times()[:4]) for each in [pid, *children])
            if children == descendants(pid):  # or one that has just ended may be missed
                return float(seconds)
        if not psutil.pid_exists(pid):
            raise ProcessLookupError(f"process {pid} has ended")


def bytes_in(folder: Path) -> int:
    """Count a file with several names once."""
    sizes = {}
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            status = path.lstat()
            sizes[status.st_ino] = status.st_size
    return sum(sizes.values())
