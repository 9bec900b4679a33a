"""Pyosmium's client for replication feeds, with the rules of all our downloads."""

import gzip
import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from io import BytesIO
from itertools import groupby
from tempfile import TemporaryFile
from typing import IO, Any

from osmium import MergeInputReader
from osmium.replication import ReplicationServer

from graphium.errors import Unreachable
from graphium.net.downloads import (
    GZIP_MAGIC,
    redacted,
    split_credentials,
    urls_unlogged,
    with_secret,
)
from graphium.net.http import uses_environment
from graphium.osm.input.files import unreadable
from graphium.osm.input.osmium_io import opl_writer

_DROPPED = (
    ". If the feed has dropped it, start from a newer file: give one to `graphium source set`, "
    "or delete the cache if the source's own file has become newer"
)


class _Server(ReplicationServer):
    def get_diff_block(self, seq: int) -> Any:
        """A change that comes with `Content-Encoding: gzip` arrives unpacked."""
        block: Any = super().get_diff_block(seq)  # bytes, though pyosmium declares text
        return gzip.compress(block, 1) if block and not block.startswith(GZIP_MAGIC) else block


@contextmanager
def replication_server(feed: str) -> Iterator[ReplicationServer]:
    url, account = split_credentials(with_secret(feed))
    with urls_unlogged(), _Server(url) as server:
        assert server.session
        server.session.trust_env = uses_environment(feed)
        if account:  # as bytes, which requests does not force into Latin-1
            server.set_request_parameter("auth", tuple(part.encode() for part in account))
        yield server


def download_changes(
    server: ReplicationServer, feed: str, first: int, last: int, most_kb: int, target: IO[bytes]
) -> int:
    """Write the last state of each changed object as sorted OPL.

    Return the last change that was taken, or raise if not even the first can be had.
    """
    changes: list[bytes] = []
    size = 0
    while (sequence := first + len(changes)) <= last and size < most_kb * 1024:
        try:
            changes.append(_download(server, feed, sequence))
        except Unreachable:
            if not changes:
                raise
            break
        size += len(changes[-1])
    lines = heapq.merge(*map(BytesIO, changes), key=_object)
    target.writelines(reduce(_successor, own) for _, own in groupby(lines, _object))
    target.flush()
    return first + len(changes) - 1


def _download(server: ReplicationServer, feed: str, sequence: int) -> bytes:
    name = f"change {sequence} from {redacted(feed)}"
    try:
        block = server.get_diff_block(sequence)
    except OSError as error:  # the errors of requests, whose texts may hold a secret
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"it answered {status}" if status else f"it gave no answer ({type(error).__name__})"
        raise Unreachable(
            f"cannot get {name}: {cause}{_DROPPED * (status in (404, 410))}"
        ) from None
    if not block:
        raise Unreachable(f"cannot get {name}: its reply was empty")
    try:
        return _as_opl(block, server.diff_type)
    except (RuntimeError, ValueError) as error:
        raise unreadable(name, error) from None


def _as_opl(block: Any, format: str) -> bytes:
    """Return a change's lines, sorted by object and version."""
    with TemporaryFile() as text:
        objects = MergeInputReader()
        objects.add_buffer(block, format)
        with opl_writer(text) as writer:
            objects.apply(writer, simplify=False)
        del objects
        text.seek(0)
        return text.read()


def _object(line: bytes) -> tuple[int, bool, int]:
    """Return the key by which osmium sorts."""
    id = int(line[1 : line.index(b" ")])
    return b"nwr".index(line[0]), id > 0, abs(id)


def _successor(earlier: bytes, later: bytes) -> bytes:
    """Versions alone do not tell: in an extract's feed, an object leaves and returns with one."""
    (_, old, state, _), (_, new, _, _) = earlier.split(b" ", 3), later.split(b" ", 3)
    return later if state == b"dD" or int(new[1:]) >= int(old[1:]) else earlier
