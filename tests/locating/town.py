"""A town with what makes locating hard, and users' files about it."""

import json
from functools import cache

import numpy as np
import pyarrow as pa
import pyogrio
import shapely
from pyproj import Transformer

from graphium.locating.options import LoadOptions
from graphium.locating.reading import locate_file
from tests.support.loading import road_map_of
from tests.support.maps import Map

# A column is 7 m wide and a row 11 m high. HI and KJ are the halves of a dual carriageway,
# PQ is a footpath, and the way CD ends where DE goes on.
TOWN = Map(
    """
    A---------x---------B---------y---------C---------D---------E
                        |                   |
                        |                   |
                        |                   |
                        |                   |
                        F-------------------G
                        |
                        |
                        |
                        |
    H-------------------L-------------------I
    J-------------------M-------------------K




    P---------------------------------------Q
    """,
    ways={
        "AxByCD": "highway=primary, name=High Street",
        "DE": "highway=primary, name=High Street",
        "BFLM": "name=Mill Lane",
        "FGC": "",
        "HLI": "highway=trunk, oneway=yes",
        "KMJ": "highway=trunk, oneway=yes",
        "PQ": "highway=footway",
    },
    origin=(8.68, 49.41),
    step=0.0001,
)
NAMES = {row["id"]: name for name, row in TOWN.segments.items()}


@cache
def road_map():
    return road_map_of(TOWN)


def at(node, east=0, north=0):
    """Return the position some metres from a node."""
    lon, lat = TOWN.locations[node]
    return round(lon + east / 72_570, 7), round(lat + north / 111_220, 7)


def line(*points):
    return shapely.LineString(points)


def load(path, content=None, layer="notes", **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return locate_file(path, LoadOptions(layer, **options), road_map()).draft


def places(draft):
    """Return each row's road, direction and shares."""
    return [
        (NAMES[row["segment_id"]], row["direction_tow"], *np.round([row["start"], row["end"]], 2))
        for row in draft.rows.to_pylist()
    ]


def fields(rows):
    return [json.loads(data) for data in rows["data"].to_pylist()]


def projected(shapes, crs):
    transform = Transformer.from_crs("OGC:CRS84", crs, always_xy=True).transform
    return shapely.transform(shapes, lambda xy: np.column_stack(transform(*xy.T.tolist())))


def write_gis(path, shapes, crs="EPSG:25832", layer=None, encoding=None, **columns):
    """Save a file as a GIS does, in the format that the suffix names."""
    table = pa.table(columns | {"geometry": shapely.to_wkb(projected(shapes, crs))})
    kind = {"geometry_name": "geometry", "geometry_type": shapes[0].geom_type}
    pyogrio.write_arrow(table, path, layer, crs=crs, encoding=encoding, **kind)
    return path


def feature_collection(*features, **members):
    listed = [
        {"type": "Feature", "geometry": shape and shape.__geo_interface__, "properties": own}
        for shape, own in features
    ]
    return json.dumps({"type": "FeatureCollection", **members, "features": listed})
