"""Reading several files, and putting them in an order in which the later may always win."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints
from graphium.models.versions import EDIT_CONFLICT
from graphium.osm.findings import Findings
from graphium.osm.input.changes import read_changes, without_outdated, without_outside
from graphium.osm.input.conflicts import find_conflicts
from graphium.osm.input.edits import Edits, read_edits
from graphium.osm.input.extract import KINDS, Extract, Ids, is_change_file, read_map
from graphium.osm.input.files import OsmFile, examine, scratch_file
from graphium.util.progress import Progress


def read_in_order(
    paths: Sequence[Path],
    edits_count: int,
    stack: ExitStack,
    findings: Findings,
    progress: Progress,
) -> list[Extract]:
    """Return the maps and change files as given, then the private edits, less what must not apply.

    The last `edits_count` files are private edits, whatever they look like.
    """
    progress("checking files", None)
    files = [examine(path, stack) for path in paths]
    if edits_count >= len(files):
        raise InvalidInput("private edits need a map to be laid over: give that first")
    require_map(files[0])

    edits, upstream = [], files[:1]
    for number, file in enumerate(files[1:], start=1):
        if found := read_edits(file, number >= len(files) - edits_count, progress):
            edits.append(found)
        else:
            upstream.append(file)
    changes = {n: read_changes(f, progress) for n, f in enumerate(upstream) if is_change_file(f)}
    asked = _asked([each for each, _ in changes.values()], edits)
    dated = [
        changes.get(number)
        or (read_map(file, scratch_file(stack), progress, asked, is_first=number == 0), 0)
        for number, file in enumerate(upstream)
    ]
    extracts = without_outside(without_outdated(dated, findings), findings)
    return laid_over(edits, extracts, findings) if edits else extracts


def require_map(file: OsmFile) -> None:
    if is_change_file(file):
        raise InvalidInput(
            f"{file.name} is a change file, not a map: give the map that it changes first"
        )


def laid_over(edits: list[Edits], extracts: list[Extract], findings: Findings) -> list[Extract]:
    """Add to upstream's extracts what of the edits applies, and report their conflicts."""
    conflicts, lacking = find_conflicts(edits, extracts, findings)
    findings.add_all(EDIT_CONFLICT, conflicts)
    for each in edits:
        findings.add_ways(
            "way not applied: the JOSM save does not change it", each.unchanged_ways()
        )
    return [*extracts, *lacking, *(each.applied for each in edits)]


def _asked(changes: list[Extract], edits: list[Edits]) -> Ids | None:
    """Return the objects whose version in the maps has to be known."""
    if not (changes or edits):
        return None

    def ids(kind: str) -> Ints:
        parts = [each.table(kind)["id"].to_numpy() for each in changes]
        parts += [each.concerned(kind) for each in edits]
        return np.unique(np.concatenate(parts))

    return {kind: ids(kind) for kind in KINDS}
