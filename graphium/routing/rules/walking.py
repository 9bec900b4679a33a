"""How people travel on foot, and in a wheelchair."""

from dataclasses import replace

from graphium.graph.schema import Access
from graphium.osm.input.tags import Tags
from graphium.routing.rules.kinds import Use
from graphium.routing.rules.profile_tables import ProfileTables, RoadSpeed, TurnTimes, each

WALKING_SPEED, WHEELCHAIR_SPEED = 5, 4

_ALPINE = "alpine_hiking demanding_alpine_hiking difficult_alpine_hiking"

# How much a walker minds each class of road where it has no pavement.
_TRAFFIC = {"motorway": 2.0, "trunk": 0.6, "primary": 0.2, "secondary": 0.1}
_PAVEMENT_KEYS = ("sidewalk", "sidewalk:both", "sidewalk:left", "sidewalk:right")
_PAVEMENTS = {"yes", "both", "left", "right"}

_DELAYS = {
    "highway": {"elevator": 45},
    "crossing": {"traffic_signals": 15},
    "railway": each("level_crossing crossing", 5),
    "ford": {"no": 0, "*": 20},
    "barrier": {
        **each("gate wicket_gate kissing_gate door turnstile full-height_turnstile", 5),
        **each("stile horse_stile", 10),
        **each("border_control checkpoint", 60),
    },
}


def _road_speed(kind: str, tags: Tags, limit: int) -> RoadSpeed:
    has_pavement = not _PAVEMENTS.isdisjoint(map(tags.get, _PAVEMENT_KEYS))
    traffic = 0 if has_pavement else _TRAFFIC.get(kind.removesuffix("_link"), 0)
    return RoadSpeed(WALKING_SPEED, 1 + traffic)


PEDESTRIAN = ProfileTables(
    access=Access.PEDESTRIAN,
    top_speed=WALKING_SPEED,
    road_speed=_road_speed,
    speed_keys=_PAVEMENT_KEYS,
    top_speeds={
        "highway": {"steps": 2.5},
        "surface": each("sand mud rock snow ice", 3.5),
        "sac_scale": {
            "mountain_hiking": 3.5,
            "demanding_mountain_hiking": 2.5,
            **each(_ALPINE, 1.5),
        },
    },
    road_uses={"sac_scale": each(_ALPINE, Use.LOCAL)},
    node_uses={},
    delays=_DELAYS,
    turns=TurnTimes(near=0, across=0, u_turn=0, give_way=0, boarding=300),
)

WHEELCHAIR = replace(
    PEDESTRIAN,
    top_speed=WHEELCHAIR_SPEED,
    steep_incline=10,
    top_speeds={
        "surface": {
            **each("compacted fine_gravel sett", 3),
            **each("unpaved gravel cobblestone pebblestone ground dirt earth grass_paver", 2),
            **each("grass sand mud rock unhewn_cobblestone woodchips snow ice", 1),
        },
        "tracktype": {"grade2": 3, "grade3": 2, "grade4": 1, "grade5": 1},
        "smoothness": {"bad": 2, "very_bad": 1},
        "wheelchair": {"limited": 2},
    },
    road_uses={
        "highway": {"steps": Use.CLOSED},
        "wheelchair": {"no": Use.CLOSED},
        "ford": each("yes stepping_stones", Use.CLOSED),
        "mtb:scale": each("2 2+ 2- 3 3+ 3- 4 5 6", Use.LOCAL),
        "surface": each("grass sand mud rock unhewn_cobblestone", Use.LOCAL),
        "tracktype": each("grade4 grade5", Use.LOCAL),
        "smoothness": {
            **each("bad very_bad", Use.LOCAL),
            **each("horrible very_horrible impassable", Use.CLOSED),
        },
        "sac_scale": each(f"mountain_hiking demanding_mountain_hiking {_ALPINE}", Use.CLOSED),
    },
    node_uses={
        "wheelchair": {"no": Use.CLOSED},
        "highway": {"ford": Use.CLOSED},
        "kerb": each("raised regular normal rolled", Use.CLOSED),
        "ford": each("yes stepping_stones", Use.CLOSED),
        "barrier": each(
            "step stile horse_stile kissing_gate turnstile full-height_turnstile log debris",
            Use.CLOSED,
        ),
    },
    delays={
        **_DELAYS,
        "barrier": {**_DELAYS["barrier"], **each("gate wicket_gate door cycle_barrier kerb", 15)},
    },
)
