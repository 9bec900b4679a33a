"""Which tags of a road's nodes routing needs."""

from graphium.osm.input.tags import Tags
from graphium.osm.rules import barriers, limits
from graphium.osm.rules.modes import MODES_OF_KEY


def _with_conditional(*keys: str) -> list[str]:
    return [key + suffix for key in keys for suffix in ("", ":conditional")]


def _any(words: list[str]) -> str:
    return f"({'|'.join(words)})"


HIGHWAYS = [
    *("traffic_signals", "stop", "give_way", "crossing", "elevator", "ford"),
    *("mini_roundabout", "turning_circle", "turning_loop"),
]
RAILWAYS = ["level_crossing", "crossing"]
VALUES = {"highway": HIGHWAYS, "railway": RAILWAYS}
"""The keys of which only these values matter."""

_LIMIT = f"{_any([*limits.MEASURE_OF_KEY, 'hazmat'])}(:[^=,]*)?"
_OBSTACLES = ["barrier", "kerb", "kerb:height", "ford", "traffic_calming"]
_DETAILS = [
    *("crossing", "crossing:signals", "stop", "traffic_signals", "direction", "depth"),
    *("traffic_signals:direction", "stop:direction", "give_way:direction"),
]
PLAIN_KEY = f"^({_any([*_OBSTACLES, *_DETAILS])}|{_LIMIT})$"
"""Matches the keys that are kept on every node that matters."""

ACCESS_KEYS = _with_conditional(*MODES_OF_KEY, *limits.TRUCK_KINDS)
GUARD_KEYS = [*ACCESS_KEYS, *_with_conditional("locked"), "opening_hours", "wheelchair"]
"""The keys that are kept only where they bind the road, and not a shop or bus stop on it."""

_ACCESS = f"{_any(ACCESS_KEYS)}=[^,]*"
_BESIDE = f"({_any([*GUARD_KEYS, *barriers.NOTE_KEYS])}|{_LIMIT})=[^,]*"
GUARD_PATTERN = f"(^|,)(barrier=|highway=elevator(,|$))|^({_BESIDE},)*{_ACCESS}(,{_BESIDE})*$"
"""Matches the OPL tags of a barrier, a lift, or a node that only says who may pass."""

_KINDS = _any([f"{key}={_any(values)}" for key, values in VALUES.items()])
PATTERN = f"{GUARD_PATTERN}|(^|,)({_KINDS}(,|$)|({_any(_OBSTACLES)}|{_LIMIT})=|wheelchair=no(,|$))"
"""Matches the OPL tags of every node that matters."""

LIMIT_KEY = f"{_LIMIT}$"
PASSAGE_KEYS = ("highway", "railway", "amenity", "entrance")


def is_passage(tags: Tags) -> bool:
    """Tell whether a node's `wheelchair` is about getting through it, and not about a bus stop."""
    return (
        tags.get("highway") == "crossing"
        or tags.get("railway") in RAILWAYS
        or tags.get("amenity") == "ferry_terminal"
        or "entrance" in tags
    )
