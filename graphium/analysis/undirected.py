"""An edge list as `components` and `mine` see it: rows that add or delete undirected edges."""

from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.analysis.edge_lists import Reading, read_edge_list
from graphium.analysis.history.event_times import BadRow, EventTimes
from graphium.analysis.history.events import Op, together
from graphium.analysis.history.graph import numbered
from graphium.analysis.history.sheets import (
    are_all,
    called,
    checked,
    naming_lines,
    others,
    pieces,
    refuse_other_deletions,
)
from graphium.errors import InvalidInput
from graphium.formats.user_tables.csv import bare_name
from graphium.graph.columnar.arrays import Ints, Mask

_DELETIONS = [Op.DELETE_EDGE, Op.DELETE_VERTEX]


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
            if not edge_list.is_named:
                _refuse_stream(table)
            refuse_other_deletions(table, "leave its name empty there")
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


def _refuse_stream(table: pa.Table) -> None:
    if len(others(table)) == 1 and are_all(table["src"], "^[01]$"):
        raise InvalidInput(
            "it may be a stream that lacks its first line, VERTICES UPDATES. "
            "If it is an edge list, name its columns, as in --header src,dst,time"
        )


def _sortable(times: pa.Array) -> Ints:
    if times.null_count:
        raise BadRow(pc.index(times.is_null(), True).as_py(), "time is missing")
    is_whole = are_all(times, r"^-?\d{1,18}$")
    return np.asarray(times.cast(pa.int64())) if is_whole else EventTimes().read(times)


def _labels(table: pa.Table, ops: Ints) -> Ints:
    names = sorted(others(table), key=lambda name: bare_name(name) != "label")
    if not names:
        raise InvalidInput("it has no column of labels, which --edge-labelled needs")
    labels = pc.if_else(ops == Op.ADD_EDGE, table[names[0]], "0").fill_null("")
    if (row := pc.index(pc.match_substring_regex(labels, r"^-?\d{1,18}$"), False).as_py()) >= 0:
        raise BadRow(row, f"the label is {labels[row].as_py()[:30]!r}, but must be a whole number")
    return np.asarray(labels.cast(pa.int64()))
