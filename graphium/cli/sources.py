"""What a command can take as a graph: files, URLs, or GRAPH@VERSION on the server."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from graphium.errors import InvalidInput
from graphium.util.paths import is_url, require_readable
from graphium.util.progress import Progress

_GRAPH_NAME = re.compile(r"\w[\w-]*")
_STORED = re.compile(r"([\w.-]+)@([\w.-]+)")


def stored_version(source: str) -> tuple[str, str] | None:
    """Return the graph and version that a source names, unless it is a file."""
    match = _STORED.fullmatch(source)
    return (match[1], match[2]) if match and not Path(source).exists() else None


@contextmanager
def source_files(sources: Sequence[str], progress: Progress) -> Iterator[list[Path]]:
    """Yield a file for each source, downloading where need be."""
    with tempfile.TemporaryDirectory(prefix="graphium-") as folder:
        located = []
        for source in sources:
            if stored := stored_version(source):
                from graphium.client import Client  # slow to import

                source = str(Path(folder, f"{source}.json"))
                with Client() as client:
                    client.export(*stored, source, progress)
            elif _GRAPH_NAME.fullmatch(source) and not Path(source).exists():
                raise InvalidInput(
                    f"cannot read {source}: No such file or directory. "
                    f"For a graph on the server, write {source}@current"
                )
            located.append(source)
        if any(map(is_url, located)):
            from graphium.net.downloads import local_files  # slow to import

            with local_files(located, progress) as files:
                yield files
        else:
            for source in located:
                require_readable(source)
            yield [Path(source) for source in located]
