"""The default thresholds on real updates, and on damaged ones."""

from functools import cache
from itertools import pairwise

import osmium
import pytest

from graphium import read
from graphium.errors import InvalidInput
from tests.checks.judged import failed, verdicts, ways
from tests.support.needs import real_data

MONTHS = [f"2016-{month:02}" for month in range(2, 13)] + ["2017-01", "2017-02"]
ACROSS = {"name": "to-soldeu", "points": [(1.5218, 42.5075), (1.6677, 42.5769)]}


def extract(month):
    return real_data(f"osm/series/andorra-{month}-01.osm.pbf")


@cache
def andorra(month):
    return read(extract(month))


def block_ends(data):
    """A block is the size of its header, that header, and as many bytes as the header ends with."""
    at = 0
    while at < len(data):
        size = int.from_bytes(data[at : at + 4])
        header = data[at + 4 : at + 4 + size]
        varint = header[2 + header[1] + 1 :]
        at += 4 + size + sum((byte & 127) << 7 * number for number, byte in enumerate(varint))
        yield at


@pytest.mark.parametrize(("old", "new"), list(pairwise(MONTHS)))
def test_a_monthly_update_passes_with_room_to_spare(old, new):
    found = verdicts(andorra(old), andorra(new), [ACROSS])
    assert all(verdict.outcome == "passed" for verdict in found.values())
    assert all(verdict.value <= verdict.threshold / 5 for verdict in found.values())


@pytest.mark.parametrize("way", [176487215, 6166136, 25825533])
def test_a_missing_way_that_cuts_off_a_valley_is_stopped_and_named(way, tmp_path):
    class Without:
        def way(self, each):
            return each.id == way

    with osmium.SimpleWriter(tmp_path / "damaged.osm.pbf") as writer:
        osmium.apply(extract("2017-02"), Without(), writer)
    found = verdicts(andorra("2017-01"), read(tmp_path / "damaged.osm.pbf"))
    assert failed(found) == {"network-left"}
    assert 5 < found["network-left"].value < 22
    assert ways(found["network-left"])[0] == way


def test_an_extract_that_is_cut_after_any_block_is_stopped(tmp_path):
    data, stopped_by = extract("2017-02").read_bytes(), []
    *cuts, end = block_ends(data)
    assert end == len(data)
    for cut in cuts:
        (tmp_path / "cut.osm.pbf").write_bytes(data[:cut])
        try:
            stopped_by.append(failed(verdicts(andorra("2017-01"), read(tmp_path / "cut.osm.pbf"))))
        except InvalidInput:
            stopped_by.append({"the reader"})
    assert all(stopped_by)
    assert stopped_by[-1] == {"restrictions-lost"}


def test_another_country_is_stopped_although_it_is_larger():
    other = read(real_data("osm/extracts/liechtenstein-2021-10-28.osm.pbf"))
    found = verdicts(other, andorra("2017-02"))
    assert found["length-lost"].value == 0
    assert found["roads-gone"].value == 100
