"""Print the GPS log of six vans that crawl along a route: python vans.py GRAPH LON,LAT LON,LAT"""

import sys

import numpy as np
import shapely

from graphium.client import Client

graph, *ends = sys.argv[1:]
with Client() as client:
    points = [tuple(map(float, end.split(","))) for end in ends]
    route = client.route(graph, points, criteria="min_duration")
line = shapely.get_coordinates(shapely.from_wkt(route.geometry))
metres_in_a_degree = 111_200 * np.array([np.cos(np.radians(line[0, 1])), 1])
along = np.append(0, np.hypot(*(np.diff(line, axis=0) * metres_in_a_degree).T).cumsum())

chance, rows = np.random.default_rng(1), []
for van, kmh in enumerate([8, 9, 10, 10, 11, 12], 1):
    seconds = np.arange(0, along[-1] / kmh * 3.6, 10).astype(int)
    fixes = np.column_stack([np.interp(seconds * kmh / 3.6, along, axis) for axis in line.T])
    fixes += chance.normal(0, 5, fixes.shape) / metres_in_a_degree
    times = np.datetime64("2026-03-02T07:00:00") + 120 * van + seconds
    rows += [f"{t}Z,van-{van},{x:.6f},{y:.6f}" for t, (x, y) in zip(times, fixes, strict=True)]
print("time,vehicle,lon,lat", *sorted(rows), sep="\n")
