"""Finding the roads of a table's records, each by what it has."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from graphium.errors import InvalidInput
from graphium.formats.geo.shapes import Shapes
from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.columnar.batches import array
from graphium.graph.geometry.distance import step_lengths
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.limits import Size
from graphium.locating import reasons
from graphium.locating.columns import Locations
from graphium.locating.lines import locate_line
from graphium.locating.nearby import rows_near
from graphium.locating.options import LoadOptions
from graphium.locating.osm_ids import locate_pairs, locate_ways, off_their_ways
from graphium.locating.outcomes import Outcome, failures_of, merged
from graphium.locating.points import locate_points
from graphium.locating.roads import ProcessWanted, RoadMap
from graphium.models.layers import SPEEDS
from graphium.models.locating import Roads
from graphium.store.unpacked import Unpacked

ROADS = list(Roads)

_SAMPLE = 200
_MOST_METRES_IN_A_SERVER = 200_000
_SWAPPED = "latitude and longitude are swapped: the longitude is x, and comes first in a geometry"


def locate(
    road_map: RoadMap, locations: Locations, rows: Mask, roads: Ints, options: LoadOptions
) -> Outcome:
    """Locate some rows. `roads` has for each row a position in `ROADS`."""
    options.limits.check_lines(metres := _length_of_lines(locations.shapes))
    if road_map.is_in_server and metres > _MOST_METRES_IN_A_SERVER:
        raise ProcessWanted
    outcomes, size = [], 0
    for outcome in _outcomes(road_map, locations, rows, roads, options):
        options.limits.check_write(Size(size := size + len(outcome.pieces)))
        outcomes.append(outcome)
    found = Outcome.joined(outcomes)
    found = found._replace(pieces=merged(found.pieces))
    doubts = list(off_their_ways(road_map.graph, found.pieces, locations.stated_ways))
    return Outcome.joined([found, *doubts]) if doubts else found


def check_coordinates(graph: Unpacked, shapes: Shapes, where: Callable[[int], str]) -> None:
    """Refuse coordinates that are swapped, or are no degrees."""
    points, records = shapely.get_coordinates(shapes, return_index=True)
    sample = points[:: len(points) // _SAMPLE + 1]
    as_given = _count_near_roads(graph, sample)
    if 2 * as_given < len(sample):
        swapped = _count_near_roads(graph, sample[:, ::-1])
        if swapped > 2 * as_given and (as_given or 2 * swapped >= len(sample)):
            raise InvalidInput(_SWAPPED)
    for at in np.flatnonzero(~_on_earth(points))[:1]:
        x, y = points[at]
        remedy = "name their coordinate system, as in --crs EPSG:25832"
        raise InvalidInput(
            f"{where(records[at])}: {x:.10g}, {y:.10g} is no longitude and latitude. If the "
            f"coordinates are not WGS84 degrees, {remedy}"
        )


def _length_of_lines(shapes: Shapes) -> float:
    lines = shapes[shapely.get_dimensions(shapes) > 0]
    parts, _ = _parts(lines, np.arange(len(lines)))
    points, owners = shapely.get_coordinates(
        parts[shapely.get_dimensions(parts) == 1], return_index=True
    )
    if not len(points):
        return 0
    lons, lats = np.rint(points.T * UNITS_PER_DEGREE).astype(np.int64)
    return float(step_lengths(lons, lats)[np.diff(owners) == 0].sum())


def _on_earth(points: Floats) -> Mask:
    return np.asarray((np.abs(points) <= (180, 90)).all(axis=1))


def _count_near_roads(graph: Unpacked, points: Floats) -> int:
    units = np.rint(points[_on_earth(points)] * UNITS_PER_DEGREE).astype(np.int64)
    return sum(len(rows_near(graph, point[None], 100)) > 0 for point in units)


def _outcomes(
    road_map: RoadMap, locations: Locations, rows: Mask, roads: Ints, options: LoadOptions
) -> Iterator[Outcome]:
    graph, directions, limits = road_map.graph, locations.directions, options.limits
    has_way = np.asarray(locations.ways.is_valid(), bool)
    has_pair = np.asarray(locations.from_nodes.is_valid(), bool)
    has_shape = ~shapely.is_missing(locations.shapes)
    nowhere = np.flatnonzero(rows & ~(has_way | has_pair | has_shape))
    yield Outcome(failures=failures_of(nowhere, reasons.NO_PLACE))
    if len(records := np.flatnonzero(has_way)):
        ways = np.asarray(locations.ways.drop_null())
        yield locate_ways(graph, records, ways, directions[records], limits)
    for code in np.unique(roads[rows]).tolist():
        if len(records := np.flatnonzero(has_pair & (roads == code))):
            ends = locations.from_nodes, locations.to_nodes
            pairs = np.column_stack([np.asarray(nodes.take(records)) for nodes in ends])
            yield from locate_pairs(graph, records, pairs, directions[records], ROADS[code], limits)
        if len(records := np.flatnonzero(has_shape & (roads == code))):
            yield from _of_shapes(road_map, locations, records, ROADS[code], options)


def _of_shapes(
    road_map: RoadMap, locations: Locations, records: Ints, roads: Roads, options: LoadOptions
) -> Iterator[Outcome]:
    shapes, records = _parts(locations.shapes[records], records)
    dimensions, most = shapely.get_dimensions(shapes), options.max_distance
    yield Outcome(failures=failures_of(records[dimensions == 2], reasons.AN_AREA))
    points, own = shapely.get_coordinates(shapes[dimensions == 0]), records[dimensions == 0]
    whole = options.layer == SPEEDS  # where a record without length would have no effect
    headings = locations.headings[own]
    found = Outcome.joined(locate_points(road_map.graph, own, points, headings, roads, most, whole))
    yield _with_swaps_named(road_map.graph, found, own, points, roads, most)
    for line, record in zip(shapes[dimensions == 1], records[dimensions == 1], strict=True):
        course = locations.directions[record], locations.headings[record, 0]
        yield locate_line(road_map, record, shapely.get_coordinates(line), *course, roads, most)


def _with_swaps_named(
    graph: Unpacked, found: Outcome, records: Ints, points: Floats, roads: Roads, most: float
) -> Outcome:
    """A point with no road around it may have one if its coordinates change places."""
    failures, swapped = found.failures, points[:, ::-1]
    far = array(failures.filter(pc.equal(failures["candidates"], "[]")), "record")
    if not (tried := np.isin(records, far) & _on_earth(swapped)).any():
        return found
    headings = np.full((tried.sum(), 2), np.nan)
    again = locate_points(graph, records[tried], swapped[tried], headings, roads, most)
    fit = pc.is_in(failures["record"], Outcome.joined(again).pieces["record"])
    texts = pc.if_else(fit, pa.scalar(reasons.SWAPPED, pa.large_string()), failures["reason"])
    return found._replace(failures=failures.set_column(1, "reason", texts))


def _parts(shapes: Shapes, records: Ints) -> tuple[Shapes, Ints]:
    """Take collections apart. Lines that follow each other become one."""
    while (kinds := shapely.get_type_id(shapes)).max(initial=0) >= shapely.GeometryType.MULTIPOINT:
        shapes, are_lines = shapes.copy(), kinds == shapely.GeometryType.MULTILINESTRING
        merged = shapely.line_merge(shapes[are_lines], directed=True)
        shapes[are_lines] = np.where(shapely.is_empty(merged), shapes[are_lines], merged)
        shapes, owners = shapely.get_parts(shapes, return_index=True)
        records = records[owners]
    has_points = ~shapely.is_empty(shapes)
    return shapes[has_points], records[has_points]
