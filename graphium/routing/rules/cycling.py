"""How a cyclist on an everyday bike travels."""

from graphium.graph.schema import Access
from graphium.osm.input.tags import Tags
from graphium.routing.rules.kinds import Use
from graphium.routing.rules.profile_tables import ByTag, ProfileTables, RoadSpeed, TurnTimes, each

CYCLING_SPEED = 16
_PUSHING = 4.5

_TOP_SPEEDS: ByTag[float] = {
    "highway": {
        **each("living_street service track", 14),
        **each("path footway", 12),
        **each("pedestrian bridleway", 8),
        **each("platform pier corridor elevator", _PUSHING),
        "steps": 1.5,
    },
    "bicycle": {"dismount": _PUSHING},
    "surface": {
        **each("compacted fine_gravel", 14),
        **each("unpaved gravel sett wood", 11),
        **each("ground dirt earth cobblestone pebblestone grass_paver", 9),
        **each("grass unhewn_cobblestone woodchips", 7),
        **each("sand mud rock snow ice", _PUSHING),
    },
    "tracktype": {"grade2": 13, "grade3": 11, "grade4": 8, "grade5": 6},
    "smoothness": {"bad": 12, "very_bad": 8, "horrible": 6, "very_horrible": _PUSHING},
    "sac_scale": {"hiking": 9, "mountain_hiking": 3.5, "demanding_mountain_hiking": 2},
    "mtb:scale": {"1": 8, "2": _PUSHING, **each("3 4 5 6", 3)},
}

_ROAD_USES = {
    "sac_scale": {
        "demanding_mountain_hiking": Use.LOCAL,
        **each("alpine_hiking demanding_alpine_hiking difficult_alpine_hiking", Use.CLOSED),
    },
    "mtb:scale": each("3 4 5 6", Use.LOCAL),
}

_DELAYS = {
    "highway": {"traffic_signals": 6, "stop": 3, "give_way": 1, "elevator": 60},
    "crossing": {"traffic_signals": 8},
    "railway": each("level_crossing crossing", 5),
    "kerb": {"raised": 8},
    "ford": {"no": 0, "*": 30},
    "barrier": {
        **each("no entrance arch height_restrictor kerb", 0),
        **each("bollard block planter cattle_grid bus_trap sump_buster toll_booth", 2),
        **each("border_control checkpoint", 60),
        "*": 12,
    },
}

# How much a cyclist minds the motor traffic of each class of road, and of a high speed limit.
_TRAFFIC = {"motorway": 2.0, "trunk": 1.0, "primary": 0.4, "secondary": 0.2, "tertiary": 0.1}
_FAST, _FAST_TRAFFIC = 70, 0.3
_LANE_KEYS = ("cycleway", "cycleway:both", "cycleway:left", "cycleway:right")
_TRAFFIC_LEFT_BY = {"track": 0.0, "lane": 0.4, "share_busway": 0.6, "shoulder": 0.6}


def _road_speed(kind: str, tags: Tags, limit: int) -> RoadSpeed:
    traffic = _TRAFFIC.get(kind.removesuffix("_link"), 0) + _FAST_TRAFFIC * (limit >= _FAST)
    left = min(_TRAFFIC_LEFT_BY.get(tags.get(key, ""), 1) for key in _LANE_KEYS)
    return RoadSpeed(min(CYCLING_SPEED, limit or CYCLING_SPEED), 1 + traffic * left)


BIKE = ProfileTables(
    access=Access.BIKE,
    top_speed=CYCLING_SPEED,
    road_speed=_road_speed,
    speed_keys=_LANE_KEYS,
    top_speeds=_TOP_SPEEDS,
    road_uses=_ROAD_USES,
    node_uses={},
    delays=_DELAYS,
    turns=TurnTimes(near=2, across=5, u_turn=8, give_way=3, boarding=300),
)
