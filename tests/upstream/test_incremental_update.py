"""What `update` makes on a central, change by change, equals an import of the whole map."""

from itertools import pairwise

import osmium
import pytest

from graphium import errors
from graphium.graph.geometry.area import parse_area
from graphium.store.parts import write_part
from graphium.upstream import feeds
from tests.support.edited_maps import EditedMap
from tests.support.maps import read_graph, save_opl
from tests.support.needs import real_data

TOWN = """
n1 v1 x9 y47\nn2 v1 x9.001 y47\nn3 v1 x9.002 y47
w1 v1 Thighway=primary Nn1,n2\nw2 v1 Thighway=path Nn2,n3
""".lstrip()


class Following:
    """A graph whose source has a feed."""

    def __init__(self, client, graph, mirror, folder):
        self.client, self.graph, self.mirror, self.folder = client, graph, mirror, folder
        self.start, self.version, self._sequence = mirror.folder / "start.osm.pbf", None, 0

    def begin(self, file):
        header = osmium.io.Header()
        header.set("osmosis_replication_timestamp", "2026-01-01T00:00:00Z")
        with osmium.SimpleWriter(self.start, header=header) as writer:
            osmium.apply(file, writer)
        self.mirror.change(0, "01-01", "")
        self.set_source()

    def set_source(self, **options):
        self.client.set_source(self.graph, self.start, feed=f"{self.mirror.url}/feed", **options)

    def run(self, change=None, **options):
        """Return what was done, and whether only the changes were converted."""
        if change is not None:
            self._sequence += 1
            self.mirror.change(self._sequence, "01-02", change, hour=self._sequence)
        steps = set()
        done = self.client.update(
            self.graph,
            cache=self.folder / "cache",
            progress=lambda step, _: steps.add(step),
            **options,
        )
        return done, "writing segments" not in steps

    def update(self, change=None):
        """Return whether only the changes were converted."""
        done, is_cheap = self.run(change)
        assert done.imported
        self.version = done.version
        return is_cheap

    def has(self, *paths, **options):
        table, findings = read_graph(*paths, **options)
        assert self.client.report(self.graph, self.version).findings == findings
        expected = write_part(table.to_batches(), self.folder / "whole.parquet")
        return self.client.digest(self.graph, self.version).digest == expected.digest


@pytest.fixture(scope="module")
def central(shared_site):
    return shared_site.central()


@pytest.fixture(scope="module")
def client(central):
    return central.client


@pytest.fixture
def following(client, graph, mirror, tmp_path):
    return Following(client, graph, mirror, tmp_path)


@pytest.mark.parametrize("seed", range(2))
def test_a_feed_and_private_edits_at_random(following, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(feeds, "SMALL_LOG_BYTES", 0)
    monkeypatch.setattr(feeds, "LOG_SHARE", 0.4)
    town, options, bounds = EditedMap(seed, size=14), {}, {}
    if seed:
        options = {"bounds": town.box(0.7), "highway_types": ["residential", "primary"]}
        bounds = {"bounds": parse_area(options["bounds"])}
    following.begin(town.write(tmp_path / "now.osm.pbf"))
    following.client.set_thresholds(following.graph, edit_conflict=None)
    copies = set()
    for hour in range(1, 9):
        town.edit(8)
        town.edit(hour % 2 * 3, private=True)
        edits = [town.write_private(tmp_path / "own.osc")] if hour != 5 else []
        following.set_source(edits=edits, **options)
        change = town.write_changes(tmp_path / "hour.osc.gz").read_bytes()
        assert following.update(change) == (hour > 1)
        now = town.write(tmp_path / "now.osm.pbf")
        assert following.has(now, *edits, edits_count=len(edits), **options | bounds), hour
        copies.update(tmp_path.glob("cache/*/*/*.pbf"))
        assert len(list(tmp_path.glob("cache/*/map/*"))) <= 5
    assert 1 < len(copies) < 5


def objects_in(path, scratch):
    with osmium.SimpleWriter(scratch, overwrite=True) as writer:
        osmium.apply(path, writer)
    return {line.partition(" ")[0]: line for line in scratch.read_text().splitlines()}


def change_between(old, new):
    """As in an extract's feed, a deletion repeats the version that it deletes."""
    gone = (" ".join([*old[name].split()[:2], "dD"]) for name in old.keys() - new.keys())
    return "\n".join([*gone, *(line for name, line in new.items() if line != old.get(name))])


def test_twelve_months_of_andorra(following, tmp_path):
    months = [*(f"2016-{month:02}" for month in range(2, 13)), "2017-01", "2017-02"]
    maps = [real_data(f"osm/series/andorra-{month}-01.osm.pbf") for month in months]
    following.begin(maps[0])
    following.update()
    states = pairwise(objects_in(each, tmp_path / "map.opl") for each in maps)
    for now, (old, new) in zip(maps[1:], states, strict=True):
        assert following.update(change_between(old, new)), now.name
        assert following.has(now), now.name


def test_all_is_sent_if_the_central_has_lost_the_last_version(central, following, tmp_path):
    following.begin(save_opl(tmp_path / "town.osm", TOWN))
    following.update()
    assert following.update("w2 v2 dD")
    following.client.delete(following.graph, following.version)
    assert not following.update("n1 v2 x8.9995 y47")
    now = TOWN.replace("x9 ", "x8.9995 ").partition("w2")[0]
    assert following.has(save_opl(tmp_path / "town.osm", now))
    assert "A job failed" not in central.log.read_text()


def test_a_change_that_leaves_no_road_is_refused(following, tmp_path):
    following.begin(save_opl(tmp_path / "town.osm", TOWN))
    following.update()
    with pytest.raises(errors.InvalidInput, match=r"no (roads|segments)"):
        following.update("w1 v2 dD\nw2 v2 dD")
    assert len(following.client.versions(following.graph)) == 1
    assert following.update("w1 v3 Thighway=primary,name=Back Nn1,n2")


NO_ROAD = "n9 v1 Tamenity=bench x9.001 y47"


def named(version, name):
    return f"w1 v{version} Thighway=primary,name={name} Nn1,n2"


@pytest.fixture
def activated(following, tmp_path):
    """Start on the town, and return a function that tells a run's version and what it did."""

    def run(change=None, is_cheap=True):
        done, was_cheap = following.run(change, activate=True)
        assert was_cheap == is_cheap
        return done.version, done.held_back or done.imported

    following.begin(save_opl(tmp_path / "town.osm", TOWN))
    assert run(is_cheap=False) == ("2026-01-01", True)
    return run


def test_the_same_rows_make_no_version_and_undo_no_rollback(client, graph, following, activated):
    assert activated(NO_ROAD) == activated() == ("2026-01-01", False)
    assert activated(named(2, "Bad")) == ("2026-01-02", True)
    client.rollback(graph)
    assert "rolled back to" in activated(NO_ROAD)[1]
    assert activated("w1 v3 Thighway=primary Nn1,n2") == ("2026-01-01", False)
    client.delete(graph, "2026-01-02")
    deleted = ("2026-01-02", "it was deleted")
    assert activated(named(4, "Bad")) == activated(NO_ROAD) == deleted
    following.set_source(keep_source=True)
    assert activated(NO_ROAD) == deleted
    assert list(client.fleet(graph).states) == ["2026-01-01"]


def test_bounds_that_are_set_back_make_no_version(client, graph, following, activated):
    following.set_source(bounds="8.9,46.9,9.0005,47.1")
    for change in (None, NO_ROAD):
        with pytest.raises(errors.Unprocessable, match="length-lost"):
            activated(change)
    following.set_source()
    assert activated(is_cheap=False) == activated() == ("2026-01-01", False)
    fleet = client.fleet(graph)
    assert (len(fleet.states), fleet.held_back) == (2, [])
