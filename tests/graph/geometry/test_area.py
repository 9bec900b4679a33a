import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from graphium.errors import InvalidInput, TooLarge
from graphium.filters.selection import Selection
from graphium.graph.geometry import area_formats
from graphium.graph.geometry.area import parse_area
from graphium.graph.schema import UNITS_PER_DEGREE
from tests.support.needs import real_data
from tests.support.random_graphs import random_graph
from tests.support.tables import graph_of_lines

SQUARE = [[1, 40], [3.5, 40], [3.5, 42], [1, 42], [1, 40]]
POLY = "town\n1\n  1 40\n  3.5 40\n  3.5 42\n  1 42\n  1 40\nEND\nEND\n"


def polygon(*rings):
    return {"type": "Polygon", "coordinates": rings}


def feature(geometry):
    return {"type": "Feature", "properties": {}, "geometry": geometry}


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north]]


def poly(*rings):
    sections = (
        f"{label}\n" + "".join(f"{x} {y}\n" for x, y in ring) + "END\n" for label, ring in rings
    )
    return f"name\n{''.join(sections)}END\n"


def parsed(form):
    return parse_area(form if isinstance(form, str) else json.dumps(form))


def holds(form, *points):
    lons, lats = np.rint(np.array(points).T * 1e7).astype(np.int32)
    return parsed(form).contains(lons, lats).tolist()


@pytest.mark.parametrize(
    "form",
    [
        "1,40,3.5,42",
        " 1, 40, 3.5, 42\r\n",
        "1 40 3.5 42",
        "[1.0, 40.0, 3.5, 42.0]",
        "1;40;3,5;42",
        "1\t40\t3,5\t42",
        "1,40 3.5,42",
        POLY,
        "\ufeff" + POLY.replace("\n", "\r\n"),
        POLY.replace("\n", "\r"),
        POLY.replace("\n", "\n\n").lower().strip(),
        POLY.replace("town", ""),
        POLY.replace("town", "2024 01"),
        POLY.replace("  1 40\nEND", "END"),
        POLY.replace("3.5 4", "0.35E+01\t4"),
        polygon(SQUARE),
        polygon(SQUARE[::-1]),
        polygon([[*point, 800] for point in SQUARE[:-1]]),
        "\ufeff" + json.dumps(feature(polygon(SQUARE)), indent=2),
        {"type": "MultiPolygon", "coordinates": [[box(1, 40, 3, 42)], [box(2, 40, 3.5, 42)]]},
        {"type": "GeometryCollection", "geometries": [polygon(SQUARE)]},
        {
            "type": "FeatureCollection",
            "features": [
                feature(None),
                feature({"type": "Point", "coordinates": [9, 9]}),
                feature({"type": "LineString", "coordinates": SQUARE}),
                feature(polygon(SQUARE)),
            ],
        },
    ],
)
def test_every_spelling_gives_the_same_area(form):
    assert parsed(form).shape.equals(shapely.Polygon(np.array(SQUARE) * UNITS_PER_DEGREE))


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (" \n", "empty"),
        ("andorra.poly", "not an area"),
        ("1,40,3", "not an area"),
        ("1,5,40,5,3,5,42,5", "not an area"),
        ("1,40,nan,42", "not an area"),
        ("1,40,1e999,42", "not on Earth"),
        ("1,42,3,40", "south, 42, must be less"),
        ("3,40,1,42", "swap them"),
        ("1,40,1,42", "encloses nothing"),
        ("35,139,36,140", "longitude, then latitude"),
        (POLY.removesuffix("END\n"), "cut short"),
        (POLY.removesuffix("END\nEND\n"), "cut short"),
        (POLY.replace("3.5 42", "3.5 4x"), "line 5"),
        (POLY.replace("1\n  1 40", "1\n  1 4x"), "line 3"),
        (poly(("1", SQUARE[:2])), "three or more points"),
        (poly(("!1", SQUARE)), "encloses nothing"),
        ('{"type": "Polygon"', "not valid GeoJSON"),
        ({"type": "Polygon"}, "not a list"),
        ({"type": "Topology"}, "no known"),
        ({"type": "Point", "coordinates": [1, 2]}, "no Polygon"),
        (polygon(*SQUARE), "two numbers"),
        (polygon([["1", "40"]] * 4), "two numbers"),
        (polygon(box(500_000, 4_700_000, 510_000, 4_710_000)), "WGS84"),
        (polygon(box(177, -19, -178, -16)), "either way round"),
    ],
)
def test_a_bad_area_names_its_fault(form, cause):
    with pytest.raises(InvalidInput, match=cause):
        parsed(form)


def test_a_closed_line_outside_the_polygons_is_refused_unless_a_view_has_it_already():
    line = {"type": "LineString", "coordinates": SQUARE}
    shapes = [polygon(box(5, 5, 6, 6)), line]
    text = json.dumps({"type": "GeometryCollection", "geometries": shapes})
    with pytest.raises(InvalidInput, match="closed line at 1, 40"):
        Selection(area=text).check()
    assert not any(map(len, Selection(area=text).apply(lambda: [])))


def test_limits():
    nested = polygon(SQUARE)
    for _ in range(20):
        nested = feature(nested)
    scribble = polygon(np.random.default_rng(0).random((1000, 2)).tolist())
    endless = "name\n1\n" + "1 2\n" * 4 * area_formats.MAX_POINTS
    for form in nested, scribble, endless, " " * (area_formats.MAX_CHARACTERS + 1):
        with pytest.raises(TooLarge):
            parsed(form)


def test_holes_are_cut_out_and_may_hold_islands():
    outer, hole, island = box(0, 0, 9, 9), box(2, 2, 7, 7), box(4, 4, 5, 5)
    points = (1, 1), (2, 3), (3, 3), (4.5, 4.5), (10, 1)
    for form in (
        poly(("1", outer), ("!2", hole), ("3", island)),
        poly(("3", island), ("1", outer), ("!2", hole)),
        poly(("!2", hole), ("1", outer), ("3", island)),
        {"type": "MultiPolygon", "coordinates": [[island], [outer, hole]]},
    ):
        assert holds(form, *points) == [True, True, False, True, False]


def test_an_outline_that_crosses_itself_keeps_both_halves():
    bow = polygon([[0, 0], [4, 2], [4, 0], [0, 2]])
    assert holds(bow, (0.5, 1), (3.5, 1), (2, 1.8)) == [True, True, False]


@pytest.mark.parametrize(
    "form",
    [
        "177,-19,-178,-16",
        "177,-19,182,-16",
        "-183,-19,-178,-16",
        polygon(box(177, -19, 182, -16)),
        polygon([[177, -17], [179, -19], [-178, -19], [-178, -15], [179.5, -16], [178, -14]]),
        poly(("1", box(177, -19, 180, -16)), ("2", box(-180, -19, -178, -16))),
    ],
)
def test_an_area_across_the_antimeridian(form):
    lons = [176, 178, 180, -180, -179, -177, 0]
    assert holds(form, *((lon, -17) for lon in lons)) == [0, 1, 1, 1, 1, 0, 0]


@pytest.mark.parametrize(
    "form", ["-180,-90,180,90", "-170,-60,170,60", polygon(box(-180, -60, 180, 60))]
)
def test_a_wide_area_stays_wide(form):
    assert holds(form, (-169, 0), (0, 0), (169, 0)) == [True] * 3


def test_a_segment_touches_between_its_nodes():
    lines = {
        ((2, 41), (9, 49)): True,
        ((0, 41), (5, 41)): True,
        ((0, 41), (2, 43)): True,  # at the corner
        ((0, 41.1), (2, 43.1)): False,
        ((0, 39), (0, 43), (5, 43), (5, 39)): False,
        ((179.9, 41), (-179.9, 41)): False,
    }
    (batch,) = graph_of_lines(list(lines)).to_batches()
    assert parse_area(POLY).touches(batch).tolist() == list(lines.values())
    assert parse_area("-179.99,40,-179.98,42").touches(batch).tolist() == [0, 0, 0, 0, 0, 1]
    assert parse_area(POLY).touches(batch[:0]).tolist() == []


@given(st.lists(st.tuples(st.integers(0, 150), st.integers(0, 150)), min_size=3, max_size=8))
def test_any_outline_touches_the_lines_that_meet_it(corners):
    ring = [[13 + x / 10_000, 47.8 + y / 10_000] for x, y in corners]
    try:
        area = parsed(polygon(ring))
    except InvalidInput:
        assert shapely.Polygon(corners).buffer(0).area == 0
        return
    (batch,) = random_graph(300).to_batches()
    lines = [shapely.LineString(zip(r["lons"], r["lats"], strict=True)) for r in batch.to_pylist()]
    assert area.touches(batch).tolist() == [area.shape.distance(line) == 0 for line in lines]


def test_the_java_projects_poly_files():
    for name, expected in ("salzburg", [True, False, False]), ("dachi", [True, True, False]):
        text = real_data(f"graphium/{name}.poly").read_text()
        assert holds(text, (13.04, 47.8), (12.5, 41.9), (2.35, 48.86)) == expected
