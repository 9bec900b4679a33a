"""Versions of a map, of which `grown` passes the checks against `town`, and `cut` fails."""

from dataclasses import replace

from tests.support.maps import Map

TOWN = Map(
    """
    A---B---C-D---E
    |   |   | |   |
    F---G---H I---J
    """,
    ways=dict.fromkeys(["ABC", "AF", "BG", "CH", "FGH", "DEJID", "CD"], ""),
)
MAPS = {
    "town": TOWN,
    "grown": replace(TOWN, ways=TOWN.ways | {"HI": "highway=primary"}),
    "cut": replace(TOWN, ways=TOWN.ways | {"CD": "highway=proposed"}),
}


def start(server, graph, files, *others):
    server.client.import_version(files["town"], graph, "town")
    server.client.activate(graph, "town")
    for name in others:
        server.client.import_version(files[name], graph, name)
    return server.client


def forced(client, graph):
    return [entry for entry in client.audit(graph) if entry.action == "force"]
