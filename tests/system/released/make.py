"""Makes 9697ac4.tar.xz: what the released commit stores, and what its servers replied.

Run it in a checkout of that commit, so that the servers are those of the release:

    PYTHONPATH=. .venv/bin/python TODAYS_CHECKOUT/tests/system/released/make.py

The archive stands for users' data, so never make it again to get a test to pass.
"""

import json
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

from replies import ATTACHMENT, GRAPH, READER, SERVED, STORED, VIEW, replies
from tests.maps import Map
from tests.servers import Site, eventually

V1 = Map(
    """
    A---B---C---D
    |   |   |   |
    E---F---G---H
    """,
    ways={"ABCD": "highway=primary, name=Große Straße", "AE": "", "CG": "oneway=yes", "EFGHD": ""},
    restrictions=[("AE", "A", "ABCD", "restriction=no_right_turn")],
)
V2 = replace(V1, ways=V1.ways | {"BF": "maxspeed=30"})  # this splits two roads with records
V3 = replace(V2, ways=V2.ways | {"BF": "highway=primary"})


def fill(central, satellite, folder):
    client = central.client
    client.add_user(READER[0], "reader", password=READER[1])
    client.import_version(V1.write(folder / "v1.osm"), GRAPH, "v1", tags={"by": "hand"})
    client.create_view(VIEW, GRAPH, where="frc <= 3")
    client.activate(GRAPH, "v1")
    for name in (GRAPH, VIEW):
        satellite.subscribe(name, central)
    road, lane = ({"segmentId": V1.segment(name)["id"]} for name in ("ABC", "EFG"))
    client.write_layer(GRAPH, "closures", [road, lane])
    client.write_layer(GRAPH, "closures", [lane], mode="erase")
    client.write_layer(GRAPH, "speeds", [road | {"speed": 40}, lane | {"speed": 20}])

    client.import_version(V2.write(folder / "v2.osm"), GRAPH, "v2")
    (folder / ATTACHMENT).write_text("made from v2")
    client.attach(GRAPH, "v2", folder / ATTACHMENT)
    client.activate(GRAPH, "v2", force=True)
    client.write_layer(GRAPH, "tolls", [{"segmentId": V2.segment("BC")["id"], "toll": 1.5}])

    client.set_thresholds(GRAPH, length_lost=7)
    client.import_version(V3.write(folder / "v3.osm"), GRAPH, "v3")
    for name in (GRAPH, VIEW):
        eventually(lambda name=name: len(satellite.client.layers(name)) == 3)


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


with tempfile.TemporaryDirectory() as name:
    folder, site = Path(name), Site(name)
    try:
        central, (satellite,) = site.central(), site.satellites("north")
        fill(central, satellite, folder)
        found = {"central": replies(central, STORED), "satellite": replies(satellite, SERVED)}
        found["centralUrl"] = central.url
        central.client.backup(folder / "backup.tar")
        satellite.stop()
        central.stop()
    finally:
        site.close()
    (folder / "replies.json").write_text(json.dumps(found, indent=1))
    with tarfile.open(Path(__file__).with_name("9697ac4.tar.xz"), "w:xz") as archive:
        for server in (central, satellite):
            archive.add(server.data, server.role, filter=anonymous)
        for file in ("backup.tar", "replies.json"):
            archive.add(folder / file, file, filter=anonymous)
