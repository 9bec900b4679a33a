import hashlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphium.errors import Corrupt, InvalidInput
from graphium.graph.schema import BATCH_ROWS, SCHEMA
from graphium.store.parts import read_part, write_part
from tests.support.random_graphs import random_graph
from tests.support.tables import digest_of, table_of, with_column, with_unknown_columns


@pytest.fixture
def path(tmp_path):
    return tmp_path / "part"


@pytest.mark.parametrize("segments", [0, 1, BATCH_ROWS, BATCH_ROWS + 1])
def test_a_part_reads_back_as_written(path, segments):
    table = random_graph(segments)
    part = write_part(table.to_batches(5000), path)
    assert table_of(read_part(path)) == table == pq.read_table(path)
    assert part.digest == digest_of(table.to_batches())
    assert part.size == len(path.read_bytes())
    assert part.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_the_bytes_do_not_depend_on_the_batches(path):
    table = random_graph(3000)
    assert write_part(table.to_batches(7), path) == write_part(table.to_batches(), path)


@pytest.mark.parametrize("segments", [0, 50])
def test_unknown_columns_survive(path, segments):
    table = with_unknown_columns(random_graph(50))
    (batch,) = table.to_batches()
    part = write_part([batch[:segments]], path)
    back = table_of(read_part(path))
    assert back.column_names == table.column_names
    assert repr(back.to_pylist()) == repr(table[:segments].to_pylist())
    assert write_part(read_part(path), path.with_name("again")) == part


def test_a_part_by_another_writer_has_the_same_digest(path):
    table = random_graph(500)
    part = write_part(table.to_batches(), path)
    pq.write_table(table, path, compression="snappy", row_group_size=33, store_schema=False)
    assert table_of(read_part(path, part.digest)) == table


def test_no_flipped_byte_reads_back_as_other_data(path):
    table = random_graph(30)
    write_part(table.to_batches(), path)
    intact, noticed = path.read_bytes(), 0
    places = range(0, len(intact), 29)
    for at in places:
        path.write_bytes(intact[:at] + bytes([intact[at] ^ 1 << at % 8]) + intact[at + 1 :])
        try:
            assert table_of(read_part(path)) == table
        except Corrupt:
            noticed += 1
    assert noticed > len(places) / 2


def test_a_cut_or_missing_part_is_corrupt(path):
    write_part(random_graph().to_batches(), path)
    for length in 1000, 0:
        path.write_bytes(path.read_bytes()[:length])
        with pytest.raises(Corrupt, match="cannot be used"):
            list(read_part(path))
    with pytest.raises(Corrupt, match="missing"):
        list(read_part(path.with_name("none")))


def test_a_later_scheme_asks_for_an_upgrade(path):
    write_part([], path)
    with pytest.raises(Corrupt, match="upgrade"):
        list(read_part(path, "2-" + "0" * 64))


@pytest.mark.parametrize("order", [[0, 2, 1], [0, 1, 1]])
def test_ids_out_of_order_are_refused_and_nothing_is_left(path, order):
    with pytest.raises(InvalidInput, match="ids must rise"):
        write_part(random_graph(3).take(order).to_batches(), path)
    assert list(path.parent.iterdir()) == []


def test_a_table_that_is_no_graph_is_refused(path):
    with pytest.raises(InvalidInput, match="'way_id'"):
        write_part([pa.record_batch({"id": [1]})], path)
    with pytest.raises(InvalidInput, match="'tags'"):
        write_part(with_column(random_graph(2), "tags", [[], None]).to_batches(), path)


def test_a_graph_without_batches_has_the_standard_columns(path):
    write_part([], path)
    assert table_of(read_part(path)).schema == SCHEMA
