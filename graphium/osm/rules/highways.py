"""Which ways are roads, and what each class of road implies."""

from typing import NamedTuple

from graphium.graph.schema import FormOfWay
from graphium.osm.input.tags import Tags
from graphium.osm.rules.modes import BIKE, BUS, EVERYONE, FOOT, MOTOR, NOBODY


class RoadClass(NamedTuple):
    frc: int
    form: FormOfWay
    modes: int
    """Who may use it unless tags say otherwise."""
    usual_speed: int
    """The km/h to expect where no limit is known."""


_MOTORWAY = FormOfWay.PART_OF_MOTORWAY
_DUAL = FormOfWay.PART_OF_MULTI_CARRIAGEWAY_WHICH_IS_NOT_A_MOTORWAY
_SINGLE = FormOfWay.PART_OF_SINGLE_CARRIAGEWAY
_SLIP = FormOfWay.PART_OF_A_SLIP_ROAD
_SERVICE = FormOfWay.PART_OF_A_SERVICE_ROAD
_ZONE = FormOfWay.PART_OF_A_PEDESTRIAN_ZONE
_PATH = FormOfWay.PART_OF_A_WALKWAY_OR_BICYCLE_WAY
_RESERVED = FormOfWay.ROAD_FOR_AUTHORITIES
_OTHER = FormOfWay.NOT_APPLICABLE

FERRY = "ferry"
SHUTTLE_TRAIN = "shuttle_train"
FERRIES = (FERRY, SHUTTLE_TRAIN)
"""The classes on which travellers are carried."""

# fmt: off
CLASSES = {
    "motorway":       RoadClass(0,   _MOTORWAY, MOTOR,       110),
    "motorway_link":  RoadClass(0,   _SLIP,     MOTOR,        60),
    "trunk":          RoadClass(1,   _SINGLE,   EVERYONE,     85),
    "trunk_link":     RoadClass(1,   _SLIP,     EVERYONE,     50),
    "primary":        RoadClass(2,   _SINGLE,   EVERYONE,     65),
    "primary_link":   RoadClass(2,   _SLIP,     EVERYONE,     40),
    "secondary":      RoadClass(3,   _SINGLE,   EVERYONE,     55),
    "secondary_link": RoadClass(3,   _SLIP,     EVERYONE,     35),
    "tertiary":       RoadClass(4,   _SINGLE,   EVERYONE,     45),
    "tertiary_link":  RoadClass(4,   _SLIP,     EVERYONE,     30),
    "unclassified":   RoadClass(5,   _SINGLE,   EVERYONE,     35),
    "residential":    RoadClass(6,   _SINGLE,   EVERYONE,     25),
    "living_street":  RoadClass(7,   _SINGLE,   EVERYONE,     10),
    "service":        RoadClass(8,   _SERVICE,  EVERYONE,     15),
    "road":           RoadClass(8,   _SINGLE,   EVERYONE,     25),
    "busway":         RoadClass(8,   _RESERVED, BUS,          40),
    "bus_guideway":   RoadClass(8,   _RESERVED, BUS,          50),
    "track":          RoadClass(11,  _SINGLE,   EVERYONE,     15),
    "cycleway":       RoadClass(10,  _PATH,     BIKE,         18),
    "path":           RoadClass(10,  _PATH,     FOOT | BIKE,  12),
    "pedestrian":     RoadClass(10,  _ZONE,     FOOT,          5),
    "footway":        RoadClass(10,  _PATH,     FOOT,          5),
    "platform":       RoadClass(10,  _PATH,     FOOT,          5),
    "pier":           RoadClass(10,  _PATH,     FOOT | BIKE,   5),
    "bridleway":      RoadClass(10,  _PATH,     NOBODY,        5),
    "corridor":       RoadClass(102, _PATH,     FOOT,          5),
    "steps":          RoadClass(45,  _PATH,     FOOT,          3),
    "elevator":       RoadClass(47,  _PATH,     FOOT,          3),
    FERRY:            RoadClass(31,  _OTHER,    FOOT | BIKE,  15),
    SHUTTLE_TRAIN:    RoadClass(31,  _OTHER,    MOTOR,        40),
}
# fmt: on

NOT_ROADS = {
    *("proposed", "planned", "construction", "abandoned", "disused", "razed", "dismantled", "no"),
    *("rest_area", "services", "bus_stop", "emergency_bay", "traffic_island", "turning_circle"),
    *("raceway", "escape", "via_ferrata", "ladder", "street_lamp"),
}
"""Values of `highway` that are understood, and left out."""

_FORM_OF_SERVICE = {"parking_aisle": FormOfWay.PART_OF_AN_ETA_PARKING_PLACE}
ROUNDABOUTS = {"roundabout", "circular"}

# The tags that make a road of a way without a class in `highway`. The first that fits counts.
_OTHER_ROADS = {
    ("route", "ferry"): FERRY,
    ("route", "shuttle_train"): SHUTTLE_TRAIN,
    ("man_made", "pier"): "pier",
    ("railway", "platform"): "platform",
    ("public_transport", "platform"): "platform",
}

TYPE_KEYS = ("highway", *dict.fromkeys(key for key, _ in _OTHER_ROADS))
PATTERN = f"(^|,)(highway=|{'|'.join(map('='.join, _OTHER_ROADS))})"
"""Matches the OPL tags of every road."""


def street_type(tags: Tags) -> str | None:
    """Return a way's key in `CLASSES`, or None if it is no road."""
    highway = tags.get("highway")
    if highway in CLASSES:
        return highway
    if highway in NOT_ROADS:
        return None
    return next((kind for (key, tag), kind in _OTHER_ROADS.items() if tags.get(key) == tag), None)


FORM_KEYS = (*TYPE_KEYS, "junction", "service", "dual_carriageway", "bridge", "tunnel")


class Form(NamedTuple):
    frc: int
    form_of_way: int
    tunnel: bool
    bridge: bool


def form(tags: Tags) -> Form:
    frc, form_of_way, *_ = CLASSES[street_type(tags) or "road"]
    if tags.get("junction") in ROUNDABOUTS:
        form_of_way = FormOfWay.PART_OF_ROUNDABOUT
    elif form_of_way == _SERVICE:
        form_of_way = _FORM_OF_SERVICE.get(tags.get("service", ""), _SERVICE)
    elif form_of_way == _SINGLE and tags.get("dual_carriageway") == "yes":
        form_of_way = _DUAL
    return Form(
        frc, form_of_way, tags.get("tunnel", "no") != "no", tags.get("bridge", "no") != "no"
    )
