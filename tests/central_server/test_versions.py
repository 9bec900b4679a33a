"""States, metadata, deletion and retention on a central without subscribers."""

from contextlib import closing

import pytest

from graphium import errors
from graphium.catalog import tables
from graphium.catalog.database import Catalog
from graphium.store.files import open_files
from tests.support.maps import Map
from tests.support.servers import eventually


@pytest.fixture
def put(central, graph, towns):
    """Import v1 to v3, and return a function that PUTs to a version's metadata."""
    for version in ("v1", "v2", "v3"):
        central.client.import_version(towns[version], graph, version)
    return lambda path, **query: central.http.put(
        f"metadata/graphs/{graph}/versions/{path}", params=query
    )


def states(central, graph):
    return {each.version: each.state for each in central.client.versions(graph)}


def test_states_and_validity_follow_activations_and_rollbacks(central, graph, put):
    client = central.client
    assert central.current(graph) == 404
    with pytest.raises(errors.Conflict, match="no earlier version"):
        client.rollback(graph)

    assert put("v1/state/PUBLISH").json() == {"state": "SYNCHRONIZED"}
    assert put("v1/state/ACTIVE").json() == {"state": "ACTIVE"}
    assert put("v2/state/ACTIVE", segmentscount=7).status_code == 409
    assert put("v2/state/ACTIVE", segmentscount=2000).json() == {"state": "ACTIVE"}
    assert put("v2/state/ACTIVE").json() == {"state": "ACTIVE"}
    v1, v2, _ = client.versions(graph)
    assert states(central, graph) == {"v1": "ACTIVE", "v2": "ACTIVE", "v3": "INITIAL"}
    assert (central.current(graph), v1.valid_to, v2.valid_to) == ("v2", v2.valid_from, None)

    def valid(**span):
        reply = central.http.get(f"metadata/graphs/{graph}/versions", params=span)
        return [each["version"] for each in reply.json()]

    assert valid(startTimestamp=v2.valid_from + 1) == ["v2", "v3"]
    assert valid(endTimestamp=v1.valid_from) == ["v1"]

    rollback = f"graphs/{graph}/rollback?from=v2"
    assert central.http.post(rollback).json() == {"current": "v1"}
    assert central.http.post(rollback).status_code == 409
    assert states(central, graph) == {"v1": "ACTIVE", "v2": "SYNCHRONIZED", "v3": "INITIAL"}
    assert (central.current(graph), client.metadata(graph).valid_to) == ("v1", None)

    client.activate(graph, "v3")
    client.activate(graph, "v1")
    v1, _, v3 = client.versions(graph)
    assert (central.current(graph), v1.valid_to) == ("v1", None)
    assert v3.valid_to > v3.valid_from
    assert client.rollback(graph) == "v3"

    actions = [(each.account, each.action, each.version) for each in client.audit(graph, limit=2)]
    assert actions == [("admin", "commit rollback", "v3"), ("admin", "start rollback", "v3")]


def test_other_changes_are_refused_and_edits_are_checked(central, graph, put):
    for state in ("INITIAL", "SYNCHRONIZED", "ACTIVATING", "PUBLISH_FAILED"):
        reply = put(f"v1/state/{state}")
        assert (reply.status_code, "PUBLISH, ACTIVE or DELETED" in reply.text) == (409, True)
    assert put("v1/state/SLEEPING").status_code == 400
    assert put("v9/state/ACTIVE").status_code == 404
    assert put("v1/state/ACTIVE", groupname="nobody").status_code == 404
    assert set(states(central, graph).values()) == {"INITIAL"}

    assert put("v1/description/v1.2 of the <b>town</b>").status_code == 200
    assert put("v1/validFrom/1000").json() == {"validFrom": 1000}
    assert put("v1/validTo/999").status_code == 422
    assert put("v1/validTo/soon").status_code == 400
    assert put("v1/segmentsCount/1").status_code == 403
    edited = central.client.metadata(graph, "v1")
    assert (edited.description, edited.valid_from, edited.valid_to) == (
        "v1.2 of the <b>town</b>",
        1000,
        None,
    )
    route = f"metadata/graphs/{graph}/versions/v1"
    assert central.http.delete(f"{route}/description").json() == {"description": None}
    assert central.http.get(f"{route}/description").json() == {"description": "null"}
    assert central.http.get(f"{route}/validFrom/").json() == {"validFrom": "1000"}


def test_deleting_frees_the_files_that_nothing_else_names(central, graph, tmp_path):
    client = central.client
    for version, name in [("v1", "Old"), ("twin", "Old"), ("v2", "New")]:
        road = Map("A-B", ways={"AB": {"name": f"{name} {graph}"}}).write(tmp_path / "road.osm")
        client.import_version(road, graph, version)
    client.activate(graph, "v1")
    client.activate(graph, "v2")
    plan = central.http.get(f"graphs/{graph}/preview?groupname=any&protocol=2").json()
    sha256 = plan["keep"]["v1"]["manifest"]["parts"]["segments"]["sha256"]

    def is_stored():
        folder = central.data if "storage_url" not in central.options else tmp_path / "probe"
        files = open_files(folder, central.options.get("storage_url"))
        (tmp_path / "probe" / "cache" / sha256).unlink(missing_ok=True)
        try:
            return files.fetch(sha256).exists()
        except errors.Corrupt:
            return False

    with pytest.raises(errors.Conflict, match="is current"):
        client.delete(graph, "v2")
    client.delete(graph, "v1")
    assert client.segments(graph, "v1") == []
    with pytest.raises(errors.Conflict, match="deleted"):
        client.activate(graph, "v1")
    eventually(lambda: not loose_files(central))
    assert is_stored()

    client.delete(graph, "twin")
    eventually(lambda: not is_stored())
    assert client.segments(graph)[0]["name"] == f"New {graph}"


def loose_files(central):
    catalog = Catalog.of(central.data, central.options.get("database_url"))
    with closing(catalog), catalog.read() as connection:
        return connection.execute(tables.loose_files.select()).all()


def test_retention_keeps_the_newest_and_what_a_rollback_needs(central, graph, put, towns):
    client = central.client
    client.activate(graph, "v1")
    client.activate(graph, "v2")
    client.retain(graph, 1)
    assert list(client.fleet(graph).states) == ["v1", "v2", "v3"]

    client.import_version(towns["v4"], graph, "v4")
    assert list(client.fleet(graph).states) == ["v1", "v2", "v4"]
    client.activate(graph, "v4")
    assert list(client.fleet(graph).states) == ["v2", "v4"]
    assert client.rollback(graph) == "v2"
    assert [e.version for e in client.audit(graph) if "retention" in (e.detail or "")] == [
        "v1",
        "v3",
    ]
