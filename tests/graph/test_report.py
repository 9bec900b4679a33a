import pytest

from graphium.graph.report import GraphTotals
from graphium.models.versions import Finding
from tests.support.random_graphs import random_graph
from tests.support.tables import graph_of_lines, table_of, with_column


def totals_of(table, batch_rows=None):
    totals = GraphTotals()
    assert table_of(totals.watch(table.to_batches(batch_rows))) == table
    return totals


@pytest.mark.parametrize("batch_rows", [1, 3, None])
def test_totals_by_class_with_the_longest_first(batch_rows):
    table = with_column(random_graph(4), "street_type", ["path", None, "primary", "path"])
    table = with_column(table, "length_cm", [50_000, 100, 250_000, 25_000])
    finding = Finding(reason="no nodes", count=1, examples=["way/1"])
    report = totals_of(table, batch_rows).report([finding])
    assert [(total.street_type, total.segments, total.kilometres) for total in report.classes] == [
        ("primary", 1, 2.5),
        ("path", 2, 0.75),
        ("unknown", 1, 0.001),
    ]
    assert (report.segments, report.kilometres, report.findings) == (4, 3.251, [finding])
    assert report.connections == sum(map(len, table["connections"].to_pylist())) > 0


def test_the_covered_area_is_the_bounding_box_in_plain_decimals():
    table = graph_of_lines([[(-0.0000001, 51), (1.5, 50.25)], [(2, 52), (1, 51)]])
    assert totals_of(table, 1).covered_area == (
        "POLYGON ((-0.0000001 50.25, 2 50.25, 2 52, -0.0000001 52, -0.0000001 50.25))"
    )


def test_an_empty_graph():
    assert GraphTotals().covered_area == "POLYGON EMPTY"
    assert GraphTotals().report([]).segments == 0
