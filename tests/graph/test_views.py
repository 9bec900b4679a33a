import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphium.errors import InvalidInput
from graphium.filters.selection import Selection
from graphium.graph.deltas import as_changes, with_changes
from graphium.graph.views import subset
from tests.support.random_graphs import random_graph
from tests.support.tables import graph_of_lines, table_of, with_column

GRAPH = random_graph(400).append_column("unknown", [np.arange(400)])


@given(st.integers(0, 999), st.sampled_from([0, 0.1, 0.7, 1]), st.integers(20, 500))
def test_a_subset_loses_exactly_the_references_to_other_segments(seed, share, batch_rows):
    ids = GRAPH["id"].to_numpy()
    kept = set(ids[np.random.default_rng(seed).random(len(ids)) < share].tolist())
    expected = [row for row in GRAPH.to_pylist() if row["id"] in kept]
    for row in expected:
        row["connections"] = [turn for turn in row["connections"] if turn["to_id"] in kept]
        row["forbidden_paths"] = [p for p in row["forbidden_paths"] if kept >= set(p["to_ids"])]
    batches = subset(lambda: GRAPH.to_batches(batch_rows), lambda b: np.isin(b["id"], list(kept)))
    result = table_of(batches)
    assert result.to_pylist() == expected
    assert result.schema == GRAPH.schema


def test_connections_that_only_an_imported_extra_lists_are_pruned_too():
    big = 2**63 - 1
    inside, outside = {"toSegmentId": big, "access": []}, {"toSegmentId": big - 1, "access": []}
    extras = [
        {"connection": [outside, inside]},
        {"connection": [outside], "xInfo": {}},
        {"connection": [outside]},
        {},
        {"xInfo": {"connection": [outside]}},
    ]
    table = with_column(random_graph(5), "id", [1, 2, 3, big - 1, big])
    table = with_column(table, "extra", map(json.dumps, extras))
    texts = table_of(Selection(where=f"id <> {big - 1}").apply(table.to_batches))["extra"]
    assert [text and json.loads(text) for text in texts.to_pylist()] == [
        {"connection": [inside]},
        {"xInfo": {}},
        None,
        extras[-1],
    ]


@given(st.integers(0, 999), st.booleans())
def test_the_changes_of_a_view_lead_to_the_view_of_the_new_version(seed, inside):
    """One segment enters or leaves. An `extra` far away names it."""
    ids, (row, far) = GRAPH["id"].to_numpy(), np.random.default_rng(seed).choice(400, 2, False)
    extra = json.dumps({"connection": [{"toSegmentId": int(ids[row])}]})
    graph = with_column(GRAPH, "extra", [extra if n == far else None for n in range(400)])
    old, new = (
        with_column(graph, "frc", [int(n == row and is_outside) for n in range(400)])
        for is_outside in (inside, not inside)
    )
    selection = Selection(where="frc = 0")
    before, after = (table_of(selection.apply(each.to_batches)) for each in (old, new))
    rows, removed = selection.changes(new, ids[[row]], before["id"].to_numpy())
    changes = as_changes(*rows.to_batches(), removed)
    assert table_of(with_changes(before.to_batches(), [changes])) == after


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (Selection(where="frc = 0"), [0, 2]),
        (Selection(area="0,0,2,2"), [0, 1]),
        (Selection(where="frc = 0", area="0,0,2,2"), [0]),
        (Selection(where="frc = 9"), []),
    ],
)
def test_a_selection_takes_what_passes_both_its_parts(selection, expected):
    table = graph_of_lines([[(1, 1), (3, 3)]] * 2 + [[(3, 3), (4, 4)]] * 2)
    table = with_column(table, "frc", [0, 1, 0, 1])
    selection = Selection.model_validate_json(selection.to_json())
    selection.check()
    ids = table["id"].to_pylist()
    assert table_of(selection.apply(table.to_batches))["id"].to_pylist() == [
        ids[n] for n in expected
    ]


@pytest.mark.parametrize(
    ("selection", "cause"),
    [
        (Selection(), "a filter, an area or both"),
        (Selection(where="", area="0,0,1,1"), "filter is empty"),
        (Selection(where="speed > 3"), "unknown field"),
        (Selection(where="frc = 0", area="0,0,1"), "not an area"),
    ],
)
def test_check_names_the_fault(selection, cause):
    with pytest.raises(InvalidInput, match=cause):
        selection.check()
