"""PBF files that were cut between two blocks."""

import pytest

from graphium.checks.settings import Thresholds
from graphium.osm.input.truncation import unused_node_percent
from tests.support.needs import real_data
from tests.support.osm_samples import first_blocks, long_street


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
