"""How many lanes a way has in each direction."""

import re
from typing import NamedTuple

from graphium.osm.input.tags import Tags
from graphium.osm.rules import oneways
from graphium.osm.rules.modes import items

VALUE_KEYS = ("lanes", "lanes:forward", "lanes:backward", "lanes:both_ways")
KEYS = (*VALUE_KEYS, *oneways.ROAD_KEYS)

_COUNT = re.compile(r"([0-9]{1,2})(\.[0-9]+)?")


class Lanes(NamedTuple):
    lanes_tow: int
    lanes_bkw: int


def lanes(tags: Tags) -> Lanes:
    """Take a direction's own count, or else its share of what the total leaves."""
    total, tow, bkw, shared = (count(tags.get(key, "")) for key in VALUE_KEYS)
    flow = oneways.flow(tags)
    if flow == oneways.FORWARD:
        bkw = bkw or 0
    elif flow == oneways.BACKWARD:
        tow = tow or 0
    total = (total or 0) - (shared or 0)
    return Lanes(_share(tow, bkw, total), _share(bkw, tow, total))


def _share(own: int | None, other: int | None, total: int) -> int:
    if own is not None:
        return own
    return max(1, total // 2 if other is None else total - other)


def count(value: str) -> int | None:
    """Return a number of whole lanes. Of several, the lowest holds."""
    matches = [_COUNT.fullmatch(item) for item in items(value)]
    return min((int(match[1]) for match in matches if match), default=None)


def is_unknown(value: str) -> bool:
    return count(value) is None
