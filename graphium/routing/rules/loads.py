"""Limits on a vehicle's size, weight and load, on roads and at nodes."""

from collections.abc import Iterable, Iterator
from math import inf

from graphium.osm.input.tags import Tags
from graphium.osm.rules import limits
from graphium.osm.rules.modes import FOOT
from graphium.routing.rules.kinds import Use
from graphium.routing.rules.permission import use_of
from graphium.routing.rules.provisions import (
    ALWAYS,
    WITH_HAZMAT,
    Provision,
    Regulation,
    When,
    compared,
    keys_of,
    values,
)

_LOCAL_EXCEPTIONS = ("destination", "delivery")
"""`maxweight:destination=none` is an older spelling of `none @ destination`."""

_TUNNEL_KEYS = ("hazmat:adr_tunnel_cat", "hazmat:tunnel_cat")
_RESTRICTED_TUNNELS = {"b", "c", "d", "e"}

_WIDE_ENOUGH = 3
"""A road of so many metres is not compared with vehicles."""

KEYS = [
    *(key for subject in [*limits.MEASURE_OF_KEY, *limits.HAZMAT_KEYS] for key in keys_of(subject)),
    *limits.PHYSICAL_KEYS,
    *(f"{key}:{purpose}" for key in limits.MEASURE_OF_KEY for purpose in _LOCAL_EXCEPTIONS),
    *_TUNNEL_KEYS,
    "width",
]


def regulations(tags: Tags, mode: int, side: str) -> list[Regulation]:
    subjects = {key.partition(":")[0] for key in tags}
    found = [
        _limit(measure, [(ALWAYS, tags[key])])
        for key, measure in limits.PHYSICAL_KEYS.items()
        if key in tags
    ]
    for key, measure in limits.MEASURE_OF_KEY.items():
        is_obstacle = measure == "width" and "barrier" in tags
        if key in subjects and (mode != FOOT or is_obstacle):
            found.append(_limit(measure, _limit_values(tags, key, mode, side)))
    if "hazmat" in subjects:
        found += _hazmat(tags, mode, side)
    return list(filter(None, found))


def narrowness(tags: Tags) -> Regulation:
    """A road's own `width` is often a guess, so a wider vehicle may still end its trip on it."""
    width = limits.metres(tags["width"]) if "width" in tags else None
    if width is None or width >= _WIDE_ENOUGH:
        return ()
    return (Provision(compared("width", ">", width), Use.LOCAL),)


def _limit_values(tags: Tags, key: str, mode: int, side: str) -> Iterator[tuple[When, str]]:
    yield from values(tags, key, mode, side)
    for purpose in _LOCAL_EXCEPTIONS:
        if value := tags.get(f"{key}:{purpose}"):
            yield When(purpose=Use.LOCAL), value


def _limit(measure: str, stated: Iterable[tuple[When, str]]) -> Regulation:
    provisions: list[Provision] = []
    for trips, value in stated:
        if (most := limits.amount(measure, value)) is None:
            continue
        provisions = [*provisions, Provision(trips)] if provisions and trips != ALWAYS else []
        if most != inf:
            provisions.append(Provision(trips & compared(measure, ">", most), Use.CLOSED))
    return tuple(provisions)


def _hazmat(tags: Tags, mode: int, side: str) -> Iterator[Regulation]:
    """A vehicle does not say which dangerous goods it carries, so a ban on any kind binds it."""
    for key in limits.HAZMAT_KEYS:
        provisions = tuple(
            Provision(trips & WITH_HAZMAT, use)
            for trips, value in values(tags, key, mode, side)
            if (use := use_of(value)) is not None
        )
        if any(provision.use < Use.THROUGH for provision in provisions):
            yield provisions
    if not _RESTRICTED_TUNNELS.isdisjoint(map(tags.get, _TUNNEL_KEYS)):
        yield (Provision(WITH_HAZMAT, Use.CLOSED),)
