"""The manoeuvres of a whole leg: one for each choice that a traveller makes."""

from collections.abc import Iterator

import numpy as np

from graphium.graph.columnar.arrays import Floats
from graphium.osrm.guidance.junctions import Junction
from graphium.osrm.guidance.manoeuvres import SHARP, SLIGHT, Manoeuvre, at_junction, direction
from graphium.osrm.guidance.roads import Road

_ONE_JUNCTION_METRES = 30
"""Manoeuvres as close as this may be parts of one junction, such as across a dual carriageway."""
_SLIP_ROAD_METRES = 120
_BRIEF_NAME_METRES = 110
_TURNS = ("turn", "continue", "end of road", "fork")


def manoeuvres(roads: list[Road], junctions: list[Junction], metres: Floats) -> list[Manoeuvre]:
    """Return the manoeuvres from the departure on, given each arc's road and length."""
    along = np.append(0, metres.cumsum()).tolist()
    found: list[Manoeuvre] = []
    for manoeuvre in _at_each_junction(roads, junctions):
        last = found[-1] if found else None
        if last and last.at:
            gap = along[manoeuvre.at] - along[last.at]
            combined = _combined(last, manoeuvre, gap, found[-2].road, roads, junctions)
            if combined is not None:
                found[-1:] = combined
                continue
        found.append(manoeuvre)
    return found


def _at_each_junction(roads: list[Road], junctions: list[Junction]) -> Iterator[Manoeuvre]:
    last = Manoeuvre(0, "depart", None, roads[0])
    yield last
    for at, junction in enumerate(junctions, 1):
        before, after, passed = roads[at - 1], roads[at], slice(last.at, at - 1)
        if after.is_roundabout:
            if before.is_roundabout:
                continue
            last = _into_roundabout(at, roads, junctions)
        elif before.is_roundabout:
            kind = "exit rotary" if last.rotary else "exit roundabout"
            modifier = direction(junction.taken.angle)
            last = Manoeuvre(
                at, kind, modifier, after, last.exit or _exit_number(junctions[passed])
            )
        elif words := at_junction(junction, before, last.road):
            kind, modifier = words
            if kind == "end of road" and not any(each.others for each in junctions[passed]):
                kind = "turn"  # the next junction needs no description
            last = Manoeuvre(at, kind, modifier, after)
        else:
            continue
        yield last


def _into_roundabout(at: int, roads: list[Road], junctions: list[Junction]) -> Manoeuvre:
    """The manoeuvre names the road by which the roundabout is left, if it is."""
    ring, modifier = roads[at], direction(junctions[at - 1].taken.angle)
    out = next((n for n in range(at, len(roads)) if not roads[n].is_roundabout), len(roads))
    spokes = (each.road for junction in junctions[at - 1 : out] for each in junction.branches)
    has_own_name = ring.name not in {"", *(road.name for road in spokes if not road.is_roundabout)}
    kind, rotary = ("rotary", ring) if has_own_name else ("roundabout", None)
    if out == len(roads):
        return Manoeuvre(at, kind, modifier, ring, None, rotary)
    exit_ = _exit_number(junctions[at - 1 : out - 1])
    return Manoeuvre(at, kind, modifier, roads[out], exit_, rotary)


def _exit_number(passed: list[Junction]) -> int:
    return 1 + sum(map(_has_exit, passed))


def _has_exit(junction: Junction) -> bool:
    """Driveways and tracks count only on a roundabout of their own kind, as on its signs."""
    roads = (each.road for each in junction.others if each.is_exit and not each.road.is_roundabout)
    is_minor = junction.taken.road.is_minor
    return junction.has_street_for_cars or any(is_minor or not road.is_minor for road in roads)


def _combined(
    first: Manoeuvre,
    second: Manoeuvre,
    gap: float,
    named: Road,
    roads: list[Road],
    junctions: list[Junction],
) -> list[Manoeuvre] | None:
    """Return what to say in place of two manoeuvres, if they are one, after the road `named`."""
    if "uturn" in (first.modifier, second.modifier):
        return None
    if first.type == "new name" and gap <= _BRIEF_NAME_METRES:
        return [] if second.type == "new name" and second.road.continues(named) else [second]
    is_slip_road = gap <= _SLIP_ROAD_METRES and first.road.is_link and not first.road.is_ramp
    if gap > _ONE_JUNCTION_METRES and not is_slip_road:
        return None
    if first.type not in _TURNS or second.type not in (*_TURNS, "new name"):
        return None

    into, out = junctions[first.at - 1], junctions[second.at - 1]
    angle = (out.taken.bearing - into.back.bearing) % 360 - 180
    is_same_road = second.road.continues(roads[first.at - 1])
    if is_same_road and abs(angle) >= 180 - SLIGHT:
        return [first._replace(type="continue", modifier="uturn", road=second.road)]
    if is_slip_road and not roads[first.at - 1].is_link and SLIGHT < abs(angle) <= SHARP + SLIGHT:
        return [first._replace(type="turn", modifier=direction(angle), road=second.road)]
    if second.type == "new name" or second.modifier == "straight":
        return [first._replace(road=second.road)]
    if first.modifier == "straight" and gap <= _ONE_JUNCTION_METRES:
        return [second]
    return None
