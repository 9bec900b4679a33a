"""What one direction of a segment means to a mode, by its tags and its columns."""

from functools import cache
from math import inf
from typing import NamedTuple

from graphium.graph.schema import FormOfWay
from graphium.osm.input.tags import Tags
from graphium.osm.rules import access, conditions, highways, limits, speeds
from graphium.osm.rules.modes import MODES_OF_KEY, MOTOR
from graphium.routing.rules import loads, permission
from graphium.routing.rules.habits import Pace, entries
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.rules.provisions import ALWAYS, Provision, Regulation, values
from graphium.routing.rules.traveller import Traveller

UNKNOWN_SPEED = 30
"""The km/h on a segment that states neither an expected speed nor a limit."""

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


class Columns(NamedTuple):
    """What the columns say of one direction."""

    is_tow: bool
    is_open: bool
    calc_speed: int
    max_speed: int
    form_of_way: int
    tunnel: bool


class Road(NamedTuple):
    use: Use
    kmh: float
    factor: float
    length_factor: float
    classes: int
    duration: int
    """The seconds that a ferry takes along its whole way, or 0."""
    regulations: tuple[Regulation, ...]


@cache
def keys(traveller: Traveller) -> list[str]:
    """Return the keys that `road` reads."""
    habits = traveller.habits
    of_modes = [
        subject + ("" if name == "access" else f":{name}") + side + suffix
        for subject in ("maxspeed", "toll")
        for name in MODES_OF_KEY
        for side in limits.SIDES
        for suffix in ("", conditions.SUFFIX)
    ]
    return [
        *(*access.KEYS, *speeds.KEYS, *permission.KEYS, *loads.KEYS, *of_modes),
        *(*habits.pace_keys, *habits.top_speeds, *habits.road_uses, "duration", "tunnel"),
    ]


def road(traveller: Traveller, street_type: str, tags: Tags, columns: Columns) -> Road:
    tagged_type = highways.street_type(tags)
    kind, mode = street_type or tagged_type or "", int(traveller.access)
    side = ":forward" if columns.is_tow else ":backward"
    described = {**tags, "highway": kind}

    use, timetable = Use.THROUGH if columns.is_open else Use.CLOSED, Regulation()
    if tagged_type:
        use, timetable = _permission(tags, mode, columns)
    use = min([use, *entries(traveller.habits.road_uses, described)])
    if use == Use.CLOSED:
        return Road(use, UNKNOWN_SPEED, 1, 1, 0, 0, ())

    duration, top_speeds = 0, Regulation()
    if kind in highways.FERRIES:
        usual = highways.CLASSES[kind].usual_speed if tagged_type else None
        pace = Pace(columns.calc_speed if columns.calc_speed > 0 else usual or _stated(columns))
        duration = speeds.duration_seconds(tags.get("duration", ""))
    elif tagged_type:
        pace, top_speeds = _pace(traveller, described, tags, side, columns)
    else:
        pace = Pace(min(_stated(columns), traveller.top_speed))

    regulations = [timetable, top_speeds, permission.opening_times(tags, side)]
    regulations += loads.regulations(tags, mode, side)
    if mode & MOTOR:
        regulations.append(loads.narrowness(tags))
    classes = _classes(kind, tags, mode, side, columns)
    return Road(use, *pace, classes, duration, tuple(filter(None, regulations)))


def _permission(tags: Tags, mode: int, columns: Columns) -> tuple[Use, Regulation]:
    """Follow the tags, unless someone has changed the columns to say otherwise."""

    def admits(own: Tags) -> int:
        modes = access.way_access(own)
        return modes.access_tow if columns.is_tow else modes.access_bkw

    if bool(admits(tags) & mode) != columns.is_open:
        if not columns.is_open:
            return Use.CLOSED, ()
        if not admits({key: tags[key] for key in tags if key not in _UNRECORDED_KEYS}) & mode:
            return Use.THROUGH, ()
    return permission.permission(tags, mode, admits)


def _stated(columns: Columns) -> int:
    return next((kmh for kmh in (columns.calc_speed, columns.max_speed) if kmh > 0), UNKNOWN_SPEED)


def _pace(
    traveller: Traveller, described: Tags, tags: Tags, side: str, columns: Columns
) -> tuple[Pace, Regulation]:
    """Return the best pace that a road ever allows, and the top speeds if it may be worse."""
    habits, mode, imported = traveller.habits, int(traveller.access), speeds.speeds(tags)
    tagged_speed = imported.calc_speed_tow if columns.is_tow else imported.calc_speed_bkw
    tagged_limit = imported.max_speed_tow if columns.is_tow else imported.max_speed_bkw
    top_speed = min([traveller.top_speed, *entries(habits.top_speeds, described)])

    def pace_at(limit: int) -> Pace:
        pace = habits.pace(described["highway"], tags, limit)
        return pace._replace(kmh=min(pace.kmh, top_speed))

    is_limit_changed = 0 < columns.max_speed != tagged_limit
    usual = pace_at(columns.max_speed if is_limit_changed else tagged_limit)
    if 0 < columns.calc_speed != tagged_speed:
        most = traveller.top_speed if mode & MOTOR else usual.kmh
        return usual._replace(kmh=min(columns.calc_speed, most)), ()

    exceptions: list[Provision] = []
    for trips, value in values(tags, "maxspeed", mode, side):
        if (limit := speeds.limit(value)) is None:
            continue
        if trips != ALWAYS:
            exceptions.append(Provision(trips, top_speed=pace_at(limit).kmh))
        elif not (is_limit_changed and limit == tagged_limit):
            # A lorry's own limit lifts no lower one that holds for everybody at night.
            usual = pace_at(limit)
            exceptions = [
                one._replace(top_speed=min(one.top_speed or inf, usual.kmh)) for one in exceptions
            ]
    kmhs = {usual.kmh, *(exception.top_speed or 0 for exception in exceptions)}
    if len(kmhs) == 1:
        return usual, ()
    best = max(kmhs)
    provisions = [
        one._replace(top_speed=None) if one.top_speed == best else one
        for one in [Provision(ALWAYS, top_speed=usual.kmh), *exceptions]
    ]
    return usual._replace(kmh=best), tuple(provisions)


def _classes(kind: str, tags: Tags, mode: int, side: str, columns: Columns) -> int:
    classes = _CLASSES.get(kind.removesuffix("_link"), 0)
    classes |= _CLASS_OF_FORM.get(columns.form_of_way, 0)
    if columns.tunnel and tags.get("tunnel") != "building_passage":
        classes |= RoadClass.TUNNEL
    tolls = [value for trips, value in values(tags, "toll", mode, side) if trips == ALWAYS]
    if tolls and tolls[-1] != "no":
        classes |= RoadClass.TOLL
    return int(classes)
