"""Loading RDF in two phases: every entity gets a uid, and then triples become posting lists.

Each step is a plain function, so that a cluster can run the same ones.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.strings import TEXT, Texts
from graphium.models.versions import RdfTotals
from graphium.rdf import schema
from graphium.rdf.reader import Statements, parse, read_blocks
from graphium.rdf.schema import NO_UID, TRIPLES, XID
from graphium.util.progress import Progress, silent

Moved = dict[bytes, int]
"""The entities whose fingerprint was taken, with the uids that they got instead."""


def load(paths: Sequence[Path], progress: Progress = silent) -> pa.Table:
    """Return all triples of some files as sorted posting lists, in memory."""
    blocks = [parse(block) for block in read_blocks(paths, progress)]
    progress("assigning ids", None)
    entities, moved = assign_uids([block.xids for block in blocks])
    progress("building posting lists", None)
    return posting_lists([entities, *(with_uids(block, moved) for block in blocks)])


def assign_uids(names: Sequence[Texts]) -> tuple[pa.Table, Moved]:
    """Return the rows of the predicate `XID`. The order of the names makes no difference."""
    xids = pa.chunked_array(names, TEXT).unique()
    if not len(xids):
        raise InvalidInput("the input has no triples")
    uids, moved = _uids(xids, {}), {}
    rising = np.sort(uids)
    if len(shared := rising[1:][rising[1:] == rising[:-1]]):
        taken, claimed = set(uids.tolist()), set()
        for xid in sorted(_encoded(xids.filter(np.isin(uids, shared)))):
            if (uid := schema.fingerprint(xid)) in claimed:
                while uid in taken:
                    uid += 1
                moved[xid] = uid
            taken.add(uid)
            claimed.add(uid)
        uids = _uids(xids, moved)
    predicates = pa.DictionaryArray.from_arrays(
        np.zeros(len(xids), np.int32), pa.array([XID], TEXT)
    )
    return pa.table([predicates, uids, np.full_like(uids, NO_UID), xids], TRIPLES.names), moved


def with_uids(block: Statements, moved: Moved) -> pa.Table:
    uids = np.append(_uids(block.xids, moved), np.uint64(NO_UID))  # the last is that of -1
    columns = [block.predicates, uids[block.subjects], uids[block.objects], block.values]
    return pa.table(columns, TRIPLES.names)


def posting_lists(pieces: Sequence[pa.Table]) -> pa.Table:
    """Sort rows and drop repeats. The result has one chunk, and its predicates a dictionary."""
    rows = pa.concat_tables(pieces).combine_chunks()
    if not len(rows):
        return rows
    predicates = rows["predicate"].chunk(0)
    names = predicates.dictionary.sort()
    numbers = pc.index_in(predicates.dictionary, names).take(predicates.indices)
    rows = rows.set_column(0, "predicate", numbers)
    rows = rows.sort_by([(name, "ascending") for name in TRIPLES.names])
    differs = np.zeros(len(rows) - 1, bool)
    for column in rows.columns:  # two nulls are alike, and a null and a value differ in `object`
        differs |= pc.not_equal(column[1:], column[:-1]).fill_null(False).to_numpy()
    rows = rows if differs.all() else rows.filter(np.append(True, differs))
    numbers = rows["predicate"].combine_chunks()
    return rows.set_column(0, "predicate", pa.DictionaryArray.from_arrays(numbers, names))


def totals(triples: pa.Table) -> RdfTotals:
    counts = {
        row["values"]: row["counts"] for row in triples["predicate"].value_counts().to_pylist()
    }
    entities = counts.pop(XID)
    return RdfTotals(triples=sum(counts.values()), entities=entities, predicates=len(counts))


def _uids(xids: Texts, moved: Moved) -> Ints:
    fingerprint = schema.fingerprint
    return np.array([moved.get(xid) or fingerprint(xid) for xid in _encoded(xids)], np.uint64)


def _encoded(xids: Texts) -> list[bytes]:
    return list(xids.cast(pa.large_binary()).to_numpy(zero_copy_only=False))
