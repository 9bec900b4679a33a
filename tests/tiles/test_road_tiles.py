"""What a tile of segments holds."""

import asyncio
import os

import numpy as np
import pytest
import shapely

from graphium.graph.schema import Access
from graphium.store.parts import write_part
from graphium.store.unpacked import Unpacked, unpack
from graphium.tiles import thinning
from graphium.tiles.grid import MARGIN, Tile
from graphium.tiles.roads import FIELDS, road_tile
from graphium.web.routes.tiles import TileCache
from tests.support.random_graphs import random_graph
from tests.support.tables import graph_of_lines, with_column
from tests.support.tiles import features, tile_at, units

FRAME = shapely.box(-MARGIN, -MARGIN, 4096 + MARGIN, 4096 + MARGIN)


@pytest.fixture
def opened(tmp_path):
    def open(table):
        part = write_part(table.to_batches(), tmp_path / "part")
        unpack(tmp_path / "part", part.digest, tmp_path / "copy")
        return Unpacked(tmp_path / "copy")

    return open


@pytest.mark.parametrize("z", [14, 16, 19])
def test_a_close_tile_has_exactly_the_lines_that_cross_it(opened, z):
    random = np.random.default_rng(z)
    tile, side = tile_at(z, 13.01, 47.81), 360 / 2**z
    starts = np.array([13.01, 47.81]) + random.uniform(-side, side, (300, 1, 2))
    lines = (starts + np.cumsum(random.normal(0, side / 6, (300, 7, 2)), axis=1)).round(7)
    table = graph_of_lines(lines.tolist())
    drawn = {int(each["id"]): each["shape"] for each in features(road_tile(opened(table), tile))}

    assert any(shape.geom_type == "MultiLineString" for shape in drawn.values())
    for id, line in zip(table["id"].to_pylist(), lines, strict=True):
        exact = shapely.LineString([units(tile, *point) for point in line]) & FRAME
        assert (id in drawn) == (not exact.is_empty)
        assert id not in drawn or drawn[id].hausdorff_distance(exact) < (3 if z < 16 else 1.6)


def test_features_have_their_segments_fields_and_exact_ids(opened):
    table = random_graph(60)
    ids = [-(2**63), -1, *table["id"].to_pylist()[2:-1], 2**63 - 1]
    table = with_column(table, "id", ids)
    found = {
        int(each["id"]): each for each in features(road_tile(opened(table), Tile(14, 8783, 5708)))
    }
    for y in (5707, 5709):
        found |= {int(e["id"]): e for e in features(road_tile(opened(table), Tile(14, 8783, y)))}

    assert sorted(found) == ids
    for row in table.to_pylist():
        feature = found[row["id"]]
        assert feature.keys() - {"shape"} <= FIELDS.keys()
        assert (feature.get("name"), feature["frc"]) == (row["name"], row["frc"])
        assert feature["streetType"] == row["street_type"]
        for name, mode in (("car", Access.PRIVATE_CAR), ("pedestrian", Access.PEDESTRIAN)):
            for way in ("tow", "bkw"):
                assert (feature[name] in (way, "both")) == bool(row[f"access_{way}"] & mode)


@pytest.mark.parametrize("z", [0, 5, 8, 10])
def test_thinning_leaves_no_road_without_a_line_near_it(opened, z):
    table, tile = random_graph(2000), tile_at(z, 13.01, 47.81)
    drawn = features(road_tile(opened(table), tile))
    lons, lats = (np.concatenate(table[axis].to_numpy()) / 1e7 for axis in ("lons", "lats"))
    points = shapely.points([units(tile, *each) for each in zip(lons, lats, strict=True)])
    tree = shapely.STRtree([each["shape"] for each in drawn])

    assert 0 < len(drawn) < {0: 5, 5: 20, 8: 700, 10: 2001}[z]
    _, distances = tree.query_nearest(points[shapely.within(points, FRAME)], return_distance=True)
    assert distances.max() < 3 * 8
    assert drawn[-1]["frc"] == 0


def test_a_crowded_tile_drops_minor_roads_where_it_is_crowded(opened, monkeypatch):
    table = random_graph(1000)
    lonely = table["frc"].to_pylist().index(10)
    for axis, line in (("lons", [132_000_000, 132_100_000]), ("lats", [479_000_000] * 2)):
        lines = table[axis].to_pylist()
        table = with_column(table, axis, [*lines[:lonely], line, *lines[lonely + 1 :]])
    graph = opened(table)

    def shown(z, worst=99):
        drawn = features(road_tile(graph, tile_at(z, 13.01, 47.81)))
        return {int(each["id"]) for each in drawn if each["frc"] <= worst}

    main_roads, close_up = shown(9, worst=2), shown(14)
    monkeypatch.setattr(thinning, "MAX_SEGMENTS", 400)
    assert len(shown(9)) == 400
    assert shown(9) > main_roads | {table["id"][lonely].as_py()}
    monkeypatch.setattr(thinning, "MAX_SEGMENTS", 10)
    assert shown(14) == close_up


def test_lines_at_the_antimeridian_the_poles_and_without_length(opened):
    lines = [[(179.9, 10), (-179.9, 10)], [(5, 89), (5, 90)], [(7, 7)] * 3, [(9, -84), (9, -90)]]
    table = graph_of_lines(lines)
    graph, ids = opened(table), [str(id) for id in table["id"].to_pylist()]

    for lon in (179.95, -179.95):
        (ferry,) = features(road_tile(graph, tile_at(8, lon, 10)))
        assert ferry["shape"].length == pytest.approx(4096 * 256 / 3600 + MARGIN, abs=2)
    assert road_tile(graph, tile_at(8, 0, 10)) == b""
    assert {each["id"] for each in features(road_tile(graph, Tile(0, 0, 0)))} == {*ids} - {ids[1]}
    for z in (12, 16, 22):
        (dot,) = features(road_tile(graph, tile_at(z, 7, 7)))
        assert dot["shape"].length == 1


def test_an_empty_graph_has_empty_tiles(opened):
    table = random_graph(1)
    assert road_tile(opened(table.filter([False]).combine_chunks()), Tile(0, 0, 0)) == b""


def test_the_cache_draws_once_and_keeps_within_its_size():
    cache, drawn = TileCache(10_000), []

    def draw():
        drawn.append(os.urandom(3000))
        return drawn[-1]

    async def ask():
        for key in "aabcda":
            await cache.make(key, draw)
        await cache.make("larger than the cache", lambda: os.urandom(20_000))

    asyncio.run(ask())
    assert len(drawn) == 5
    assert [key for key in "abcd" if cache.get(key)] == ["a", "d"]
