"""What people need in the API's description, beyond what its routes say of themselves."""

import re
from typing import Any

from graphium.web.api_page.replies import Schema, reply_schemas

INTRODUCTION = """\
Graphium serves road graphs. A **graph** has **versions**, which never change once they are
published, and the name `current` stands for the one that was activated last. Every reply with
graph data comes from one version, and names it in the header `Graphium-Version`.

**To begin,** GET `/status` lists the graphs. Then find a street with `/search`, fetch its
`/segments`, or ask `/routing` for a route. Press *Try it out* on any of them. The example
points lie in Andorra. This page shows only the start of a long reply.

**Accounts.** Programs send a name and password by HTTP Basic, or a token as Bearer. This page uses
the account with which you opened it.

**Conventions.** Points are `longitude,latitude`, and times are milliseconds since 1970. `Tow` means
along a segment's line, and `Bkw` against it. An error is JSON with `exception` and `message`.
"""

TOPICS = {
    "Status": "What this server holds, and whether it is well",
    "Segments": "Finding streets, and reading the roads of a version",
    "Routing": "Routes, tables of travel times, nearest roads and isochrones",
    "Map matching": "The roads that a GPS trace follows",
    "Layers": "Closures, speeds and your own records on the roads",
    "Queries": "GraphQL on roads, and DGraph's dialect on RDF",
    "Tiles": "Vector tiles for maps",
    "OSRM's API": "For clients of OSRM",
    "Graphs and versions": "Importing, publishing and activating",
    "Changes": "What differs between two versions",
    "History": "A graph through its versions and closures",
    "Checks": "What a version must pass to be published",
    "Reports": "What imports and jobs have done",
    "Fleet": "The satellites that follow a graph, and rolling back",
    "Subscriptions": "The graphs that this satellite follows",
    "Views": "Parts of a graph, served under their own names",
    "Attachments": "Files that travel with a version",
    "Accounts": "Who may do what",
    "Audit": "Who did what",
    "Backups": "Saving and restoring all that the central holds",
    "For clients of the Java Graphium": "Routes that keep those programs working",
    "Between servers": "The protocol that satellites speak. Other programs do not need it",
}
"""The routes' tags, in the order in which users need them."""

_HERE, _THERE = [1.5218, 42.5075], [1.5342, 42.5095]
_POINT, _POINTS = "1.5218,42.5075", "1.5218,42.5075;1.5342,42.5095"
_VALUES: dict[str, object] = {
    "graph": "osm",
    "version": "current",
    "old": "v1",
    "new": "current",
    "layer": "closures",
    "type": "closures",
    "owner": "segments",
    "field": "validFrom",
    "text": "Avinguda Meritxell",
    "id": "way/6182542",
    "coords": _POINTS,
    "coordinates": _POINTS,
    "profile": "car",
    "minutes": "5,10",
    "z": 12,
    "x": 2065,
    "y": 1512,
}
_BODIES: dict[str, object] = {
    r"/graphql/": {"query": '{ search(text: "Avinguda Meritxell") { id name length } }'},
    r"/query/": "{ me(_xid_: segment.1197337) { segment.name } }",
    r"/routing/.*/table$": {"sources": [_HERE, _THERE]},
    r"/matching/.*/match$": {"points": [_HERE, [1.5226, 42.5077], [1.5234, 42.5079]]},
    r"/matching/.*/matchtrack$": {"trackPoints": [{"x": x, "y": y} for x, y in (_HERE, _THERE)]},
    r"/layers/.*/\{layer\}$": [{"segmentId": 1197337, "validTo": "2030-01-31T18:00"}],
}
_ROLES = {"admin": "an operator that is not limited to some graphs"}


def complete(document: dict[str, Any]) -> dict[str, Any]:
    """Add to FastAPI's document in place, and return it."""
    operations = [
        (method, path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    used = {tag for *_, operation in operations for tag in operation["tags"]}
    document["info"]["description"] = INTRODUCTION
    document["tags"] = [{"name": tag, "description": TOPICS[tag]} for tag in TOPICS if tag in used]
    document["security"] = [{"account": []}, {"token": []}]
    document["components"]["securitySchemes"] = {
        "account": {"type": "http", "scheme": "basic"},
        "token": {"type": "http", "scheme": "bearer"},
    }
    replies = reply_schemas()
    for method, path, operation in operations:
        role = operation.get("x-role", "reader")
        if role == "reader":
            _add_values(path, operation)
        else:  # no names are filled in, so that one click changes nothing
            needs = f"Needs {_ROLES.get(role, f'the role `{role}`')}."
            operation["description"] = f"{operation.get('description', '')}\n\n{needs}".strip()
        _add_body(path, operation)
        _add_reply(operation, _first_match(replies, f"{method.upper()} {path}"))
    return document


def _add_values(path: str, operation: dict[str, Any]) -> None:
    """Only where one is required, since the page would send the example of any other as well."""
    values = _VALUES
    if re.search("/(nearest|isochrone)", path):
        values = values | {"coords": _POINT, "coordinates": _POINT}
    for parameter in operation.get("parameters", []):
        if parameter.get("required") and parameter["name"] in values:
            parameter["example"] = values[parameter["name"]]


def _add_body(path: str, operation: dict[str, Any]) -> None:
    contents = operation.get("requestBody", {}).get("content", {})
    if contents and (example := _first_match(_BODIES, path)):
        next(iter(contents.values()))["example"] = example


def _add_reply(operation: dict[str, Any], schema: Schema | None) -> None:
    if schema:
        operation["responses"]["200"]["content"]["application/json"] = {"schema": schema}


def _first_match(by_pattern: dict[str, Any], text: str) -> Any:
    return next((value for pattern, value in by_pattern.items() if re.match(pattern, text)), None)
