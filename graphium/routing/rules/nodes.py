"""What passing a node means to a mode."""

from typing import NamedTuple

from graphium.osm.input.tags import Tags
from graphium.osm.rules import barriers
from graphium.routing.rules import loads, permission
from graphium.routing.rules.habits import entries
from graphium.routing.rules.kinds import Use
from graphium.routing.rules.provisions import Regulation, side_of
from graphium.routing.rules.traveller import Traveller

_SIGNS = ("traffic_signals", "stop", "give_way")
"""These face one direction of travel, if a tag says which."""

_UNSIGNED_BAR = "2.2"
"""The metres under a height restrictor that states none."""


class Passage(NamedTuple):
    use: Use
    delay: float
    regulations: tuple[Regulation, ...]


def passage(traveller: Traveller, tags: Tags, is_tow: bool, is_on_path: bool) -> Passage:
    mode, habits = int(traveller.access), traveller.habits
    side = side_of(is_tow)
    met = _as_met(traveller, tags, is_tow, is_on_path)
    use, timetable = permission.permission(met, mode, barriers.passes)
    if met.get("wheelchair") not in ("yes", "designated"):
        use = min([use, *entries(habits.node_uses, met)])
    hours = permission.opening_times(met, side)
    regulations = filter(None, [timetable, hours, *loads.regulations(met, mode, side)])
    return Passage(use, max(entries(habits.delays, met), default=0), tuple(regulations))


def _as_met(traveller: Traveller, tags: Tags, is_tow: bool, is_on_path: bool) -> Tags:
    """Return a node's tags without those that concern other traffic, and with what they imply."""
    met = dict(tags)
    if (sign := tags.get("highway")) in _SIGNS:
        facing = tags.get(f"{sign}:direction", tags.get("direction"))
        if facing == ("backward" if is_tow else "forward"):
            del met["highway"]
    if tags.get("crossing:signals") == "yes":
        met["crossing"] = "traffic_signals"
    if not is_on_path and "barrier" not in tags:  # a crossing is mapped on the road that it crosses
        met.pop("kerb", None)
        if not traveller.is_in_traffic:
            met.pop("crossing", None)
    if tags.get("barrier") == "height_restrictor" and not any("maxheight" in key for key in tags):
        met["maxheight"] = _UNSIGNED_BAR
    return met
