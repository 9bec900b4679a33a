"""Writing a version or a view as an unpacked copy, and as a patch or a new base.

This runs in a child process and writes only into one folder.
"""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.formats.graphium_json.xinfo import count_connections
from graphium.graph.columnar.arrays import Ints, distinct
from graphium.graph.columnar.batches import aligned_by_id, ids_of, joined, no_rows
from graphium.graph.deltas import Batches, as_changes, differing_ids, with_changes
from graphium.graph.report import GraphTotals
from graphium.models.versions import Content, Finding, ImportReport, Manifest, Part
from graphium.store.changes import all_rows
from graphium.store.delta import ids_in, write_delta
from graphium.store.parts import as_stored, named_digest, parquet_reader, part_at, write_part
from graphium.store.patches import write_patch
from graphium.store.unpacked import NO_IDS, Notes, Unpacked, copy_writer, write_copy
from graphium.util.atomic import sha256_of

MAX_PATCH_SHARE = 0.05
"""A version whose patch would have more rows than this share of its own becomes a new base."""


@dataclass(frozen=True)
class Predecessor:
    """The version that a new one is compared with, and whose base it may share."""

    part: Part
    copy: Path
    files: list[Path]
    """Those of its part, or none if the new version cannot be a patch."""

    @property
    def base(self) -> Part:
        return self.part.base or self.part


@dataclass(frozen=True)
class Built:
    """A version or one view of it, not yet stored."""

    path: Path | None
    """The file of its part. None if that is its predecessor's base, which is stored already."""
    copy: Path
    content: Content
    report: ImportReport
    delta: tuple[Part, Path] | None = None
    """The predecessor's part and the delta from it, if that is small."""

    @property
    def part(self) -> Part:
        return self.content.manifest.graph_part


def write_whole(
    batches: Iterable[pa.RecordBatch],
    folder: Path,
    previous: Predecessor | None,
    source: Path | None = None,
) -> Built:
    """Write all rows. If they come from the Parquet file `source`, that may serve as the part."""
    draft = _Draft(folder, previous, source)
    if previous:
        return draft.write(draft.compared(as_stored(batches), Unpacked(previous.copy)))
    return draft.write(batches) if source else draft.write_in_one_pass(batches)


def write_changed(previous: Predecessor, rows: pa.Table, removed: Ints, folder: Path) -> Built:
    """Write the predecessor with `rows`, in rising order of id, and without the other ids."""
    old, draft = Unpacked(previous.copy), _Draft(folder, previous)
    fresh = joined(list(as_stored(rows.to_batches() or [no_rows(rows.schema)])))
    if not fresh.schema.equals(old.table.schema):
        raise InvalidInput("the changed rows must have the columns of the version that they change")
    changes = as_changes(fresh, distinct(removed))
    draft.note(differing_ids(old.rows_among(ids_of(changes)), [fresh]))
    return draft.write(with_changes(all_rows(old), [changes]))


def with_findings(built: Built, findings: Sequence[Finding], unused: float | None) -> Built:
    report = built.report.replace(findings=list(findings), unused_node_percent=unused)
    return replace(built, report=report)


class _Draft:
    """The files of one graph, and what is learnt of it while they are written."""

    def __init__(
        self, folder: Path, previous: Predecessor | None, source: Path | None = None
    ) -> None:
        self._copy = folder / f"{secrets.token_hex(8)}.arrow"
        self._file = self._copy.with_suffix(".parquet")
        self._previous, self._source = previous, source
        self._notes: Notes = {}
        self._changed = NO_IDS
        self._patched: Ints | None = None  # the ids of its patch, if it can have one
        self._totals, self._connections = GraphTotals(), 0

    def note(self, changed: Ints) -> None:
        """Take the ids in which the graph differs from its predecessor."""
        previous, self._changed = self._previous, changed
        assert previous
        if list(map(sha256_of, previous.files)) == previous.part.hashes:
            self._patched = distinct(changed, *map(ids_in, previous.files[1:]))
            self._notes[previous.base.digest] = self._patched
        self._notes[previous.part.digest] = changed

    def compared(self, batches: Batches, old: Unpacked) -> Iterator[pa.RecordBatch]:
        changed = []
        for before, after in aligned_by_id(all_rows(old), batches):
            changed.append(differing_ids([before], [after]))
            yield after
        self.note(distinct(*changed))

    def write_in_one_pass(self, batches: Batches) -> Built:
        with copy_writer(self._copy, self._notes) as add:
            part = write_part(self._counted(batches), self._file, also=add)
            self._notes[part.digest] = NO_IDS
        return self._built(self._file, part)

    def write(self, batches: Batches) -> Built:
        digest = write_copy(self._counted(batches), self._copy, self._notes)
        copy = Unpacked(self._copy)
        most = MAX_PATCH_SHARE * len(copy.table)
        built = self._built(*self._write_file(copy, digest, most))
        if self._previous and 0 < len(self._changed) <= most:
            write_delta(self._previous.copy, self._copy, delta := self._copy.with_suffix(".delta"))
            return replace(built, delta=(self._previous.part, delta))
        return built

    def _write_file(self, copy: Unpacked, digest: str, most: float) -> tuple[Path | None, Part]:
        if self._previous and self._patched is not None:
            base = self._previous.base
            if digest == base.digest:
                return None, base
            if 0 < len(self._patched) <= most:
                write_patch(copy, self._patched, self._file)
                return self._file, part_at(self._file, digest, base)
        if self._source:
            with parquet_reader(self._source) as file:
                if named_digest(file) == digest:
                    return self._source, part_at(self._source, digest)
        return self._file, write_part(all_rows(copy), self._file, digest)

    def _counted(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        for batch in self._totals.watch(as_stored(batches)):
            self._connections += count_connections(batch)
            yield batch

    def _built(self, path: Path | None, part: Part) -> Built:
        report = self._totals.report([])
        content = Content(
            manifest=Manifest.of_roads(part),
            segments_count=report.segments,
            connections_count=self._connections,
            covered_area=self._totals.covered_area,
        )
        return Built(path, self._copy, content, report)
