"""The names of the columns by which records are located."""

from collections.abc import Sequence
from functools import lru_cache

from graphium.formats.user_tables import aliases
from graphium.formats.user_tables.csv import bare_name
from graphium.formats.user_tables.places import HEADINGS, LATITUDES, LONGITUDES

GEOMETRIES = (aliases.GEOMETRY_NOTE, "geometry", "geom", "wkt", "the_geom", "wkb_geometry")
EASTINGS = (*LONGITUDES, "easting", "längengrad", "rechtswert")
NORTHINGS = (*LATITUDES, "northing", "breitengrad", "hochwert")
WAYS = ("way_id", "osm_way_id", "osm_id")
OSM_TYPE = "osm_type"
FROM_NODES = ("from_node_id", "from_node", "from_osm_id", "start_node_id", "osm_start_node_id")
TO_NODES = ("to_node_id", "to_node", "to_osm_id", "end_node_id", "osm_end_node_id")

LOCATORS = frozenset(map(bare_name, (*GEOMETRIES, *EASTINGS, *WAYS, *FROM_NODES)))
"""A table has one of these bare names if its rows can be located."""
HEADER_KEYS = (
    *("segment_id", "lat", "latitude", *GEOMETRIES, *WAYS, *FROM_NODES, *NORTHINGS[-3:]),
    *("segment", "id", "y"),
)
MEMBERS = LOCATORS | {
    bare_name(name)
    for names in (NORTHINGS, HEADINGS, TO_NODES, [OSM_TYPE], *aliases.SPELLINGS.values())
    for name in names
}
"""The bare names that can have a meaning."""


def needs_locating(records: Sequence[object], key: str | None, erasing: bool) -> bool:
    """Tell whether records in JSON need more than their segment ids."""
    objects = [each for each in records if isinstance(each, dict)]
    if len(objects) < len(records):
        return False
    if key and (erasing or bare_name(key) in MEMBERS):
        return True
    return any(
        _has_locator(tuple(each)) and each.get("segmentId", each.get("segment_id")) is None
        for each in objects
    )


@lru_cache(maxsize=1024)
def _has_locator(names: tuple[str, ...]) -> bool:
    return not LOCATORS.isdisjoint(map(bare_name, names))
