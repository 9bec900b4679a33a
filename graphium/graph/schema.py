"""The one table that holds a road graph: a row per segment, in rising order of id.

Rows refer to each other by id, never by position. "Tow" is the direction along a segment's
geometry and "bkw" the one against it. A table may have the `OPTIONAL` columns, and further ones,
which every operation passes on untouched.

A new number, flag or text is one entry in `ATTRIBUTES`, and a rule that `osm/way_attributes.py`
runs to give it a value. Filters, file formats, diffs, queries and PostGIS take it from the entry.
Tiles and histories hold a selection of their own. What users already have needs more:

- Stored parts and deltas lack the column, and their digests cover exactly the columns that they
  have. Never rewrite them or change digest scheme 1: check them as they are, and add the column
  afterwards, with its `absent` value. Older GeoParquet files need that value too.
- A released satellite would leave it out of its replies, so raise the protocol's version.
- PostGIS schemas that exist keep their views, which must be made anew.
"""

from dataclasses import dataclass
from enum import IntEnum, IntFlag
from functools import cached_property, lru_cache
from typing import Any

import pyarrow as pa
from pydantic.alias_generators import to_camel

UNITS_PER_DEGREE = 10_000_000
CLOSED = -1
"""The speeds and lanes of a direction that no mode may travel."""

BATCH_ROWS = 32_768
"""About how many segments to hold in memory at a time."""


class Access(IntFlag):
    """A set of modes. Graphium's access type number n is bit n - 1."""

    PEDESTRIAN = 1 << 0
    BIKE = 1 << 1
    PRIVATE_CAR = 1 << 2
    PUBLIC_BUS = 1 << 3
    RAILWAY = 1 << 4
    TRAM = 1 << 5
    SUBWAY = 1 << 6
    FERRY_BOAT = 1 << 7
    HIGH_OCCUPATION_CAR = 1 << 8
    TRUCK = 1 << 9
    TAXI = 1 << 10
    EMERGENCY_VEHICLE = 1 << 11
    MOTOR_COACH = 1 << 12
    TROLLY_BUS = 1 << 13
    MOTORCYCLE = 1 << 14
    RACK_RAILWAY = 1 << 15
    CABLE_RAILWAY = 1 << 16
    CAR_FERRY = 1 << 17
    CAMPER = 1 << 18
    COMBUSTIBLES = 1 << 19
    HAZARDOUS_TO_WATER = 1 << 20
    GARBAGE_COLLECTION_VEHICLE = 1 << 21
    ELECTRIC_CAR = 1 << 22
    NONE = 1 << 30
    """Graphium's type -1, by which a file lists a turn that nobody may take."""


@lru_cache(maxsize=4096)
def access_names(access: int) -> tuple[str, ...]:
    return tuple(name for name, mode in Access.__members__.items() if access & mode.value)


@lru_cache(maxsize=4096)
def access_of(names: tuple[str, ...]) -> int:
    return sum(Access[name].value for name in set(names))


def in_degrees(lons: list[int], lats: list[int]) -> list[list[float]]:
    return [[x / UNITS_PER_DEGREE, y / UNITS_PER_DEGREE] for x, y in zip(lons, lats, strict=True)]


class FormOfWay(IntEnum):
    NOT_APPLICABLE = -1
    PART_OF_MOTORWAY = 1
    PART_OF_MULTI_CARRIAGEWAY_WHICH_IS_NOT_A_MOTORWAY = 2
    PART_OF_SINGLE_CARRIAGEWAY = 3
    PART_OF_ROUNDABOUT = 4
    PART_OF_AN_ETA_PARKING_PLACE = 6
    PART_OF_AN_ETA_PARKING_GARAGE = 7
    PART_OF_AN_ETA_UNSTRUCTURED_TRAFFIC_SQUARE = 8
    PART_OF_A_SLIP_ROAD = 10
    PART_OF_A_SERVICE_ROAD = 11
    ENTRANCE_OR_EXIT_TO_OR_FROM_A_CAR_PARK = 12
    PART_OF_A_PEDESTRIAN_ZONE = 14
    PART_OF_A_WALKWAY_OR_BICYCLE_WAY = 15
    SPECIAL_TRAFFIC_FIGURES = 17
    ROAD_FOR_AUTHORITIES = 20
    TRAM = 101
    SUBWAY = 102
    RAILWAY = 103


@dataclass(frozen=True)
class Attribute:
    """A column of signed integers of up to 32 bits, flags or texts. Only a text may be null."""

    name: str
    type: pa.DataType
    description: str = ""
    codes: Any = None
    """`Access` or an `IntEnum`, if users know the values by name."""
    absent: int = 0
    """The number or flag of a segment whose file does not give one."""

    @cached_property
    def member(self) -> str:
        """Its name in JSON, filters and queries."""
        return to_camel(self.name)

    def shown(self, value: Any) -> Any:
        """Return a stored value as users know it."""
        if self.codes is Access:
            return list(access_names(value))
        return self.codes(value).name if self.codes else value


ATTRIBUTES = (
    Attribute("name", pa.large_string()),
    Attribute("street_type", pa.large_string()),
    Attribute("frc", pa.int16(), "The functional road class. 0 is a motorway."),
    Attribute("form_of_way", pa.int8(), codes=FormOfWay, absent=FormOfWay.NOT_APPLICABLE),
    Attribute(
        "max_speed_tow",
        pa.int16(),
        "In km/h. Speeds and lanes are -1 in a direction that is closed.",
    ),
    Attribute("max_speed_bkw", pa.int16()),
    Attribute("calc_speed_tow", pa.int16(), "The expected speed, in km/h."),
    Attribute("calc_speed_bkw", pa.int16()),
    Attribute("lanes_tow", pa.int16()),
    Attribute("lanes_bkw", pa.int16()),
    Attribute(
        "access_tow",
        pa.int32(),
        "The modes that may travel along the line, such as PRIVATE_CAR.",
        Access,
    ),
    Attribute("access_bkw", pa.int32(), codes=Access),
    Attribute("tunnel", pa.bool_()),
    Attribute("bridge", pa.bool_()),
    Attribute("urban", pa.bool_()),
)
TEXTS = [each for each in ATTRIBUTES if each.type == pa.large_string()]
NUMBERS = sorted(
    (each for each in ATTRIBUTES if each not in TEXTS),
    key=lambda each: not each.name.startswith(("max_speed", "calc_speed", "lanes")),
)
"""The integers and flags, in the order of exported files. A graph has few combinations of them."""

TAG = pa.struct([("key", pa.large_string()), ("value", pa.large_string())])

# A turn out of a segment. Both directions are stored, since a node is ambiguous on a loop.
CONNECTION = pa.struct(
    [
        ("to_id", pa.int64()),
        ("from_tow", pa.bool_()),  # true: arrives along this segment, so turns at its last node
        ("to_tow", pa.bool_()),  # true: goes on along the other, so enters at its first node
        ("access", pa.int32()),
    ]
)

# The segments that some modes may not travel next, in this order.
FORBIDDEN_PATH = pa.struct([("to_ids", pa.large_list(pa.int64())), ("access", pa.int32())])

# A tag that routing needs, of the node at one point of a segment. The first point is number 0.
NODE_TAG = pa.struct([("point", pa.int32()), *TAG])

# A ban that `connections` and `forbidden_paths` do not tell, because it depends on a condition, or
# concerns a road or barrier that is closed to its modes but for exceptions.
TURN_RESTRICTION = pa.struct(
    [
        ("from_tow", pa.bool_()),
        ("to_ids", pa.large_list(pa.int64())),
        ("to_tow", pa.bool_()),  # of the last of `to_ids`
        ("access", pa.int32()),  # the modes that it binds
        ("always", pa.bool_()),  # whether it holds when no clause of `conditional` does
        ("conditional", pa.large_string()),  # such as "yes @ (Mo-Fr 07:00-09:00)", or empty
    ]
)

SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("way_id", pa.int64()),
        # One node per point, or just the first and last where the source names no others.
        ("node_ids", pa.large_list(pa.int64())),
        ("lons", pa.large_list(pa.int32())),
        ("lats", pa.large_list(pa.int32())),
        ("length_cm", pa.int64()),
        *((each.name, each.type) for each in ATTRIBUTES),
        ("tags", pa.large_list(TAG)),  # by key
        ("connections", pa.large_list(CONNECTION)),  # by from_tow, to_id, to_tow
        ("forbidden_paths", pa.large_list(FORBIDDEN_PATH)),
        # A JSON object with what an imported Graphium file says beyond the columns above.
        ("extra", pa.large_string()),
    ]
)

OPTIONAL = pa.schema(
    [
        ("node_tags", pa.large_list(NODE_TAG)),  # by point, then key
        ("turn_restrictions", pa.large_list(TURN_RESTRICTION)),
    ]
)
"""Columns that follow those of `SCHEMA` in a graph from OSM. Other graphs may lack them."""

FULL_SCHEMA = pa.schema([*SCHEMA, *OPTIONAL])

NULLABLE = (*(each.name for each in TEXTS), "extra")
"""The only standard columns in which a segment may have no value."""
