"""Who may travel a way, in each direction."""

from functools import lru_cache
from typing import NamedTuple

from graphium.osm.input.tags import Tags
from graphium.osm.rules import oneways
from graphium.osm.rules.highways import CLASSES, FERRY, TYPE_KEYS, street_type
from graphium.osm.rules.modes import (
    BIKE,
    BUS,
    CAR,
    EVERYONE,
    FOOT,
    MODES_OF_KEY,
    MOTOR,
    NOBODY,
    TRUCK,
    items,
    override,
)

# Whom each value lets through, of the modes that its key concerns.
_VALUES = {
    **dict.fromkeys(["yes", "designated", "official", "permissive", "public"], EVERYONE),
    **dict.fromkeys(["destination", "local", "customers", "discouraged"], EVERYONE),
    **dict.fromkeys(oneways.OPPOSITE, EVERYONE),
    **dict.fromkeys(["dismount", "optional_sidepath"], FOOT | BIKE),
    **dict.fromkeys(["psv", "bus"], BUS),
    **dict.fromkeys(["no", "private", "permit", "restricted", "residents", "employees"], NOBODY),
    **dict.fromkeys(["delivery", "agricultural", "forestry", "emergency", "military"], NOBODY),
    **dict.fromkeys(["use_sidepath", "license", "hov"], NOBODY),
}
_SAYS_NOTHING = {"unknown", "variable"}

_SIDEWALK_KEYS = ("sidewalk", "sidewalk:left", "sidewalk:right", "sidewalk:both")
_SIDEWALKS = {"yes", "both", "left", "right"}
_NO_MOTOR_VEHICLES = {"steps", "corridor", "elevator"}
_CAR_FERRIES = {"motorway", "trunk", "primary", "secondary", "tertiary", "unclassified"}

MODE_KEYS = [key + side for key in MODES_OF_KEY for side in ("", ":forward", ":backward")]
_IN_ORDER = {
    side: [key for key in MODE_KEYS if ":" not in key or (side and key.endswith(side))]
    for side in ("", ":forward", ":backward")
}
KEYS = [
    *TYPE_KEYS,
    *MODE_KEYS,
    *_SIDEWALK_KEYS,
    *oneways.KEYS,
    *("motorroad", "area", "ferry", "segregated", "impassable", "smoothness", "service"),
    *("hov", "hov:lanes", "lanes:hov"),
]


class WayAccess(NamedTuple):
    access_tow: int
    access_bkw: int


def way_access(tags: Tags) -> WayAccess:
    """Apply, in order: the road's class, one-way rules, access tags, and physical limits."""
    kind = street_type(tags)
    if kind is None or tags.get("impassable") == "yes":
        return WayAccess(NOBODY, NOBODY)
    usual = _usual_modes(kind, tags)
    possible = EVERYONE
    if kind in _NO_MOTOR_VEHICLES or tags.get("area") == "yes":
        possible &= ~MOTOR
    if tags.get("smoothness") == "impassable":
        possible &= FOOT
    # A general `yes` opens a footway to no car, nor a motorway to any bicycle.
    reach = EVERYONE if kind == FERRY else usual
    tow, bkw = oneways.directions(tags)
    return WayAccess(
        possible & permitted(tags, usual, reach, tow, ":forward"),
        possible & permitted(tags, usual, reach, bkw, ":backward"),
    )


def _usual_modes(kind: str, tags: Tags) -> int:
    modes = CLASSES[kind].modes
    if kind == FERRY and tags.get("ferry") in _CAR_FERRIES:
        modes |= MOTOR
    if tags.get("motorroad") == "yes":
        modes &= MOTOR
    if tags.get("service") == "emergency_access":
        modes &= ~MOTOR
    if _is_for_car_pools(tags):
        modes &= ~(CAR | TRUCK)
    if kind == "cycleway" and "segregated" in tags:
        modes |= FOOT
    if not _SIDEWALKS.isdisjoint(map(tags.get, _SIDEWALK_KEYS)):
        modes |= FOOT
    return modes


def _is_for_car_pools(tags: Tags) -> bool:
    """Say whether all of a road is reserved for high-occupancy vehicles, and not just a lane."""
    if "hov:lanes" in tags:
        return set(tags["hov:lanes"].split("|")) == {"designated"}
    return tags.get("hov") == "designated" and "lanes:hov" not in tags


def permitted(tags: Tags, usual: int, reach: int, flow: int = EVERYONE, side: str = "") -> int:
    """Return the modes that access tags leave, of those that go with the `flow` of traffic.

    `access` opens only to the modes in `reach`. A mode's own tag for one `side`, such as
    `bus:backward=yes`, also holds against the flow.
    """
    modes = usual & flow
    for key in filter(tags.__contains__, _IN_ORDER[side]):
        if (allowed := allows(tags[key])) is None:
            continue
        mode_key, is_for_one_side, _ = key.partition(":")
        concerned = MODES_OF_KEY[mode_key]
        if mode_key == "access" and allowed != BUS:
            allowed &= reach
        elif mode_key == "vehicle" and usual & MOTOR:
            allowed &= reach | MOTOR
        elif mode_key == "motorcar" and allowed == NOBODY:
            concerned = MOTOR  # the sign that bans cars bans all that is larger
        modes = override(modes, concerned, allowed if is_for_one_side else allowed & flow)
    return modes


@lru_cache(maxsize=1024)
def allows(value: str) -> int | None:
    """Return whom an access value lets through, or None if it does not say."""
    known = [_VALUES[item] for item in items(value) if item in _VALUES]
    modes = NOBODY
    for allowed in known:
        modes |= allowed
    return modes if known else None


def is_unknown(value: str) -> bool:
    return allows(value) is None and value not in _SAYS_NOTHING
