"""Local copies of a source, from a file's URL or a replication feed."""

import base64
import hashlib

import osmium
import pytest
from pydantic import ValidationError

from graphium import errors
from graphium.upstream.fetching import fetching
from graphium.upstream.source import Source
from graphium.util.progress import silent
from tests.support.fetched import whole_graph

BASE_URL = "osmosis_replication_base_url"
NODES = "n1 v1 x9 y47\nn2 v1 x9.001 y47\nn3 v1 x9.002 y47\n"
TOWN = NODES + "w1 v1 Thighway=primary,name=Old Nn1,n2\nw2 v1 Thighway=primary,name=Side Nn2,n3\n"


def renamed(version, name):
    return f"w1 v{version} Thighway=primary,name={name} Nn1,n2"


@pytest.fixture
def fetch(tmp_path):
    def fetch(file, **source):
        with fetching(Source(file=file, **source), tmp_path / "cache", silent) as fetched:
            return fetched

    return fetch


def names(fetched):
    return whole_graph(fetched)[0]["name"].to_pylist()


def test_a_file_is_downloaded_only_when_it_is_newer_and_counts_only_when_it_differs(mirror, fetch):
    url = mirror.offer("town.osm.pbf", TOWN)
    first, second = fetch(url), fetch(url)
    assert [status for _, status in mirror.served] == [200, 404, 304]  # 404: no .md5
    assert names(second) == ["Old", "Side"]

    mirror.offer("town.osm.pbf", TOWN)
    assert first.fingerprint == second.fingerprint == fetch(url).fingerprint
    assert fetch(url, highway_types=["primary"]).fingerprint != first.fingerprint
    mirror.offer("town.osm.pbf", TOWN.replace("Old", "New"))
    assert fetch(url).fingerprint != first.fingerprint
    assert names(fetch(url)) == ["New", "Side"]


@pytest.mark.parametrize("header", [{"sequence": 1}, {"time": "03-01"}, {}])
def test_a_feed_goes_on_from_where_the_file_is(mirror, fetch, tmp_path, header):
    dated = TOWN.replace("w2 v1", "w2 v1 t2026-03-01T00:00:00Z")
    url, feed = mirror.offer("town.osm.pbf", dated, **header), f"{mirror.url}/feed"
    mirror.change(0, "02-01", renamed(8, "Stale"))
    mirror.change(1, "03-01", renamed(9, "Stale"))
    start = fetch(url, feed=feed)
    assert names(start) == ["Old", "Side"]

    mirror.change(2, "03-02", renamed(2, "Second"))
    mirror.change(3, "03-03", renamed(3, "Third") + "\nw2 v2 dD")
    mirror.served.clear()
    later = fetch(url, feed=feed + "/state.txt")
    assert (names(later), f"{later.time:%m-%d}") == (["Third"], "03-03")
    assert all(path.startswith("/feed/") for path, _ in mirror.served)
    assert start.fingerprint != later.fingerprint == fetch(url, feed=feed).fingerprint
    assert len(list((tmp_path / "cache").rglob("*.pbf"))) == 1


def test_a_file_in_capitals_has_its_time(mirror, fetch):
    mirror.offer("town.osm.pbf", TOWN, "03-01")
    path = (mirror.folder / "town.osm.pbf").rename(mirror.folder / "TOWN.OSM.PBF")
    assert f"{fetch(str(path)).time:%m-%d}" == "03-01"


def test_a_header_may_cover_the_world(mirror, fetch):
    url = mirror.offer("town.osm.pbf", TOWN, sequence=1, box=(-180, -90, 180, 90))
    mirror.change(2, "03-02", renamed(2, "New"))
    assert names(fetch(url, feed=f"{mirror.url}/feed")) == ["New", "Side"]


def test_a_worldwide_feed_adds_no_roads_outside_the_extract(mirror, fetch):
    url = mirror.offer("town.osm.pbf", TOWN, sequence=1, box=(8.9, 46.9, 9.1, 47.1))
    far = "n8 v1 x100 y5\nn9 v1 x100.001 y5\nw9 v1 Thighway=primary,name=Far Nn8,n9"
    mirror.change(2, "03-02", far)
    assert names(fetch(url, feed=f"{mirror.url}/feed")) == ["Old", "Side"]


def test_a_broken_feed_is_an_error_and_never_taken_for_no_news(mirror, fetch):
    url, feed = mirror.offer("town.osm.pbf", TOWN, sequence=1), f"{mirror.url}/feed"
    with pytest.raises(errors.Unreachable, match=r"state\.txt answered 404"):
        fetch(url, feed=feed)
    (mirror.folder / "feed").mkdir()
    (mirror.folder / "feed" / "state.txt").write_bytes("<p>Später</p>".encode("latin-1"))
    with pytest.raises(errors.Unreachable, match="not the state of a replication feed"):
        fetch(url, feed=feed)

    mirror.change(3, "03-03", renamed(3, "Third"))
    with pytest.raises(errors.Unreachable, match=r"cannot get change 2 .* 404.* newer file"):
        fetch(url, feed=feed)
    mirror.change(2, "03-02", b"")
    with pytest.raises(errors.Unreachable, match=r"cannot get change 2 .* was empty$"):
        fetch(url, feed=feed)

    second = mirror.change(2, "03-02", "w2 v2 dD")
    whole = second.read_bytes()
    mirror.change(3, "03-03", whole[:-20])
    with pytest.raises(errors.InvalidInput, match="change 3 from"):
        fetch(url, feed=feed)

    mirror.change(3, "03-03", renamed(3, "Third"))
    assert names(fetch(url, feed=feed)) == ["Third"]
    mirror.change(1, "04-01", renamed(4, "Again"))
    with pytest.raises(errors.Unreachable, match="renumbered"):
        fetch(url, feed=feed)


@pytest.mark.parametrize(
    ("name", "opl", "cause"),
    [
        ("town.osm.pbf", TOWN, "does not reach back to 2026-01-01"),
        ("town.osm.pbf", TOWN + "n4 v1 x9 y47\n", "only to a sorted file"),
        ("town.osm", TOWN, "starts from a PBF"),
    ],
)
def test_a_file_that_a_feed_cannot_continue_is_refused(mirror, fetch, name, opl, cause):
    mirror.change(5, "03-05", renamed(2, "New"))
    with pytest.raises(errors.InvalidInput, match=cause):
        fetch(mirror.offer(name, opl, time="01-01"), feed=f"{mirror.url}/feed")


def test_a_secret_is_sent_but_neither_kept_nor_shown(mirror, fetch, monkeypatch, caplog):
    caplog.set_level("DEBUG")
    secret = "s3cr/t@1€"
    guarded = mirror.url.replace("//", "//me:{secret}@")
    mirror.offer("town.osm.pbf", TOWN, sequence=1)
    mirror.change(2, "03-02", renamed(2, "New"))
    source = {"file": f"{guarded}/town.osm.pbf", "feed": f"{guarded}/feed"}
    with pytest.raises(errors.InvalidInput, match="GRAPHIUM_SOURCE_SECRET"):
        fetch(**source)

    monkeypatch.setenv("GRAPHIUM_SOURCE_SECRET", secret)
    fetched = fetch(**source)
    assert mirror.logins == {"Basic " + base64.b64encode(f"me:{secret}".encode()).decode()}
    assert "s3cr" not in caplog.text
    assert names(fetched) == ["New", "Side"]
    with pytest.raises(errors.Unreachable, match="404") as error:
        fetch(f"{guarded}/gone.pbf?token={{secret}}")
    assert "s3cr" not in str(error.value)


@pytest.mark.parametrize("written", ["{secret}", "s3cr3t"])
def test_a_token_in_a_path_is_in_no_log_error_or_file(mirror, fetch, monkeypatch, caplog, written):
    caplog.set_level("DEBUG")
    monkeypatch.setenv("GRAPHIUM_SOURCE_SECRET", "s3cr3t")
    (mirror.folder / "s3cr3t").symlink_to(mirror.folder)
    mirror.offer("town.osm.pbf", TOWN, "03-01")
    mirror.change(1, "03-01", "")
    mirror.change(2, "03-02", renamed(2, "New"))
    home = f"{mirror.url}/{written}"
    fetched = fetch(f"{home}/town.osm.pbf", feed=f"{home}/feed", keep_source=True)
    assert names(fetched) == ["New", "Side"]
    assert "s3cr3t" not in osmium.io.Reader(fetched.inputs[0]).header().get(BASE_URL)

    mirror.change(4, "03-04", "")
    for file, feed in [("town.osm.pbf", f"{home}/feed"), ("town.osm.pbf", home), ("no.pbf", None)]:
        with pytest.raises(errors.Unreachable) as error:
            fetch(f"{home}/{file}", feed=feed)
        assert "s3cr3t" not in str(error.value) + caplog.text


def test_a_secret_is_not_in_the_name_of_a_file(mirror, fetch, monkeypatch):
    monkeypatch.setenv("GRAPHIUM_SOURCE_SECRET", "s3cr3t")
    mirror.offer("s3cr3t.osm.pbf", TOWN)
    assert fetch(mirror.url + "/{secret}.osm.pbf").inputs[0].name == "secret.osm.pbf"


@pytest.mark.parametrize("line", ["{}  town.osm.pbf\n", "{}", "MD5 (town.osm.pbf) = {}\r\n"])
def test_a_download_must_match_the_md5_beside_it(mirror, fetch, line):
    url, checksum = mirror.offer("town.osm.pbf", TOWN), mirror.folder / "town.osm.pbf.md5"
    checksum.write_text(line.format(hashlib.md5(b"another").hexdigest()))
    with pytest.raises(errors.Unreachable, match=r"does not match the \.md5"):
        fetch(url)
    right = hashlib.md5((mirror.folder / "town.osm.pbf").read_bytes())
    checksum.write_text(line.format(right.hexdigest().upper()))
    assert names(fetch(url)) == ["Old", "Side"]


@pytest.mark.parametrize("layers", [1, 2])
def test_a_gz_file_may_come_with_a_content_encoding(mirror, fetch, layers):
    mirror.gzip_layers = layers
    (copy,) = fetch(mirror.offer("town.osm.gz", TOWN)).inputs
    assert copy.read_bytes() == (mirror.folder / "town.osm.gz").read_bytes()
    url = mirror.offer("town.osm.pbf", TOWN, sequence=1)
    mirror.change(2, "03-02", renamed(2, "New"))
    assert names(fetch(url, feed=f"{mirror.url}/feed")) == ["New", "Side"]


@pytest.mark.parametrize(
    "file",
    ["https://me:pw@x.example/a.pbf", "https://{secret}.example/a.pbf", "a.pbf", "http://"],
)
def test_a_source_that_would_expose_a_secret_or_lead_nowhere_is_refused(file):
    with pytest.raises(ValidationError):
        Source(file=file)


def test_two_updates_of_one_graph_do_not_overlap(mirror, fetch, tmp_path):
    url = mirror.offer("town.osm.pbf", TOWN)
    with (
        fetching(Source(file=url), tmp_path / "cache", silent),
        pytest.raises(errors.Conflict, match="still running"),
    ):
        fetch(url)


def test_a_kept_source_keeps_the_box_of_its_header(mirror, fetch):
    url = mirror.offer("town.osm.pbf", TOWN, sequence=1, box=(8.5, 46.5, 9.5, 47.5))
    mirror.change(2, "03-02", renamed(2, "New"))
    (file,) = fetch(url, feed=f"{mirror.url}/feed", keep_source=True).inputs
    with osmium.io.Reader(file) as reader:
        box = reader.header().box()
    assert (file.name, box.bottom_left.lon, box.top_right.lat) == ("2.osm.pbf", 8.5, 47.5)


def test_a_damaged_map_store_is_logged(mirror, fetch, caplog):
    url = mirror.offer("town.osm.pbf", TOWN)
    names(fetched := fetch(url))
    assert "map store" not in caplog.text
    for each in fetched.store.folder.glob("file-*/*"):
        each.unlink()
    assert names(fetch(url)) == ["Old", "Side"]
    assert "map store is damaged" in caplog.text


def test_bounds_without_roads_are_explained(mirror, fetch):
    url = mirror.offer("town.osm.pbf", TOWN, sequence=1)
    mirror.change(1, "03-02", renamed(1, "Old"))
    with pytest.raises(errors.InvalidInput, match=r"in the source\. A box is west,south"):
        names(fetch(url, feed=f"{mirror.url}/feed", bounds="46,8,48,10"))
