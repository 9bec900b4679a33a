"""Events from CSV, a column at a time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.analysis.history import events
from graphium.analysis.history.event_times import BadRow, EventTimes, each_distinct
from graphium.analysis.history.records import Parser, events_of
from graphium.errors import InvalidInput
from graphium.formats.user_tables import cells
from graphium.formats.user_tables.csv import Sheet, bare_name
from graphium.formats.user_tables.files import gathered, where
from graphium.graph.columnar.strings import TEXT

HEADER_KEYS = (*events.SPELLINGS["time"], *events.SPELLINGS["src"])


def csv_events(sheet: Sheet, parser: Parser | None, times: EventTimes) -> pa.Table:
    if parser is not None:
        rows = (
            (f"line {line}", row)
            for block in sheet.blocks
            for line, row in zip(block.lines.tolist(), block.values.to_pylist(), strict=True)
        )
        return events_of(rows, parser, times)
    table, _ = gathered(sheet)
    try:
        return _events(table, times)
    except BadRow as error:
        raise InvalidInput(f"{where(table, error.row)}: {error}") from None


def _events(table: pa.Table, times: EventTimes) -> pa.Table:
    table = table.select([at for at, name in enumerate(table.column_names) if bare_name(name)])
    if len(set(map(bare_name, table.column_names))) < table.num_columns:
        raise InvalidInput("two columns have the same name: rename one")
    called = dict(events.fields_in(tuple(table.column_names)))
    if needed := next((name for name in ("time", "src") if name not in called), None):
        listed = ", ".join(table.column_names)[:300]
        raise InvalidInput(f"there is no column {needed}. The columns are: {listed}")
    op, time, src, dst, key = (
        table[called[name]].combine_chunks() if name in called else pa.nulls(len(table), TEXT)
        for name in events.SPELLINGS
    )
    ops = np.full(len(table), events.Op.ADD_EDGE, np.int8)
    if "op" in called:
        ops[:] = each_distinct(op.fill_null("add_edge"), events.Op.named)
    has_time, has_src, has_dst = (
        column.is_valid().to_numpy(zero_copy_only=False) for column in (time, src, dst)
    )
    for row in np.flatnonzero(~has_time | ~has_src | (has_dst != (ops >= events.Op.ADD_EDGE)))[:1]:
        raise BadRow(
            row, events.fault_in(events.Op(ops[row]), has_time[row], has_src[row], has_dst[row])
        )
    rest = [name for name in table.column_names if name not in called.values()]
    properties = {name: _typed(table, name) for name in rest}
    return events.event_table(
        ops, times.read(time), _names(src), _names(dst), _names(key), properties
    )


def _names(texts: pa.Array) -> pa.Array:
    names = events.as_names(texts)
    if names.type == TEXT and (row := pc.index(events.is_rounded(names), True).as_py()) >= 0:
        raise BadRow(row, f"a spreadsheet has rounded {names[row]}: import that column as text")
    return names


def _typed(table: pa.Table, name: str) -> pa.Array:
    """A column whose numbers can be read in two ways stays as it was written."""
    try:
        return cells.typed(table, name)
    except InvalidInput:
        return table[name]
