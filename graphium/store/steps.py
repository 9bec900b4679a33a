"""The store's slow steps, in the form that `graphium.util.processes` runs.

They are here so that the process which runs one imports no more than the store.
"""

from pathlib import Path

from graphium.store import delta, unpacked
from graphium.store.mapped import write_mapped
from graphium.util.progress import Progress

LARGE_PART = 1 << 20
"""The bytes from which a part's steps are worth a process."""


def unpack(digest: str, part: Path, target: Path, progress: Progress) -> None:
    unpacked.unpack(part, digest, target)


def write_delta(old: Path, new: Path, target: Path, progress: Progress) -> None:
    delta.write_delta(old, new, target)


def write_lineage(old: Path, new: Path, target: Path, progress: Progress) -> None:
    from graphium.graph.lineage import trace

    write_mapped(trace(unpacked.Unpacked(old).table, unpacked.Unpacked(new).table), target)


def apply_delta(
    digest: str, old: Path, changes: Path, part: Path, copy: Path, progress: Progress
) -> None:
    delta.apply_delta(old, changes, digest, part, copy)
