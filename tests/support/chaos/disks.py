"""Folders that can really run out of space."""

import errno
import resource
import subprocess
from contextlib import contextmanager, suppress

import psutil

_BLOCK = bytes(1 << 20)


@contextmanager
def small_disk(folder):
    """Make a folder, as a file system of its own where this user may mount one."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
    with suppress(FileNotFoundError):
        subprocess.run(mount, stderr=subprocess.DEVNULL, check=False)
    try:
        yield folder
    finally:
        if folder.is_mount():
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(folder, writers, room):
    """Leave `room` bytes on a small disk, or else limit the files of its `writers` to that size."""
    with _filled(folder, room) if folder.is_mount() else _limited(writers, room):
        yield


@contextmanager
def _filled(folder, room):
    path = folder / "ballast"
    try:
        with path.open("wb", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(_BLOCK)
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
            ballast.truncate(max(0, ballast.tell() - room))
        yield
    finally:
        path.unlink()


@contextmanager
def _limited(servers, size):
    def limit(size):
        for server in servers:
            with suppress(psutil.NoSuchProcess):
                for process in [psutil.Process(server.process.pid), *server.children()]:
                    process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit(size)
    try:
        yield
    finally:
        limit(resource.RLIM_INFINITY)
