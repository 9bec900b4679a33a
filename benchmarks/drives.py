"""Drives along OSRM's routes as a receiver would record them, and how far a match is from one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy.signal import lfilter

from benchmarks.osm_roads import METRES_PER_DEGREE
from benchmarks.route_engines import Osrm, Trip, coordinates
from graphium.graph.columnar.arrays import Floats
from graphium.matching.trace import Trace

START = 1_813_000_000
DRIFT_SECONDS, DRIFT_SHARE = 30, 0.8
"""This share of the noise's variance drifts, and the rest is new at each fix."""
METRES_PER_STOP, STOP_SECONDS = 1500, (5, 45)
SAME_ROAD_METRES = 0.5


class Drive(NamedTuple):
    trace: Trace
    line: Floats
    """What was driven from the first fix to the last."""


class Route(NamedTuple):
    line: Floats
    seconds: Floats
    """From each point to the next."""

    @classmethod
    def of(cls, osrm: Osrm, trip: Trip) -> "Route | None":
        query = {"overview": "full", "geometries": "geojson", "annotations": "duration"}
        reply = osrm.http.get(f"route/v1/driving/{coordinates(trip)}", params=query).json()
        if reply["code"] != "Ok":
            return None
        (route,) = reply["routes"]
        line, seconds = route["geometry"]["coordinates"], route["legs"][0]["annotation"]["duration"]
        return cls(np.array(line), np.array(seconds)) if len(line) == len(seconds) + 1 else None

    def drive(self, interval: int, noise: float, chance: np.random.Generator) -> Drive:
        """The driver is faster or slower than OSRM expects, and stops now and then."""
        scales = _scales(self.line)
        metres = np.linalg.norm(np.diff(self.line * scales, axis=0), axis=1)
        slowness = np.exp(0.1 + 0.25 * _drifting(len(metres), 0.95, chance))
        waits = chance.uniform(*STOP_SECONDS, len(metres))
        waits *= chance.random(len(metres)) < metres / METRES_PER_STOP
        clock = np.append(0, np.column_stack([self.seconds * slowness, waits]).cumsum())
        times = np.arange(0, clock[-1], interval)
        points = np.interp(times, clock, (np.arange(len(clock)) + 1) // 2)
        numbers = np.arange(len(self.line))
        true = np.column_stack([np.interp(points, numbers, axis) for axis in self.line.T])
        kept = np.exp(-interval / DRIFT_SECONDS)
        drift = np.column_stack([_drifting(len(times), kept, chance) for _ in range(2)])
        errors = DRIFT_SHARE**0.5 * drift + (1 - DRIFT_SHARE) ** 0.5 * chance.normal(
            size=true.shape
        )
        lons, lats = (true + noise * errors / scales).round(6).T
        trace = Trace(lons, lats, 1000.0 * (START + times), np.full(len(times), noise))
        return Drive(trace, np.vstack([self.line[numbers < points[-1]], true[-1]]))


def wrong_metres(true: Floats, lines: Sequence[Floats]) -> tuple[float, float]:
    """Return the length that some lines wrongly add or miss, and the true length.

    A road that is matched twice but was driven once counts as added.
    """
    scales = _scales(true)
    driven = shapely.multilinestrings([shapely.linestrings(true * scales)])
    if not (parts := [shapely.linestrings(line * scales) for line in lines if len(line) > 1]):
        return driven.length, driven.length
    matched = shapely.multilinestrings(parts)
    missed = _metres_off(driven, matched)
    added = max(_metres_off(matched, driven), matched.length - (driven.length - missed))
    return missed + added, driven.length


def _metres_off(lines: shapely.MultiLineString, others: shapely.MultiLineString) -> float:
    band = others.buffer(SAME_ROAD_METRES, quad_segs=2)
    return float(shapely.length(shapely.difference(shapely.get_parts(lines), band)).sum())


def _scales(line: Floats) -> Floats:
    return METRES_PER_DEGREE * np.array([np.cos(np.radians(line[0, 1])), 1])


def _drifting(count: int, kept: float, chance: np.random.Generator) -> Floats:
    """Return standard normal values, each of which keeps a share of the one before."""
    shocks = chance.normal(size=count)
    shocks[1:] *= (1 - kept**2) ** 0.5
    return np.asarray(lfilter([1], [1, -kept], shocks))
