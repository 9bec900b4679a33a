"""Following the log into a store of all live records by id, on this replica's disk."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from central_server.catalog import layer_log
from central_server.catalog.layer_log import EntryKind
from central_server.catalog.snapshot import log_head
from graphium.catalog.database import Catalog
from graphium.graph.columnar.batches import array
from graphium.layers.lsm import EMPTY, LayerStore, RowChange
from graphium.layers.records import LOGGED, live, taken
from graphium.store.files import Files
from graphium.store.folders import locked


def catch_up(
    catalog: Catalog, files: Files, graph: str, folder: Path, known: LayerStore | None
) -> LayerStore:
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        store = LayerStore.open(folder, known) or EMPTY
        with catalog.read() as connection:
            head = log_head(connection, graph)
            if head == store.head:
                return store
            if not layer_log.has(connection, graph, store.head):
                store = EMPTY
            stored, writes = {}, layer_log.last_writes(connection, graph)
            for layer, entries in layer_log.outline(connection, graph, store.head.seq).items():
                bases = [entry for entry in entries if entry.kind != EntryKind.CHANGE]
                # After one summary nothing is missing. After two, changes may be forgotten.
                is_snapshot = bool(bases) and (
                    store is EMPTY or [b.kind for b in bases] != [EntryKind.SUMMARY]
                )
                start = (bases[-1] if is_snapshot else entries[0]).seq
                contents = layer_log.stored_entries(connection, graph, layer, start, is_snapshot)
                stored[layer] = is_snapshot, contents
        changes = dict.fromkeys(store.names, RowChange(LOGGED.empty_table()))
        for layer, (is_snapshot, contents) in stored.items():
            rows = _last_of_each([layer_log.rows_of(content, files) for content in contents])
            changes[layer] = RowChange(live(rows) if is_snapshot else rows, is_snapshot)
        return store.advanced(folder, head, changes, writes)


def _last_of_each(entries: list[pa.Table]) -> pa.Table:
    rows = pa.concat_tables([LOGGED.empty_table(), *entries])
    ids = array(rows, "id")
    if (ids[1:] > ids[:-1]).all():  # as one write leaves them
        return rows
    _, from_end = np.unique(ids[::-1], return_index=True)
    return taken([rows], len(rows) - 1 - from_end)
