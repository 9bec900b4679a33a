"""A town with a one-way street and a footway, and drives along its nodes."""

import numpy as np

from tests.support.maps import Map

TOWN = Map(
    """
    A--s--B-----C--u--D--t--E        X-----Y
          |     |     |
          |     |     |
          F--v--G-----H
    """,
    {
        "ABCDE": "highway=secondary, name=Main",
        "FB": "name=West",
        "GF": "name=Against",
        "HG": "name=Low, oneway=yes",
        "CG": "highway=footway, name=Walk",
        "DH": "name=East",
        "XY": "name=Far",
    },
    origin=(9, 0),
    step=0.0005,
)
STEP = 55.66
"""The metres from one character to the next, across."""
START = 1_772_438_400
"""2026-03-02T08:00Z in seconds."""


def drive(nodes, speed=36, interval=2, noise=0.0, start=START, seed=0):
    """Return rows of longitude, latitude and seconds, straight from node to node at some km/h."""
    corners = np.array([TOWN.locations[name] for name in nodes])
    metres = np.append(0, np.hypot(*(np.diff(corners, axis=0) * (111_319, 110_574)).T).cumsum())
    seconds = np.arange(0, (end := metres[-1] / speed * 3.6) + interval, interval)
    along = np.minimum(seconds, end) * speed / 3.6
    points = np.column_stack([np.interp(along, metres, axis) for axis in corners.T])
    points += np.random.default_rng(seed).normal(0, noise / 111_000, points.shape)
    return np.column_stack([points.round(6), start + seconds])


def passed(*names):
    """Return the id and direction of segments, each named by its ends in the order of travel."""
    forward = {name: (row["id"], True) for name, row in TOWN.segments.items()}
    backward = {name[::-1]: (row["id"], False) for name, row in TOWN.segments.items()}
    return [(forward | backward)[name] for name in names]
