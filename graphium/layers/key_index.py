"""Finding a layer's records by their keys, at a cost that goes with the write, not the layer."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import array
from graphium.graph.columnar.lists import equal_pairs
from graphium.layers.keys import keys_of
from graphium.layers.lsm import Cursor, LayerStore
from graphium.layers.records import LOGGED, live, with_columns

_BLOCK_BYTES = 2**24


@dataclass(frozen=True)
class KeyIndex:
    """One process's index of one field in one layer of the records by id.

    It may name records that are gone or have another key, so each find is checked.
    """

    layer: str
    field: str
    cursor: Cursor | None = None
    runs: tuple[Ints, ...] = ()
    """Each has a row of rising hashes and a row of ids, and is under half of the one before."""

    def following(self, store: LayerStore) -> "KeyIndex":
        """Read what the store has learned since, or all of it once it has forgotten removals."""
        runs, blocks = [], store.blocks(self.layer, _BLOCK_BYTES)
        if store.can_tell_change(self.layer, self.cursor):
            change = store.change_since(self.layer, self.cursor)
            runs, blocks = list(self.runs), iter([live(change.rows)])
        run = np.hstack([np.empty((2, 0), np.int64), *map(self._entries, blocks)])
        while runs and runs[-1].size <= 2 * run.size:
            run = np.hstack([runs.pop(), run])
        if run.size:
            runs.append(np.ascontiguousarray(run[:, np.argsort(run[0])]))
        return KeyIndex(self.layer, self.field, store.cursor(self.layer), tuple(runs))

    def find(self, store: LayerStore, keys: pa.Array) -> pa.Table:
        """Return the records that have one of some keys, each with its key noted."""
        hashes = np.unique(_hashes(keys.to_pylist()))
        ids = [run[1][equal_pairs(hashes, run[0])[1]] for run in self.runs]
        blocks = store.blocks_with(self.layer, np.unique(np.concatenate([hashes[:0], *ids])))
        found = pa.concat_tables([LOGGED.empty_table(), *blocks])
        theirs = pa.array(keys_of(found, self.field), keys.type)
        return with_columns(found, LOGGED, key=theirs).filter(pc.is_in(theirs, keys))

    def _entries(self, records: pa.Table) -> Ints:
        return np.stack([_hashes(keys_of(records, self.field)), array(records, "id")])


def _hashes(keys: Iterable[str | None]) -> Ints:
    return np.fromiter(map(hash, keys), np.int64)
