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
from graphium.graph.columnar.arrays import Ints, Mask, is_among
from graphium.graph.columnar.batches import array, end_nodes, no_rows
from graphium.graph.columnar.lists import any_in_lists, rows_of, unnest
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
    ids, (firsts, lasts) = array(graph, "id"), end_nodes(graph)
    for batch in graph.select(["id", "connections", *path_columns(graph)]).to_batches():
        for name in path_columns(batch):
            offsets, paths = unnest(batch[name])
            fault = f"has a {noun_of(name)} through an unknown segment"
            refuse(batch["id"], ~stay_within(paths, ids), fault, offsets)
        if changed is not None:
            batch = batch.filter(_concerned(batch, changed))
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


def _concerned(batch: pa.RecordBatch, changed: Ints) -> Mask:
    offsets, turns = unnest(batch["connections"])
    leading = any_in_lists(offsets, np.asarray(pc.is_in(turns.field("to_id"), pa.array(changed))))
    return leading | is_among(array(batch, "id"), changed)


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
