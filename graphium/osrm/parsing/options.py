"""The names of OSRM's options, and what each is for. Any other name is refused."""

from graphium.osrm.parsing.common_options import APPROACHES
from graphium.osrm.parsing.requests import (
    ANNOTATIONS,
    GEOMETRIES,
    MAX_ALTERNATIVES,
    MAX_NEAREST,
    OVERVIEWS,
)
from graphium.routing.parameters import EXCLUDABLE

_EACH = "For each coordinate, parted by ';':"

GENERAL_OPTIONS = {
    "bearings": f"{_EACH} the direction of travel and its range in degrees, such as 90,20",
    "radiuses": f"{_EACH} the most metres to the road, or unlimited",
    "approaches": f"{_EACH} one of {', '.join(APPROACHES)}",
    "hints": f"{_EACH} the hint of an earlier reply",
    "generate_hints": "false leaves out the hints",
    "exclude": f"Roads to keep off, parted by ',': {', '.join(EXCLUDABLE)}",
    "snapping": "any takes the nearest road even if it is cut off, a tunnel or a ferry",
    "skip_waypoints": "true leaves out the waypoints",
}
OPTIONS = {
    "route": {
        "alternatives": f"true, or how many other routes to look for, up to {MAX_ALTERNATIVES}",
        "steps": "true adds the manoeuvres",
        "annotations": f"true, or some of {','.join(ANNOTATIONS)}",
        "geometries": f"One of {', '.join(GEOMETRIES)}",
        "overview": f"One of {', '.join(OVERVIEWS)}",
        "continue_straight": "true forbids turning back at via points: motor traffic's default",
        "waypoints": "The numbers of the coordinates at which legs begin and end, such as 0;2",
    },
    "table": {
        "sources": "The numbers of the coordinates to start from, such as 0;2. Default all",
        "destinations": "The numbers of the coordinates to go to. Default all",
        "annotations": "duration, distance, or duration,distance",
        "fallback_speed": "Metres a second as the crow flies, for pairs that have no route",
        "fallback_coordinate": "input or snapped: between which points the crow flies",
        "scale_factor": "Multiplies the durations",
    },
    "nearest": {"number": f"How many segments, up to {MAX_NEAREST}"},
}
OPTIONS["match"] = {
    **{name: OPTIONS["route"][name] for name in ("steps", "annotations", "geometries", "overview")},
    "waypoints": OPTIONS["route"]["waypoints"],
    "timestamps": f"{_EACH} the seconds since 1970",
    "gaps": "split or ignore: whether a long time without a coordinate ends a matching",
    "tidy": "true leaves out the tracepoints and legs of coordinates that lie close together",
    "radiuses": f"{_EACH} the standard deviation of its position in metres",
}
