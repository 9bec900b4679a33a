"""Converting a fetched source from the map store: whole, or only what changed since an import."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from graphium.errors import InvalidInput, TooLarge
from graphium.graph.columnar.arrays import Ints, distinct
from graphium.graph.columnar.batches import no_rows
from graphium.graph.geometry.area import parse_area
from graphium.models.versions import EDIT_CONFLICT, Finding, ImportReport
from graphium.osm.findings import Findings
from graphium.osm.incremental import FindingsByObject, ObjectIds, convert_changes, summarise
from graphium.osm.input.snapshot import merge
from graphium.osm.input.truncation import unused_node_percent
from graphium.osm.reader import NoRoads, graph_of, known_types, select
from graphium.store.parts import write_part
from graphium.upstream.fetching import Fetched
from graphium.upstream.map_store import Imported
from graphium.upstream.maps import StoredMap
from graphium.upstream.private_edits import edited_objects
from graphium.util.progress import Progress

# The surroundings of edited ways are converted twice and in memory. With more than this share of
# the map's ways, a full conversion is therefore leaner. A few thousand never take much.
_EDITED_SHARE, _FEW_WAYS = 0.01, 3000
_OBJECTS_PER_WAY = 100
"""So many times more objects may differ, since most of them are not on roads."""


@dataclass(frozen=True)
class Converted:
    rows: Path
    by_object: pa.Table
    """The findings of the whole map."""
    digest: str | None
    """That of the whole graph. If rows have changed, only the central can tell it."""
    against: str | None = None
    """If `rows` holds only changes, the digest of the graph that they apply to."""
    removed: Ints = field(default_factory=distinct)


class Conversion:
    """Both ways of converting write the same file, which the map store deletes in the end."""

    def __init__(self, fetched: Fetched, progress: Progress) -> None:
        self._store, self._progress = fetched.store, progress
        # The name of a feed's copy would mean nothing to the user.
        name = "the source" if fetched.upstream.log else fetched.upstream.file.path.name
        self._name, self._names = name, ", ".join([name, *(each.name for each in fetched.edits)])
        self._bounds = parse_area(fetched.bounds) if fetched.bounds else None
        self._types = known_types(fetched.highway_types or None)
        self._options = json.dumps([fetched.bounds, fetched.highway_types])
        self._rows, self._of_edits = self._store.folder / "rows.parquet", Findings()

        upstream = fetched.upstream
        self._map = self._store.upstream(upstream.file, upstream.log)
        if fetched.edits:
            edited = edited_objects(fetched.edits, self._map, name, self._of_edits, progress)
            self._map = self._store.with_edits(self._map, edited)

        unused = [unused_node_percent(path) for path in fetched.edits if _is_pbf(path)]
        if _is_pbf(upstream.file.path):
            unused.append(self._store.unused_node_percent(upstream.file))
        self.unused_node_percent = max(unused, default=None)

    def changes(self) -> Converted | None:
        """Return None if there is no import to go on from, or too much has changed since."""
        last = self._store.imported(self._options)
        if last is None or (touched := self._touched_since(last.map)) is None:
            return None
        self._progress("converting the changes", None)
        with suppress(TooLarge):  # a limit on an average may still hold for the whole map
            changed = convert_changes(
                last.map, self._map, touched, bounds=self._bounds, highway_types=self._types
            )
            write_part([no_rows(changed.rows.schema), *changed.rows.to_batches()], self._rows)
            by_object = changed.findings.applied_to(last.findings)
            digest = None if len(changed.rows) or len(changed.removed) else last.digest
            return Converted(self._rows, by_object, digest, last.digest, changed.removed)
        return None

    def whole(self) -> Converted:
        findings = FindingsByObject()
        self._progress("placing nodes", None)
        extracts = [each.extract(self._name) for each in self._map.stack]
        try:
            graph = graph_of(merge(extracts), findings, self._progress)
        except NoRoads as error:
            raise InvalidInput(str(error).format(self._names)) from None
        batches = select(graph, self._names, self._bounds, self._types, self._progress)
        part = write_part(batches, self._rows)
        return Converted(self._rows, findings.table(), part.digest)

    def findings(self, converted: Converted) -> list[Finding]:
        """Return what the report of a full import would list."""
        found = [*summarise(converted.by_object), *self._of_edits.all()]
        return sorted(found, key=lambda finding: finding.reason)

    def is_judged_as(self, converted: Converted, report: ImportReport, is_admitted: bool) -> bool:
        """Tell whether the checks of the input would say what they said of a version of these rows.

        One that was admitted has passed them, so only a new conflict counts against it.
        """
        conflicts, earlier = _conflicts(self.findings(converted)), _conflicts(report.findings)
        if is_admitted:
            return conflicts <= earlier
        return (conflicts, self.unused_node_percent) == (earlier, report.unused_node_percent)

    def record(self, converted: Converted, digest: str) -> None:
        """Note that the central has the graph, so that the next conversion can go on from it."""
        self._store.record(Imported(self._map, self._options, digest, converted.by_object))

    def _touched_since(self, before: StoredMap) -> ObjectIds | None:
        most = max(int(self._map.stack[0].count("way") * _EDITED_SHARE), _FEW_WAYS)
        touched = self._map.touched_since(before, most * _OBJECTS_PER_WAY)
        if touched is None or len(distinct(touched.ways, self._map.ways_at(touched.nodes))) > most:
            return None
        return touched


def _conflicts(findings: list[Finding]) -> set[str]:
    return {text for each in findings if each.reason == EDIT_CONFLICT for text in each.examples}


def _is_pbf(path: Path) -> bool:
    return path.suffix.lower() == ".pbf"
