"""Reading tiles with a decoder that is not ours."""

import math

import mapbox_vector_tile
from shapely.geometry import shape

from graphium.tiles.grid import Tile


def tile_at(z, lon, lat):
    return Tile(z, *(int(share * 2**z) for share in _shares(lon, lat)))


def units(tile, lon, lat):
    """Return where a point lies in a tile."""
    x, y = _shares(lon, lat)
    return (x * 2**tile.z - tile.x) * 4096, (y * 2**tile.z - tile.y) * 4096


def features(content, layer="segments"):
    """Return each feature's properties, with its geometry as `shape`."""
    if not content:
        return []
    found = mapbox_vector_tile.decode(content, default_options={"y_coord_down": True})
    assert list(found) == [layer]
    assert (found[layer]["version"], found[layer]["extent"]) == (2, 4096)
    return [
        each["properties"] | {"shape": shape(each["geometry"])} for each in found[layer]["features"]
    ]


def _shares(lon, lat):
    height = math.log(math.tan(math.pi / 4 + math.radians(lat) / 2))
    return (lon + 180) / 360, (1 - height / math.pi) / 2
