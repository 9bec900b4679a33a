"""The older keys that give the times of a road's ban, such as `hour_on`, as conditional tags."""

from graphium.osm.input.tags import Tags
from graphium.osm.rules import access, conditions, restriction_hours
from graphium.osm.rules.modes import items

TIME_KEYS = [key for key in restriction_hours.KEYS if key != "time"]
KEYS = [
    *TIME_KEYS,
    *(key + suffix for key in access.MODE_KEYS for suffix in ("", conditions.SUFFIX)),
    "oneway",
]

_BAN_KEYS = [key for key in access.MODE_KEYS if not key.startswith(("foot", "bicycle"))]
_BANS = {"no"} | conditions.LOCAL | conditions.PRIVATE


def as_conditional(tags: Tags) -> Tags | None:
    """Return a road's tags in today's form, or None if it is unclear what the times concern."""
    times = {key: tags[key] for key in TIME_KEYS if key in tags}
    if not times:
        return tags
    hours = restriction_hours.opening_hours(times)
    bans = [key for key in _BAN_KEYS if key in tags and _BANS & set(items(tags[key]))]
    if not hours or len(bans) != 1 or tags.get("oneway", "no") != "no":
        return None
    timed, key = dict(tags), bans[0] + conditions.SUFFIX
    timed[key] = f"{timed.pop(bans[0])} @ ({hours})"
    return None if key in tags else timed
