"""Today's central with the released satellite, and with versions that the release built.

The archive of the code is `git archive 9697ac4 graphium satellite_server | xz`.
"""

import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

import graphium
from graphium.errors import RolloutFailed
from graphium.graph.schema import SCHEMA
from graphium.store.delta import apply_delta, write_delta
from graphium.store.parts import write_part
from graphium.store.unpacked import unpack
from tests.checks.judged import failed, verdicts
from tests.support.postgis import reader_of
from tests.support.servers import ADMIN, eventually
from tests.support.signed_town import SIGNED_TOWN, with_nodes

LOWERED = with_nodes(SIGNED_TOWN, h="maxheight=1.5")
POINTS = [SIGNED_TOWN.locations[node] for node in "AD"]

_UPDATE = """
import sys
from graphium import Client

Client(*sys.argv[1:4]).update(sys.argv[4], cache=sys.argv[5])
"""

_APPLY_DELTAS = """
import sys
from pathlib import Path
from graphium.store.delta import apply_delta

for number, digest in enumerate(sys.argv[2:]):
    old, delta, *new = (Path(sys.argv[1], f"{number}.{end}") for end in ("arrow", "delta", 1, 2))
    print(apply_delta(old, delta, digest, *new).digest)
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """The command that runs Python with the released code in place of today's."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("9697ac4-code.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(folder)
    return ["env", f"--chdir={folder}", f"PYTHONPATH={folder}", sys.executable]


@pytest.fixture(scope="module")
def released_graph(python, tmp_path_factory):
    """The file that the release makes of the town."""
    source = SIGNED_TOWN.write(tmp_path_factory.mktemp("town") / "town.osm")
    graph = source.with_suffix(".parquet")
    subprocess.run([*python, "-m", "graphium.cli", "convert", source, graph], check=True)
    assert graphium.read(graph).schema == SCHEMA
    return graph


def test_the_first_import_under_todays_rules_keeps_ids_and_passes_the_checks(released_graph):
    old, new = graphium.read(released_graph), SIGNED_TOWN.graph()
    assert set(new["id"].to_pylist()) - set(old["id"].to_pylist()) == {
        SIGNED_TOWN.segment(name)["id"]
        for name in ("DP", "Bh", "hCg")  # a pier, and a height limit
    }
    routes = [{"name": mode, "points": POINTS, "mode": mode} for mode in ("car", "truck")]
    assert failed(verdicts(old, new, routes)) == set()

    closed = replace(SIGNED_TOWN, ways=SIGNED_TOWN.ways | {"DG": "access=no"})
    assert "network-closed" in failed(verdicts(old, closed.graph()))


def test_an_update_goes_on_in_the_folder_that_the_release_has_left(
    site, python, mirror, graph, tmp_path
):
    client, cache = site.central().client, tmp_path / "cache"
    town = "n1 v1 x9 y47\nn2 v1 x9.001 y47\nw1 v1 Thighway=primary Nn1,n2\n"
    client.set_source(graph, mirror.offer("a.osm.pbf", town, sequence=1), feed=f"{mirror.url}/feed")
    mirror.change(2, "03-01", "w1 v2 Thighway=primary,name=New Nn1,n2")
    subprocess.run([*python, "-c", _UPDATE, client.url, *ADMIN, graph, cache], check=True)
    assert not client.update(graph, cache=cache).imported

    mirror.served.clear()
    mirror.change(3, "03-02", "n2 v2 x9.002 y47")
    (segment,) = client.segments(graph, client.update(graph, cache=cache).version)
    assert (segment["name"], "9.002" in segment["geometry"]) == ("New", True)
    assert [path for path, _ in mirror.served if "state" not in path] == [
        "/feed/000/000/003.osc.gz"
    ]


def test_both_releases_apply_deltas_to_from_and_between_todays_versions(
    python, released_graph, tmp_path
):
    old = graphium.read(released_graph)
    digests = []
    for number, table in enumerate([old, SIGNED_TOWN.graph(), LOWERED.graph(), old]):
        digests.append(write_part(table.to_batches(), tmp_path / "part").digest)
        unpack(tmp_path / "part", digests[-1], tmp_path / f"{number}.arrow")
    assert len(set(digests)) == 3

    for number, digest in enumerate(digests[1:]):
        base, delta = tmp_path / f"{number}.arrow", tmp_path / f"{number}.delta"
        write_delta(base, tmp_path / f"{number + 1}.arrow", delta)
        assert apply_delta(base, delta, digest, tmp_path / "a", tmp_path / "b").digest == digest
    command = [*python, "-c", _APPLY_DELTAS, tmp_path, *digests[1:]]
    assert subprocess.check_output(command, text=True).split() == digests[1:]


def test_a_released_satellite_serves_todays_versions_by_the_columns_that_it_knows(
    site, python, released_graph, postgis, graph, tmp_path
):
    command = [*python, "-m", "satellite_server"]
    satellite = site.server("satellite", "north", command=command, postgis_url=postgis).launch()
    central = site.central()
    central.client.import_version(released_graph, graph, "v1")
    central.client.activate(graph, "v1")
    satellite.wait_until_up().subscribe(graph, central)
    eventually(lambda: satellite.current(graph) == "v1")

    for version, town in ("v2", SIGNED_TOWN), ("v3", LOWERED):
        central.client.import_version(town.write(tmp_path / "town.osm"), graph, version)
        central.client.activate(graph, version)
        eventually(lambda version=version: satellite.current(graph) == version)
        assert satellite.client.segments(graph) == [
            {name: segment[name] for name in segment.keys() - {"nodeTags", "turnRestrictions"}}
            for segment in central.client.segments(graph)
        ]
    with reader_of(postgis, graph) as reader:
        assert reader.execute("SELECT count(*) FROM segments").fetchone() == (len(town.segments),)
    (group,) = central.client.fleet(graph).groups
    assert [member.needs_upgrade for member in group.members] == [True]


def test_a_released_satellite_takes_new_imports_and_a_patch_only_after_its_upgrade(
    site, python, towns, graph
):
    satellite = site.server("satellite", "elder", command=[*python, "-m", "satellite_server"])
    satellite.launch()
    central = site.central()
    for version in ("v1", "v2"):
        central.client.import_version(towns[version], graph, version)
    central.client.activate(graph, "v1")
    satellite.wait_until_up().subscribe(graph, central)
    eventually(lambda: satellite.current(graph) == "v1")

    with pytest.raises(RolloutFailed, match=r"elder.*needs an upgrade"):
        central.client.publish(graph, "v2")
    with pytest.raises(RolloutFailed, match=r"elder.*needs an upgrade"):
        central.client.activate(graph, "v2")
    eventually(lambda: central.client.fleet(graph).groups[0].members[0].up_to_date)
    assert "Needs an upgrade: elder" in central.cli("status", graph).stdout
    assert satellite.client.segments(graph) == [
        {name: segment[name] for name in segment.keys() - {"nodeTags", "turnRestrictions"}}
        for segment in central.client.segments(graph, "v1")
    ]
    assert satellite.read(graph, "v2").status_code == 404

    central.client.import_version(towns["v2"], graph, "v2-whole")
    central.client.activate(graph, "v2-whole")
    eventually(lambda: satellite.current(graph) == "v2-whole")
    assert [each["id"] for each in satellite.client.segments(graph)] == [
        each["id"] for each in central.client.segments(graph, "v2")
    ]

    satellite.stop()
    satellite.command = [sys.executable, "-m", "satellite_server"]
    satellite.options["routing_modes"] = "none"
    satellite.start()
    eventually(lambda: central.client.fleet(graph).states["v2"] == "SYNCHRONIZED")
    central.client.activate(graph, "v2")
    assert satellite.client.segments(graph) == central.client.segments(graph, "v2")
    assert satellite.log.read_text().count("Took a full file") == 1
