"""What counts as the same key, and finding records by it."""

import json
import random

import pyarrow as pa
import pytest

from graphium.errors import InvalidInput
from graphium.layers import key_index
from graphium.layers.key_index import KeyIndex
from graphium.layers.keys import keys_of, with_keys
from graphium.layers.lsm import EMPTY, RowChange
from graphium.layers.records import LOGGED
from graphium.models.layers import LogHead


def logged(fields_by_id):
    rows = [
        {"id": id, "segment_id": id, "data": fields and json.dumps(fields)}
        for id, fields in sorted(dict(fields_by_id).items())
    ]
    return pa.Table.from_pylist(rows, LOGGED)


def test_a_key_is_the_same_however_a_file_has_typed_it():
    fields = [{"Station ID": 17}, {"station_id": 17.0}, {"stationId": " 17"}, {"stationId": "017"}]
    first, *others = keys_of(logged(enumerate(fields)), "station id")
    assert [each == first for each in others] == [True, True, False]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ([{"ref": 1}, {"n": 2}], "1 of the rows have no text or number in the key ref"),
        ([{"ref": " "}], "no text or number"),
        ([{"ref": [1]}], "no text or number"),
        ([{"ref": "a" * 201}], "at most 200"),
        ([{"ref": 1, "n": 1}, {"ref": "1", "n": 2}], "'1' stands in rows with different fields"),
    ],
)
def test_unclear_keys_are_refused(fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        with_keys(logged(enumerate(fields)), "ref")


def test_the_parts_of_a_record_may_differ_in_period_and_side():
    parts = [{"ref": 1, "n_tow": 2}, {"ref": "1", "n_bkw": 2, "validTo": 5}]
    assert len(with_keys(logged(enumerate(parts)), "ref")) == 2


def test_the_index_finds_what_a_scan_does_and_reads_the_layer_once(tmp_path, monkeypatch):
    rng, read = random.Random(1), []

    def counting(records, field):
        read.append(len(records))
        return keys_of(records, field)

    monkeypatch.setattr(key_index, "keys_of", counting)
    records = change = {id: {"ref": id // 2} for id in range(2000)}
    store, index = EMPTY, KeyIndex("a", "ref")
    for seq in range(1, 40):
        store = store.advanced(tmp_path, LogHead(seq=seq), {"a": RowChange(logged(change))})
        index, keys = index.following(store), rng.sample(range(20), 3)
        found = index.find(store, pa.array([f"ref={key}" for key in keys]))["id"].to_pylist()
        assert found == sorted(id for id, each in records.items() if each and each["ref"] in keys)
        change = dict.fromkeys(found[1:]) | {2000 + seq: {"ref": rng.randrange(20)}}
        records = records | change
    assert sum(read) < 2500
