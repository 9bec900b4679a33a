"""What one direction of a segment is good for, by its tags and its columns."""

import re
from functools import cache
from math import inf, radians, tan
from typing import NamedTuple

from graphium.graph.schema import Access, FormOfWay
from graphium.osm.input.tags import Tags
from graphium.osm.rules import access, highways, timed_access
from graphium.osm.rules.modes import FOOT, MOTOR, TRUCK
from graphium.routing.rules import legal_access, vehicle_limits
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.rules.profile_tables import ProfileTables, each, entries
from graphium.routing.rules.restrictions import ANY_TRIP, Restriction, keys_of, side_of, values

_CLASSES = {
    **dict.fromkeys(highways.FERRIES, RoadClass.FERRY),
    "motorway": RoadClass.MOTORWAY | RoadClass.MAJOR,
    **dict.fromkeys(["trunk", "primary", "secondary"], RoadClass.MAJOR),
    **dict.fromkeys(["service", "track"], RoadClass.MINOR),
    **dict.fromkeys(["cycleway", "path", "pedestrian", "footway", "bridleway"], RoadClass.PATH),
    **dict.fromkeys(["platform", "pier", "corridor", "steps", "elevator"], RoadClass.PATH),
}
_CLASS_OF_FORM: dict[int, RoadClass] = {
    FormOfWay.PART_OF_MOTORWAY: RoadClass.MOTORWAY | RoadClass.MAJOR,
    FormOfWay.PART_OF_ROUNDABOUT: RoadClass.ROUNDABOUT,
    FormOfWay.PART_OF_A_SLIP_ROAD: RoadClass.LINK,
}

_UNRECORDED_KEYS = ("hov", "hov:lanes", "service", "smoothness")
"""These close a road even where its columns say that it is open, as those of older versions do."""

_NOT_FOR_MOTORS = ("foot", "bicycle", "oneway:bicycle", "sidewalk", "cycleway", "segregated")

_HEAVY = Access.TRUCK | Access.PUBLIC_BUS
_SOLID_TRACKS = ("grade1", "grade2")
_ROUGH = {"smoothness": each("horrible very_horrible", True), "4wd_only": {"yes": True}}
"""What is too rough for heavy vehicles, besides the tracks that are not known to be solid."""

_TRUCK_TOLL_KEYS = ("toll:N2", "toll:N3")
_MOTOR_KEYS = ("access", "vehicle", "motor_vehicle", "motorcar")
_RAMP_KEYS = ("wheelchair", "ramp:wheelchair")
_INCLINE = re.compile(r"[-+]?([0-9]{1,3}(?:[.,][0-9]+)?) *(%|°)?")

ATTRIBUTE_KEYS = [
    *vehicle_limits.KEYS,
    *keys_of("toll"),
    *_TRUCK_TOLL_KEYS,
    *legal_access.HOURS_KEYS,
    *("tunnel", "tracktype", *_ROUGH),
]


class RoadAccess(NamedTuple):
    use: Use
    restrictions: tuple[Restriction, ...] = ()


class RoadAttributes(NamedTuple):
    classes: int
    restrictions: tuple[Restriction, ...]


@cache
def access_keys(profile: ProfileTables) -> list[str]:
    """Leaving out the keys of other modes leaves far fewer groups."""
    keys = [*access.KEYS, *legal_access.KEYS, *timed_access.TIME_KEYS, *profile.road_uses]
    keys += ["incline", *_RAMP_KEYS] if profile.steep_incline < inf else []
    if not profile.is_in_traffic:
        return keys
    return ["bicycle_road", *(key for key in keys if not key.startswith(_NOT_FOR_MOTORS))]


def road_access(
    profile: ProfileTables, tags: Tags, street_type: str, is_tow: bool, is_open: bool
) -> RoadAccess:
    """Return the most use of a road, given whether its columns say that it is open."""
    use, conditional = Use.THROUGH if is_open else Use.CLOSED, Restriction()
    if tagged_type := highways.street_type(tags):
        use, conditional = _legal_access(tags, int(profile.access), is_tow, is_open)
    described = {**tags, "highway": street_type or tagged_type or ""}
    if described["highway"] == "steps" and {"yes", "designated"} & set(map(tags.get, _RAMP_KEYS)):
        described["highway"] = "footway"
    use = min([use, *entries(profile.road_uses, described)])
    is_for_bikes = tags.get("bicycle_road") == "yes" and tags.keys().isdisjoint(_MOTOR_KEYS)
    if is_for_bikes or _percent(tags.get("incline", "")) >= profile.steep_incline:
        use = min(use, Use.LOCAL)
    return RoadAccess(use, (conditional,) if conditional and use else ())


def _percent(incline: str) -> float:
    """Return how steep a road is, up or down, or 0 if the value has no number."""
    if not (match := _INCLINE.fullmatch(incline)):
        return 0
    amount = float(match[1].replace(",", "."))
    return 100 * tan(radians(min(amount, 89))) if match[2] == "°" else amount


def _legal_access(tags: Tags, mode: int, is_tow: bool, is_open: bool) -> tuple[Use, Restriction]:
    """Follow the tags, unless someone has changed the columns to say otherwise."""

    def admits(own: Tags) -> int:
        modes = access.way_access(own)
        return modes.access_tow if is_tow else modes.access_bkw

    if bool(admits(tags) & mode) != is_open:
        if not is_open:
            return Use.CLOSED, ()
        if not admits({key: tags[key] for key in tags if key not in _UNRECORDED_KEYS}) & mode:
            return Use.THROUGH, ()
    return legal_access.resolve(timed_access.as_conditional(tags) or tags, mode, admits)


def road_attributes(
    profile: ProfileTables,
    tags: Tags,
    street_type: str,
    is_tow: bool,
    form_of_way: int,
    is_tunnel: bool,
) -> RoadAttributes:
    """Return a road's classes, and its limits and opening hours."""
    mode, side = int(profile.access), side_of(is_tow)
    classes = _CLASSES.get(street_type.removesuffix("_link"), 0)
    classes |= _CLASS_OF_FORM.get(form_of_way, 0)
    if is_tunnel and tags.get("tunnel") != "building_passage":
        classes |= RoadClass.TUNNEL
    is_soft = street_type == "track" and tags.get("tracktype") not in _SOLID_TRACKS
    if mode & _HEAVY and (is_soft or any(entries(_ROUGH, tags))):
        classes |= RoadClass.ROUGH
    tolls = [value for trips, value in values(tags, "toll", mode, side) if trips == ANY_TRIP]
    if mode == TRUCK:
        tolls += [tags[key] for key in _TRUCK_TOLL_KEYS if tags.get(key, "no") != "no"]
    if tolls and tolls[-1] != "no":
        classes |= RoadClass.TOLL

    restrictions = [
        legal_access.opening_times(tags, side),
        *vehicle_limits.restrictions(tags, mode, side),
    ]
    if mode & (MOTOR | FOOT) and not classes & RoadClass.MAJOR:
        restrictions.append(vehicle_limits.narrowness(tags, mode))
    return RoadAttributes(int(classes), tuple(filter(None, restrictions)))
