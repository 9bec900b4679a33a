"""What makes one explanation of a trace less likely than another.

A cost is the negative logarithm of a likelihood: one more makes it 2.7 times less likely.
"""

from typing import NamedTuple

from graphium.routing.request import Mode

USUAL_ACCURACY, LEAST_ACCURACY, WORST_ACCURACY = 10.0, 4.0, 50.0
"""In metres. Even a perfect fix lies some way from the middle of its road."""

USUAL_SPEEDS = {
    Mode.CAR: 10.0,
    Mode.TRUCK: 10.0,
    Mode.BUS: 10.0,
    Mode.BIKE: 4.5,
    Mode.PEDESTRIAN: 1.4,
    Mode.PEDESTRIAN_BARRIERFREE: 1.1,
}
"""In metres per second."""


class CostModel(NamedTuple):
    speed: float
    """The traveller's usual one."""
    spacing: float = 3.0
    """Key fixes are so many accuracies apart, since nearer ones repeat each other's error."""
    drift_seconds: float = 5.0
    least_weight: float = 0.3
    """A key fix that comes sooner after another counts for less, but at least for so much."""
    radius: float = 5.0
    """Candidates lie within so many accuracies."""
    beam: float = 12.0
    """Explanations that cost so much more than the best are given up."""
    clear_margin: float = 6.0
    """So are those that cost so much more than another where the two meet."""

    travel_metres: float = 100.0
    """The time that so many take at the usual speed costs 1, which favours fast roads."""
    detour_metres: float = 15.0
    detour_share: float = 0.4
    """A detour between two fixes costs 1 for those metres plus this share of the usual distance."""
    heading: float = 3.0
    """For a heading that is wrong by a right angle or more."""
    outlier: float = 8.0
    split: float = 16.0
    interval_metres: float = 33.0
    """Those two cost 1 more for so many of the usual distance, as the path between fixes does."""

    u_turn: float = 7.0
    banned_turn: float = 7.0
    local: float = 1.5
    private: float = 3.0
    closed: float = 6.0
    wrong_way: float = 8.0
    path: float = 10.0
    """These five are for entering a road. The last is for a motor vehicle on a footway."""
    restricted_metres: float = 200.0
    """Travelling so far on such a road costs as much again."""
