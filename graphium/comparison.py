"""Comparing two versions, each given as a table or as a file that Graphium reads."""

from typing import TypeAlias

import pyarrow as pa

from graphium.conversion import read
from graphium.graph.diff import Diff, compare
from graphium.graph.lineage import trace
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent

Source: TypeAlias = pa.Table | Location


def lineage(old: Source, new: Source, progress: Progress = silent) -> pa.Table:
    """Return which stretch of each old segment became which stretch of a new one."""
    old, new = as_table(old, progress), as_table(new, progress)
    progress("matching roads", None)
    return trace(old, new)


def diff(old: Source, new: Source, progress: Progress = silent) -> Diff:
    """Return what changed."""
    old, new = as_table(old, progress), as_table(new, progress)
    return compare(old, new, lineage(old, new, progress))


def as_table(source: Source, progress: Progress = silent) -> pa.Table:
    return source if isinstance(source, pa.Table) else read(source, progress=progress)
