import hashlib
import struct
from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphium.errors import InvalidInput
from graphium.graph.schema import SCHEMA
from tests.support.random_graphs import random_graph
from tests.support.tables import UNKNOWN_COLUMNS, digest_of, with_column, with_unknown_columns

GRAPH = with_unknown_columns(random_graph(120))


def digest(**columns):
    return digest_of([pa.record_batch(columns)])


def test_scheme_1_never_changes():
    columns = {
        name: pa.array((values * 5)[:5], kind) for name, (kind, values) in UNKNOWN_COLUMNS.items()
    }
    assert digest(**columns) == "1-ad7dd1ecba58883367c10f7a6c7b0331c8939948987c13cb46658d6a1e7f1c28"


def test_the_manual_is_enough_to_compute_a_digest():
    def numbers(*values):
        return struct.pack(f"<{len(values)}q", *values)

    def column(name, kind, count, nulls=b"", lengths=b"", values=b"", children=()):
        head = b"".join(numbers(len(text)) + text for text in (name, kind)) + numbers(count)
        streams = b"".join(hashlib.sha256(stream).digest() for stream in (nulls, lengths, values))
        return hashlib.sha256(head + streams + b"".join(children)).digest()

    flags = column(b"", b"bool", 2, values=b"\1\0")
    columns = [
        column(b"id", b"int64", 3, values=numbers(1, 2, -3)),
        column(b"name", b"text", 3, numbers(1), numbers(3, 0), "aß".encode()),
        column(b"flags", b"list", 3, numbers(2), numbers(0, 2), children=[flags]),
    ]
    expected = "1-" + column(b"", b"struct", 3, children=columns).hex()
    assert digest(id=[1, 2, -3], name=["aß", None, ""], flags=[[], [True, False], None]) == expected


@given(st.lists(st.integers(0, len(GRAPH))))
def test_batch_boundaries_leave_no_trace(cuts):
    (whole,) = GRAPH.to_batches()
    cuts = [0, *sorted(cuts), len(whole)]
    slices = [whole[start:end] for start, end in pairwise(cuts)]
    assert digest_of(slices) == digest_of([whole])


def test_layout_and_metadata_leave_no_trace():
    texts = ["b", None, "a", "b"]
    layouts = [pa.array(texts, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())]
    layouts.append(pa.DictionaryArray.from_arrays([2, None, 0, 2], ["a", "unused", "b"]))
    assert len({digest(name=layout) for layout in layouts}) == 1
    strict = pa.schema([pa.field("id", pa.int64(), nullable=False)], metadata={"by": "me"})
    assert digest_of([pa.record_batch([[1]], strict)]) == digest(id=[1])


def test_what_lies_under_a_null_leaves_no_trace():
    hidden = pa.ListArray.from_arrays(
        [0, 1, 3, 4], [1, 2, 3, 4], mask=pa.array([False, True, False])
    )
    assert digest(a=hidden) == digest(a=[[1], None, [4]])


def test_tables_that_are_easily_confused_differ():
    tables = [
        {"a": ["x", "yz"]},
        {"a": ["xy", "z"]},
        {"b": ["xy", "z"]},
        {"a": [b"xy", b"z"]},
        {"a": ["", None]},
        {"a": [None, ""]},
        {"a": ["", ""]},
        {"a": [[1], [2, 3]]},
        {"a": [[1, 2], [3]]},
        {"a": [0.0]},
        {"a": [-0.0]},
        {"a": [0]},
        {"a": pa.array([0], pa.uint64())},
        {"a": pa.array([0], pa.timestamp("ms"))},
        {"a": pa.array([0], pa.timestamp("ms", "UTC"))},
        {"a": [1], "b": [2]},
        {"a": [2], "b": [1]},
        {"a": [{"b": None}, None]},
        {"a": [None, {"b": None}]},
    ]
    assert len({digest(**columns) for columns in tables}) == len(tables)


@pytest.mark.parametrize("name", [n for n in GRAPH.column_names if n not in {"nothing", "extra"}])
def test_every_column_counts(name):
    values = GRAPH[name].to_pylist()
    rotated = with_column(GRAPH, name, [*values[1:], values[0]])
    assert digest_of(rotated.to_batches()) != digest_of(GRAPH.to_batches())


def test_a_graph_without_batches_has_the_standard_columns():
    assert digest_of([]) == digest_of([pa.RecordBatch.from_pylist([], SCHEMA)])


def test_columns_that_cannot_be_stored_are_named():
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    with pytest.raises(InvalidInput, match="'either'"):
        digest(either=union)
    with pytest.raises(InvalidInput, match="two columns are named 'a'"):
        digest_of([pa.record_batch([[1], [2]], names=["a", "a"])])
    with pytest.raises(InvalidInput, match="the same for all"):
        digest_of([pa.record_batch({"a": [1]}), pa.record_batch({"a": ["1"]})])
