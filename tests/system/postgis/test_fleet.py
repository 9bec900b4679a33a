"""A real satellite that keeps a database in step."""

import pytest
import sqlalchemy as sa

from graphium.errors import RolloutFailed
from tests.support.maps import Map
from tests.support.postgis import reader_of, stored
from tests.support.servers import eventually

DRAWING = "A---------------------------------B-C-D"
MAPS = {
    "v1": Map(DRAWING, ways={"ABCD": ""}),
    "v2": Map(DRAWING, ways={"AB": "", "BCD": ""}),
    "v3": Map(DRAWING, ways={"AB": "", "BC": "", "CD": ""}),
}
ROUTE = """SELECT min(version), count(*) FROM edges_car
    JOIN pgr_dijkstra('SELECT id, source, target, cost FROM edges_car', 65, 68) ON id = edge"""


def test_activation_layers_restart_rollback_and_retention(site, postgis, graph, tmp_path):
    url = sa.make_url(postgis)
    url = url.set(password=url.password or "database-secret")
    central = site.central()
    client = central.client
    for version, town in MAPS.items():
        client.import_version(town.write(tmp_path / f"{version}.osm"), graph, version)
    (north,) = site.satellites(
        "north", graph=graph, postgis_url=url.render_as_string(False), log_level="debug"
    )

    with reader_of(postgis, graph) as reader:

        def routed():
            assert client.await_consumers(graph) == []
            return reader.execute(ROUTE).fetchone()

        def tolls():
            return reader.execute("SELECT count(*), min(fields ->> 'euro') FROM layers").fetchone()

        client.activate(graph, "v1")
        assert routed() == ("v1", 1)
        client.write_layer(
            graph, "tolls", [{"segmentId": MAPS["v1"].segment("ABCD")["id"], "euro": 3}]
        )
        eventually(lambda: tolls() == (1, "3"))
        client.activate(graph, "v2")
        assert (routed(), tolls()) == (("v2", 2), (2, "3"))

        north.kill()
        client.write_layer(
            graph, "tolls", [{"segmentId": MAPS["v2"].segment("AB")["id"], "euro": 1}]
        )
        north.start()
        eventually(lambda: tolls() == (3, "1"))
        client.rollback(graph)
        assert (routed(), tolls()) == (("v1", 1), (2, "1"))

        reader.execute(f"UPDATE \"graphium:{graph}\".writer SET satellite = 'south'")
        with pytest.raises(RolloutFailed, match="postgis: the satellite south writes the schema"):
            client.activate(graph, "v3")
        assert reader.execute(ROUTE).fetchone() == ("v1", 1)
        assert url.password not in client.fleet(graph).to_json()
        reader.execute(f"UPDATE \"graphium:{graph}\".writer SET satellite = 'north'")
        client.activate(graph, "v3")
        assert routed() == ("v3", 3)

        client.delete(graph, "v2")
        eventually(lambda: stored(reader, graph) == ["v1", "v3"])

        reader.execute(f'DROP SCHEMA graphium_{graph}, "graphium:{graph}" CASCADE')
        eventually(lambda: reader.execute("SELECT to_regclass('current')").fetchone()[0])
        eventually(lambda: reader.execute("SELECT version FROM current").fetchone() == ("v3",))
        assert routed() == ("v3", 3)
    assert url.password not in "".join(site.logs().values())
