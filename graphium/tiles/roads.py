"""A tile of a version's segments."""

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.batches import array
from graphium.graph.geometry.polylines import Polylines
from graphium.graph.schema import Access
from graphium.store.unpacked import Unpacked
from graphium.tiles.grid import Tile
from graphium.tiles.mvt import encode
from graphium.tiles.shapes import shapes
from graphium.tiles.thinning import thinned

LAYER = "segments"

_MODES = {
    "car": Access.PRIVATE_CAR,
    "truck": Access.TRUCK,
    "bus": Access.PUBLIC_BUS,
    "bike": Access.BIKE,
    "pedestrian": Access.PEDESTRIAN,
}
_DIRECTIONS = ["no", "tow", "bkw", "both"]
_COLUMNS = ["id", "name", "street_type", "frc", "access_tow", "access_bkw", "lons", "lats"]

FIELDS = {"frc": "Number"} | dict.fromkeys([*_MODES, "streetType", "name", "id"], "String")
"""The id is text, since a browser would round a number of 64 bits."""


def road_tile(graph: Unpacked, tile: Tile) -> bytes:
    positions, boxes = graph.near(tile.boxes())
    if not len(positions):
        return b""
    shown = thinned(tile, boxes, array(graph.columns(["frc"], positions), "frc"))
    rows = graph.columns(_COLUMNS, positions[shown])
    tow, bkw = array(rows, "access_tow"), array(rows, "access_bkw")
    directions = pa.array(_DIRECTIONS)
    columns = {
        name: directions.take(np.sign(tow & mode.value) + 2 * np.sign(bkw & mode.value))
        for name, mode in _MODES.items()
    } | {
        "frc": rows["frc"],
        "streetType": rows["street_type"],
        "name": rows["name"],
        "id": rows["id"].cast(pa.string()),
    }
    return encode(LAYER, shapes(tile, Polylines.of(rows)), columns)
