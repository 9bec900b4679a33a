"""Reading rows that a client has converted from OSM, which must keep the schema's promises.

Unlike other files, these are never put in order or mended: the client relies on their digest.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from graphium.errors import InvalidInput
from graphium.formats.parquet_batches import plain_batches
from graphium.formats.validation import checked, refuse, require_on_earth
from graphium.graph.columnar.arrays import Ints, distinct
from graphium.graph.columnar.batches import array, end_nodes, no_rows, rows_with
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.neighbours import referring_to
from graphium.graph.paths import noun_of, path_columns, stay_within
from graphium.graph.schema import FULL_SCHEMA, NULLABLE


def read_converted(path: Path) -> Iterator[pa.RecordBatch]:
    """Yield one batch or more, in each of which every row is valid by itself."""
    try:
        footer = pq.read_metadata(path)
        yield no_rows(FULL_SCHEMA)
        for batch in plain_batches(path, footer):
            _check(batch)
            yield batch
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError):
            raise
        cause = str(error).replace(str(path), path.name)
        raise InvalidInput(f"the rows are not a whole Parquet file: {cause}") from None


def check_links(graph: pa.Table, changed: Ints | None = None) -> None:
    """Refuse turns and paths that lead nowhere: all, or those from and to some rising ids."""
    ids, columns = array(graph, "id"), ["connections", *path_columns(graph)]
    rows, ends = graph.select(["id", *columns]), graph.select(["id", "node_ids"])
    if changed is not None:
        concerned = distinct(changed, referring_to(graph, changed, columns))
        rows = _among(rows, concerned)
        to_ids = pc.struct_field(pc.list_flatten(rows["connections"]), "to_id").to_numpy()
        ends = _among(ends, distinct(concerned, to_ids))
    known, (firsts, lasts) = ids if changed is None else array(ends, "id"), end_nodes(ends)
    for batch in rows.to_batches():
        _check_paths(batch, ids)
        _check_turns(batch, known, firsts, lasts)


def _among(table: pa.Table, ids: Ints) -> pa.Table:
    return pa.Table.from_batches([rows_with(table, ids)[1]])


def _check_paths(batch: pa.RecordBatch, ids: Ints) -> None:
    for name in path_columns(batch):
        offsets, paths = unnest(batch[name])
        fault = f"has a {noun_of(name)} through an unknown segment"
        refuse(batch["id"], ~stay_within(paths, ids), fault, offsets)


def _check_turns(batch: pa.RecordBatch, ids: Ints, firsts: Ints, lasts: Ints) -> None:
    """The ids and end nodes must include those of the batch, and of all that it may lead to."""
    offsets, turns = unnest(batch["connections"])
    to_ids, from_tow, to_tow = map(np.asarray, turns.flatten()[:3])
    sources = np.searchsorted(ids, array(batch, "id"))[rows_of(offsets)]
    order, targets = np.argsort(to_ids), np.empty_like(to_ids)  # searching in order is quicker
    targets[order] = np.searchsorted(ids, to_ids[order]).clip(max=len(ids) - 1)
    refuse(batch["id"], ids[targets] != to_ids, "has a turn into an unknown segment", offsets)
    leaving = np.where(from_tow, lasts[sources], firsts[sources])
    entering = np.where(to_tow, firsts[targets], lasts[targets])
    refuse(batch["id"], leaving != entering, "has a turn that is not at a shared end", offsets)
    keys = ((sources * 2 + from_tow) * len(ids) + targets) * 2 + to_tow
    refuse(batch["id"], np.diff(keys, prepend=-1) <= 0, "has turns out of order", offsets)


def _check(batch: pa.RecordBatch) -> None:
    if not batch.schema.equals(FULL_SCHEMA):
        raise InvalidInput(
            "the rows lack the columns that the central makes of OSM data: "
            "convert them with the central's release of Graphium"
        )
    for name in batch.schema.names:
        if name not in NULLABLE and _has_nulls(batch[name]):
            raise InvalidInput(f"a value is missing in the column {name!r}")
    ids = batch["id"]
    (offsets, lons), (lat_offsets, lats) = unnest(batch["lons"]), unnest(batch["lats"])
    refuse(ids, np.diff(offsets) != np.diff(lat_offsets), "has unequally many lons and lats")
    require_on_earth(ids, offsets, np.asarray(lons, np.int64), np.asarray(lats, np.int64))
    refuse(ids, array(batch, "length_cm") < 0, "has a negative length")
    refuse(ids, np.asarray(batch["extra"].is_valid()), "has an `extra`, which OSM does not give")
    if checked(batch) is not batch:
        raise InvalidInput("the tags of each segment must be in the order of their keys")


def _has_nulls(column: pa.Array) -> bool:
    if column.null_count:
        return True
    if pa.types.is_struct(column.type):
        return any(map(_has_nulls, column.flatten()))
    return pa.types.is_large_list(column.type) and _has_nulls(column.flatten())
