"""The calls of the QGIS plugin 1.2, as it sends them, and what it reads of each reply."""

import base64
import json

import httpx
import pytest

from tests.support.documents import text_of
from tests.support.java_samples import LANES, ROADS
from tests.support.needs import real_data
from tests.support.servers import ADMIN


class Plugin:
    def __init__(self, server, account):
        self.http, self.account = server.http, account

    def get(self, path):
        return self._read(self.http.get(path, auth=self.account))

    def change(self, method, path):
        """It formats the encoded login as Python's bytes."""
        login = self.account and base64.b64encode(":".join(self.account).encode())
        headers = {"Authorization": f"Basic {login}"} if login else {}
        return self._read(self.http.request(method, path, headers=headers, auth=None))

    def upload(self, path, text, override):
        """It never sends an account with this."""
        form = {"overrideIfExists": str(override)}
        return self.http.post(path, data=form, files={"file": ("g.json", text)}, auth=None)

    def _read(self, reply):
        assert reply.status_code == httpx.codes.OK, reply.text
        assert reply.headers["content-type"] == "application/json"
        assert "error" not in reply.json()
        return reply.json()


@pytest.fixture(scope="module")
def open_central(shared_site):
    return shared_site.central(anonymous_role="operator")


@pytest.mark.parametrize("account", [None, ADMIN], ids=["anonymous", "account"])
def test_a_graph_from_upload_to_route(open_central, graph, account):
    plugin, version = Plugin(open_central, account), f"graphs/{graph}/versions/2018.1"
    assert plugin.get("status")["serverName"]
    assert {"routing", "mapMatching"} <= set(plugin.get("capabilities"))
    assert plugin.get(f"metadata/graphs/{graph}/versions") == []

    monaco = real_data("graphium/monaco-car.json").read_text()
    reply = plugin.upload(f"segments/{version}", monaco, override=False)
    assert (reply.status_code, reply.json()["state"]) == (200, "INITIAL")
    assert graph in plugin.get("metadata/graphs")
    (listed,) = plugin.get(f"metadata/graphs/{graph}/versions")
    assert listed.items() >= {"id": 1, "version": "2018.1", "type": "waysegment"}.items()
    assert (type(listed["validFrom"]), "validTo" in listed) == (int, False)

    for field, sent, value in [
        ("validFrom", "1600000000000.0", 1600000000000),
        ("validTo", "1700000000000.0", 1700000000000),
        ("description", "Roads%20of%20v1.2", "Roads of v1.2"),
        ("type", "waysegment", "waysegment"),
        ("state", "ACTIVE", "ACTIVE"),
    ]:
        assert plugin.change("PUT", f"metadata/{version}/{field}/{sent}") == {field: value}
        assert plugin.get(f"metadata/{version}")[field] == value

    whole = plugin.get(f"segments/{version}")
    assert next(iter(whole)) == "graphVersionMetadata"
    segments = {each["id"]: each for each in whole[whole["graphVersionMetadata"]["type"]]}
    assert len(segments) == whole["graphVersionMetadata"]["segmentsCount"] == 1094
    ids = list(segments)[-50:]
    some = plugin.get(f"segments/{version}?ids={','.join(map(str, [*ids, ids[0]]))}")
    assert some["waysegment"] == [segments[id] for id in ids]

    query = "time=2020-06-10T12:00:00&coords=7.4267181,43.7416538;7.4179107,43.7282998"
    query += "&output=path&mode=CAR&criteria=LENGTH&algo=dijkstra"
    route = plugin.get(f"routing/{version}/route.do?{query}")["route"]
    assert 1600 < route["length"] < 4000
    assert route["geometry"].startswith("LINESTRING")
    assert len(route["segments"]) > 10
    for step in route["segments"]:
        assert ("accessTow" if step["linkDirectionForward"] else "accessBkw") in segments[
            step["id"]
        ]


def test_an_hd_graph_is_overwritten_and_removed(open_central, graph):
    plugin, route = Plugin(open_central, ADMIN), f"hdwaysegments/graphs/{graph}/versions/1"
    assert plugin.upload(route, text_of(*ROADS), override=False).status_code == 200
    lanes = text_of(*LANES, key="hdwaysegment")
    refusal = plugin.upload(route, lanes, override=False)
    assert (refusal.status_code, refusal.json()["exception"]) == (409, "Conflict")
    assert "exists already" in refusal.json()["message"]
    assert plugin.upload(route, lanes, override=True).json()["type"] == "hdwaysegment"
    assert "leftBorderGeometry" in plugin.get(route)["hdwaysegment"][0]

    assert plugin.change("DELETE", f"{route}?keepMetadata=True")["state"] == "DELETED"
    assert plugin.get(f"{route}?ids=1")["graphVersionMetadata"]["state"] == "DELETED"
    assert plugin.change("DELETE", f"{route}?keepMetadata=False")["state"] == "DELETED"
    assert plugin.get(f"metadata/graphs/{graph}/versions") == []

    with pytest.raises(AssertionError, match="password is wrong"):
        Plugin(open_central, (ADMIN[0], "wrong")).change("DELETE", route)


def test_an_anonymous_reader_may_look_and_is_told_why_an_upload_fails(site):
    plugin = Plugin(site.server("central", "guarded", anonymous_role="reader").start(), None)
    assert plugin.get("metadata/graphs") == []
    refusal = plugin.upload("segments/graphs/g/versions/1", json.dumps({}), override=False)
    assert (refusal.status_code, refusal.json()["exception"]) == (403, "Forbidden")
    assert "operator" in refusal.json()["message"]
