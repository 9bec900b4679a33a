"""Building a version from rows that a client has converted. This runs in a child process."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from central_server.versions.build import BuildResult, Import
from central_server.versions.writing import (
    Built,
    Predecessor,
    with_findings,
    write_changed,
    write_whole,
)
from graphium.errors import InvalidInput
from graphium.formats.converted import check_links, read_converted
from graphium.formats.validation import checked_metadata
from graphium.graph.columnar.arrays import Ints, distinct, is_among
from graphium.graph.columnar.batches import array
from graphium.models.versions import ROADS, Conversion
from graphium.store.unpacked import Unpacked
from graphium.util.progress import Progress


@dataclass(frozen=True)
class ConvertedImport(Import):
    """Its inputs are the sources to attach, if any."""

    rows: Path
    removed: Path | None
    conversion: Conversion

    @property
    def kind(self) -> str:
        return ROADS

    @property
    def against(self) -> str | None:
        return self.conversion.against

    @property
    def unless_known(self) -> bool:
        return self.conversion.unless_known

    @property
    def file_names(self) -> list[str]:
        return [self.rows.name]

    def build(self, folder: Path, previous: Predecessor | None, progress: Progress) -> BuildResult:
        progress("writing", None)
        said = self.conversion
        metadata = checked_metadata(said.metadata.model_dump())
        if previous and self.removed:
            built = _write_changes(previous, self.rows, _read_ids(self.removed), folder)
        else:
            built = write_whole(read_converted(self.rows), folder, previous, self.rows)
            check_links(Unpacked(built.copy).table)
        if not built.report.segments:
            raise InvalidInput("the version would hold no segments")
        return BuildResult(metadata, with_findings(built, said.findings, said.unused_node_percent))


def _write_changes(previous: Predecessor, path: Path, removed: Ints, folder: Path) -> Built:
    rows = pa.Table.from_batches(read_converted(path))
    ids = array(rows, "id")
    for id_ in ids[is_among(ids, removed)]:
        raise InvalidInput(f"segment {id_} is both among the rows and removed")
    built = write_changed(previous, rows, removed, folder)
    check_links(Unpacked(built.copy).table, distinct(ids, removed))
    return built


def _read_ids(path: Path) -> Ints:
    if path.stat().st_size % 8:
        raise InvalidInput("the file of removed ids must hold 8 bytes for each")
    return distinct(np.fromfile(path, "<i8"))
