"""Events, one at a time and as a table.

A table has the columns `op`, `time`, `src`, `dst` and `key`, and then one for each property, with
null where an event does not set it. Names are whole numbers if all of them are, and else text.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import IntEnum
from functools import lru_cache
from typing import Any, Self

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.analysis.edge_lists import ADDING, DELETING, SPELLINGS
from graphium.analysis.history.event_times import EventTimes
from graphium.errors import InvalidInput, TooLarge
from graphium.formats.user_tables.csv import bare_name
from graphium.graph.columnar.strings import TEXT
from graphium.util.time_parsing import TimeUnit
from graphium.util.times import parse_time

Name = int | str

MAX_PROPERTIES = 200

_PROPERTY = "."
"""Stands before a property's name in a table, so that a property may be called `time`."""
_ROUNDED = r"^-?\d[.,]\d+E\+\d+$"


class Op(IntEnum):
    ADD_VERTEX, DELETE_VERTEX, UPDATE_VERTEX, ADD_EDGE, DELETE_EDGE, UPDATE_EDGE = range(6)

    @classmethod
    def named(cls, text: object) -> Self:
        if (op := _OPS.get(str(text), _OPS.get(_bare(str(text))))) is None:
            known = ", ".join(["add", "delete", *(each.name.lower() for each in cls)])
            raise InvalidInput(f"{str(text)[:40]!r} is not an op: use one of {known}")
        return cls(op)


_bare = lru_cache(maxsize=1024)(bare_name)
_OPS = {
    bare_name(op.name).replace("vertex", vertex).replace("delete", delete): op
    for op in Op
    for vertex in ("vertex", "node")
    for delete in ("delete", "remove")
}
_OPS |= dict.fromkeys([*ADDING, "+1", "open", "opened"], Op.ADD_EDGE)
_OPS |= dict.fromkeys([*DELETING, "-1", "close", "closed"], Op.DELETE_EDGE)


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened to the vertex `src`, or to the edge from `src` to `dst`."""

    op: Op | str
    time: int | str | date
    src: Name
    dst: Name | None = None
    properties: Mapping[str, Any] = field(default_factory=dict)
    key: Name | None = None
    """Tells apart several edges from one vertex to another."""

    @classmethod
    def of(cls, record: object) -> "Event":
        """Read a JSON object. Its further members, and those of `properties`, are properties."""
        if not isinstance(record, Mapping):
            raise InvalidInput('an event must be an object, such as {"src":1,"dst":2,"time":3}')
        rest = dict(record)
        own: dict[str, Any] = {name: rest.pop(given) for name, given in fields_in(tuple(rest))}
        if isinstance(rest.get("properties"), dict):
            rest |= rest.pop("properties")
        if own.get("op") is None:
            own["op"] = Op.ADD_EDGE
        own = dict.fromkeys(SPELLINGS) | own
        return cls(**own, properties=rest)


@lru_cache(maxsize=256)
def fields_in(names: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return each of an event's own fields that is among some names, and what it is called."""
    given = {_bare(str(name)): name for name in names}
    found = {own: [given[s] for s in known if s in given] for own, known in SPELLINGS.items()}
    return [(own, names[0]) for own, names in found.items() if names]


class Collector:
    """Checks events one by one, so that the caller can tell which is at fault."""

    def __init__(self) -> None:
        self._rows: list[tuple[int, str, str | None, str | None, str | None]] = []
        self._properties: dict[str, dict[int, object]] = {}

    def add(self, event: Event) -> None:
        op = event.op if isinstance(event.op, Op) else Op.named(event.op)
        time, src, dst = event.time, _name("src", event.src), _name("dst", event.dst)
        if fault := fault_in(op, time is not None, src is not None, dst is not None):
            raise InvalidInput(fault)
        for name, value in event.properties.items():
            self._properties.setdefault(str(name), {})[len(self._rows)] = _value(value)
        _check_properties(len(self._properties))
        self._rows.append((op, str(time).strip(), src, dst, _name("key", event.key)))

    def table(self, times: EventTimes) -> pa.Table:
        """Raises BadRow for a time that cannot be read."""
        op, time, *names = zip(*self._rows, strict=True) if self._rows else [()] * 5
        src, dst, key = (as_names(pa.array(each, TEXT)) for each in names)
        properties = {
            name: _column([values.get(row) for row in range(len(op))])
            for name, values in self._properties.items()
        }
        milliseconds = times.read(pa.array(time, TEXT))
        return event_table(pa.array(op, pa.int8()), milliseconds, src, dst, key, properties)


def fault_in(op: Op, has_time: bool, has_src: bool, has_dst: bool) -> str | None:
    if not (has_time and has_src):
        return f"{'src' if has_time else 'time'} is missing"
    if has_dst != (op >= Op.ADD_EDGE):
        return f"{op.name.lower()} {'takes no' if has_dst else 'needs a'} dst"
    return None


def table_of(events: Iterable[Event]) -> pa.Table:
    """Events that a program makes count in milliseconds. Text has to speak for itself."""
    collector = Collector()
    for event in events:
        is_text = isinstance(event.time, str)
        collector.add(replace(event, time=parse_time(event.time)) if is_text else event)
    return collector.table(EventTimes(TimeUnit.MILLISECONDS))


def event_table(
    op: Any,
    time: Any,
    src: Any,
    dst: Any = None,
    key: Any = None,
    properties: Mapping[str, Any] | None = None,
) -> pa.Table:
    """Make a table of columns that have been checked. `op` may be one for all."""
    nothing, properties = pa.nulls(len(time), pa.int64()), properties or {}
    _check_properties(len(properties))
    columns = {
        "op": pa.repeat(pa.scalar(op, pa.int8()), len(time)) if isinstance(op, Op) else op,
        "time": pa.array(time, pa.int64()),
        "src": src,
        "dst": nothing if dst is None else dst,
        "key": nothing if key is None else key,
    }
    return pa.table(columns | {_PROPERTY + name: each for name, each in properties.items()})


def property_of(events: pa.Table, name: str) -> pa.Array | None:
    column = _PROPERTY + name
    return events[column].combine_chunks() if column in events.column_names else None


def partly_text(schemas: Iterable[pa.Schema]) -> set[str]:
    """Return the properties that `together` would turn into text in some of these tables."""
    kinds = _kinds(schemas)
    mixed = [name for name, types in kinds.items() if len(types - {pa.null()}) > 1]
    return {name[1:] for name in mixed if name[0] == _PROPERTY and _common(kinds[name]) == TEXT}


def together(tables: Sequence[pa.Table]) -> pa.Table:
    """Join tables of events. Where their types differ, numbers become floats, or all text."""
    kinds = _kinds(table.schema for table in tables)
    _check_properties(len(kinds) - len(SPELLINGS))
    kinds["src"] = kinds["dst"] = kinds["src"] | kinds["dst"]
    common = {name: _common(types) for name, types in kinds.items()}
    schemas = [pa.schema([(name, common[name]) for name in table.column_names]) for table in tables]
    alike = [table.cast(schema, safe=False) for table, schema in zip(tables, schemas, strict=True)]
    return pa.concat_tables(alike, promote_options="default").combine_chunks()


def as_names(texts: pa.Array) -> pa.Array:
    """Return whole numbers if that loses nothing, so that 7 and "7" are one name, and 007 another.

    A table's "7.0" is 7 too: that is how data frames write a column with gaps. R writes 100000 as
    "1e+05".
    """
    if texts.null_count == len(texts):
        return pa.nulls(len(texts), pa.int64())
    coded = texts.dictionary_encode()
    distinct = pc.replace_substring_regex(coded.dictionary, r"^(-?\d+)\.0$", r"\1")
    is_short = pc.match_substring_regex(distinct, r"^[1-9][eE]\+0\d$")
    in_full = distinct.filter(is_short).cast(pa.float64()).cast(pa.int64()).cast(distinct.type)
    distinct = pc.replace_with_mask(distinct, is_short, in_full)
    is_whole = pc.match_substring_regex(distinct, r"^(0|-?[1-9]\d{0,17})$")
    if pc.all(is_whole).as_py():
        distinct = distinct.cast(pa.int64())
    return distinct.take(coded.indices)


def is_rounded(texts: pa.Array) -> pa.BooleanArray:
    """Mark the likes of 1.23E+15, which a spreadsheet makes of a long number."""
    return pc.match_substring_regex(texts, _ROUNDED).fill_null(False)


def _name(which: str, value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    text = str(value)
    if type(value) is not int and not re.fullmatch(r"-?\d+|-?\d{1,15}\.0", text):
        raise InvalidInput(f"{which} is {text[:40]!r}, but must be a whole number or text")
    return text


def _value(value: object) -> object:
    if value is None or type(value) in (str, bool, float):
        return value
    if type(value) is int:
        return value if abs(value) < 2**63 else str(value)
    text = orjson.dumps(value, default=str, option=orjson.OPT_SERIALIZE_NUMPY)
    plain = orjson.loads(text)
    return text.decode() if isinstance(plain, dict | list) else plain


def _column(values: list[object]) -> pa.Array:
    types = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: TEXT}
    parts = [
        pa.array([value if type(value) is kind else None for value in values], types[kind])
        for kind in set(map(type, values)) & set(types)
    ]
    common = _common({part.type for part in parts})
    return pc.coalesce(pa.nulls(len(values), common), *(p.cast(common, safe=False) for p in parts))


def _kinds(schemas: Iterable[pa.Schema]) -> dict[str, set[pa.DataType]]:
    kinds: dict[str, set[pa.DataType]] = {}
    for column in (column for schema in schemas for column in schema):
        kinds.setdefault(column.name, set()).add(column.type)
    return kinds


def _common(types: set[pa.DataType]) -> pa.DataType:
    types = types - {pa.null()}
    if len(types) <= 1:
        return next(iter(types), pa.null())
    if all(map(pa.types.is_integer, types)):
        return pa.int64()
    are_numbers = all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in types)
    return pa.float64() if are_numbers else TEXT


def _check_properties(count: int) -> None:
    if count > MAX_PROPERTIES:
        raise TooLarge(f"events may have at most {MAX_PROPERTIES} different properties")
