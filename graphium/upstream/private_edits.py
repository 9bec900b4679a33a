"""Laying private edits over a stored map, by the rules of an import."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa

from graphium.graph.columnar.arrays import distinct
from graphium.graph.columnar.batches import array
from graphium.osm.findings import Findings
from graphium.osm.input.edits import read_edits
from graphium.osm.input.extract import KINDS, Extract, Objects
from graphium.osm.input.files import examine
from graphium.osm.input.precedence import laid_over
from graphium.upstream.maps import StoredMap
from graphium.upstream.reading import flattened
from graphium.util.progress import Progress


def edited_objects(
    paths: Sequence[Path], upstream: StoredMap, name: str, findings: Findings, progress: Progress
) -> list[pa.Table]:
    """Return the objects that the edits concern as they are afterwards, and report conflicts."""
    with ExitStack() as stack:
        read = (read_edits(examine(path, stack), True, progress) for path in paths)
        edits = [each for each in read if each]
    nodes, ways, relations = (distinct(*(e.concerned(kind) for e in edits)) for kind in KINDS)
    placed = (array(table, "id") for each in edits for table in each.applied.objects.way_locations)
    objects = Objects(
        upstream.nodes(distinct(nodes, *placed)),
        upstream.ways(distinct(ways, upstream.ways_at(nodes))),
        upstream.restrictions(relations),
        [],
    )
    return flattened(laid_over(edits, [Extract(name, False, objects, None)], findings))
