"""A graph by our rules, but cut and numbered as the Java Graphium's converter does it."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, Mask, find, run_starts
from graphium.graph.columnar.batches import ids_of, replaced
from graphium.graph.columnar.lists import offsets_of, unnest
from graphium.graph.geometry.area import Area
from graphium.graph.paths import path_columns
from graphium.graph.schema import OPTIONAL, TAG
from graphium.models.versions import Finding
from graphium.osm.findings import Findings
from graphium.osm.graph import OsmGraph
from graphium.osm.input.snapshot import Snapshot
from graphium.osm.reader import build, known_types, select
from graphium.osm.rules import barriers, highways
from graphium.osm.rules.modes import EVERYONE
from graphium.osm.segments import at_junctions
from graphium.util.progress import Progress


def read_as_java(
    path: Path,
    bounds: Area | None,
    highway_types: Collection[str] | None,
    with_tags: bool,
    progress: Progress,
) -> tuple[Iterator[pa.RecordBatch], list[Finding]]:
    """Return segments for Graphium JSON, which needs no order: they are not sorted by these ids."""
    types, findings = known_types(highway_types), Findings()
    graph = build([path], findings, progress, partial(_cuts, types or set(highways.CLASSES)))
    ours, theirs = graph.network.segments.ids, _java_ids(graph, findings)
    batches = (
        _renumbered(batch, ours, theirs)
        for batch in select(graph, path.name, bounds, types, progress)
    )
    return map(_with_original_way if with_tags else _without_tags, batches), findings.all()


def _cuts(types: set[str], snapshot: Snapshot, points: Ints, ways: Ints) -> Mask:
    """Cut a chosen way only where it meets a chosen one, or a barrier that stops some mode.

    The other roads stay in the graph until the end, since restrictions may name them.
    """
    kinds, cases = snapshot.ways.apply(highways.street_type, highways.TYPE_KEYS)
    chosen = np.array([kind in types for kind in kinds])[cases][ways]
    passes, cases = snapshot.barriers.apply(barriers.passes, barriers.KEYS)
    stops = snapshot.barriers.ids[np.array(passes, int)[cases] != EVERYONE]

    is_cut = np.bincount(points[chosen], minlength=len(snapshot.nodes.ids)) > 1
    is_cut[find(snapshot.nodes.ids, stops)[0]] = True
    return np.where(chosen, is_cut[points], at_junctions(snapshot, points, ways))


def _java_ids(graph: OsmGraph, findings: Findings) -> Ints:
    """An uncut way has its own id. A piece counts down from 2^63 - 1, by its way and its ends."""
    segments = graph.network.segments
    starts = np.flatnonzero(run_starts(segments.ways))
    pieces = np.diff(starts, append=len(segments.ways))
    way_starts = np.repeat(np.minimum.reduceat(segments.firsts, starts), pieces).astype(np.int64)
    places = (segments.firsts - way_starts) * 1000 + segments.lasts - way_starts
    way_ids = graph.attributes.ways.ids[segments.ways]
    ids = np.where(
        np.repeat(pieces, pieces) == 1, way_ids, 2**63 - 1 - (way_ids * 1_000_000 + places)
    )

    # From its 1,000th node on, a way's pieces reach into the ids of the ways after it.
    order = np.lexsort((places, ids))
    intruders = order[~run_starts(ids[order])]
    taken = set(ids.tolist()) if len(intruders) else set()
    for at in intruders:
        while int(ids[at]) in taken:
            ids[at] -= 1
        taken.add(int(ids[at]))
    findings.add_ways("segment given the next free id: another way has its own", way_ids[intruders])
    return ids


def _renumbered(batch: pa.RecordBatch, ours: Ints, theirs: Ints) -> pa.RecordBatch:
    def renumber(ids: pa.Array) -> pa.Array:
        return pa.array(theirs[np.searchsorted(ours, ids.to_numpy())])

    def renumber_lists(lists: pa.LargeListArray) -> pa.LargeListArray:
        offsets, ids = unnest(lists)
        return pa.LargeListArray.from_arrays(offsets, renumber(ids))

    changes = {"to_id": renumber, "to_ids": renumber_lists}
    for name in "connections", *path_columns(batch):
        offsets, items = unnest(batch[name])
        fields = [
            changes[field.name](values) if field.name in changes else values
            for field, values in zip(items.type, items.flatten(), strict=True)
        ]
        items = pa.StructArray.from_arrays(fields, fields=list(items.type))
        batch = replaced(batch, name, pa.LargeListArray.from_arrays(offsets, items))
    return replaced(batch, "id", renumber(batch["id"]))


def _without_tags(batch: pa.RecordBatch) -> pa.RecordBatch:
    batch, offsets = batch.drop_columns(OPTIONAL.names), np.zeros(len(batch) + 1, np.int64)
    return replaced(batch, "tags", pa.LargeListArray.from_arrays(offsets, pa.array([], TAG)))


def _with_original_way(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Add the tag `origWayId` to the pieces of cut ways."""
    offsets, tags = unnest(batch["tags"])
    is_piece = ids_of(batch) != batch["way_id"].to_numpy()
    values = pc.cast(batch["way_id"].filter(is_piece), pa.large_string())
    keys = pa.repeat(pa.scalar("origWayId", pa.large_string()), len(values))
    added = pa.StructArray.from_arrays([keys, values], fields=list(TAG))
    order = np.insert(
        np.arange(len(tags)), offsets[1:][is_piece], len(tags) + np.arange(len(added))
    )
    tags = pa.concat_arrays([tags, added]).take(order)
    offsets = offsets_of(np.diff(offsets) + is_piece)
    return replaced(batch, "tags", pa.LargeListArray.from_arrays(offsets, tags))
