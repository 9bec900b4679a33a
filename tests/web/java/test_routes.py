"""A walk over the Java Graphium's routes. Each step builds on those before it."""

import gzip
import json
from unittest.mock import ANY

from tests.support.documents import as_java_sees, text_of
from tests.support.java_samples import AREA, BIG, CUT, LANE, LANES, ROADS, SHARE
from tests.support.servers import SUBSCRIBER, eventually

V1, V2, V3, CURRENT = (f"graphs/g/versions/{name}" for name in ("1.1", "1.2", "1.3", "CURRENT"))
HD = "graphs/hd/versions/1"
SUBSCRIPTIONS = "graphs/g/subscriptions"
EMPTY = ""


class Has(dict):
    """Equal to an object with at least these members."""

    def __eq__(self, other):
        return isinstance(other, dict) and all(other.get(k) == v for k, v in self.items())


def document(*ids, key="waysegment"):
    segments = {key: [Has(id=id) for id in ids]} if ids else {}
    return {"graphVersionMetadata": Has(type=key)} | segments


def upload(text, name="graph.json", **fields):
    return {"files": {"file": (name, text)}, "data": fields}


def roads(valid_from, **metadata):
    return text_of(*ROADS, graphName="made", version="x", validFrom=valid_from, **metadata)


def xinfos(*segments):
    return {"basesegment": [{"connection": []} | each for each in segments]}


def on_turn(id, node, to, xinfo):
    return {"id": id, "connection": [{"nodeId": node, "toSegmentId": to, "xInfo": xinfo}]}


IMPORTED = {
    "id": 1,
    "graphName": "g",
    "version": "1.1",
    "originGraphName": "made",
    "originVersion": "x",
    "state": "INITIAL",
    "validFrom": 1000,
    "coveredArea": AREA,
    "segmentsCount": 3,
    "connectionsCount": 4,
    "accessTypes": [],
    "tags": {},
    "source": "OSM",
    "type": "waysegment",
    "creationTimestamp": ANY,
    "storageTimestamp": ANY,
    "creator": "admin",
}
SUBSCRIBED = Has(serverName="north", viewName="g", url="", subscriptionGroupName="east")
BOX = "POLYGON ((0.25 47, 3.5 47, 3.5 47.5, 0.25 47.5, 0.25 47))"
NOTE = {"default": [{"note": "wet"}]}
ADDED = json.dumps(
    xinfos(
        {"id": BIG, "xInfo": NOTE},
        {"id": 7, "xInfo": NOTE | {"signs": [{"code": 1}]}},
        on_turn(BIG, 2, 7, SHARE | NOTE),
    )
)

# The request, its status, the reply (an error's need not be given), and what is sent along.
IMPORTS = [
    ("GET metadata/graphs/g/versions", 200, []),
    ("GET metadata/graphs/g/checkupdate", 200, {"update": "false"}),
    ("GET subscriptions", 404),
    ("POST graphs/g/subscriptions?servername=s&groupname=g&url=u", 404),
    (f"POST segments/{V1}", 200, IMPORTED, upload(roads(1000, state="ACTIVE", coveredArea=AREA))),
    (f"POST segments/{V1}", 409, ANY, upload(roads(1000))),
    (f"POST waysegments/{V2}/", 200, Has(coveredArea=BOX), upload(roads(2000), name="blob")),
    (f"POST segments/{V3}", 400, ANY, upload(roads(3000, connectionsCount=6))),
    (
        f"POST segments/{V3}?overrideIfExists=on",
        200,
        Has(connectionsCount=4),
        upload(roads(3000, connectionsCount=4), excludedXInfos="pixelcut,turnprob"),
    ),
    (
        f"POST hdwaysegments/{HD}",
        200,
        Has(type="hdwaysegment", connectionsCount=3),
        upload(text_of(*LANES, key="hdwaysegment")),
    ),
    ("GET metadata/graphs", 200, ["g", "hd"]),
    (f"GET metadata/{CURRENT}", 404),
    (f"GET hdwaysegments/{HD}", 200, document(1, 2, 3, key="hdwaysegment")),
    (f"GET hdwaysegments/{HD}/incomingconnected?ids=2", 200, document(1, 3, key="hdwaysegment")),
    (f"GET segments/{V3}/xinfos/pixelcut", 200, EMPTY),
    (f"GET connections/{V3}/xinfos/turnprob", 200, EMPTY),
    (f"GET segments/{V3}/xinfos/default", 200, xinfos({"id": BIG, "xInfo": LANE})),
]
STATES = [
    ("GET metadata/graphs/g/checkupdate?lastImportedVersion=null", 200, {"update": "false"}),
    (f"PUT metadata/{V1}/state/PUBLISH?groupname=east", 200, {"state": "PUBLISH"}),
    (f"PUT metadata/{V1}/state/ACTIVE?segmentscount=4", 409),
    (f"PUT metadata/{V1}/state/ACTIVE?segmentscount=3", 200, {"state": "ACTIVE"}),
    (f"PUT metadata/{V2}/state/ACTIVE?segmentscount=0", 200, {"state": "ACTIVE"}, {"json": {}}),
    (f"PUT metadata/{V2}/state/INITIAL", 409),
    ("GET subscriptions", 200, [SUBSCRIBED]),
    ("GET graphs/g/subscriptions?servername=north", 200, [SUBSCRIBED]),
    ("GET graphs/g/subscriptions?servername=south", 404),
    ("GET graphs/hd/subscriptions", 404),
    ("POST graphs/g/subscriptions?servername=s&groupname=g&url=u", 409),
]
READS = [
    ("GET status", 200, Has(runningImports=0)),
    ("GET capabilities", 200, ["core", "hd", "routing", "mapMatching"]),
    ("GET capabilities/routing", 200, True),
    ("GET capabilities/Routing", 200, False),
    ("GET capabilities/mapMatching", 200, True),
    (
        "GET metadata/graphs/g/versions?startTimestamp=1500&endTimestamp=1999",
        200,
        [IMPORTED | {"state": "ACTIVE", "validTo": 2000}],
    ),
    ("GET metadata/graphs/g/versions?endTimestamp=999", 200, []),
    (f"GET metadata/{CURRENT}/", 200, Has(version="1.2", state="ACTIVE")),
    ("GET metadata/graphs/g/versions/1", 404),
    (f"GET metadata/{CURRENT}/validFrom", 200, {"validFrom": "2000"}),
    (f"GET metadata/{CURRENT}/validTo", 200, {"validTo": "null"}),
    (f"GET metadata/{CURRENT}/colour", 400),
    ("GET metadata/graphs/g/checkupdate", 200, {"update": "1.2"}),
    ("GET metadata/graphs/g/checkUpdate?lastImportedVersion=1.1", 200, {"update": "1.2"}),
    ("GET metadata/graphs/g/checkupdate?lastImportedVersion=1.2", 200, {"update": "false"}),
    ("GET metadata/graphs/g/checkupdate?lastImportedVersion=0.9", 200, {"update": "false"}),
    (f"GET waysegments/{V1}/", 200, document(7, 9, BIG)),
    (f"GET segments/{CURRENT}?ids=7,8&ids={BIG}&compress=NO", 200, document(7, BIG)),
    (f"GET segments/{V1}?ids=8", 200, document()),
    (f"GET segments/{V1}?compress=zip", 400),
    ("GET segments/graphs/nope/versions/1", 404),
    (f"GET segments/{CURRENT}/incomingconnected?ids={BIG}", 200, document(7, 9)),
    (f"GET waysegments/{V1}/incomingconnected?ids=7&ids=9,8", 200, document(BIG)),
    (f"GET segments/{V1}/incomingconnected?ids=8", 200, document()),
    (f"GET segments/{V1}/incomingconnected", 400),
    (f"GET segments/{CURRENT}/xinfos/pixelcut", 200, xinfos({"id": BIG, "xInfo": CUT})),
    (f"GET connections/{V1}/xinfos/turnprob", 200, xinfos(on_turn(7, 2, BIG, SHARE))),
    (f"GET segments/{V1}/xinfos/turnprob", 200, EMPTY),
]
XINFO = [
    (f"POST segments/{CURRENT}/xinfos", 201, EMPTY, upload(ADDED)),
    (f"POST connections/{V2}/xinfos", 200, EMPTY, upload(ADDED, excludedXInfos="default")),
    (
        f"GET segments/{V2}/xinfos/default",
        200,
        xinfos(
            {"id": 7, "xInfo": NOTE},
            {"id": BIG, "xInfo": {"default": LANE["default"] + NOTE["default"]}},
        ),
    ),
    (
        f"GET connections/{V2}/xinfos/turnprob",
        200,
        xinfos(on_turn(7, 2, BIG, SHARE), on_turn(BIG, 2, 7, SHARE)),
    ),
    (f"GET connections/{V2}/xinfos/default", 200, EMPTY),
    (f"DELETE segments/{V2}/xinfos/signs", 200, "Deleted"),
    (f"GET segments/{V2}/xinfos/signs", 200, EMPTY),
    (f"DELETE segments/{V2}/xinfos/pixelcut", 409),
    (f"DELETE connections/{V3}/xinfos/turnprob", 200, "Deleted"),
    (f"GET connections/{V3}/xinfos/turnprob", 200, EMPTY),
]
EDITS = [
    (f"PUT metadata/{CURRENT}/description/draft 1.2", 200, {"description": "draft 1.2"}),
    (f"GET metadata/{V2}/description", 200, {"description": "draft 1.2"}),
    (f"DELETE metadata/{V2}/description", 200, {"description": None}),
    (f"PUT metadata/{V3}/type/hdwaysegment", 200, {"type": "hdwaysegment"}),
    (f"GET segments/{V3}?ids=7", 200, document(7, key="hdwaysegment")),
    (f"PUT metadata/{V3}/type/railway", 422),
    (f"DELETE metadata/{V3}/type", 200, {"type": None}),
    (f"GET segments/{V3}?ids=7", 200, document(7)),
    (f"PUT metadata/{V2}/validFrom/1999", 422),
    (f"DELETE metadata/{V1}/validTo", 422),
    (f"PUT metadata/{V1}/validTo/1500", 200, {"validTo": 1500}),
    (f"PUT metadata/{V2}/validFrom/1500.0", 200, {"validFrom": 1500}),
    (f"PUT metadata/{V2}/validTo/1500", 422),
    (f"PUT metadata/{V2}/validTo/soon", 400),
    (f"DELETE metadata/{V2}/validTo", 200, {"validTo": None}),
    (f"DELETE metadata/{V2}/validFrom", 422),
    (f"PUT metadata/{V2}/creator/me", 403),
    (f"DELETE metadata/{V2}/creator", 403),
]
DELETIONS = [
    (f"DELETE segments/{CURRENT}", 409),
    (f"DELETE waysegments/{V3}", 200, Has(state="DELETED")),
    (f"GET segments/{V3}", 200, {"graphVersionMetadata": Has(state="DELETED")}),
    (f"GET segments/{V3}/xinfos/default", 200, EMPTY),
    (f"DELETE segments/{V1}?keepMetadata=0", 200, Has(state="DELETED")),
    (f"GET metadata/{V1}", 404),
    (f"DELETE segments/{V1}", 404),
    (f"POST segments/{V1}", 409, ANY, upload(roads(1000))),
    ("GET metadata/graphs/g/versions", 200, [Has(version="1.2"), Has(version="1.3")]),
    (f"DELETE hdwaysegments/{HD}?keepMetadata=false", 200, Has(state="DELETED")),
    ("GET metadata/graphs", 200, ["g", "hd"]),
    ("GET metadata/graphs/hd/versions", 200, []),
    (f"POST segments/{HD}", 200, Has(id=2), upload(roads(1000))),
    (f"GET metadata/{HD}", 200, Has(state="INITIAL")),
]
UNSUBSCRIBING = [
    (f"DELETE {SUBSCRIPTIONS}?servername=other", 409),
    (f"DELETE {SUBSCRIPTIONS}?servername=hub", 200, "unsubscription successful"),
    (f"DELETE {SUBSCRIPTIONS}?servername=hub", 409),
]
EVICTING = [
    (f"DELETE {SUBSCRIPTIONS}?servername=south", 409),
    (f"DELETE {SUBSCRIPTIONS}?servername=north", 200, "unsubscription successful"),
    ("GET subscriptions", 404),
]


def walk(server, steps):
    for request, status, *rest in steps:
        expected, options = [*rest, *[ANY, {}][len(rest) :]]
        reply = server.http.request(*request.split(" ", 1), **options)
        assert reply.status_code == status, (request, reply.text)
        is_json = reply.headers.get("content-type") == "application/json"
        assert expected == (reply.json() if is_json else reply.text), request
        if reply.is_error:
            assert [type(reply.json()[key]) for key in ("exception", "message")] == [str, str]


def subscribing(central, way):
    """Return the steps that subscribe a satellite, with a query or a form."""
    fields = {"servername": "hub", "groupname": "east", "url": central.url.removesuffix("api")}
    fields["user"], fields["password"] = SUBSCRIBER
    listed = Has(serverName="hub", viewName="g", url=central.url, subscriptionGroupName="east")
    return [
        ("GET subscriptions", 404),
        (f"POST {SUBSCRIPTIONS}", 400, ANY, {way: {"servername": "hub"}}),
        (
            f"POST {SUBSCRIPTIONS}",
            200,
            "Subscription for g and server hub successful",
            {way: fields},
        ),
        ("GET subscriptions", 200, [listed]),
        (f"GET {SUBSCRIPTIONS}?servername=hub", 200, [listed]),
        (f"GET {SUBSCRIPTIONS}?servername=other", 404),
    ]


def test_every_route(site):
    central, (satellite,) = site.central(), site.satellites("north")
    walk(central, IMPORTS)
    walk(satellite, subscribing(central, "params") + UNSUBSCRIBING + subscribing(central, "data"))
    eventually(lambda: central.http.get(SUBSCRIPTIONS).json() == [SUBSCRIBED])
    walk(central, STATES)
    assert satellite.current("g") == "1.2"  # this waits until it has heard of the commit
    (subscriber,) = central.http.get("subscriptions").json()
    assert subscriber["timestamp"] > central.client.metadata("g").storage_timestamp

    for server in central, satellite:
        walk(server, READS)
        zipped = server.http.get(f"segments/{V1}?compress=TRUE")
        assert "content-encoding" not in zipped.headers
        exported = json.loads(gzip.decompress(zipped.content))
        assert as_java_sees(exported["waysegment"]) == as_java_sees(ROADS)
    assert central.http.get("status").json()["graphStatuses"][0] == {
        "graph": "g",
        "originalGraph": "g",
        "versionLastImported": "1.3",
        "versionCurrentlyActive": "1.2",
    }
    walk(satellite, [(f"DELETE waysegments/{V1}", 409)])

    walk(central, XINFO + EDITS + DELETIONS)
    satellite.kill()
    walk(central, EVICTING)
