"""Why a record is not placed, in the words that its user reads."""

from graphium.models.locating import Roads

NO_PLACE = "it has no position"
AN_AREA = "it is an area, and only points and lines are placed"
SEVERAL_FIT = "several roads fit about equally"
AGAINST_HEADING = "no road there runs in its direction and may be travelled that way"
ACROSS_HEADING = "its line runs across its heading"
OFF_ROAD = "its line follows no road"
PARTLY_OFF_ROAD = "a part of its line follows no road"
SWAPPED = "its latitude and longitude seem to be swapped"
NO_WAY = "the version has no such way"
OTHER_WAY = "its position is on another way than the one it names"
NO_PAIR = "no way of the version has both nodes"


def too_far(roads: Roads, metres: float) -> str:
    kind = "road" if roads is Roads.ALL else f"road for the mode {roads}"
    return f"no {kind} is within {metres:g} m"


def on_other_road(roads: Roads) -> str:
    return f"it lies on a road that is closed to the mode {roads}: see --roads"
