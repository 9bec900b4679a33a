"""Two versions of a map, and the records that a server has on them."""

import json

from graphium import errors
from tests.support.maps import Map

OLD = Map(
    """
    A---B---C---D
            |   |
            F   G
    """,
    ways={"ABC": "highway=primary", "CD": "highway=primary", "CF": "", "DG": ""},
)
# A side street splits ABC, CD is drawn the other way round, and DG is gone.
NEW = Map(
    """
    A---B---C---D
        |   |
        E   F
    """,
    ways={"ABC": "highway=primary", "DC": "highway=primary", "CF": "", "EB": ""},
)


def on(town, road, **members):
    return {"segmentId": town.segment(road)["id"]} | members


def records(server, graph, layer, version="current"):
    try:
        found = server.client.records(graph, layer, version)
    except errors.NotFound:
        return []
    return unordered(
        {k: round(v, 3) if isinstance(v, float) else v for k, v in each.items()} for each in found
    )


def unordered(records):
    return sorted(
        records, key=lambda record: (record["segmentId"], json.dumps(record, sort_keys=True))
    )
