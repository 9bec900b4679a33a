"""What one direction of a segment is good for, by its tags and its columns."""

from functools import cache
from typing import NamedTuple

from graphium.graph.schema import FormOfWay
from graphium.osm.input.tags import Tags
from graphium.osm.rules import access, highways
from graphium.osm.rules.modes import MOTOR
from graphium.routing.rules import loads, permission
from graphium.routing.rules.habits import entries
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.rules.provisions import ALWAYS, Regulation, keys_of, side_of, values
from graphium.routing.rules.traveller import Traveller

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

TRAIT_KEYS = [*loads.KEYS, *keys_of("toll"), *permission.HOURS_KEYS, "tunnel"]


class Admission(NamedTuple):
    use: Use
    regulations: tuple[Regulation, ...] = ()


class Traits(NamedTuple):
    classes: int
    regulations: tuple[Regulation, ...]


@cache
def admission_keys(traveller: Traveller) -> list[str]:
    """Leaving out the keys of other modes leaves far fewer cases."""
    keys = [*access.KEYS, *permission.KEYS, *traveller.habits.road_uses]
    return [
        key for key in keys if not (traveller.is_in_traffic and key.startswith(_NOT_FOR_MOTORS))
    ]


def admission(
    traveller: Traveller, tags: Tags, street_type: str, is_tow: bool, is_open: bool
) -> Admission:
    """Return the most use of a road, given whether its columns say that it is open."""
    use, timetable = Use.THROUGH if is_open else Use.CLOSED, Regulation()
    if tagged_type := highways.street_type(tags):
        use, timetable = _permission(tags, int(traveller.access), is_tow, is_open)
    described = {**tags, "highway": street_type or tagged_type or ""}
    use = min([use, *entries(traveller.habits.road_uses, described)])
    return Admission(use, (timetable,) if timetable and use else ())


def _permission(tags: Tags, mode: int, is_tow: bool, is_open: bool) -> tuple[Use, Regulation]:
    """Follow the tags, unless someone has changed the columns to say otherwise."""

    def admits(own: Tags) -> int:
        modes = access.way_access(own)
        return modes.access_tow if is_tow else modes.access_bkw

    if bool(admits(tags) & mode) != is_open:
        if not is_open:
            return Use.CLOSED, ()
        if not admits({key: tags[key] for key in tags if key not in _UNRECORDED_KEYS}) & mode:
            return Use.THROUGH, ()
    return permission.permission(tags, mode, admits)


def traits(
    traveller: Traveller,
    tags: Tags,
    street_type: str,
    is_tow: bool,
    form_of_way: int,
    is_tunnel: bool,
) -> Traits:
    """Return a road's classes, and its limits and opening hours."""
    mode, side = int(traveller.access), side_of(is_tow)
    classes = _CLASSES.get(street_type.removesuffix("_link"), 0)
    classes |= _CLASS_OF_FORM.get(form_of_way, 0)
    if is_tunnel and tags.get("tunnel") != "building_passage":
        classes |= RoadClass.TUNNEL
    tolls = [value for trips, value in values(tags, "toll", mode, side) if trips == ALWAYS]
    if tolls and tolls[-1] != "no":
        classes |= RoadClass.TOLL

    regulations = [permission.opening_times(tags, side), *loads.regulations(tags, mode, side)]
    if mode & MOTOR and not classes & RoadClass.MAJOR:
        regulations.append(loads.narrowness(tags))
    return Traits(int(classes), tuple(filter(None, regulations)))
