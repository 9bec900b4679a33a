"""Tables for the tests of stored data: bare lines, and columns that Graphium does not know."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pyarrow as pa

from graphium.graph.digest import Digester
from graphium.graph.schema import SCHEMA
from tests.support.random_graphs import random_graph

UNKNOWN_COLUMNS = {
    "nothing": (pa.null(), [None]),
    "flag": (pa.bool_(), [True, None, False]),
    "count": (pa.uint64(), [2**64 - 1, 0, None]),
    "half": (pa.float16(), [np.float16(1.5), None]),
    "weight": (pa.float64(), [0.0, -0.0, float("nan"), None, 2.5]),
    "price": (pa.decimal64(9, 2), [Decimal("-1.25"), None]),
    "note": (pa.string_view(), ["", None, "a longer text, kept apart"]),
    "kind": (pa.dictionary(pa.int8(), pa.string()), ["a", "b", None]),
    "blob": (pa.binary(2), [b"\0\xff", None]),
    "day": (pa.date64(), [dt.date(2020, 2, 29), None]),
    "opens": (pa.time32("s"), [dt.time(8, 30), None]),
    "seen": (pa.timestamp("s", "UTC"), [1_600_000_000, None]),
    "took": (pa.duration("s"), [5, None]),
    "pair": (pa.list_(pa.int8(), 2), [[1, 2], None, [None, 3]]),
    "counts": (pa.map_(pa.string(), pa.int32()), [[("a", 1), ("b", None)], None, []]),
    "deep": (
        pa.struct([("a", pa.list_(pa.list_(pa.string()))), ("b", pa.float32())]),
        [{"a": [["x"], None, []], "b": 1.0}, None, {"a": None, "b": None}],
    ),
}


def with_unknown_columns(table):
    """Add a column of every kind. Each value follows from its row's id."""
    for name, (kind, values) in UNKNOWN_COLUMNS.items():
        column = [values[id_ % len(values)] for id_ in table["id"].to_pylist()]
        table = table.append_column(name, pa.array(column, kind))
    return table


def with_column(table, name, values):
    number = table.schema.get_field_index(name)
    return table.set_column(number, name, pa.array(values, table.schema.field(name).type))


def graph_of_lines(lines):
    """Return a graph whose segments have these points, in degrees."""
    table = random_graph(len(lines))
    for axis, name in enumerate(["lons", "lats"]):
        table = with_column(table, name, [[round(p[axis] * 1e7) for p in line] for line in lines])
    return table


def table_of(batches):
    return pa.Table.from_batches(list(batches))


def digest_of(batches):
    """Return the digest of a table. Without any batch, it has the standard columns."""
    digester = None
    for batch in batches:
        digester = digester or Digester(batch.schema)
        digester.add(batch)
    return (digester or Digester(SCHEMA)).digest()
