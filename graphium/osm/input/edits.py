"""Private edits: telling them from maps and upstream's changes, and what of them applies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints
from graphium.osm.input import dialects
from graphium.osm.input.extract import KINDS, Extract, is_change_file, read_whole
from graphium.osm.input.files import OsmFile
from graphium.osm.input.merging import once
from graphium.util.progress import Progress

Key = tuple[str, int]
"""An object's kind and id."""
Row = dict[str, Any]

_MEMBER = re.compile(r"(?:^|,)([nw])(-?\d+)@")


@dataclass(frozen=True)
class Edits:
    saved: Extract
    """The whole file. A JOSM save also holds what was merely downloaded."""
    applied: Extract
    actions: dict[Key, str]

    @cached_property
    def changed(self) -> dict[Key, Row]:
        return rows_by_key(self.applied)

    @cached_property
    def needed(self) -> dict[Key, Key]:
        """The objects that the edits refer to and do not hold, each with one that refers to it."""
        return {
            part: key
            for key, row in self.changed.items()
            for part in _parts(row)
            if part not in self.changed
        }

    def concerned(self, kind: str) -> Ints:
        keys = [*self.changed, *self.needed]
        return np.array([id for own_kind, id in keys if own_kind == kind], np.int64)

    def unchanged_ways(self) -> Ints:
        roads = self.saved.objects.ways.filter(pc.field("tags").is_valid())
        return np.setdiff1d(roads["id"].to_numpy(), self.applied.objects.ways["id"].to_numpy())


def read_edits(file: OsmFile, is_declared: bool, progress: Progress) -> Edits | None:
    """Read a file that follows a map, if it is declared as private edits or shows that it is."""
    is_change = is_change_file(file)
    if not (is_declared or (file.is_xml and dialects.may_be_from_editor(file.xml()))):
        return None
    saved = read_whole(file, progress)
    marks = dialects.read_marks(file.xml()) if file.is_xml else dialects.Marks()
    if is_change:
        is_private = is_declared or marks.by_josm or marks.has_new_ids
        return Edits(saved, saved, marks.actions) if is_private else None
    if not (marks.actions or (marks.by_josm and (marks.has_new_ids or is_declared))):
        return Edits(saved, saved, {}) if is_declared else None

    applied = replace(saved, objects=saved.objects._replace(way_locations=[]))
    for kind in KINDS:
        marked = pa.array([id for own_kind, id in marks.actions if own_kind == kind], pa.int64())
        is_new = (pc.field("id") < 0) | (pc.field("version") == 0)  # a download has a version
        is_changed = pc.field("id").isin(marked) | is_new
        applied = applied.replace(kind, saved.table(kind).filter(is_changed))
    return Edits(saved, applied, marks.actions)


def rows_by_key(extract: Extract) -> dict[Key, Row]:
    return {
        (kind, row["id"]): row
        for kind in KINDS
        for row in extract.table(kind).take(once(extract, kind, extract.table(kind))).to_pylist()
    }


def _parts(row: Row) -> Iterator[Key]:
    """Yield the nodes of a road, or the members of a restriction."""
    yield from (("node", id) for id in row.get("nodes") or [])
    for letter, id in _MEMBER.findall(row.get("members") or ""):
        yield "node" if letter == "n" else "way", int(id)
