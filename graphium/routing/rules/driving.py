"""How cars, lorries and buses travel."""

from dataclasses import replace
from functools import partial
from math import inf
from typing import NamedTuple

from graphium.graph.schema import Access
from graphium.osm.input.tags import Tags
from graphium.routing.rules.kinds import Use
from graphium.routing.rules.profile_tables import ProfileTables, RoadSpeed, TurnTimes, each


class _Road(NamedTuple):
    usual: float
    """The km/h where no limit is known."""
    fastest: float
    """The km/h that no limit raises it above."""
    factor: float
    heavy_factor: float
    """The factor for lorries and buses."""


# fmt: off
_ROADS = {
    "motorway":       _Road(105, 125, 1.00, 1.00),
    "motorway_link":  _Road( 50,  70, 1.00, 1.00),
    "trunk":          _Road( 85, 100, 1.00, 1.00),
    "trunk_link":     _Road( 45,  60, 1.00, 1.00),
    "primary":        _Road( 65,  85, 1.00, 1.00),
    "primary_link":   _Road( 35,  50, 1.00, 1.00),
    "secondary":      _Road( 56,  75, 1.03, 1.05),
    "secondary_link": _Road( 30,  45, 1.03, 1.05),
    "tertiary":       _Road( 44,  65, 1.06, 1.15),
    "tertiary_link":  _Road( 25,  40, 1.06, 1.15),
    "unclassified":   _Road( 30,  50, 1.10, 1.30),
    "residential":    _Road( 27,  40, 1.15, 1.60),
    "road":           _Road( 20,  40, 1.20, 1.60),
    "living_street":  _Road( 10,  15, 1.20, 2.50),
    "service":        _Road( 15,  25, 1.50, 2.00),
    "track":          _Road( 12,  20, 1.50, 2.00),
    "busway":         _Road( 40,  60, 1.00, 1.00),
    "bus_guideway":   _Road( 50,  70, 1.00, 1.00),
}
# fmt: on
_PATH = _Road(8, 10, 2.0, 3.0)
"""Any other way, where a tag lets motor vehicles onto it."""

_SHARE_OF_LIMIT = 0.9
_HEAVY_SHARE = 0.9
"""Of a car's speed, where no limit holds both back."""

_LENGTH_FACTORS = {"service": 2.0}

_TOP_SPEEDS = {
    "surface": {
        **each("concrete:plates concrete:lanes paving_stones bricks metal", 60),
        **each("compacted fine_gravel", 50),
        **each("unpaved gravel sett cobblestone pebblestone wood", 30),
        **each("ground dirt earth unhewn_cobblestone grass_paver rock", 20),
        **each("grass sand mud snow ice", 10),
    },
    "tracktype": {"grade1": 40, "grade2": 30, "grade3": 20, "grade4": 12, "grade5": 8},
    "smoothness": {"intermediate": 80, "bad": 40, "very_bad": 20, "horrible": 10}
    | {"very_horrible": 5},
    "ford": {"yes": 10},
}

_ROAD_USES = {
    "highway": {"track": Use.LOCAL},
    "service": each("parking_aisle driveway drive-through parking slipway", Use.LOCAL),
    "smoothness": each("horrible very_horrible", Use.LOCAL),
    "4wd_only": {"yes": Use.LOCAL},
}

# A junction often has several nodes with signals, so each counts for little.
_DELAYS = {
    "highway": {"traffic_signals": 3, "stop": 3, "give_way": 1, "mini_roundabout": 3, "ford": 15},
    "railway": {"level_crossing": 5},
    "traffic_calming": {**each("no island painted_island", 0), "*": 1},
    "ford": {"no": 0, "*": 15},
    "barrier": {
        **each("no entrance arch height_restrictor", 0),
        **each("cattle_grid kerb bus_trap sump_buster", 3),
        **each("lift_gate toll_booth", 15),
        **each("border_control checkpoint", 60),
        "*": 30,
    },
}


def _road_speed(kind: str, tags: Tags, limit: int, is_heavy: bool = False) -> RoadSpeed:
    """Traffic stays under the limit, and a high limit makes no lane a highway."""
    road = _ROADS.get(kind, _PATH)
    kmh = (road.fastest if limit else road.usual) * (_HEAVY_SHARE if is_heavy else 1)
    kmh = min(kmh, limit * _SHARE_OF_LIMIT) if limit else kmh
    length_factor = 1 if tags.get("service") == "alley" else _LENGTH_FACTORS.get(kind, 1)
    return RoadSpeed(kmh, road.heavy_factor if is_heavy else road.factor, length_factor)


CAR = ProfileTables(
    access=Access.PRIVATE_CAR,
    top_speed=inf,
    road_speed=_road_speed,
    speed_keys=("service",),
    top_speeds=_TOP_SPEEDS,
    road_uses=_ROAD_USES,
    node_uses={},
    delays=_DELAYS,
    turns=TurnTimes(near=3, across=6, u_turn=20, give_way=1, boarding=300),
)
BUS = replace(
    CAR,
    access=Access.PUBLIC_BUS,
    top_speed=100,
    road_speed=partial(_road_speed, is_heavy=True),
    turns=TurnTimes(near=6, across=10, u_turn=90, give_way=3, boarding=300),
)
TRUCK = replace(
    BUS,
    access=Access.TRUCK,
    top_speed=80,
    road_uses={**_ROAD_USES, "hgv": each("discouraged unsuitable", Use.LOCAL)},
)
