"""Limits on a vehicle's size, weight and load, on roads and at nodes."""

from collections.abc import Iterable, Iterator
from math import inf

from graphium.osm.input.tags import Tags
from graphium.osm.rules import conditions, limits
from graphium.osm.rules.modes import FOOT, TRUCK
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

_TUNNEL_KEYS = ("hazmat:adr_tunnel_cat", "hazmat:tunnel_cat")
_RESTRICTED_TUNNELS = {"b", "c", "d", "e"}

_LIGHT = compared("weight", "<=", 3.5)
_WITH_TRAILER = compared("length", ">", 12)
"""No rigid lorry is longer."""

_DEEPEST_FORD = 0.5
_WIDE_ENOUGH, _WIDE_ENOUGH_ON_FOOT = 3, 1.5
"""A road of so many metres is not compared with vehicles."""

KEYS = [
    *(key + suffix for key in limits.LEGAL_KEYS for suffix in ("", conditions.SUFFIX)),
    *limits.PLAIN_KEYS,
    *(key for subject in [*limits.HAZMAT_KEYS, *limits.TRUCK_KINDS] for key in keys_of(subject)),
    *_TUNNEL_KEYS,
    *("width", "height", "tunnel", "ford", "depth", "hgv"),
]


def restrictions(tags: Tags, mode: int, side: str) -> list[Restriction]:
    subjects = {key.partition(":")[0] for key in tags}
    found = list(_physical(tags))
    for key, measure in limits.MEASURE_OF_KEY.items():
        is_obstacle = measure == "width" and "barrier" in tags
        if key in subjects and (mode != FOOT or is_obstacle):
            found.append(_limit(measure, _limit_values(tags, key, mode, side)))
            if mode == TRUCK and f"{key}:hgv" not in tags:
                found.append(_limit(measure, values(tags, f"{key}:goods", mode, side)))
            lanes = tags.get(f"{key}:lanes{side}") or tags.get(f"{key}:lanes")
            if lanes and (most := limits.of_best_lane(measure, lanes)) and most != inf:
                found.append((Clause(compared(measure, ">", most), Use.CLOSED),))
    if "hazmat" in subjects:
        found += _hazmat(tags, mode, side)
    if mode == TRUCK:
        for kind in limits.TRUCK_KINDS:
            found.append(_ban(_trucks(kind, "hgv" in tags), values(tags, kind, mode, side)))
    return list(filter(None, found))


def narrowness(tags: Tags, mode: int) -> Restriction:
    """A road's own `width` is often a guess, so a wider vehicle may still end its trip on it."""
    width = limits.metres(tags["width"]) if "width" in tags else None
    if width is None or width >= (_WIDE_ENOUGH_ON_FOOT if mode == FOOT else _WIDE_ENOUGH):
        return ()
    return (Clause(compared("width", ">", width), Use.LOCAL),)


def _physical(tags: Tags) -> Iterator[Restriction]:
    for key, measure in limits.PHYSICAL_KEYS.items():
        if key in tags:
            yield _limit(measure, [(ANY_TRIP, tags[key])])
    if tags.get("tunnel") == "building_passage" and "height" in tags and "maxheight" not in tags:
        yield _limit("height", [(ANY_TRIP, tags["height"])])
    is_ford = tags.get("ford", "no") != "no" or tags.get("highway") == "ford"
    if is_ford and _DEEPEST_FORD < (limits.metres(tags.get("depth", "")) or 0) < inf:
        yield (Clause(ANY_TRIP, Use.CLOSED),)


def _trucks(kind: str, has_hgv_tag: bool) -> TripFilter:
    """`goods` means light lorries, but also binds heavy ones that have no tag of their own."""
    if kind == "goods":
        return _LIGHT if has_hgv_tag else ANY_TRIP
    return _WITH_TRAILER


def _limit_values(tags: Tags, key: str, mode: int, side: str) -> Iterator[tuple[TripFilter, str]]:
    yield from values(tags, key, mode, side)
    for kind in limits.TRUCK_KINDS if mode == TRUCK else ():
        trucks = _LIGHT if kind == "goods" else _WITH_TRAILER
        for trips, value in values(tags, f"{key}:{kind}", mode, side):
            yield trips & trucks, value
    for purpose in limits.LOCAL_EXCEPTIONS:
        if exception := tags.get(f"{key}:{purpose}"):
            yield TripFilter(purpose=Use.LOCAL), exception


def _limit(measure: str, stated: Iterable[tuple[TripFilter, str]]) -> Restriction:
    clauses: list[Clause] = []
    for trips, value in stated:
        if (most := limits.amount(measure, value)) is None:
            continue
        clauses = [*clauses, Clause(trips)] if clauses and trips != ANY_TRIP else []
        if most != inf:
            clauses.append(Clause(trips & compared(measure, ">", most), Use.CLOSED))
    return tuple(clauses)


def _ban(vehicles: TripFilter, stated: Iterable[tuple[TripFilter, str]]) -> Restriction:
    """Read access values that concern some vehicles only."""
    clauses = tuple(
        Clause(trips & vehicles, use)
        for trips, value in stated
        if (use := use_of(value)) is not None
    )
    return clauses if any(clause.use < Use.THROUGH for clause in clauses) else ()


def _hazmat(tags: Tags, mode: int, side: str) -> Iterator[Restriction]:
    """A vehicle does not say which dangerous goods it carries, so a ban on any kind binds it."""
    for key in limits.HAZMAT_KEYS:
        yield _ban(WITH_HAZMAT, values(tags, key, mode, side))
    if not _RESTRICTED_TUNNELS.isdisjoint(map(tags.get, _TUNNEL_KEYS)):
        yield (Clause(WITH_HAZMAT, Use.CLOSED),)
