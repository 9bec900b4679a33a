"""Who may pass a barrier node."""

from graphium.osm.input.tags import Tags
from graphium.osm.rules.access import permitted
from graphium.osm.rules.modes import BIKE, BUS, EVERYONE, FOOT, MODES_OF_KEY, NOBODY, TRUCK, items

# Who passes unless tags say otherwise.
_PASSES = {
    **dict.fromkeys(["gate", "lift_gate", "swing_gate", "sliding_gate", "sliding_beam"], EVERYONE),
    **dict.fromkeys(["bump_gate", "hampshire_gate", "sally_port", "entrance", "arch"], EVERYONE),
    **dict.fromkeys(["toll_booth", "border_control", "checkpoint", "cattle_grid"], EVERYONE),
    **dict.fromkeys(["kerb", "height_restrictor", "spikes", "coupure", "no"], EVERYONE),
    "sump_buster": FOOT | BIKE | BUS | TRUCK,
    **dict.fromkeys(["bollard", "block", "planter", "chain", "rope", "log", "bar"], FOOT | BIKE),
    **dict.fromkeys(["cycle_barrier", "motorcycle_barrier", "jersey_barrier"], FOOT | BIKE),
    **dict.fromkeys(["wicket_gate", "door", "chicane", "debris", "tank_trap"], FOOT | BIKE),
    "step": FOOT | BIKE,
    **dict.fromkeys(["stile", "horse_stile", "kissing_gate"], FOOT),
    **dict.fromkeys(["turnstile", "full-height_turnstile"], FOOT),
    **dict.fromkeys(["fence", "wall", "hedge", "ditch", "guard_rail", "retaining_wall"], NOBODY),
    "bus_trap": FOOT | BIKE | BUS,
}

CLOSING_KEYS = ("access", "vehicle", "motor_vehicle", "motorcar")
_CLOSING = f"({'|'.join(CLOSING_KEYS)})=(no|private)"
NOTE_KEYS = ("source", "note", "fixme", "description", "created_by")
_BESIDE = f"({'|'.join([*MODES_OF_KEY, *NOTE_KEYS])})=[^,]*"
_LIFT = "highway=elevator"
PATTERN = (
    "(^|,)barrier="
    f"|^({_BESIDE},)*{_CLOSING}(,{_BESIDE})*$"
    f"|(^|,)({_LIFT},(.*,)?{_CLOSING}|{_CLOSING},(.*,)?{_LIFT})(,|$)"
)
"""Matches the OPL tags of a barrier, a closed lift, or a closed node that is nothing else.

On a car park, a door or the like, access tags describe that thing and not the road.
"""

KEYS = ("barrier", "locked", *MODES_OF_KEY)


def passes(tags: Tags) -> int:
    kinds = items(tags.get("barrier", "no"))
    usual = EVERYONE
    for kind in kinds:
        usual &= _PASSES.get(kind, FOOT | BIKE)
    if tags.get("locked") == "yes":
        return permitted(tags, NOBODY, reach=NOBODY)
    # `access=yes` takes no car over a stile, but it is all we know of an unnamed barrier.
    reach = (usual or FOOT | BIKE) if any(kind in _PASSES for kind in kinds) else EVERYONE
    return permitted(tags, usual, reach)


def is_unknown(value: str) -> bool:
    return value != "yes" and any(kind not in _PASSES for kind in items(value))
