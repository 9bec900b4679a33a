"""What passing a node means to a mode."""

from math import inf
from typing import NamedTuple

from graphium.osm.input.tags import Tags
from graphium.osm.rules import barriers, limits
from graphium.routing.rules import legal_access, vehicle_limits
from graphium.routing.rules.kinds import Use
from graphium.routing.rules.profile_tables import ProfileTables, entries
from graphium.routing.rules.restrictions import Restriction, side_of

_SIGNS = ("traffic_signals", "stop", "give_way")
"""These face one direction of travel, if a tag says which."""

_LOWERED_KERB = 0.03
"""The most metres that a wheelchair gets over."""

_UNSIGNED_BAR = "2.2"
"""The metres under a height restrictor that states none."""


class NodeAccess(NamedTuple):
    use: Use
    delay: float
    restrictions: tuple[Restriction, ...]


def node_access(profile: ProfileTables, tags: Tags, is_tow: bool, is_on_path: bool) -> NodeAccess:
    mode, side = int(profile.access), side_of(is_tow)
    met = _as_met(profile, tags, is_tow, is_on_path)
    use, conditional = legal_access.resolve(met, mode, barriers.passes)
    if met.get("wheelchair") not in ("yes", "designated"):
        use = min([use, *entries(profile.node_uses, met)])
    hours = legal_access.opening_times(met, side)
    restrictions = filter(None, [conditional, hours, *vehicle_limits.restrictions(met, mode, side)])
    return NodeAccess(use, max(entries(profile.delays, met), default=0), tuple(restrictions))


def _as_met(profile: ProfileTables, tags: Tags, is_tow: bool, is_on_path: bool) -> Tags:
    """Return a node's tags without those that concern other traffic, and with what they imply."""
    met = dict(tags)
    if (sign := tags.get("highway")) in _SIGNS:
        facing = tags.get(f"{sign}:direction", tags.get("direction"))
        if facing == ("backward" if is_tow else "forward"):
            del met["highway"]
    if tags.get("crossing:signals") == "yes":
        met["crossing"] = "traffic_signals"
    if _LOWERED_KERB < (limits.metres(tags.get("kerb:height", "")) or 0) < inf:
        met["kerb"] = "raised"
    if not is_on_path and "barrier" not in tags:  # a crossing is mapped on the road that it crosses
        met.pop("kerb", None)
        if tags.get("highway") == "crossing":
            met.pop("wheelchair", None)
        if not profile.is_in_traffic:
            met.pop("crossing", None)
    if tags.get("barrier") == "height_restrictor" and not any("maxheight" in key for key in tags):
        met["maxheight"] = _UNSIGNED_BAR
    return met
