"""A tile of one layer's records, each drawn on the stretch or at the turn where it lies."""

from collections import Counter
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from graphium.graph.columnar.arrays import is_among
from graphium.graph.columnar.batches import array
from graphium.graph.geometry.polylines import Polylines
from graphium.layers.lsm import LayerStore
from graphium.store.unpacked import Unpacked
from graphium.tiles.grid import Tile
from graphium.tiles.mvt import encode
from graphium.tiles.shapes import shapes
from graphium.tiles.thinning import thinned

LAYER = "records"
MAX_FIELDS = 32
MAX_TEXT_LENGTH = 200

_PLACE = ["segment_id", "direction_tow", "start", "end", "to_id"]
_PLACE_FIELDS = {"segmentId": "String", "directionTow": "Boolean", "toSegmentId": "String"}
_SAMPLE, _MAX_VALUES = 10_000, 8


def record_tile(graph: Unpacked, store: LayerStore, layer: str, tile: Tile) -> bytes:
    positions, boxes = graph.near(tile.boxes())
    segments = graph.columns(["id", "frc"], positions)
    ids, frc = array(segments, "id"), array(segments, "frc")
    records = store.rows(layer, ids)
    if not len(records):
        return b""
    carrying = np.flatnonzero(is_among(ids, array(records, "segment_id")))
    shown = np.sort(ids[carrying[thinned(tile, boxes[carrying], frc[carrying])]])
    records = _newest_of_each_place(records.filter(is_among(array(records, "segment_id"), shown)))

    lines = graph.columns(["lons", "lats"], graph.positions(array(records, "segment_id")))
    is_turn = records["to_id"].is_valid().to_numpy()
    junction = records["direction_tow"].fill_null(True).to_numpy()
    starts, ends = (np.where(is_turn, junction, array(records, end)) for end in ("start", "end"))
    columns = _fields(records) | {
        "segmentId": records["segment_id"].cast(pa.string()).combine_chunks(),
        "directionTow": records["direction_tow"].combine_chunks(),
        "toSegmentId": records["to_id"].cast(pa.string()).combine_chunks(),
    }
    return encode(LAYER, shapes(tile, Polylines.of(lines), (starts, ends)), columns)


def describe(store: LayerStore, layer: str) -> dict[str, Any]:
    """Return TileJSON's `fields`, and as `values` the range or the commonest values of each.

    Both are taken from an even sample of the records.
    """
    records = store.rows(layer)
    sample = records.select(["data"]).take(np.arange(0, len(records), len(records) // _SAMPLE + 1))
    kinds, values = dict[str, str](), dict[str, object]()
    for name, column in _fields(sample).items():
        present = column.drop_null().to_pylist()
        if column.type == pa.float64():
            kinds[name], values[name] = "Number", {"min": min(present), "max": max(present)}
        else:
            kinds[name] = "Boolean" if column.type == pa.bool_() else "String"
            values[name] = [value for value, _ in Counter(present).most_common(_MAX_VALUES)]
    return {"fields": kinds | _PLACE_FIELDS, "values": values}


def _newest_of_each_place(records: pa.Table) -> pa.Table:
    numbered = records.select(_PLACE).append_column("row", [np.arange(len(records))])
    newest = numbered.group_by(_PLACE, use_threads=False).aggregate([("row", "max")])
    return records.take(np.sort(array(newest, "row_max")))


def _fields(records: pa.Table) -> dict[str, pa.Array]:
    """Return the records' commonest fields as columns."""
    texts = records["data"].combine_chunks().dictionary_encode()
    distinct = [orjson.loads(text) for text in texts.dictionary.to_pylist()]
    counts = Counter(name for each in distinct for name, value in each.items() if value is not None)
    return {
        name: _column([each.get(name) for each in distinct]).take(texts.indices)
        for name, _ in counts.most_common(MAX_FIELDS)
    }


def _column(values: list[Any]) -> pa.Array:
    """Values that are not all booleans, or all numbers that a browser can hold, become text."""
    present = [value for value in values if value is not None]
    if all(isinstance(value, bool) for value in present):
        return pa.array(values, pa.bool_())
    if all(
        type(value) is float or (type(value) is int and abs(value) < 2**53) for value in present
    ):
        return pa.array(values, pa.float64())
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


def _text(value: object) -> str:
    return (value if isinstance(value, str) else orjson.dumps(value).decode())[:MAX_TEXT_LENGTH]
