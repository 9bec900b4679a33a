"""Pyosmium's client for replication feeds, with the rules of all our downloads."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from osmium.replication import ReplicationServer

from graphium.net.downloads import GZIP_MAGIC, split_credentials, urls_unlogged, with_secret
from graphium.net.http import uses_environment
from graphium.osm.input.osmium_io import opl_writer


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
    server: ReplicationServer, first: int, last: int, most_kb: int, target: IO[bytes]
) -> int | None:
    """Write the newest version of each changed object as sorted OPL.

    Return the last change that was taken, or None if not even the first can be had.
    """
    try:
        changes = server.collect_diffs(first, most_kb, last)
    except OSError:  # the errors of requests
        return None
    if changes is None:
        return None
    with opl_writer(target) as writer:
        changes.reader.apply(writer, simplify=True)
    return changes.id
