"""Subsets of a graph that are complete graphs themselves."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import compress

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, Mask, distinct, is_among
from graphium.graph.columnar.batches import ids_of, rechunked, replaced, rows_with
from graphium.graph.columnar.lists import offsets_of, unnest
from graphium.graph.geometry.area import Area
from graphium.graph.neighbours import referring_to
from graphium.graph.paths import path_columns, stay_within

Read = Callable[[], Iterable[pa.RecordBatch]]
"""Returns the batches of a graph, from the first, each time that it is called."""

Keep = Callable[[pa.RecordBatch], Mask]

_MOST_CHANGED = 0.1


def within(bounds: Area | None, highway_types: Collection[str] | None) -> Keep:
    """Return the test for segments that touch the bounds and have one of the types, if given."""

    def keep(batch: pa.RecordBatch) -> Mask:
        marked = np.ones(len(batch), bool) if bounds is None else bounds.touches(batch)
        if highway_types is not None:
            wanted = pa.array(list(highway_types), pa.large_string())
            marked = marked & np.asarray(pc.is_in(batch["street_type"], wanted))
        return marked

    return keep


def subset(read: Read, keep: Keep) -> Iterator[pa.RecordBatch]:
    """Yield the segments that `keep` marks, less every reference to the others.

    This reads the graph twice, and remembers the kept ids in between.
    """
    gathered = bytearray()
    for batch in read():
        gathered += ids_of(batch)[np.asarray(keep(batch), bool)].tobytes()
    kept = np.frombuffer(gathered, np.int64)
    yield from rechunked(
        _pruned(batch.filter(is_among(ids_of(batch), kept)), kept) for batch in read()
    )


def subset_changes(
    graph: pa.Table, changed: Ints, before: Ints, keep: Keep
) -> tuple[pa.Table, Ints] | None:
    """Return the rows to put into an earlier version's view, and the ids to take out of it.

    `changed` are the ids in which `graph` differs from that version, and `before` those of
    its view. None means that so much has changed that `subset` needs less memory.
    """
    most = _MOST_CHANGED * len(graph)
    if len(changed) > most:
        return None
    rows, was_kept = rows_with(graph, changed)[1], changed[is_among(changed, before)]
    is_kept = ids_of(rows)[np.asarray(keep(rows), bool)] if len(rows) else changed[:0]
    entered, left = np.setdiff1d(is_kept, was_kept), np.setdiff1d(was_kept, is_kept)
    kept = np.delete(before, before.searchsorted(left))
    kept = np.insert(kept, kept.searchsorted(entered), entered)
    ids = distinct(is_kept, _referring(graph, distinct(entered, left)))
    ids = ids[is_among(ids, kept)]
    return None if len(ids) > most else (pa.table(_pruned(rows_with(graph, ids)[1], kept)), left)


def _referring(graph: pa.Table, ids: Ints) -> Ints:
    """Return the segments whose pruning may depend on whether some others are kept."""
    if not len(ids):
        return ids
    with_extras = graph["id"].filter(_lists_connections(graph["extra"])).to_numpy()
    return distinct(referring_to(graph, ids, ["connections", *path_columns(graph)]), with_extras)


def _lists_connections(extras: pa.Array | pa.ChunkedArray) -> pa.Array:
    return pc.match_substring(extras, '"connection"').fill_null(False)


def _pruned(batch: pa.RecordBatch, kept: Ints) -> pa.RecordBatch:
    turns = unnest(batch.column("connections"))[1]
    batch = _with_items(batch, "connections", is_among(turns.field("to_id").to_numpy(), kept))
    # A path through a missing segment cannot be travelled, so it needs no ban.
    for name in path_columns(batch):
        batch = _with_items(batch, name, stay_within(unnest(batch.column(name))[1], kept))
    return _with_pruned_extras(batch, kept)


def _with_pruned_extras(batch: pa.RecordBatch, kept: Ints) -> pa.RecordBatch:
    """Prune what imported files say of connections beyond turns, such as barred lane changes."""
    texts = batch.column("extra")
    concerned = _lists_connections(texts)
    if not concerned.true_count:
        return batch
    pruned = [_pruned_extra(text, kept) for text in texts.filter(concerned).to_pylist()]
    texts = pc.replace_with_mask(texts, concerned, pa.array(pruned, texts.type))
    return replaced(batch, "extra", texts)


def _pruned_extra(text: str, kept: Ints) -> str | None:
    extra = orjson.loads(text)
    listed = extra.get("connection", [])
    stays = is_among(np.array([each["toSegmentId"] for each in listed], np.int64), kept)
    if stays.all():
        return text
    extra["connection"] = list(compress(listed, stays))
    if not stays.any():
        del extra["connection"]
    return orjson.dumps(extra).decode() if extra else None


def _with_items(batch: pa.RecordBatch, name: str, marked: Mask) -> pa.RecordBatch:
    """Keep the marked items of a column of lists."""
    column = batch.column(name)
    offsets, items = unnest(column)
    offsets, items = offsets_of(marked)[offsets], items.filter(marked)
    return replaced(batch, name, pa.LargeListArray.from_arrays(offsets, items, column.type))
