"""Limits on a vehicle's size, weight and load, on roads and at nodes."""

from collections.abc import Iterable, Iterator
from math import inf

from graphium.osm.input.tags import Tags
from graphium.osm.rules import limits
from graphium.osm.rules.modes import FOOT
from graphium.routing.rules.kinds import Use
from graphium.routing.rules.legal_access import use_of
from graphium.routing.rules.restrictions import (
    ANY_TRIP,
    WITH_HAZMAT,
    Clause,
    Restriction,
    TripFilter,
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


def restrictions(tags: Tags, mode: int, side: str) -> list[Restriction]:
    subjects = {key.partition(":")[0] for key in tags}
    found = [
        _limit(measure, [(ANY_TRIP, tags[key])])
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


def narrowness(tags: Tags) -> Restriction:
    """A road's own `width` is often a guess, so a wider vehicle may still end its trip on it."""
    width = limits.metres(tags["width"]) if "width" in tags else None
    if width is None or width >= _WIDE_ENOUGH:
        return ()
    return (Clause(compared("width", ">", width), Use.LOCAL),)


def _limit_values(tags: Tags, key: str, mode: int, side: str) -> Iterator[tuple[TripFilter, str]]:
    yield from values(tags, key, mode, side)
    for purpose in _LOCAL_EXCEPTIONS:
        if value := tags.get(f"{key}:{purpose}"):
            yield TripFilter(purpose=Use.LOCAL), value


def _limit(measure: str, stated: Iterable[tuple[TripFilter, str]]) -> Restriction:
    clauses: list[Clause] = []
    for trips, value in stated:
        if (most := limits.amount(measure, value)) is None:
            continue
        clauses = [*clauses, Clause(trips)] if clauses and trips != ANY_TRIP else []
        if most != inf:
            clauses.append(Clause(trips & compared(measure, ">", most), Use.CLOSED))
    return tuple(clauses)


def _hazmat(tags: Tags, mode: int, side: str) -> Iterator[Restriction]:
    """A vehicle does not say which dangerous goods it carries, so a ban on any kind binds it."""
    for key in limits.HAZMAT_KEYS:
        clauses = tuple(
            Clause(trips & WITH_HAZMAT, use)
            for trips, value in values(tags, key, mode, side)
            if (use := use_of(value)) is not None
        )
        if any(clause.use < Use.THROUGH for clause in clauses):
            yield clauses
    if not _RESTRICTED_TUNNELS.isdisjoint(map(tags.get, _TUNNEL_KEYS)):
        yield (Clause(WITH_HAZMAT, Use.CLOSED),)
