"""How cars, lorries and buses travel."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from graphium.osm.input.tags import Tags
from graphium.routing.rules.habits import Habits, Pace, TurnTimes, each
from graphium.routing.rules.kinds import Use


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
    "motorway":       _Road(100, 120, 1.0, 1.0),
    "motorway_link":  _Road(50,  70,  1.0, 1.0),
    "trunk":          _Road(80,  100, 1.0, 1.0),
    "trunk_link":     _Road(45,  60,  1.0, 1.0),
    "primary":        _Road(60,  85,  1.0, 1.0),
    "primary_link":   _Road(35,  50,  1.0, 1.0),
    "secondary":      _Road(52,  75,  1.0, 1.05),
    "secondary_link": _Road(30,  45,  1.0, 1.05),
    "tertiary":       _Road(40,  65,  1.0, 1.1),
    "tertiary_link":  _Road(25,  40,  1.0, 1.1),
    "unclassified":   _Road(28,  50,  1.0, 1.3),
    "residential":    _Road(25,  40,  1.0, 1.6),
    "road":           _Road(20,  40,  1.2, 1.6),
    "living_street":  _Road(10,  15,  1.2, 2.5),
    "service":        _Road(15,  25,  1.5, 2.0),
    "track":          _Road(12,  20,  1.5, 2.0),
    "busway":         _Road(40,  60,  1.0, 1.0),
    "bus_guideway":   _Road(50,  70,  1.0, 1.0),
}
# fmt: on
_PATH = _Road(8, 10, 2.0, 3.0)
"""Any other way, where a tag lets motor vehicles onto it."""

_SHARE_OF_LIMIT = {"motorway": 0.9}
_USUAL_SHARE_OF_LIMIT = 0.8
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

_DELAYS = {
    "highway": {"traffic_signals": 8, "stop": 4, "give_way": 2, "mini_roundabout": 3, "ford": 15},
    "crossing": {"traffic_signals": 2},
    "railway": {"level_crossing": 5},
    "traffic_calming": {**each("no island painted_island", 0), "*": 2},
    "ford": {"no": 0, "*": 15},
    "barrier": {
        **each("no entrance arch height_restrictor", 0),
        **each("cattle_grid kerb bus_trap sump_buster", 3),
        **each("lift_gate toll_booth", 15),
        **each("border_control checkpoint", 60),
        "*": 30,
    },
}


def _pace(kind: str, tags: Tags, limit: int, is_heavy: bool = False) -> Pace:
    """Traffic stays under the limit, and a high limit makes no lane a highway."""
    road = _ROADS.get(kind, _PATH)
    share = _SHARE_OF_LIMIT.get(kind, _USUAL_SHARE_OF_LIMIT)
    kmh = (road.fastest if limit else road.usual) * (_HEAVY_SHARE if is_heavy else 1)
    kmh = min(kmh, limit * share) if limit else kmh
    length_factor = 1 if tags.get("service") == "alley" else _LENGTH_FACTORS.get(kind, 1)
    return Pace(kmh, road.heavy_factor if is_heavy else road.factor, length_factor)


CAR = Habits(
    pace=_pace,
    pace_keys=("service",),
    top_speeds=_TOP_SPEEDS,
    road_uses=_ROAD_USES,
    node_uses={},
    delays=_DELAYS,
    turns=TurnTimes(near=4, across=7, u_turn=20, give_way=2, boarding=300),
)
BUS = replace(
    CAR,
    pace=partial(_pace, is_heavy=True),
    turns=TurnTimes(near=7, across=11, u_turn=90, give_way=4, boarding=300),
)
LORRY = replace(BUS, road_uses={**_ROAD_USES, "hgv": each("discouraged unsuitable", Use.LOCAL)})
