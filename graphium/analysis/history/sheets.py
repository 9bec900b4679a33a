"""Events from CSV, a column at a time."""

from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from math import inf

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.analysis.edge_lists import DELETING, FAILED_FORMULA, SPELLINGS, EdgeList
from graphium.analysis.history import events
from graphium.analysis.history.event_times import BadRow, EventTimes, each_distinct
from graphium.analysis.history.records import Placed
from graphium.errors import InvalidInput
from graphium.formats.user_tables import cells
from graphium.formats.user_tables.csv import Block, Sheet, Style, bare_name
from graphium.formats.user_tables.files import gathered, where
from graphium.formats.user_tables.places import MISSING
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.strings import TEXT

_KINDS = ("type", "action", "event", "change", "kind")
_DELETION = (
    f"(?i)^({'|'.join(filter(str.isalpha, DELETING))}|deletion|closed)[-_ ]?(edge|node|vertex)?$"
)
_LIKE_A_TIME = r"^(\d{4}[-/]\d\d?[-/]\d|\d\d?[-./]\d\d?[-./]\d\d|1\d{9}(\d{3}|\.\d+)?$)"


def records_in(blocks: Iterable[Block]) -> Iterator[Placed]:
    for block in blocks:
        for line, row in zip(block.lines.tolist(), block.values.to_pylist(), strict=True):
            yield f"line {line}", row


def pieces(edge_list: EdgeList, rows: float = inf) -> Iterator[pa.Table]:
    """Yield the named columns in tables that know their lines. The last is not a short rest."""
    style = Style(edge_list.encoding, edge_list.separator, "\n", "")

    def piece(blocks: list[Block]) -> pa.Table:
        table, _ = gathered(Sheet(style, iter(blocks)))
        table = table.select([at for at, name in enumerate(table.column_names) if bare_name(name)])
        if len(set(map(bare_name, table.column_names))) < table.num_columns:
            raise InvalidInput("two columns have the same name: rename one")
        return table

    waiting: list[Block] = []
    for block in edge_list.blocks:
        waiting.append(block)
        half = len(waiting) // 2
        if half and sum(len(each.values) for each in waiting[half:]) >= rows:
            yield piece(waiting[:half])
            del waiting[:half]
    yield piece(waiting)


@contextmanager
def naming_lines(table: pa.Table) -> Iterator[None]:
    try:
        yield
    except BadRow as error:
        raise InvalidInput(f"{where(table, error.row)}: {error}") from None


def called(table: pa.Table) -> dict[str, str]:
    """Return what a table calls each of an event's own fields that it has."""
    return dict(events.fields_in(tuple(table.column_names)))


def others(table: pa.Table) -> list[str]:
    return [name for name in table.column_names if name not in called(table).values()]


def are_all(values: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(values, pattern)).as_py())


def refuse_other_deletions(table: pa.Table, otherwise: str) -> None:
    """Without `op` each row adds an edge, which must not happen to a deletion."""
    for name in others(table):
        values, bare = table[name], bare_name(name)
        found = pc.match_substring_regex(values, _DELETION)
        if bare in _KINDS and are_all(values, r"^([01+-]|[-+]1)$"):
            found = pc.not_equal(values, values[0])
        elif bare.startswith("column") and are_all(values, r"^[-+]?1$"):
            found = pc.equal(values, "-1")
        if (row := pc.index(found, True).as_py()) >= 0:
            raise BadRow(
                row,
                f"{name} is {values[row]}, so it may tell deletions. If it does, call that column "
                f"op in --header, as in src,dst,op,time. If not, {otherwise}",
            )


def with_times(table: pa.Table, is_named: bool, is_told: bool) -> pa.Table:
    """Find the column of times, if any. A column that a user has named is taken at its word."""
    with naming_lines(table):
        if not is_told and "op" not in called(table):
            refuse_other_deletions(table, "give it another name there")
    if not is_named and "column4" in table.column_names:
        raise InvalidInput(
            "it has no header, so say which column is the time, as in --header src,dst,weight,time"
        )
    if not is_named:
        table = table.rename_columns(
            [name.replace("column3", "time") for name in table.column_names]
        ).replace_schema_metadata(table.schema.metadata)
    for name in () if is_told or "time" in called(table) else others(table):
        if are_all(table[name], _LIKE_A_TIME):
            raise InvalidInput(
                f"there is no column time, but {name} may be one. "
                "Name the columns with --header, and call it time if it is"
            )
    return table


def csv_events(
    table: pa.Table, before: int, times: EventTimes, as_text: Container[str]
) -> pa.Table:
    """Without times, edges begin at the time 0, or with `op` at the number of rows before them."""
    fields = called(table)
    with naming_lines(table):
        properties = {
            name: table[name] if name in as_text else _typed(table, name) for name in others(table)
        }
        counted = np.arange(before, before + len(table)) * ("op" in fields)
        return checked(table, times if "time" in fields else counted, properties)


def checked(
    table: pa.Table, times: EventTimes | Ints, properties: dict[str, pa.Array] | None = None
) -> pa.Table:
    """Return the events of the rows, or raise BadRow. Their times are read, or else given."""
    _require(table, "src")
    fields = called(table)
    op, time, src, dst, key = (
        table[fields[name]].combine_chunks() if name in fields else pa.nulls(len(table), TEXT)
        for name in SPELLINGS
    )
    ops = np.full(len(table), events.Op.ADD_EDGE, np.int8)
    if "op" in fields:
        ops[:] = each_distinct(op.fill_null("add_edge"), events.Op.named)
    has_time, has_src, has_dst = (
        column.is_valid().to_numpy(zero_copy_only=False) for column in (time, src, dst)
    )
    has_time |= "time" not in fields
    for row in np.flatnonzero(~has_time | ~has_src | (has_dst != (ops >= events.Op.ADD_EDGE)))[:1]:
        raise BadRow(
            row, events.fault_in(events.Op(ops[row]), has_time[row], has_src[row], has_dst[row])
        )
    time = times.read(time) if isinstance(times, EventTimes) else times
    return events.event_table(ops, time, _ends(src), _ends(dst), _names(key), properties)


def _require(table: pa.Table, field: str) -> None:
    if field not in called(table):
        listed = ", ".join(table.column_names)[:300]
        raise InvalidInput(
            f"there is no column {field}. The columns are: {listed}. --header can rename them"
        )


def _names(texts: pa.Array) -> pa.Array:
    names = events.as_names(texts)
    if names.type != TEXT:
        return names
    if (row := pc.index(events.is_rounded(names), True).as_py()) >= 0:
        raise BadRow(row, f"a spreadsheet has rounded {names[row]}: import that column as text")
    if (row := pc.index(pc.match_substring_regex(names, f"^{FAILED_FORMULA}$"), True).as_py()) >= 0:
        raise BadRow(row, f"a spreadsheet has left the error {names[row]} in place of a name")
    return names


def _ends(texts: pa.Array) -> pa.Array:
    """Among numbers, the likes of NA would be one vertex that joins all the rows with a gap."""
    if (names := _names(texts)).type == TEXT:
        is_gap = pc.is_in(pc.ascii_lower(names), pa.array(MISSING, TEXT))
        if (row := pc.index(is_gap, True).as_py()) >= 0:
            others = names.filter(pc.invert(is_gap)).drop_null()
            if len(others) and events.as_names(others).type != TEXT:
                raise BadRow(row, f"{names[row]} stands in place of a number: delete such rows")
    return names


def _typed(table: pa.Table, name: str) -> pa.Array:
    """A column whose numbers can be read in two ways stays as it was written."""
    if table[name].null_count == len(table):
        return pa.nulls(len(table))
    try:
        return cells.typed(table, name)
    except InvalidInput:
        return table[name]
