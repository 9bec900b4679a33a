"""A store against a plain dict, and a second store that follows it by its changes."""

import random
from itertools import pairwise

import pyarrow as pa
import pytest

from graphium.errors import Corrupt
from graphium.layers.lsm import EMPTY, LayerStore, OpenLayerStores, RowChange
from graphium.layers.records import PLACED, with_columns
from graphium.layers.updates import LayerUpdate
from graphium.models.layers import LogHead


def rows(by_segment):
    """An empty list of data stands for a removal."""
    pairs = [(id, data) for id, own in sorted(by_segment.items()) for data in own or [None]]
    ids, data = (list(column) for column in zip(*pairs, strict=True)) if pairs else ([], [])
    return with_columns(pa.table({"segment_id": pa.array(ids, pa.int64())}), PLACED, data=data)


def contents(store):
    found = {}
    for layer in store.names:
        for row in store.rows(layer).to_pylist():
            found.setdefault((layer, row["segment_id"]), []).append(row["data"])
    return found


@pytest.mark.parametrize("seed", range(5))
def test_random_changes(tmp_path, seed):
    chance, model, source, follower = random.Random(seed), {}, EMPTY, EMPTY
    for seq in range(1, 50):
        layer, whole = chance.choice("ab"), chance.random() < 0.08
        edit = {
            chance.randrange(60): [f"{seq}.{n}" for n in range(chance.randrange(3))]
            for _ in range(chance.choice([1, 1, 3, 40]))
        }
        model = {key: data for key, data in model.items() if not (whole and key[0] == layer)}
        model = {k: v for k, v in (model | {(layer, id): d for id, d in edit.items()}).items() if v}
        changes = dict.fromkeys(source.names, RowChange(rows({}))) | {
            layer: RowChange(rows(edit), whole)
        }
        source = source.advanced(tmp_path / "source", LogHead(seq=seq), changes)

        assert contents(source) == model
        for name in source.names:
            blocks = [block.to_pylist() for block in source.blocks(name, chance.choice([1, 500]))]
            assert [row for block in blocks for row in block] == source.rows(name).to_pylist()
            assert all(a[-1]["segment_id"] < b[0]["segment_id"] for a, b in pairwise(blocks))
        id = chance.randrange(60)
        expected = [(name, data) for name in "ab" for data in model.get((name, id), [])]
        assert [(name, row["data"]) for name, row in source.rows_of(id)] == expected
        if chance.random() < 0.4:
            update = LayerUpdate.from_bytes(LayerUpdate.of(source, follower.head.seq).to_bytes())
            follower = follower.advanced(tmp_path / "follower", update.head, update.changes)
            assert contents(follower) == model


def test_small_changes_leave_a_large_layer_alone_and_the_stack_low(tmp_path):
    store = EMPTY.advanced(
        tmp_path, LogHead(seq=1), {"a": RowChange(rows({id: ["old"] for id in range(5000)}))}
    )
    (base,) = tmp_path.glob("*.arrow")
    for seq in range(2, 66):
        mark = store.cursor("a")
        store = store.advanced(tmp_path, LogHead(seq=seq), {"a": RowChange(rows({seq: ["new"]}))})
        change = store.change_since("a", mark)
        assert (change.is_snapshot, change.rows["segment_id"].to_pylist()) == (False, [seq])
    assert base.exists()
    assert len(list(tmp_path.glob("*.arrow"))) <= 8


def test_damage_is_noticed_on_disk_and_on_the_way(tmp_path):
    store = EMPTY.advanced(tmp_path, LogHead(seq=1), {"a": RowChange(rows({1: ["precious"]}))})
    message, layer_stores = LayerUpdate.of(store, None).to_bytes(), OpenLayerStores()
    assert layer_stores.get(tmp_path).names == ["a"]

    (run,) = tmp_path.glob("*.arrow")
    damaged = run.read_bytes().replace(b"precious", b"previous")
    run.unlink()
    run.write_bytes(damaged)
    assert LayerStore.open(tmp_path) is None
    assert layer_stores.get(tmp_path) is None
    with pytest.raises(Corrupt):
        LayerUpdate.from_bytes(message[:-9] + b"\1" + message[-8:])
