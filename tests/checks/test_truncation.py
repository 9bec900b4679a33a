"""PBF files that were cut between two blocks."""

import pytest

from graphium.checks.settings import Thresholds
from graphium.osm.input import pbf
from graphium.osm.input.truncation import unused_node_percent
from tests.support.maps import save_opl
from tests.support.needs import real_data


def long_street(path, ways=12_000):
    """Its ways fill more than one block, and it has no relation."""
    nodes = [f"n{n} v1 x{9 + n / 10_000:.4f} y47" for n in range(1, ways + 2)]
    roads = [f"w{w} v1 Thighway=primary Nn{w},n{w + 1}" for w in range(1, ways + 1)]
    save_opl(path, "\n".join([*nodes, *roads, ""]))
    return path


def first_blocks(path, end):
    return b"".join(b"".join(block) for block in list(pbf.blocks(path))[:end])


def test_the_nodes_of_the_lost_ways_are_counted(tmp_path):
    whole, cut = long_street(tmp_path / "whole.osm.pbf"), tmp_path / "cut.osm.pbf"
    cut.write_bytes(first_blocks(whole, -1))
    assert (unused_node_percent(whole), unused_node_percent(cut)) == (0, 50)


@pytest.mark.parametrize("end", [-1, -5])
def test_malta_cut_short_fails(tmp_path, end):
    cut = tmp_path / "cut.osm.pbf"
    cut.write_bytes(first_blocks(real_data("osm/extracts/malta-2016-11-09.osm.pbf"), end))
    assert unused_node_percent(cut) > Thresholds().input_cut


def test_every_whole_map_passes():
    maps = list(real_data("osm/world-mix.osm.pbf").parent.rglob("*.osm.pbf"))
    assert len(maps) > 20
    assert [path.name for path in maps if unused_node_percent(path) > Thresholds().input_cut] == []
