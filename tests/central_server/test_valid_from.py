"""When a version begins, if its import does not say."""

import gzip
import time

import osmium
import pytest

from graphium.osm.input.headers import data_time
from tests.support.maps import Map

TOWN = Map("A---B", {"AB": ""})
AUGUST, AUGUST_MS = "2016-08-01T20:00:00Z", 1_470_081_600_000


def dated(path, stated):
    header, plain = osmium.io.Header(), TOWN.write(path.with_name("plain.osm"))
    header.set("osmosis_replication_timestamp", stated)
    with osmium.SimpleWriter(path, header=header) as writer:
        for each in osmium.FileProcessor(plain):
            writer.add(each)
    return path


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (f'<osm version="0.6" timestamp="{AUGUST}">', AUGUST_MS),
        ("<osm\n timestamp='2016-08-01T20\\:00\\:00Z' version='0.6'>", AUGUST_MS),
        (f'<osm version="0.6"><note>x</note><meta osm_base="{AUGUST}"/>', AUGUST_MS),
        (f'<osm version="0.6"><node id="1" timestamp="{AUGUST}"/>', None),
        ('<osm timestamp="soon">', None),
        ('<osm timestamp="2999-01-01T00:00:00Z">', None),
        ('<osm timestamp="1970-01-01T00:00:01Z">', None),
    ],
)
def test_the_headers_of_xml(start, expected, tmp_path):
    plain, packed = tmp_path / "a.OSM", tmp_path / "a.osm.gz"
    plain.write_text(start)
    packed.write_bytes(gzip.compress(start.encode()))
    assert data_time([plain]) == data_time([packed]) == expected


def test_a_version_begins_at_the_date_of_its_file(site, tmp_path):
    central, file = site.central(), dated(tmp_path / "august.osm.pbf", AUGUST)
    change = tmp_path / "change.osc"
    change.write_text('<osmChange version="0.6"/>')

    def begin(version, *inputs, **options):
        return central.client.import_version(inputs, "osm", version, **options).valid_from

    assert begin("v1", file) == begin("v1", file, overwrite=True) == AUGUST_MS
    assert begin("v2", file, change, edits_count=1) == AUGUST_MS + 1
    assert begin("v3", file, valid_from=5) == 5
    before = time.time() * 1000 - 1
    assert begin("v4", file, change) > before
    assert begin("v5", tmp_path / "plain.osm") > before

    for version in ("v1", "v2"):
        central.client.activate("osm", version)
    update = central.http.get("metadata/graphs/osm/checkupdate?lastImportedVersion=v1")
    assert update.json() == {"update": "v2"}
    assert central.client.metadata("osm", "v1").valid_to == AUGUST_MS + 1
