"""The requests that the released servers answered, and that today's must answer alike."""

GRAPH, VIEW = "town", "main"
READER = ("analyst", "analyst-secret")
ATTACHMENT = "engine.txt"

VERSIONS = ["v1", "v2", "current"]
SERVED = [
    *(f"segments/graphs/{name}/versions/{v}" for name in (GRAPH, VIEW) for v in VERSIONS),
    *(f"metadata/graphs/{name}/versions/{v}" for name in (GRAPH, VIEW) for v in VERSIONS),
    *(
        f"layers/graphs/{name}/versions/{version}/{layer}"
        for name in (GRAPH, VIEW)
        for version in VERSIONS
        for layer in ("closures", "speeds", "tolls")
    ),
]
STORED = [
    *SERVED,
    f"segments/graphs/{GRAPH}/versions/v3",
    f"metadata/graphs/{GRAPH}/versions/v3",
    f"graphs/{GRAPH}/views",
    f"graphs/{GRAPH}/checks",
    f"checks/graphs/{GRAPH}",  # the stored results: it computes none
    f"attachments/graphs/{GRAPH}/versions/v2",
    "accounts",
]


def replies(server, routes):
    return {route: server.http.get(route).raise_for_status().json() for route in routes}
