"""Both servers describe their API."""

import re

import pytest

from graphium.web.api_page.description import TOPICS
from graphium.web.api_page.replies import reply_schemas
from tests.support.maps import Map
from tests.support.queries import TOWN

TYPES = {"boolean": [bool], "integer": [int], "number": [int, float], "string": [str]}
TYPES |= {"object": [dict], "array": [list], "null": [type(None)]}


@pytest.fixture(scope="module")
def central(shared_site):
    central, folder = shared_site.central(), shared_site.folder
    central.client.import_version(TOWN.write(folder / "town.osm"), "osm", "v1")
    central.client.activate("osm", "v1")
    central.client.import_version(Map("A---B", {"AB": ""}).write(folder / "a.osm"), "osm", "v2")
    closure = {"segmentId": TOWN.segment("CF")["id"], "directionTow": True}
    period = {"validFrom": "2020-01-01", "validTo": "2999-01-01"}
    central.client.write_layer("osm", "closures", [closure | period], "v1")
    return central


def operations(description):
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            yield f"{method.upper()} {path}", operation


def compare(schema, value, place):
    """Return the places of the members that the schema names, and of those that were found."""
    if "$ref" in schema:
        return set(), set()
    schema = schema.get("anyOf", [schema])[0]
    kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    assert type(value) in [each for kind in kinds for each in TYPES[kind]], place
    named, found, parts = set(), set(), []
    if isinstance(value, list):
        assert value, place
        parts = [(schema["items"], each, place) for each in value]
    elif isinstance(value, dict):
        own = {name: f"{place}.{name}" for name in schema["properties"]}
        named, found = set(own.values()), {own[name] for name in own if name in value}
        parts = [(schema["properties"][n], value[n], own[n]) for n in own if n in value]
    for more_named, more_found in (compare(*part) for part in parts):
        named, found = named | more_named, found | more_found
    return named, found


def test_each_server_has_a_description_and_a_page_for_it(shared_site, central):
    for server in (central, *shared_site.satellites("satellite")):
        description = server.http.get("openapi.json").raise_for_status().json()
        assert "GET /segments/graphs/{graph}/versions/{version}" in dict(operations(description))
        assert [tag["name"] for tag in description["tags"][:3]] == ["Status", "Segments", "Routing"]
        for route, operation in operations(description):
            assert operation["tags"][0] in TOPICS, route
            reply = operation["responses"].get("200", {}).get("content", {})
            if route.startswith("GET") and "application/json" in reply:
                assert reply["application/json"].get("schema"), route
            if operation.get("x-role", "reader") != "reader":
                assert not any("example" in each for each in operation.get("parameters", []))
        assert "swagger" in server.http.get("docs").raise_for_status().text.lower()
        assert "graphium_" in server.http.get("metrics").raise_for_status().text


@pytest.mark.slow
def test_the_examples_work_and_their_replies_fit_the_schemas(central):
    """The examples' points and ids are moved to the test's map. The first route is compiled."""
    points = [TOWN.locations[name] for name in "AB"]
    line = ";".join(f"{lon},{lat}" for lon, lat in points)
    bodies = {"matchtrack": {"trackPoints": [{"x": x, "y": y} for x, y in points]}}
    unchecked = set(reply_schemas())
    for route, operation in operations(central.http.get("openapi.json").json()):
        pattern = next((each for each in reply_schemas() if re.match(each, route)), None)
        if pattern not in unchecked or "incomingconnected" in route:
            continue
        method, path = route.split()
        values = {
            each["name"]: each["example"] for each in operation["parameters"] if "example" in each
        }
        values |= {"coordinates": line.partition(";")[0] if "nearest" in path else line}
        values |= {"new": "v2"} | ({"version": "v2"} if "orphans" in path else {})
        body = operation.get("requestBody", {}).get("content", {})
        options = {"params": {"id": "way/1"}} if path.endswith("/road") else {}
        if "application/json" in body:
            example = body["application/json"]["example"]
            options["json"] = bodies.get(path.rpartition("/")[2], example)
        elif body:
            options["content"] = body["text/plain"]["example"]
        reply = central.http.request(method, path.format(**values), timeout=None, **options)
        assert reply.is_success, (route, reply.text)
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        named, found = compare(schema, reply.json(), route)
        assert named == found
        unchecked.remove(pattern)
    assert unchecked == set()
