"""Every state of every object, from history files or from a map and its changes."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints, run_starts
from graphium.osm.findings import Findings
from graphium.osm.input.changes import without_outside
from graphium.osm.input.edits import read_edits
from graphium.osm.input.extract import KINDS, Extract, Objects, read_dated
from graphium.osm.input.files import examine
from graphium.util.progress import Progress
from graphium.util.times import time_text

NO_EDITS = "private edits have no time, so they cannot be laid over a history"
OPEN_END = 2**32 - 1
"""The `until` of an object's last state. OSM counts seconds in 32 bits."""


@dataclass(frozen=True)
class History:
    """The tables of `Objects` by id and time, with the seconds `since` and `until` of each row."""

    name: str
    nodes: pa.Table
    ways: pa.Table
    relations: pa.Table

    def at(self, time: int) -> Extract:
        """Return the map at a time in milliseconds, with the edits of that instant."""
        second = min(time // 1000, OPEN_END - 1)
        if len(self.ways) and second < (start := pc.min(self.ways["since"]).as_py()):
            raise InvalidInput(
                f"{self.name} has no roads at {time_text(time)}: "
                f"its history starts at {time_text(start * 1000)}"
            )
        holds = (pc.field("since") <= second) & (pc.field("until") > second)
        nodes, ways, relations = (t.filter(holds) for t in (self.nodes, self.ways, self.relations))
        return Extract(self.name, False, Objects(nodes, ways, relations, []), None)


def read_history(
    paths: Sequence[Path], progress: Progress, findings: Findings | None = None
) -> History:
    """Read files in any order. At each time, an object's highest version so far holds.

    A plain map tells nothing of what was before it, so with one the history starts at its last
    edit.
    """
    with ExitStack() as stack:
        progress("checking files", None)
        files = [examine(path, stack, history=True) for path in paths]
        if any(read_edits(file, False, progress) for file in files[1:] if file.format == "osm"):
            raise InvalidInput(NO_EDITS)
        extracts = [read_dated(file, progress) for file in files]
    maps = [each for each in extracts if not (each.is_change or _has_repeats(each))]
    if len(maps) > 1:
        raise InvalidInput(
            f"{maps[0].name} and {maps[1].name} are both plain maps, which do not tell what was "
            "deleted: give one map and its change files, or import each as a version"
        )
    if maps and sum(file.format in ("osc", "o5c") for file in files) == len(files) - 1:
        extracts = without_outside(extracts, findings or Findings())
    start = maps[0].last_edit() if maps else 0
    dated = [_dated(each, any(each is plain for plain in maps), start) for each in extracts]
    tables = (_in_order(pa.concat_tables(kind)) for kind in zip(*dated, strict=True))
    return History(", ".join(file.name for file in files), *tables)


def _has_repeats(extract: Extract) -> bool:
    return any(
        len(table.group_by(["id", "version"]).aggregate([])) > len(table["id"].unique())
        for table in map(extract.table, KINDS)
    )


def _dated(extract: Extract, is_map: bool, start: int) -> list[pa.Table]:
    """Date each row no earlier than the start, and note the file's last edit beside it."""
    tables, last_edit = [], max(extract.last_edit(), start)
    for kind in KINDS:
        table = extract.table(kind)
        undated = table.filter(pc.field("since").is_null() & pc.field("visible"))
        if len(undated) and not is_map:
            raise InvalidInput(f"{extract.name} has no timestamp for {kind}/{undated['id'][0]}")
        since = np.maximum(table["since"].fill_null(last_edit).to_numpy(), start)
        table = table.drop_columns("since").append_column("since", [since])
        tables.append(table.append_column("last_edit", [np.full(len(table), last_edit)]))
    return tables


def _in_order(table: pa.Table) -> pa.Table:
    ids, versions, visible, since = (
        table[name].to_numpy() for name in ("id", "version", "visible", "since")
    )
    # A deletion in a change file may repeat the version and time of what it deletes, or give
    # none. All that is known then is that it had happened by the end of its file.
    ranks = np.where(visible | (versions > 0), versions, np.iinfo(np.int64).max)
    order = np.lexsort([since, ~visible, ranks, ids])
    table, ids, versions, visible, since = (
        table.take(order),
        *(column[order] for column in (ids, versions, visible, since)),
    )
    is_first = run_starts(ids)
    is_vague = ~visible & ~is_first & np.roll(visible, 1) & (versions <= np.roll(versions, 1))
    is_vague &= since <= np.roll(since, 1)
    since = np.where(is_vague, np.maximum(table["last_edit"].to_numpy(), np.roll(since, 1)), since)

    since = _never_falling(np.cumsum(is_first), since)
    until = np.where(np.roll(is_first, -1), OPEN_END, np.roll(since, -1))
    table = table.drop_columns(["since", "last_edit"])
    return (
        table.append_column("since", [since]).append_column("until", [until]).filter(since < until)
    )


def _never_falling(objects: Ints, seconds: Ints) -> Ints:
    """Where clocks disagreed, bring a version forward to the time of the next."""
    packed = (objects << 32) | seconds
    return np.asarray(np.minimum.accumulate(packed[::-1])[::-1] & OPEN_END)
