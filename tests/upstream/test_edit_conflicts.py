"""A JOSM save that upstream leaves behind, through `update` and `import`."""

import pytest

from graphium import errors
from tests.support.in_process import graphium
from tests.support.maps import save_opl
from tests.support.osm_samples import DEPOT, LAST_YEAR
from tests.support.servers import ADMIN


@pytest.fixture(scope="module")
def central(shared_site):
    return shared_site.central()


def town(version, name="Town"):
    """Way 11, which the depot's file changes, is at this version."""
    lines = "".join(f"{line.strip()}\n" for line in LAST_YEAR.strip().splitlines())
    return lines.replace("w11 v1", f"w11 v{version}").replace("w10 v1 T", f"w10 v2 Tname={name},")


def test_a_forced_conflict_stays_accepted_until_its_object_changes_again(
    central, mirror, graph, tmp_path
):
    client, depot = central.client, tmp_path / "depot.osm"
    depot.write_text(DEPOT)

    def update(day, *state):
        client.set_source(graph, mirror.offer("town.osm.pbf", town(*state), day), edits=[depot])
        return client.update(graph, activate=True, cache=tmp_path / "cache")

    assert update("03-01", 1).activated
    with pytest.raises(errors.Unprocessable, match=r"edit-conflict.*way/11 .* version 2"):
        update("03-02", 2)
    client.activate(graph, "2026-03-02", force=True)
    client.rollback(graph)
    client.delete(graph, "2026-03-02")

    assert update("03-03", 2, "Renamed").activated
    assert {each.get("name") for each in client.segments(graph)} == {None, "Renamed", "Ours"}
    with pytest.raises(errors.Unprocessable, match=r"way/11 .* version 3"):
        update("03-04", 3)


def test_a_first_version_is_checked_too(central, graph, tmp_path):
    base = save_opl(tmp_path / "town.pbf", town(5))
    edits = save_opl(tmp_path / "ours.osc", "w11 v2 Thighway=residential,name=Ours Nn3,n4")
    names = ["--graph", graph, "--version", "v1"]
    login = {"URL": central.url, "USER": ADMIN[0], "PASSWORD": ADMIN[1]}
    result = graphium("import", base, "--edits", edits, *names, **login)
    assert "would need --force" in result.stdout, result.stderr
    assert "Ours" in [each.get("name") for each in central.client.segments(graph, "v1")]
    with pytest.raises(errors.Unprocessable, match="way/11 has changed upstream, to version 5"):
        central.client.activate(graph, "v1")
