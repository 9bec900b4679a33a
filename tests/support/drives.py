"""Traces on drawn maps, and matches as the letters that they pass."""

import numpy as np

from graphium.matching.matcher import Matcher
from graphium.matching.trace import MatchOptions, Trace
from graphium.routing.router import Router
from tests.support.maps import Map

METRES_PER_DEGREE = 111_000


class Streets:
    """A map on which a character is 22 m. Letters on no way serve as places off the roads."""

    def __init__(self, drawing, ways, **more):
        self.map = Map(drawing, ways, **{"step": 0.0002} | more)
        self.matcher = Matcher(Router.of(self.map.graph().to_batches()))
        self.names = list(self.map.segments)

    def line(self, letters, east=0.0, north=0.0):
        """Return the longitudes and latitudes of some letters, moved by metres."""
        points = np.array([self.map.locations[letter] for letter in letters])
        lons, lats = (points + np.array([east, north]) / METRES_PER_DEGREE).T
        return (lons + 180) % 360 - 180, lats

    def drive(self, letters, interval=1, speed=10, noise=0, seed=0, wait=None):
        """Return a trace through letters. `wait` is a position among them, and seconds there."""
        lons, lats = self.line(letters)
        lons = np.unwrap(lons, period=360)
        metres = np.hypot(np.diff(lons), np.diff(lats)) * METRES_PER_DEGREE
        clock = np.append(0, metres.cumsum() / speed)
        if wait:
            at, seconds = wait
            lons, lats, clock = (np.insert(each, at, each[at]) for each in (lons, lats, clock))
            clock[at + 1 :] += seconds
        times = np.linspace(0, clock[-1], round(clock[-1] / interval) + 1)
        errors = np.random.default_rng(seed).normal(size=(len(times), 2))
        kept = np.exp(-interval / 20)
        for n in range(1, len(times)):
            errors[n] = kept * errors[n - 1] + np.sqrt(1 - kept**2) * errors[n]
        east, north = errors.T * noise / METRES_PER_DEGREE
        lons, lats = np.interp(times, clock, lons) + east, np.interp(times, clock, lats) + north
        return Trace((lons + 180) % 360 - 180, lats, 1000 * times)

    def match(self, trace, **options):
        return self.matcher.match(trace, MatchOptions(**options))

    def matched(self, trace, **options):
        return [self.named(matching) for matching in self.match(trace, **options)]

    def named(self, stretches):
        """Return the segments in the direction of travel, as in "AB BC"."""
        return " ".join(self.names[arc // 2][:: 1 if arc % 2 else -1] for arc in stretches.arcs)
