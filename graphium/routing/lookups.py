"""Tables of travel times and nearest roads, from a router to the finished answer."""

from math import isnan

import numpy as np

from graphium.errors import NoRoad
from graphium.layers.lsm import EMPTY, LayerStore
from graphium.routing.options import RouteOptions
from graphium.routing.replies import NearbyRoad, TableRequest, TravelTable, Waypoint
from graphium.routing.request import Where
from graphium.routing.results import Stop
from graphium.routing.router import Router


def travel_table(
    router: Router, asked: TableRequest, options: RouteOptions, layers: LayerStore = EMPTY
) -> TravelTable:
    try:
        found = router.table(asked.sources, asked.ends, options, layers, distances=True)
    except NoRoad as error:
        beyond = error.index - len(asked.sources)
        place = f"source {error.index + 1}" if beyond < 0 else f"destination {beyond + 1}"
        raise NoRoad(f"{place}: {error}", error.index) from None
    assert found.metres is not None
    seconds, metres = found.seconds.tolist(), found.metres.astype(np.float64).round(2).tolist()
    return TravelTable(
        sources=list(map(waypoint, found.sources)),
        destinations=list(map(waypoint, found.destinations)),
        durations=[[None if isnan(cell) else round(cell) for cell in row] for row in seconds],
        lengths=[[None if isnan(cell) else cell for cell in row] for row in metres],
    )


def nearest_roads(
    router: Router, point: Where, number: int, options: RouteOptions, layers: LayerStore = EMPTY
) -> list[NearbyRoad]:
    stops = router.nearest(point, number, options, layers)
    rows = np.array([stop.row for stop in stops], np.int64)
    segments = router.graph.columns(["id", "name"], rows).to_pylist()
    return [
        NearbyRoad(
            **dict(waypoint(stop)),
            segment_id=segment["id"],
            share=round(stop.share, 6),
            name=segment["name"],
        )
        for stop, segment in zip(stops, segments, strict=True)
    ]


def waypoint(stop: Stop) -> Waypoint:
    return Waypoint(lon=stop.lon, lat=stop.lat, distance=round(stop.distance, 2))
