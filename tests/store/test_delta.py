import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphium.errors import Corrupt
from graphium.graph.deltas import changes_between, with_changes
from graphium.graph.schema import BATCH_ROWS
from graphium.store.delta import apply_delta, write_delta
from graphium.store.parts import write_part
from graphium.store.unpacked import Unpacked, unpack
from tests.support.random_graphs import edited, random_graph
from tests.support.tables import digest_of, table_of, with_column, with_unknown_columns

OLD = random_graph(200)
NEW = edited(OLD)


def store(table, copy):
    part = write_part(table.to_batches(), copy.with_suffix(".parquet"))
    unpack(copy.with_suffix(".parquet"), part.digest, copy)
    return part


def apply(folder, old, delta, digest):
    targets = folder / "rebuilt.parquet", folder / "rebuilt"
    return apply_delta(folder / old, folder / delta, digest, *targets)


def rebuild(old, new, folder):
    """Take `new` through a delta, check the result, and return the ids that the delta holds."""
    store(old, folder / "old")
    part = store(new, folder / "new")
    write_delta(folder / "old", folder / "new", folder / "delta")
    assert apply(folder, "old", "delta", part.digest) == part
    assert (folder / "rebuilt.parquet").read_bytes() == (folder / "new.parquet").read_bytes()
    Unpacked(folder / "rebuilt").verify()
    assert digest_of(Unpacked(folder / "rebuilt").batches()) == part.digest
    return pq.read_table(folder / "delta")["id"].to_pylist()


def differing(old, new):
    before, after = ({row["id"]: repr(row) for row in table.to_pylist()} for table in (old, new))
    return sorted(id_ for id_ in before | after if before.get(id_) != after.get(id_))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD, NEW),
        (OLD, OLD),
        (OLD, OLD[:0]),
        (OLD[:0], OLD),
        (OLD[:0], OLD[:0]),
        (OLD[:100], OLD[100:]),
        (OLD, with_unknown_columns(NEW)),
        (with_unknown_columns(OLD), NEW),
        (with_unknown_columns(OLD), with_unknown_columns(NEW)),
    ],
)
def test_a_delta_holds_just_the_changed_rows(tmp_path, old, new):
    assert rebuild(old, new, tmp_path) == differing(old, new)


@pytest.mark.parametrize("name", with_unknown_columns(OLD).column_names[1:])
def test_a_change_in_any_column_is_carried(tmp_path, name):
    old = with_unknown_columns(OLD[:40])
    values = old[name].to_pylist()
    new = with_column(old, name, [*values[1:], values[0]])
    assert rebuild(old, new, tmp_path) == differing(old, new)


def test_a_new_name_does_not_bring_the_geometry_along(tmp_path):
    rebuild(OLD[:1], with_column(OLD[:1], "name", ["New Street"]), tmp_path)
    (row,) = pq.read_table(tmp_path / "delta")["row"].to_pylist()
    assert (row["name"], row["lons"], row["connections"]) == ("New Street", None, None)


def test_a_graph_of_several_batches(tmp_path):
    whole = random_graph(2 * BATCH_ROWS + 500)
    rows = np.arange(len(whole))
    ids = rebuild(whole.filter(rows % 300 != 0), whole.filter(rows % 300 != 7), tmp_path)
    assert ids == whole.filter(np.isin(rows % 300, [0, 7]))["id"].to_pylist()


@given(st.integers(0, 999), st.integers(10, 250), st.integers(10, 250))
def test_changes_do_not_depend_on_the_batches(seed, old_rows, new_rows):
    new = edited(OLD, seed)[seed % 50 : 150 + seed % 60]
    changes = table_of(changes_between(OLD.to_batches(old_rows), new.to_batches(new_rows)))
    assert changes["id"].to_pylist() == differing(OLD, new)
    assert table_of(with_changes(OLD.to_batches(new_rows), changes.to_batches(old_rows))) == new


@pytest.fixture
def digest(tmp_path):
    rebuild(OLD, NEW, tmp_path)
    for path in tmp_path.glob("rebuilt*"):
        path.unlink()
    return digest_of(NEW.to_batches())


def assert_refused(folder, old, delta, digest):
    before = set(folder.iterdir())
    with pytest.raises(Corrupt):
        apply(folder, old, delta, digest)
    assert set(folder.iterdir()) == before


def test_a_damaged_delta_is_refused(tmp_path, digest):
    intact = (tmp_path / "delta").read_bytes()
    for at in [*range(0, len(intact), 211), *range(len(intact) - 9, len(intact))]:
        for damaged in intact[:at], intact[:at] + bytes([intact[at] ^ 4]) + intact[at + 1 :]:
            (tmp_path / "damaged").write_bytes(damaged)
            assert_refused(tmp_path, "old", "damaged", digest)


def test_inputs_that_do_not_belong_together_are_refused(tmp_path, digest):
    store(random_graph(200, seed=1), tmp_path / "stranger")
    store(with_unknown_columns(OLD), tmp_path / "wider")
    (tmp_path / "cut").write_bytes((tmp_path / "old").read_bytes()[:-1])
    for old in "stranger", "wider", "cut", "delta", "missing":
        assert_refused(tmp_path, old, "delta", digest)
    for delta in "new.parquet", "missing":
        assert_refused(tmp_path, "old", delta, digest)
    assert_refused(tmp_path, "old", "delta", "1-" + "0" * 64)
