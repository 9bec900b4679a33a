"""Placing a drawn line on the stretches of road that it follows."""

import numpy as np
import pyarrow as pa

from graphium.errors import TooLarge
from graphium.graph.columnar.arrays import Floats
from graphium.graph.geometry.distance import eastward, metres_per_unit, step_lengths
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.locating import reasons
from graphium.locating.outcomes import BKW, BOTH, TOW, Outcome, failure, pieces_of
from graphium.locating.roads import RoadMap
from graphium.matching.results import Stretches
from graphium.models.locating import Roads
from graphium.routing.request import Mode

MOST_OFF_ROAD = 0.25
"""The share of a line that may follow no road, if that is no longer than the distance allowed."""

_ACROSS_DEGREES = 70


def locate_line(
    road_map: RoadMap,
    record: int,
    degrees: Floats,
    direction: int,
    heading: float,
    roads: Roads,
    most: float,
) -> Outcome:
    """Take a longitude and a latitude in each row. A heading stands for a direction."""
    graph, lons, lats = road_map.graph, *np.rint(degrees.T * UNITS_PER_DEGREE).astype(np.int64)
    if not np.isnan(heading):
        east, north = metres_per_unit(lats[:1])
        bearing = np.arctan2(eastward(lons[0], lons[-1]) * east, (lats[-1] - lats[0]) * north)
        askew = abs((np.degrees(bearing[0]) - heading + 180) % 360 - 180)
        if min(askew, 180 - askew) > _ACROSS_DEGREES or (degrees[0] == degrees[-1]).all():
            return failure(graph, record, reasons.ACROSS_HEADING)
        direction = TOW if askew < 90 else BKW
    mode, directed = None if roads is Roads.ALL else Mode(roads), direction != BOTH
    points = degrees[::-1] if direction == BKW else degrees
    try:
        match = road_map.matcher.match_line(points[:, 0], points[:, 1], mode, directed)
    except TooLarge as error:
        return failure(graph, record, str(error))

    def pieces(stretches: Stretches) -> pa.Table:
        rows, tow = np.divmod(stretches.arcs.astype(np.int64), 2)
        along = np.array([stretches.starts, stretches.ends])
        start, end = np.where(tow, along, 1 - along[::-1]).round(6)
        ways = tow if directed else np.full(len(rows), BOTH)
        records, distance = np.full(len(rows), record), match.distance
        return pieces_of(records, graph.ids[rows], ways, start=start, end=end, distance=distance)

    if not len(match.stretches.arcs):
        return failure(graph, record, reasons.OFF_ROAD)
    found = match.stretches
    if match.off_road > min(MOST_OFF_ROAD, most / step_lengths(lons, lats).sum()):
        return failure(graph, record, reasons.PARTLY_OFF_ROAD, pieces(found))
    if match.distance > most:
        return failure(graph, record, reasons.too_far(roads, most), pieces(found))
    if mode:
        turns = road_map.matcher.router.network(mode).turns
        if not turns.is_open(found.arcs // 2).all():
            return failure(graph, record, reasons.on_other_road(roads), pieces(found))
        if directed and (turns.base_states(found.arcs) < 0).any():
            return failure(graph, record, reasons.AGAINST_HEADING, pieces(found))
    if match.runner_up is not None:
        return failure(graph, record, reasons.SEVERAL_FIT, pieces(found), pieces(match.runner_up))
    return Outcome(pieces(found))
