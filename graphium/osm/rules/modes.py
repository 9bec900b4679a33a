"""The modes of travel, and the keys by which OSM speaks of them.

Sets of modes are plain integers with the bits of `Access`, which numpy and tight loops prefer.
"""

from graphium.graph.schema import Access

FOOT = Access.PEDESTRIAN.value
BIKE = Access.BIKE.value
CAR = Access.PRIVATE_CAR.value
BUS = Access.PUBLIC_BUS.value
TRUCK = Access.TRUCK.value

EACH_MODE = (FOOT, BIKE, CAR, BUS, TRUCK)

NOBODY = 0
MOTOR = CAR | BUS | TRUCK
VEHICLES = MOTOR | BIKE
EVERYONE = VEHICLES | FOOT

# From the general to the particular: a later key overrides an earlier one.
MODES_OF_KEY = {
    "access": EVERYONE,
    "foot": FOOT,
    "vehicle": VEHICLES,
    "bicycle": BIKE,
    "motor_vehicle": MOTOR,
    "motorcar": CAR,
    "hgv": TRUCK,
    "psv": BUS,
    "bus": BUS,
}


def override(modes: int, concerned: int, allowed: int) -> int:
    """Return `modes` with the say of one tag, which allows some of the modes it concerns."""
    return modes & ~concerned | allowed & concerned


def items(value: str) -> list[str]:
    """Return the parts of a value such as "bicycle; psv"."""
    return [item.strip() for item in value.replace(",", ";").split(";")]
