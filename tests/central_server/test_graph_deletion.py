"""Deleting whole graphs, and being asked first."""

import os
import pty
import subprocess
import sys

import pytest

from graphium import errors
from tests.support.checked_towns import MAPS, start
from tests.support.servers import ADMIN, clean_environment, eventually


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    return {name: town.write(folder / f"{name}.osm") for name, town in MAPS.items()}


def note(client, graph, layer):
    client.write_layer(graph, layer, [{"segmentId": client.segments(graph)[0]["id"], "text": "x"}])


def test_nothing_of_a_deleted_graph_passes_to_a_new_one_of_its_name(central, graph, files):
    client = start(central, graph, files, "cut")
    client.create_view(f"{graph}_all", graph, where="length > 0")
    client.set_source(graph, files["town"])
    note(client, graph, "old")
    assert [each.name for each in client.layers(graph)] == ["old"]
    client.publish(graph, "cut", force=True)
    with pytest.raises(errors.Conflict, match="is a view"):
        client.delete_graph(f"{graph}_all")

    assert central.cli("graph", "delete", graph).stdout == f"Deleted graph {graph}.\n"
    assert not {graph, f"{graph}_all"} & set(client.graphs())
    assert client.audit(graph)[0].action == "delete graph"
    assert graph not in central.http.get("metrics").text
    with pytest.raises(errors.NotFound):
        client.delete_graph(graph)

    start(central, graph, files, "cut")
    assert (client.layers(graph), client.views(graph)) == ([], [])
    note(client, graph, "new")
    assert [each.name for each in client.layers(graph)] == ["new"]
    assert client.check(graph, "cut").forced is None
    with pytest.raises(errors.NotFound):
        client.source(graph)


def test_its_files_go_unless_another_graph_has_them(site, files):
    server = site.central()

    def stored():
        return {path for path in (server.data / "files").rglob("*") if path.is_file()}

    start(server, "kept", files)
    before = stored()
    start(server, "typo", files, "cut")
    assert stored() > before
    server.client.delete_graph("typo")
    eventually(lambda: stored() == before)


def test_members_must_go_first_and_a_late_leave_brings_no_graph_back(central, graph):
    member = f"graphs/{graph}/members/{graph[-8:]}"
    central.http.put(member, json={"name": "north", "group": "all"}).raise_for_status()
    with pytest.raises(errors.Conflict, match="unsubscribe or evict north"):
        central.client.delete_graph(graph)
    central.client.evict(graph, "north")
    central.client.delete_graph(graph)
    central.http.post(f"{member}/leave").raise_for_status()
    assert graph not in central.client.graphs()


@pytest.mark.slow
def test_a_terminal_is_asked(site, files):
    server = site.central()
    client = start(server, "town", files)
    note(client, "town", "notes")

    def answer(reply, *arguments):
        ours, theirs = pty.openpty()
        with os.fdopen(ours, "r+b", buffering=0) as terminal:
            terminal.write(reply)
            login = {"GRAPHIUM_URL": server.url, "GRAPHIUM_PASSWORD": ADMIN[1]}
            command = [sys.executable, "-m", "graphium.cli", *arguments]
            streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
            subprocess.run(command, env=clean_environment() | login, check=False, **streams)
            os.close(theirs)
            return terminal.read(4096).decode()

    assert "Delete layer notes" in answer(b"\n", "layer", "delete", "town", "notes")
    assert "Delete graph town with 1 version" in answer(b"n\n", "graph", "delete", "town")
    assert [each.name for each in client.layers("town")] == ["notes"]
    assert "Deleted graph town" in answer(b"y\n", "graph", "delete", "town")
    assert client.graphs() == []
