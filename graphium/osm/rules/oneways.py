"""Which modes go with the flow of traffic, in each direction of a way."""

from graphium.osm.input.tags import Tags
from graphium.osm.rules.highways import ROUNDABOUTS
from graphium.osm.rules.modes import (
    BIKE,
    BUS,
    EVERYONE,
    FOOT,
    MODES_OF_KEY,
    NOBODY,
    VEHICLES,
    override,
)

BOTH = (EVERYONE, EVERYONE)
FORWARD = (EVERYONE, NOBODY)
BACKWARD = (NOBODY, EVERYONE)

_VALUES = {
    **dict.fromkeys(["yes", "true", "1"], FORWARD),
    **dict.fromkeys(["-1", "reverse"], BACKWARD),
    **dict.fromkeys(["no", "false", "0", "alternating"], BOTH),
    "reversible": (NOBODY, NOBODY),  # which way it is open depends on the hour
}
_ESCALATORS = {"forward": FORWARD, "backward": BACKWARD}

_SIDES = ("", ":left", ":right", ":both")
OPPOSITE = {"opposite", "opposite_lane", "opposite_track", "opposite_share_busway"}
_LANES = {
    key + side: mode for key, mode in [("cycleway", BIKE), ("busway", BUS)] for side in _SIDES
}
_LANE_FLOWS = {f"{key}:oneway": mode for key, mode in _LANES.items()}
_MAY_SAY_OPPOSITE = {**_LANES, "bicycle": BIKE, "oneway:bicycle": BIKE, "psv": BUS, "bus": BUS}
_EXCEPTIONS = {f"oneway:{key}": modes for key, modes in MODES_OF_KEY.items() if key != "access"}
_BUS_LANES = {
    f"lanes:{key}:{side}": lane
    for key in ("bus", "psv")
    for side, lane in [("forward", FORWARD), ("backward", BACKWARD)]
}

ROAD_KEYS = ("oneway", "highway", "junction")
VALUE_KEYS = ("oneway", *_EXCEPTIONS)
KEYS = (*ROAD_KEYS, *_EXCEPTIONS, *_MAY_SAY_OPPOSITE, *_LANE_FLOWS, *_BUS_LANES, "conveying")


def flow(tags: Tags) -> tuple[int, int]:
    """Return the directions of ordinary traffic."""
    implied = tags.get("highway") == "motorway" or tags.get("junction") in ROUNDABOUTS
    return _VALUES.get(tags.get("oneway", ""), FORWARD if implied else BOTH)


def directions(tags: Tags) -> tuple[int, int]:
    """Return the modes that one-way rules let along the way, and those they let against it."""
    tow, bkw = flow(tags)
    on_foot = _ESCALATORS.get(tags.get("conveying", ""), BOTH)
    if tags.get("highway") == "steps" and on_foot == BOTH:
        on_foot = (tow, bkw)  # there is no vehicle that `oneway` could mean
    tow, bkw = tow & VEHICLES | on_foot[0] & FOOT, bkw & VEHICLES | on_foot[1] & FOOT

    for key, value in tags.items():
        if key in _MAY_SAY_OPPOSITE and value in OPPOSITE:
            mode, lane = _MAY_SAY_OPPOSITE[key], BOTH
        elif key in _LANE_FLOWS and value in _VALUES:
            mode, lane = _LANE_FLOWS[key], _VALUES[value]
        elif key in _BUS_LANES and value != "0":
            mode, lane = BUS, _BUS_LANES[key]
        else:
            continue
        tow, bkw = tow | lane[0] & mode, bkw | lane[1] & mode

    for key in filter(tags.__contains__, _EXCEPTIONS):
        if own := _VALUES.get(tags[key]):
            modes = _EXCEPTIONS[key]
            tow = override(tow, modes, own[0])
            bkw = override(bkw, modes, own[1])
    return tow, bkw


def is_unknown(value: str) -> bool:
    return value not in _VALUES and value not in OPPOSITE
