"""What to tell a traveller at one junction, in OSRM's words."""

from typing import NamedTuple

from graphium.osrm.guidance.junctions import Branch, Junction
from graphium.osrm.guidance.roads import Road

# In degrees from straight ahead.
STRAIGHT = 20
SLIGHT = 40
SHARP = 120
_AHEAD = 55
_CLEARLY = 30
"""By so much one road must be straighter than another for the choice to need no word."""


class Manoeuvre(NamedTuple):
    at: int
    """The number of the arc with which it begins."""
    type: str
    modifier: str | None
    road: Road
    """The one that it leads onto."""
    exit: int | None = None
    rotary: Road | None = None


def direction(angle: int) -> str:
    size, side = abs(angle), "left" if angle < 0 else "right"
    if size <= STRAIGHT:
        return "straight"
    return f"slight {side}" if size <= SLIGHT else side if size < SHARP else f"sharp {side}"


def at_junction(junction: Junction, before: Road, named: Road) -> tuple[str, str] | None:
    """Return the type and modifier of the manoeuvre, if the traveller needs one.

    `named` is the road that was last announced. Roundabouts are not judged here.
    """
    taken, after = junction.taken, junction.taken.road
    if taken is junction.back:
        return "continue", "uturn"
    if before.is_ferry != after.is_ferry:
        return "notification", direction(taken.angle)
    if after.is_ferry:
        return None
    rivals = [each for each in junction.others if each.is_exit and not _is_twin(each, taken)]
    ahead = [each for each in rivals if abs(each.angle) <= _AHEAD and _competes(each.road, after)]
    rival = min(ahead, key=lambda branch: abs(branch.angle - taken.angle), default=None)

    if joined := _joined_highway(junction, before):
        return "merge", "slight left" if joined.angle < 0 else "slight right"
    if before.is_highway and after.is_link and rivals and not (rival and rival.road.is_link):
        is_slight = rival and abs(taken.angle) <= SLIGHT
        return "off ramp", _side(taken, rival) if rival and is_slight else direction(taken.angle)
    if after.is_ramp and before.rank > after.rank and not before.is_link and junction.others:
        return "on ramp", direction(taken.angle)
    if _is_obvious(junction, before, rivals):
        return ("new name", direction(taken.angle)) if _is_new(after, named) else None
    if rival and abs(taken.angle) <= _AHEAD and _is_fork(taken, rival):
        return "fork", _side(taken, rival)
    modifier = direction(taken.angle)
    if rival and modifier == "straight" and abs(rival.angle) <= abs(taken.angle):
        modifier = _side(taken, rival)
    if after.continues(before):
        return "continue", modifier
    if _is_end_of_road(junction):
        return "end of road", "left" if taken.angle < 0 else "right"
    return "turn", modifier


def _side(taken: Branch, rival: Branch) -> str:
    return "slight left" if taken.angle < rival.angle else "slight right"


def _is_twin(other: Branch, taken: Branch) -> bool:
    """Tell whether a street is mapped twice, as happens with its lanes."""
    road = taken.road
    is_street = bool(road.name) and not (road.is_highway or road.is_link)
    return is_street and other.road == road and abs(other.angle - taken.angle) <= 1


def _competes(other: Road, taken: Road) -> bool:
    """Nobody mistakes a driveway or a track for the street that goes on."""
    return taken.is_minor or not other.is_minor


def _joined_highway(junction: Junction, before: Road) -> Branch | None:
    """Return the carriageway that comes from behind, where a link or a highway ends in it."""
    after = junction.taken.road
    ends = before.is_link or (before.is_highway and _is_new(after, before))
    if not (ends and after.is_highway) or abs(junction.taken.angle) > _AHEAD:
        return None
    if any(each.is_exit for each in junction.others):
        return None
    behind = (each for each in junction.others if abs(each.angle) >= SHARP)
    return next((each for each in behind if each.road.is_highway or each.road.is_ramp), None)


def _is_new(after: Road, named: Road) -> bool:
    """A highway that keeps its number is one road, whatever its tunnels and bridges are called."""
    if (after.is_highway or after.is_ramp) and after.shares_ref(named):
        return False
    return bool(after.name or after.ref) and not after.continues(named)


def _is_obvious(junction: Junction, before: Road, rivals: list[Branch]) -> bool:
    """Tell whether a traveller who is told nothing takes the right road."""
    taken, after = junction.taken, junction.taken.road
    if rivals:
        return not any(_misleads(rival, taken, before) for rival in rivals)
    # A forced turn into another street is still a turn.
    if after.continues(before) or not any(_competes(each.road, after) for each in junction.others):
        return True
    gives_way = not after.is_link and (before.is_link or before.rank > after.rank)
    return abs(taken.angle) <= _AHEAD and not gives_way


def _misleads(rival: Branch, taken: Branch, before: Road) -> bool:
    """Tell whether a traveller might take a rival for the road that goes on."""
    other, after = rival.road, taken.road
    bend, margin = abs(taken.angle), abs(rival.angle) - abs(taken.angle)
    keeps_name, rival_keeps_name = after.continues(before), other.continues(before)

    is_lesser = other.rank > max(before.rank, after.rank) + 1 or not _competes(other, before)
    is_lesser |= other.is_link and not (before.is_link or after.is_link)
    if is_lesser and _competes(after, other) and (keeps_name or bend <= _AHEAD):
        return False
    if bend > _AHEAD:
        return True
    if keeps_name:
        goes_by_name = not (rival_keeps_name or after.is_link or after.is_highway)
        return margin <= -STRAIGHT if goes_by_name else margin < STRAIGHT
    if rival_keeps_name and (abs(rival.angle) <= _AHEAD or after.rank > other.rank):
        return True
    return margin < _CLEARLY or bend > SLIGHT


def _is_fork(taken: Branch, rival: Branch) -> bool:
    is_equal = abs(taken.road.rank - rival.road.rank) <= 1
    is_equal &= taken.road.is_link == rival.road.is_link
    return is_equal and abs(abs(taken.angle) - abs(rival.angle)) <= STRAIGHT


def _is_end_of_road(junction: Junction) -> bool:
    """Tell whether the road ends at the bar of a T."""
    if len(junction.others) != 1:
        return False
    left, right = sorted([junction.taken.angle, junction.others[0].angle])
    return -SHARP <= left < -_AHEAD and _AHEAD < right <= SHARP
