"""The rows in which two unpacked copies differ, found without reading the others if notes allow."""

from graphium.graph.columnar.arrays import Ints, distinct
from graphium.graph.columnar.batches import no_rows
from graphium.graph.deltas import Batches, differing_ids
from graphium.store.unpacked import Unpacked


def changed_ids(old: Unpacked, new: Unpacked) -> Ints:
    """Return the rising ids of exactly the segments that were added, removed or changed.

    If the two have different columns, these are all ids of either.
    """
    return differing_ids(*rows_to_compare(old, new))


def rows_to_compare(old: Unpacked, new: Unpacked) -> tuple[Batches, Batches]:
    """Return the rows of each copy, less those that are known to be the same in both."""
    shared = [(ids, new.notes[digest]) for digest, ids in old.notes.items() if digest in new.notes]
    if not shared:
        return all_rows(old), all_rows(new)
    ids = distinct(*min(shared, key=lambda pair: len(pair[0]) + len(pair[1])))
    return old.rows_among(ids), new.rows_among(ids)


def all_rows(copy: Unpacked) -> Batches:
    return list(copy.batches()) or [no_rows(copy.table.schema)]
