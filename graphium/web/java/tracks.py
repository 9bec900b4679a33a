"""A track as the Java Graphium's clients send it, and its matchings as they read them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from graphium.errors import InvalidInput
from graphium.formats.graphium_json.row_writer import Rows
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.matching.replies import Number, check_count
from graphium.matching.results import Matching
from graphium.matching.trace import MatchOptions, Trace
from graphium.models.base import Model
from graphium.routing.request import Mode, check_ranges

if TYPE_CHECKING:
    from graphium.routing.router import Router

Json = dict[str, Any]

_CERTAIN_METRES = 200
"""Later points seldom change the path further back than this."""
_NOT_VERBOSE = ("id", "connection", "xInfo", "nodeIds", "forbiddenPaths", "turnRestrictions")
_BRIEF: Json = dict.fromkeys(["tunnel", "bridge", "urban"], False) | dict.fromkeys(
    [
        *("length", "maxSpeedTow", "maxSpeedBkw", "calcSpeedTow", "calcSpeedBkw", "lanesTow"),
        *("lanesBkw", "frc", "wayId", "startNodeIndex", "startNodeId", "endNodeIndex", "endNodeId"),
    ],
    0,
)


class TrackPoint(Model):
    x: float
    y: float
    timestamp: Number | None = None


class TrackMetadata(Model):
    start_date: Number | None = None


class Track(Model):
    """Times are milliseconds since 1970. Other members are accepted, and have no effect."""

    track_points: list[TrackPoint]
    metadata: TrackMetadata | None = None

    def trace(self) -> Trace:
        """Return the points in the order of their times, if all have one."""
        check_count(len(self.track_points))
        check_ranges([(point.x, point.y) for point in self.track_points])
        fixes = np.array([(p.x, p.y, p.timestamp) for p in self.track_points], np.float64)
        if np.isnan(fixes[:, 2]).any():
            return Trace(*fixes[:, :2].T.copy())
        return Trace(*fixes[np.argsort(fixes[:, 2], kind="stable")].T.copy())

    @property
    def start(self) -> float | None:
        times = (point.timestamp for point in self.track_points if point.timestamp is not None)
        stated = self.metadata.start_date if self.metadata else None
        return min(times, default=None) if stated is None else stated


def match_track(router: "Router", trace: Trace, mode: Mode, start_id: int | None) -> list[Matching]:
    """With a start segment, a fix on that segment goes before the others, and is then dropped."""
    from graphium.matching.matcher import Matcher

    matcher, options = Matcher(router), MatchOptions(mode)
    if start_id is None:
        return matcher.match(trace, options)
    found = matcher.match(_from_segment(router, trace, start_id), options)
    return [_without_first_fix(matching) for matching in found]


def track_reply(found: list[Matching], points: int, rows: Rows, verbose: bool) -> Json:
    segments: list[Json] = []
    for matching in found:
        own = list(_segments(matching, rows, verbose))
        own[0]["afterSkippedPart" if segments else "startSegment"] = True
        segments += own
    distances, last = np.concatenate([each.distances for each in found]), found[-1]
    is_certain = last.metres.sum() - last.metres.cumsum() >= _CERTAIN_METRES
    certain = last.arcs[is_certain][-1:] // 2
    searched = [segment["fromPathSearch"] for segment in segments]
    return {
        "segments": segments,
        "finished": bool(last.fixes[-1] == points - 1),
        "nrOfUTurns": sum(segment["uTurnSegment"] for segment in segments),
        "nrOfShortestPathSearches": sum(now > before for before, now in pairwise(searched)),
        "length": round(sum(float(each.metres.sum()) for each in found), 2),
        "matchedFactor": round(float(distances.mean()), 2),
        "matchedPoints": len(distances),
        "certainPathEndSegmentId": rows.segment(int(certain[0]))["id"] if len(certain) else 0,
    }


def _segments(matching: Matching, rows: Rows, verbose: bool) -> Iterator[Json]:
    """The steps before and after a U-turn are one segment, which is left where it was entered."""
    arcs = matching.arcs
    turns_back = np.append(False, arcs[1:] == arcs[:-1] ^ 1)
    bounds = [*np.flatnonzero(~turns_back).tolist(), len(arcs)]
    indexes = np.append(matching.fixes, matching.fixes[-1] + 1).tolist()
    for first, stop in pairwise(bounds):
        low, high = matching.steps.searchsorted([first, stop]).tolist()
        enters_tow, leaves_tow = bool(arcs[first] % 2), bool(arcs[stop - 1] % 2)
        members, distances = rows.segment(int(arcs[first]) // 2), matching.distances[low:high]
        details = {
            name: value
            for name, value in members.items()
            if name not in _NOT_VERBOSE and value not in ("", [], {})
        }
        yield (details if verbose else _BRIEF) | {
            "segmentId": members["id"],
            "startPointIndex": indexes[low],
            "endPointIndex": indexes[high],
            "enteringThroughStartNode": enters_tow,
            "leavingThroughStartNode": not leaves_tow,
            "enteringThroughEndNode": not enters_tow,
            "leavingThroughEndNode": leaves_tow,
            "startSegment": False,
            "afterSkippedPart": False,
            "fromPathSearch": low == high,
            "uTurnSegment": stop - first > 1,
            "weight": round(float(matching.metres[first:stop].sum()), 2),
            "matchedFactor": round(float(distances.mean()), 2) if low < high else 0.0,
            "geometry": members["geometry"],
        }


def _from_segment(router: "Router", trace: Trace, segment_id: int) -> Trace:
    """Put an exact fix before a trace: the point of a segment, clear of its ends, nearest to it."""
    from graphium.osrm.geometry import offset

    if not len(rows := router.graph.find([segment_id])):
        raise InvalidInput(f"startSegmentId is {segment_id}, but the version has no such segment")
    lines, _ = router.reader.read(rows)
    shares, start = np.linspace(0.05, 0.95, 91).tolist(), (trace.lons[0], trace.lats[0])
    points = (np.array([lines.position(0, share) for share in shares]) / UNITS_PER_DEGREE).tolist()
    metres, (lon, lat) = min((offset(start, point)[0], point) for point in points)
    earlier = 1000 * (1 + metres / 5)  # as if at 5 m/s
    return Trace(
        np.append(lon, trace.lons),
        np.append(lat, trace.lats),
        None if trace.times is None else np.append(trace.times[0] - earlier, trace.times),
        np.append(1.0, np.full(len(trace.lons), np.nan)),
    )


def _without_first_fix(matching: Matching) -> Matching:
    own = matching.fixes > 0
    fixes, steps, distances = matching.fixes[own] - 1, matching.steps[own], matching.distances[own]
    return matching._replace(fixes=fixes, steps=steps, distances=distances)
