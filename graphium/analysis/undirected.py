"""An edge list as `components` and `mine` see it: rows that add or delete undirected edges."""

from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.analysis.edge_lists import DELETING, Reading, read_edge_list
from graphium.analysis.history.event_times import BadRow, EventTimes
from graphium.analysis.history.events import Op, together
from graphium.analysis.history.graph import numbered
from graphium.analysis.history.sheets import called, checked, naming_lines, pieces
from graphium.errors import InvalidInput
from graphium.formats.user_tables.csv import bare_name
from graphium.graph.columnar.arrays import Ints, Mask

_DELETIONS = [Op.DELETE_EDGE, Op.DELETE_VERTEX]
_KINDS = ("type", "action", "event", "change", "kind")


@dataclass(frozen=True)
class Rows:
    """They are in the order in which they apply. Vertices are numbered in the order of names."""

    names: pa.Array
    ops: Ints
    ends: Ints
    """The lower and the higher vertex of each row. They are the same in a row about a vertex."""
    keys: Ints
    labels: Ints

    def after(self, count: int) -> tuple[Mask, Ints]:
        """Return which vertices exist after some rows, and the rows that added the edges."""
        ops, ends, rows = self.ops[:count], self.ends[:count], np.arange(count)
        is_added = np.isin(ops, [Op.ADD_EDGE, Op.ADD_VERTEX])
        gone = _last(ends[:, 0], ops == Op.DELETE_VERTEX, len(self.names))
        added = np.maximum(*(_last(end, is_added, len(self.names)) for end in ends.T))
        is_kept = (ops == Op.ADD_EDGE) & (rows > gone[ends].max(axis=1, initial=-1))
        if (ops == Op.DELETE_EDGE).any():
            pairs = np.unique(ends[:, 0] << 32 | ends[:, 1], return_inverse=True)[1]
            edges = np.unique(pairs << 32 | self.keys[:count], return_inverse=True)[1]
            is_kept &= rows > _last(edges, ops == Op.DELETE_EDGE, count)[edges]
        return added > gone, rows[is_kept]


def read_rows(file: BinaryIO, reading: Reading, labelled: bool = False) -> Rows:
    """If there are deletions and times, the rows apply as in a history, and else as they stand."""
    edge_list = read_edge_list(file, reading)
    (table,) = pieces(edge_list)
    with naming_lines(table):
        events = together([checked(table, np.zeros(len(table), np.int64))])
        ops, fields = events["op"].to_numpy(), called(table)
        if "op" not in fields:
            _refuse_other_deletions(table, edge_list.is_named)
        order, is_deletion = np.arange(len(ops)), np.isin(ops, _DELETIONS)
        time = fields.get("time", "column3")
        if is_deletion.any() and time in table.column_names:
            order = np.lexsort([is_deletion, _sortable(table[time].combine_chunks())])
        labels = _labels(table, ops) if labelled else np.zeros(len(ops), np.int64)
    src, dst = events["src"], pc.coalesce(events["dst"], events["src"])
    names, ends = numbered(pa.chunked_array(src.chunks + dst.chunks, src.type))
    ends, keys = np.sort(ends.reshape(2, -1).T), numbered(events["key"])[1]
    return Rows(names, ops[order], ends[order], keys[order], labels[order])


def _last(subjects: Ints, wanted: Mask, count: int) -> Ints:
    last = np.full(count, -1)
    np.maximum.at(last, subjects[wanted], np.flatnonzero(wanted))
    return last


def _others(table: pa.Table) -> list[str]:
    return [name for name in table.column_names if name not in called(table).values()]


def _are_all(values: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(values, pattern)).as_py())


def _refuse_other_deletions(table: pa.Table, is_named: bool) -> None:
    """Further columns are ignored, which must not turn a deletion into an edge."""
    others = _others(table)
    if not is_named and len(others) == 1 and _are_all(table["src"], "^[01]$"):
        raise InvalidInput(
            "it may be a stream that lacks its first line, VERTICES UPDATES. "
            "If it is an edge list, name its columns, as in --header src,dst,time"
        )
    words = f"(?i)^({'|'.join(word for word in DELETING if word.isalpha())})(e?d|ion)?[-_ ]?"
    for name in filter(bare_name, others):
        found = pc.match_substring_regex(table[name], f"{words}(edge|node|vertex)?$")
        if bare_name(name) in _KINDS and _are_all(table[name], r"^([01+-]|[-+]1)$"):
            found = pc.not_equal(table[name], table[name][0])
        if (row := pc.index(found, True).as_py()) >= 0:
            raise BadRow(
                row,
                f"{name} is {table[name][row]}, so it may tell deletions. If it does, call it op "
                "and write add or delete in it. If not, leave its name empty in --header",
            )


def _sortable(times: pa.Array) -> Ints:
    if times.null_count:
        raise BadRow(pc.index(times.is_null(), True).as_py(), "time is missing")
    is_whole = _are_all(times, r"^-?\d{1,18}$")
    return np.asarray(times.cast(pa.int64())) if is_whole else EventTimes().read(times)


def _labels(table: pa.Table, ops: Ints) -> Ints:
    others = sorted(filter(bare_name, _others(table)), key=lambda name: bare_name(name) != "label")
    if not others:
        raise InvalidInput("it has no column of labels, which --edge-labelled needs")
    labels = pc.if_else(ops == Op.ADD_EDGE, table[others[0]], "0").fill_null("")
    if (row := pc.index(pc.match_substring_regex(labels, r"^-?\d{1,18}$"), False).as_py()) >= 0:
        raise BadRow(row, f"the label is {labels[row].as_py()[:30]!r}, but must be a whole number")
    return np.asarray(labels.cast(pa.int64()))
