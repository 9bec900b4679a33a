"""What `update` converts from its map store equals a full conversion of the files."""

import os
import random
import shutil

import osmium
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from graphium import errors
from graphium.graph.geometry.area import parse_area
from graphium.upstream import converting, map_store
from graphium.upstream.converting import Conversion
from graphium.upstream.fetching import fetching
from graphium.upstream.source import Source
from graphium.util.progress import silent
from tests.support.edited_maps import EditedMap
from tests.support.fetched import rows_in
from tests.support.maps import read_graph, save_opl
from tests.support.needs import real_data

NODES = "n1 v3 x9 y47\nn2 v3 x9.001 y47\nn3 v3 x9.002 y47\n"
TOWN = NODES + "w1 v3 Thighway=primary Nn1,n2\nw2 v3 Thighway=path Nn2,n3\nw3 v3 Nn1,n3\n"
FAR = "n8 v1 x100 y5\nn9 v1 x100.001 y5\nw9 v1 Thighway=primary Nn8,n9\n"


class Follower:
    """Keeps a graph up to date with what `update` would upload."""

    def __init__(self, cache):
        self.cache, self.graph, self.findings = cache, None, None
        self._graphs = []

    def update(self, file, **options):
        """Return how many rows were changed or removed, or None if all were converted."""
        source = Source(file=str(file), **options)
        with fetching(source, self.cache, silent) as self.fetched:
            conversion = Conversion(self.fetched, silent)
            converted = conversion.changes() or conversion.whole()
            rows, self.findings = rows_in(converted), conversion.findings(converted)
            conversion.record(converted, str(len(self._graphs)))
        gone = pa.array([*converted.removed.tolist(), *rows["id"].to_pylist()], pa.int64())
        before = self._graphs[int(converted.against)] if converted.against else rows[:0]
        kept = before.filter(~pc.field("id").isin(gone))
        self.graph = pa.concat_tables([kept, rows]).sort_by("id")
        self._graphs.append(self.graph)
        return len(gone) if converted.against else None

    def has(self, *paths, **options):
        expected, findings = read_graph(*paths, **options)
        assert self.findings == findings
        return self.graph.equals(expected)

    def files(self, pattern="*"):
        return sorted(each for each in self.cache.rglob(pattern) if each.is_file())


@pytest.fixture
def follower(tmp_path):
    return Follower(tmp_path / "cache")


@pytest.fixture
def town(mirror, follower):
    """Return a function that adds a change to the feed of `TOWN` and follows it."""
    url, sequences = mirror.offer("town.osm.pbf", TOWN, sequence=1), iter(range(1, 99))

    def change(opl, **options):
        mirror.change(next(sequences), "03-01", opl)
        return follower.update(url, feed=f"{mirror.url}/feed", **options)

    assert change("") is None
    return change


def shapes(follower):
    rows = follower.graph.to_pylist()
    return {row["way_id"]: [lon / 1e7 for lon in row["lons"]] for row in rows}


@pytest.mark.parametrize("name", ["town.osm.pbf", "town.osm.gz"])
def test_a_file_that_changes_gives_only_the_rows_that_do(follower, tmp_path, name):
    town = EditedMap(5, size=14)
    assert follower.update(town.write(tmp_path / name)) is None
    for _ in range(2):
        town.edit(5)
        assert 0 < follower.update(town.write(tmp_path / name)) < len(follower.graph) / 2
        assert follower.has(tmp_path / name)


@pytest.mark.parametrize(
    ("opl", "format"),
    [
        (TOWN, "pbf"),
        (TOWN, "pbf,pbf_dense_nodes=false"),
        (TOWN, "pbf,pbf_compression=none"),
        (TOWN, "xml"),
        ("\n".join(reversed(TOWN.splitlines())), "pbf"),
        ("n-1 v1 x9 y47\n" + TOWN, "pbf"),
        ("n-1 v1 x9 y46.99\n" + TOWN + "w4 v1 Thighway=path Nn-1,n1", "pbf"),
        (TOWN.replace("n3", f"n{2**35 + 1}").replace("n2 v3", "n2 v300 Tbarrier=gate"), "pbf"),
        (
            NODES + "w1 v3 Thighway=path Nn1x9y47,n2x9.001y47,n7x9.1y47",
            "xml,locations_on_ways=true",
        ),
    ],
)
def test_every_layout_of_a_file_gives_its_graph_and_its_versions(follower, tmp_path, opl, format):
    file = save_opl(tmp_path / ("town.pbf" if "pbf" in format else "town.osm"), opl, format)
    edits = save_opl(tmp_path / "own.osc", "n2 v2 x9.0015 y47")
    follower.update(file, edits=[str(edits)])
    assert follower.has(file, edits, edits_count=1)
    conflicts = [each.examples for each in follower.findings if "conflict" in each.reason]
    assert conflicts == [[f"node/2 has changed upstream, to version {300 if 'v300' in opl else 3}"]]


def test_edits_may_place_nodes_through_their_ways(follower, tmp_path):
    file = save_opl(tmp_path / "town.pbf", TOWN.replace("n2 v3", "n2 v3 Tbarrier=gate"))
    follower.update(file)
    way = "w5 v1 Thighway=path Nn2x9.0015y47,n7x9.1y47"
    edits = save_opl(tmp_path / "own.osm", way, "xml,locations_on_ways=true")
    assert follower.update(file, edits=[str(edits)]) == 3
    assert follower.has(file, edits, edits_count=1)


def test_a_real_month_of_changes(mirror, follower):
    start, end = (real_data(f"osm/series/andorra-2017-0{month}-01.osm.pbf") for month in (1, 2))
    changes = real_data("osm/history/andorra-2017-01-01_to_2017-02-01.osc.gz")
    mirror.change(7, "2017-01-01", "")
    follower.update(start, feed=f"{mirror.url}/feed")
    mirror.change(8, "2017-02-01", changes.read_bytes())
    assert follower.update(start, feed=f"{mirror.url}/feed") > 0
    assert follower.has(end, bounds=parse_area(follower.fetched.bounds))


def test_the_file_is_written_only_if_it_is_to_be_kept(town, follower):
    before = [(each, each.stat().st_mtime_ns) for each in follower.files("*.pbf")]
    assert town("n1 v4 x8.9995 y47\nn4 v1 Tamenity=cafe x9 y47") == 1
    assert [(each, each.stat().st_mtime_ns) for each in follower.files("*.pbf")] == before

    assert town("w2 v4 dD", keep_source=True) == 2
    assert follower.has(*follower.fetched.inputs)
    objects = osmium.FileProcessor(follower.fetched.inputs[0])
    assert [dict(each.tags) for each in objects if each.id == 4] == [{"amenity": "cafe"}]


def test_an_outdated_change_does_not_apply(town, follower):
    assert town("n1 v2 x8.9 y47\nw1 v2 dD\nw3 v2 Thighway=path Nn1,n3") == 0
    assert town("w2 v3 dD") == 2  # an extract's feed repeats the version that it deletes


def test_an_object_may_return_to_an_extract_with_its_old_version(town, follower):
    town("w2 v4 dD")
    town("w2 v3 Thighway=path Nn2,n3")
    assert list(shapes(follower)) == [1, 2]
    assert town("", keep_source=True) == 0


def test_changes_that_one_run_takes_together_apply_in_their_order(mirror, follower):
    url, feed = mirror.offer("town.osm.pbf", TOWN, sequence=1), f"{mirror.url}/feed"
    road = "Thighway=path Nn1,n3"
    fates = {
        10: [f"v4 {road}", "v4 dD"],
        11: [f"v4 {road}", "v4 dD", f"v4 {road}"],
        12: [f"v4 {road}", "v5 dD", f"v4 {road}"],
        13: [f"v5 {road}", "v4 dD"],
        14: [f"v4 {road}", "v5 Tbuilding=yes Nn1,n3", f"v4 {road}"],
    }
    for step in range(3):
        ways = (f"w{way} {lines[step]}" for way, lines in fates.items() if step < len(lines))
        mirror.change(2 + step, "03-01", "\n".join([f"n3 v{4 + step} x9.0{step + 1} y47", *ways]))
    follower.update(url, feed=feed)
    assert list(shapes(follower)) == [1, 2, 11, 12, 13]
    assert shapes(follower)[2] == [9.001, 9.03]


def test_a_worldwide_feed_is_trimmed_as_its_file_would_be(town, follower):
    assert town(FAR + "r1 v1 Ttype=restriction Mw9@from") == 0
    assert not follower.findings
    assert not follower.files("*.opl")[0].read_bytes()
    town("n4 v1 x9.5 y47\nw4 v1 Thighway=path Nn3,n4\nw5 v1 Thighway=path Nn4,n8")
    assert shapes(follower) == {1: [9, 9.001], 2: [9.001, 9.002], 4: [9.002, 9.5]}
    town("n3 v4 x9.4 y47")
    assert shapes(follower) == {1: [9, 9.001], 2: [9.001, 9.4]}
    town("w2 v4 Thighway=path Nn3,n4")
    assert list(shapes(follower)) == [1]
    assert town("", keep_source=True) == 0


def test_any_file_of_the_cache_may_be_lost_or_damaged(town, follower, mirror, tmp_path):
    save_opl(mirror.folder / "own.osc", "w-1 Thighway=path Nn1,n3")
    edits = [f"{mirror.url}/own.osc"]
    town("n1 v4 x8.9995 y47", edits=edits)
    sound = shutil.copytree(follower.cache, tmp_path / "sound")
    files, chance = [each for each in follower.files() if each.stat().st_size], random.Random(1)
    others = [each for each in files if each.suffix != ".arrow" or each.parent.name == "map"]
    for file in {*others, *chance.sample(files, 6)}:
        shutil.rmtree(follower.cache)
        shutil.copytree(sound, follower.cache)
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 0x81
        file.write_bytes(content) if chance.random() < 0.7 else file.unlink()
        town("n3 v4 x9.003 y47", edits=edits)
        assert shapes(follower) == {-1: [8.9995, 9.003], 1: [8.9995, 9.001], 2: [9.001, 9.003]}


def test_other_rules_start_afresh_without_a_download(town, follower, mirror, monkeypatch):
    town("n1 v4 x8.9995 y47")
    monkeypatch.setattr(map_store, "rules", lambda: "of the next release")
    mirror.served.clear()
    assert town("w2 v4 dD") is None
    assert shapes(follower) == {1: [8.9995, 9.001]}
    assert [path for path, _ in mirror.served if "state" not in path] == [
        "/feed/000/000/003.osc.gz"
    ]
    assert len(list(follower.cache.glob("map/file-*"))) == 1


def test_other_options_or_a_large_change_convert_all(town, follower, monkeypatch):
    assert town("", highway_types=["path"]) is None
    assert list(shapes(follower)) == [2]
    monkeypatch.setattr(converting, "_FEW_WAYS", 1)
    assert town("n3 v4 x9.003 y47", highway_types=["path"]) == 1
    assert town("n2 v4 x9.0015 y47", highway_types=["path"]) is None


def test_a_run_may_end_before_any_change_to_the_cache(mirror, follower, tmp_path, monkeypatch):
    url, feed = mirror.offer("town.osm.pbf", TOWN, sequence=1), f"{mirror.url}/feed"
    edits = [str(save_opl(tmp_path / "own.osc", "w-1 Thighway=path Nn1,n3"))]
    left = {}

    def copying_first(change):
        def changing(*arguments, **options):
            state = tuple((each, each.stat().st_size) for each in follower.files())
            if state not in left:
                left[state] = shutil.copytree(follower.cache, tmp_path / f"left-{len(left)}")
            return change(*arguments, **options)

        return changing

    with monkeypatch.context() as patch:  # a first run, a logged change, and a merged one
        for name in ("replace", "unlink"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        for sequence, opl in enumerate(["", "n1 v4 x8.9995 y47", "w2 v4 dD"], start=1):
            mirror.change(sequence, "03-01", opl)
            follower.update(url, feed=feed, edits=edits, keep_source=sequence == 3)

    assert len(left) > 50
    for copy in random.Random(1).sample(list(left.values()), 20):
        follower.cache = copy
        follower.update(url, feed=feed, edits=edits)
        assert shapes(follower) == {-1: [8.9995, 9.002], 1: [8.9995, 9.001]}, copy.name
        assert len(list(copy.glob("map/*"))) <= 4, copy.name


@pytest.mark.parametrize(
    ("name", "opl", "cause"),
    [
        ("town.osc", TOWN, "town.osc is a change file"),
        ("town.pbf", NODES, "there are no roads in town.pbf"),
        ("town.pbf", "n1 v1 x9 y46\n" + TOWN, "several versions of node/1"),
    ],
)
def test_a_file_that_is_no_map_is_refused(follower, tmp_path, name, opl, cause):
    with pytest.raises(errors.InvalidInput, match=cause):
        follower.update(save_opl(tmp_path / name, opl))
