"""The limits on a write and on a graph's layers, on a central that allows ten records."""

import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphium.errors import InvalidInput, TooLarge
from graphium.formats.graphium_json import blocks
from graphium.formats.user_tables.files import read_file
from graphium.layers.from_json import drafts_of_xinfo
from graphium.layers.limits import LayerLimits
from tests.support.loading import draft_of_file
from tests.support.maps import Map

TOWN = Map("A---B---C", ways={"AB": "", "BC": ""})
AB, BC = (TOWN.segment(road)["id"] for road in ("AB", "BC"))


def on(segment, count, **fields):
    return [{"segmentId": segment} | fields] * count


def counts(client):
    return {layer.name: layer.records for layer in client.layers("town")}


def test_layers_grow_to_their_limits_and_above_them_can_only_shrink(site, tmp_path):
    central = site.central(max_records=10)
    client = central.client
    client.import_version(TOWN.write(tmp_path / "town.osm"), "town", "v1")
    client.activate("town", "v1")
    pq.write_table(pa.table({"segment_id": [AB] * 6}), tmp_path / "six.parquet")
    (tmp_path / "six.csv").write_text("segment_id\n" + f"{AB}\n" * 6)
    (tmp_path / "long.csv").write_text("segment_id\n" + "\n" * 2560)
    for name in ("six.parquet", "six.csv"):
        with pytest.raises(TooLarge, match=r"one write may have 5 records.*--max-records"):
            client.load_layer("town", "a", tmp_path / name)
    with pytest.raises(TooLarge, match="may have 2,560 bytes"):
        client.load_layer("town", "a", tmp_path / "long.csv")
    with pytest.raises(TooLarge, match="one write may have 5 records"):
        client.write_layer("town", "a", on(AB, 6))
    assert counts(client) == {}

    client.write_layer("town", "a", on(AB, 5, note="x" * 50))
    with pytest.raises(TooLarge, match="may take 500 bytes"):
        client.write_layer("town", "b", on(AB, 1, note="x" * 200))
    client.write_layer("town", "b", on(AB, 2) + on(BC, 3))
    with pytest.raises(TooLarge, match="would have 11 records, and may have 10"):
        client.write_layer("town", "c", on(AB, 1))
    client.write_layer("town", "a", on(BC, 5), mode="replace")
    client.write_layer("town", "b", on(BC, 3), mode="update")
    assert counts(client) == {"a": 5, "b": 5}

    central.stop()
    central.options["max_records"] = 4
    central.start()
    assert counts(client) == {"a": 5, "b": 5}
    with pytest.raises(TooLarge, match="would have 11 records, and may have 4"):
        client.write_layer("town", "a", on(AB, 1))
    client.write_layer("town", "b", on(AB, 2), mode="update")
    client.write_layer("town", "b", on(BC, 1), mode="erase")
    client.write_layer("town", "a", on(AB, 1), mode="replace")
    client.write_layer("town", "c", on(AB, 1))
    assert counts(client) == {"a": 1, "b": 2, "c": 1}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"segment_id,{'n' * 200}\n" + "1,2\n" * 5, "may take 500 bytes"),
        (f"segment_id,note\n1,{'x' * 700}\n", "unpack to more than 640 bytes"),
    ],
)
def test_a_file_is_measured_by_what_it_becomes(tmp_path, text, reason):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(TooLarge, match=reason):
        draft_of_file(path, "a", limits=LayerLimits(10))


def test_an_xinfo_document_is_read_in_blocks_and_no_further_than_its_limit(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 64)
    segments = [{"id": n, "xInfo": {"ab"[n % 2]: [{"n": n}]}} for n in range(40)]
    text = json.dumps({"graphVersionMetadata": {"tags": []}, "basesegment": segments}).encode()
    drafts = drafts_of_xinfo(io.BytesIO(text), False, ())
    assert drafts["b"]["segment_id"].to_pylist() == list(range(1, 40, 2))
    assert drafts["a"]["data"].to_pylist() == [f'{{"n":{n}}}' for n in range(0, 40, 2)]

    with pytest.raises(TooLarge, match="one write may have 5 records"):
        drafts_of_xinfo(file := io.BytesIO(text), False, (), LayerLimits(10))
    assert file.tell() < len(text) / 3
    for damaged in (text[:-1], text[:-30], text + b"]", b"{}"):
        with pytest.raises(InvalidInput):
            drafts_of_xinfo(io.BytesIO(damaged), False, ())


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (gzip.compress(b"segment_id\n1\n", mtime=0), "packed with gzip"),
        (b'[\n  {"segmentId": 1}\n]', "it is JSON"),
        (b'{"type": "FeatureCollection", "features": []}', "it is JSON"),
    ],
)
def test_a_file_in_another_format_is_refused_by_its_first_bytes(tmp_path, content, reason):
    (path := tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InvalidInput, match=reason):
        read_file(path)
