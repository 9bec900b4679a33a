"""Do counting stations land on the right road, and what does a million of them cost?

Stations are drawn evenly along Heidelberg's car roads, at least 20 m from a junction. Each is
moved by 5 m of noise in both axes, and its heading by 5 degrees.
"""

import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks.measures import at_least, at_most
from graphium.graph.columnar.batches import joined
from graphium.graph.geometry.distance import metres_per_unit
from graphium.graph.geometry.polylines import Polylines
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.locating.options import LoadOptions
from graphium.locating.reading import locate_file
from graphium.locating.roads import RoadMap
from graphium.osm import read_osm
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Mode
from graphium.routing.router import Router
from tests.support.needs import DATA

EXTRACT = DATA / "osm/extracts/heidelberg-ors.osm.pbf"
STATIONS, MANY = 1000, 1_000_000
NOISE_METRES, NOISE_DEGREES, FROM_JUNCTION_METRES = 5, 5, 20
COMPASS = np.array(["N", "NE", "E", "SE", "S", "SW", "W", "NW"])


def stations(graph: pa.Table, count: int, seed: int) -> pa.Table:
    """Return each station's position and heading, and its true segment and direction."""
    random, segments = np.random.default_rng(seed), joined(graph.to_batches())
    is_open = PROFILES[Mode.CAR].may_travel(segments).reshape(-1, 2)
    segments, is_open = segments.filter(is_open.any(axis=1)), is_open[is_open.any(axis=1)]
    lines = Polylines.of(segments)
    first, last = lines.metres[lines.offsets[:-1]], lines.metres[lines.offsets[1:] - 1]
    room = (last - first - 2 * FROM_JUNCTION_METRES).clip(0)
    rows = random.choice(len(room), count, p=room / room.sum())
    along = first[rows] + FROM_JUNCTION_METRES + random.random(count) * room[rows]
    tow = np.where(is_open[rows].all(axis=1), random.random(count) < 0.5, is_open[rows, 1])

    points = np.column_stack([lines.lons, lines.lats]).astype(float)
    steps = lines.metres.searchsorted(along) - 1
    ahead = points[steps + 1] - points[steps]
    here = (
        points[steps] + ahead * ((along - lines.metres[steps]) / lines.step_metres[steps])[:, None]
    )
    scales = np.column_stack(metres_per_unit(here[:, 1]))
    headings = np.degrees(np.arctan2(*(ahead * scales).T)) + 180 * ~tow
    lons, lats = ((here + random.normal(0, NOISE_METRES, (count, 2)) / scales) / UNITS_PER_DEGREE).T
    return pa.table(
        {
            "station": np.arange(count),
            "lon": lons.round(7),
            "lat": lats.round(7),
            "heading": (headings + random.normal(0, NOISE_DEGREES, count)).round() % 360,
            "true_id": segments["id"].take(rows),
            "true_tow": tow,
        }
    )


def percentages(road_map: RoadMap, given: pa.Table, folder: Path) -> tuple[float, float]:
    """Return how many stations land on the right segment and direction, and on a wrong one."""
    csv.write_csv(given.drop_columns(["true_id", "true_tow"]), path := folder / "stations.csv")
    began = time.process_time()
    rows = locate_file(path, LoadOptions("counts"), road_map).draft.rows
    print(f"{len(given):,} stations: {time.process_time() - began:.1f} s of CPU")
    truth = given.take(pc.utf8_trim(rows["data"], '{"station:}').cast(pa.int64()))
    is_right = pc.and_(
        pc.equal(rows["segment_id"], truth["true_id"]),
        pc.equal(rows["direction_tow"], truth["true_tow"]),
    )
    right = pc.sum(is_right).as_py()
    return 100 * right / len(given), 100 * (len(rows) - right) / len(given)


def main(extract: Path = EXTRACT) -> bool:
    with read_osm([extract]) as stream:
        road_map = RoadMap(Router.of(stream.batches).graph)
    graph, verdicts = road_map.graph.table, []
    with TemporaryDirectory() as name:
        given = stations(graph, STATIONS, seed=1)
        right, wrong = percentages(road_map, given, Path(name))
        verdicts += [at_least("Right", right, 95, "%"), at_most("Wrong", wrong, 1, "%")]
        words = COMPASS[np.rint(given["heading"].to_numpy() / 45).astype(int) % 8]
        given = given.drop_columns("heading").append_column("heading", [words])
        right, wrong = percentages(road_map, given, Path(name))
        print(f"With eight points of the compass: {right:.1f}% right, {wrong:.1f}% wrong")
        right, wrong = percentages(road_map, stations(graph, MANY, seed=2), Path(name))
        print(f"Of a million: {right:.2f}% right, {wrong:.2f}% wrong")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10:,} MiB")
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(not main(*map(Path, sys.argv[1:])))
