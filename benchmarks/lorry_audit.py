"""Which tagged limits does a lorry's route break? Judged from the OSM file and the line alone.

This shares no code with Graphium's rules, so that a fault in them cannot hide here.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from benchmarks.osm_roads import Passage, Point, Roads, Tags

KEYS = {
    "height": ("maxheight", "maxheight:physical"),
    "width": ("maxwidth", "maxwidth:physical"),
    "length": ("maxlength",),
    "weight": ("maxweight", "maxweightrating", "maxgcweight"),
    "axleload": ("maxaxleload",),
}
UNITS = {
    "": 1,
    "m": 1,
    "cm": 0.01,
    "ft": 0.3048,
    "t": 1,
    "kg": 0.001,
    "st": 0.9072,
    "lbs": 4.536e-4,
}

_PREFIXES = ("hgv", *(key for keys in KEYS.values() for key in keys))
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?) *([a-z]*)")
_FEET = re.compile(r"(\d+) *' *(?:(\d+) *\")?")
_LOCAL = re.compile(r"destination|delivery")


class Breach(NamedTuple):
    place: str
    tag: str
    spares_local_traffic: bool
    """Whether the sign makes an exception for those who have business there."""


def breaches(roads: Roads, line: Sequence[Point], lorry: Mapping[str, float]) -> set[Breach]:
    """Return the limits that a line exceeds. Of ways that are drawn alike, the mildest counts."""
    return {
        breach
        for passages in roads.follow(line)
        for breach in min((list(_along(roads, each, lorry)) for each in passages), key=len)
    }


def amount(text: str) -> float | None:
    """Return metres or tonnes, or None for a value such as "default"."""
    text = text.strip().lower().replace(",", ".")
    if feet := _FEET.fullmatch(text):
        return 0.3048 * int(feet[1]) + 0.0254 * int(feet[2] or 0)
    if (plain := _AMOUNT.fullmatch(text)) and plain[2] in UNITS:
        return float(plain[1]) * UNITS[plain[2]]
    return None


def _along(roads: Roads, passage: Passage, lorry: Mapping[str, float]) -> Iterator[Breach]:
    direction = ":forward" if passage.forward else ":backward"
    yield from _at(f"way {passage.way}", roads.ways[passage.way], direction, lorry)
    if passage.node in roads.nodes:
        yield from _at(f"node {passage.node}", roads.nodes[passage.node], "", lorry)


def _at(place: str, tags: Tags, direction: str, lorry: Mapping[str, float]) -> Iterator[Breach]:
    if not any(key.startswith(_PREFIXES) for key in tags):
        return
    for dimension, keys in KEYS.items():
        for base in keys:
            forms = (f"{base}:hgv{direction}", f"{base}:hgv", f"{base}{direction}", base)
            key = next((form for form in forms if form in tags), None)
            if key and 0 < (amount(tags[key]) or 0) < lorry[dimension]:
                yield Breach(place, f"{key}={tags[key]}", _spares_local_traffic(tags, base))
    if tags.get("hgv") == "no":
        yield Breach(place, "hgv=no", _spares_local_traffic(tags, "hgv"))


def _spares_local_traffic(tags: Tags, base: str) -> bool:
    return any(_LOCAL.search(f"{k}={v}") for k, v in tags.items() if k.startswith(f"{base}:"))
