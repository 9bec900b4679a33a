"""Graphium's own routes with steps: OSRM's manoeuvres, each with a sentence in English."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from graphium.layers.lsm import EMPTY, LayerStore
from graphium.osrm.guidance.steps import itinerary_steps
from graphium.routing.options import RouteOptions
from graphium.routing.replies import Route, Step
from graphium.routing.request import Where

if TYPE_CHECKING:
    from graphium.routing.router import Router

_COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
_TURNS = {
    "straight": "go straight on",
    "slight left": "bear left",
    "slight right": "bear right",
    "uturn": "turn round",
}


def find_route(
    router: "Router",
    points: Sequence[Where],
    options: RouteOptions,
    layers: LayerStore = EMPTY,
    *,
    steps: bool = False,
) -> Route:
    """Return the best route with the vehicle that it is for, and its steps if they are wanted."""
    began = time.perf_counter()
    found = router.find(points, options, layers)
    legs = itinerary_steps(router, found.legs, points, options) if steps and found.legs else []
    return router.describe(found).replace(
        vehicle=options.vehicle.for_mode(options.mode),
        steps=tuple(step for leg in range(len(legs)) for step in _steps(legs, leg)),
        runtime_in_ms=round((time.perf_counter() - began) * 1000),
    )


def _steps(legs: list[list[dict[str, Any]]], leg: int) -> list[Step]:
    goal = "the destination" if leg == len(legs) - 1 else f"point {leg + 2}"
    return [
        Step(
            instruction=instruction(step, before, goal),
            leg=leg,
            type=step["maneuver"]["type"],
            modifier=step["maneuver"].get("modifier"),
            exit=step["maneuver"].get("exit"),
            name=step["name"] or None,
            ref=step.get("ref"),
            lon=step["maneuver"]["location"][0],
            lat=step["maneuver"]["location"][1],
            length=step["distance"],
            duration=step["duration"],
        )
        for before, step in zip([legs[leg][0], *legs[leg]], legs[leg], strict=False)
    ]


def instruction(step: dict[str, Any], before: dict[str, Any], goal: str) -> str:
    """Say what to do at one of OSRM's steps, given the step before it and where the leg ends."""
    maneuver = step["maneuver"]
    kind, modifier = maneuver["type"], maneuver.get("modifier", "straight")
    side = next((side for side in ("left", "right") if side in modifier), None)
    turn, at_side = _TURNS.get(modifier, f"turn {modifier}"), f" on the {side}" if side else ""
    road, link = _road(step), "onto"
    match kind:
        case "arrive":
            return f"Arrive at {goal}{at_side and ',' + at_side}"
        case _ if step["mode"] == "ferry" and (kind == "depart" or before["mode"] != "ferry"):
            return f"Take the ferry {road}".strip()
        case _ if step["mode"] != "ferry" == before["mode"]:
            action = "leave the ferry"
        case "depart":
            action, link = f"head {_COMPASS[round(maneuver['bearing_after'] / 45) % 8]}", "on"
        case "roundabout" | "rotary":
            place = f"the roundabout {step.get('rotary_name', '')}".strip()
            if "exit" not in maneuver:
                return f"Enter {place}"
            action = f"at {place}, take exit {maneuver['exit']}"
        case "exit roundabout" | "exit rotary":
            action = "leave the roundabout"
        case "roundabout turn":
            action = f"at the roundabout, {turn}"
        case "end of road":
            action = f"at the end of the road, {turn}"
        case "fork":
            action = f"keep {side or 'straight on'}"
        case "merge":
            action = "merge"
        case "on ramp":
            action = f"take the slip road{at_side}"
        case "off ramp":
            action = f"take {'exit ' + step['exits'] if 'exits' in step else 'the exit'}{at_side}"
        case "continue":
            action, link = turn, "to stay on"
        case "new name" | "notification":
            action = "continue"
        case _:
            action = turn
    onto = f" {link} {road}" if road else ""
    towards = f" towards {step['destinations']}" if "destinations" in step else ""
    return action[0].upper() + action[1:] + onto + towards


def _road(step: dict[str, Any]) -> str:
    name, ref = step["name"], step.get("ref", "")
    if name and ref and name != ref:
        return f"{name} ({ref})"
    return str(name or (f"road {ref}" if ref.isdecimal() else ref))
