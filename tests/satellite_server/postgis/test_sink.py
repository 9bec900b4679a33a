"""What the sink stores, and what readers of its database see."""

import asyncio
import json
import secrets
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psycopg
import pyarrow as pa
import pytest
import sqlalchemy as sa

from graphium.errors import Conflict, InvalidInput, Unavailable
from graphium.graph.schema import Access
from graphium.layers.lsm import RowChange
from graphium.layers.records import removals
from graphium.util.progress import silent
from satellite_server.consumers.postgis.schemas import Schemas
from tests.support.maps import Map
from tests.support.postgis import Rig, reader_of, sink_for
from tests.support.random_graphs import random_graph
from tests.support.servers import eventually

OLD = Map("A-B-C", ways={"AB": "name=v1", "BC": "name=v1"})
NEW = Map("A-B-C", ways={"ABC": "name=v2"})
AWKWARD = "'); DROP TABLE x; -- \" %s {0} \\u0000 \\. \t\n中\0"


def test_every_value_arrives(rig, monkeypatch):
    monkeypatch.setattr("graphium.graph.columnar.batches.BATCH_ROWS", 64)
    rows = random_graph(200).to_pylist()
    rows[0] |= {"name": AWKWARD, "tags": [{"key": AWKWARD, "value": AWKWARD}]}
    rows[1] |= {"extra": json.dumps({"xInfo": [AWKWARD, 2**62]}), "street_type": None}
    rig.serve(pa.Table.from_pylist(rows, random_graph(0).schema))

    query = """SELECT to_jsonb(s) - 'geom', ST_AsGeoJSON(geom, 7)::jsonb, ST_SRID(geom)
        FROM segments AS s ORDER BY id"""
    for row, (found, line, srid) in zip(rows, rig.rows(query), strict=True):
        points = [[lon / 1e7, lat / 1e7] for lon, lat in zip(row["lons"], row["lats"], strict=True)]
        assert (line["coordinates"], srid) == (points, 4326)
        expected = {name: row[name] for name in found if name in row} | {
            "start_node_id": row["node_ids"][0],
            "end_node_id": row["node_ids"][-1],
            "length": row["length_cm"] / 100,
            "access_tow": [mode.name for mode in Access(row["access_tow"])],
            "access_bkw": [mode.name for mode in Access(row["access_bkw"])],
            "tags": {tag["key"]: tag["value"] for tag in row["tags"]},
            "extra": row["extra"] and json.loads(row["extra"]),
            "version": "v1",
        }
        assert found == without_nul(expected)

    rig.reader.execute("SET enable_seqscan = off")
    nearest = "EXPLAIN SELECT id FROM edges_car ORDER BY geom <-> 'SRID=4326;POINT(13 47)' LIMIT 1"
    assert "geom_idx" in "".join(rig.column(nearest))


def without_nul(value):
    if isinstance(value, dict):
        return {without_nul(key): without_nul(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(without_nul, value))
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


def test_names_stay_text_and_long_ones_apart(postgis, tmp_path):
    names = [
        AWKWARD[:-1].replace("%", ""),
        "pg_Catalog." + "x" * 88 + "1",
        "pg_Catalog." + "x" * 88 + "2",
    ]
    for number, name in enumerate(names):
        rig = Rig(postgis, name, tmp_path)
        delivery = rig.serve(random_graph(number), f"'; $body$ {{}} %s {number}")
        with rig.reader:
            found = rig.rows("SELECT version, (SELECT count(*) FROM segments) FROM current")
            assert found == [(delivery.version, number)]


def test_layers_follow_writes(rig):
    delivery = rig.serve(OLD.graph())
    ab, bc = (OLD.segment(name)["id"] for name in ("AB", "BC"))
    first = rig.write(delivery, "tolls", {"segmentId": ab, "startShare": 0.25, AWKWARD: AWKWARD})
    rig.write(delivery, "o'clock", {"segmentId": ab, "toSegmentId": bc})
    assert rig.rows("SELECT * FROM layers ORDER BY layer") == [
        ("o'clock", ab, True, 0, 1, bc, True, ord("B"), at(1), {}, "v1"),
        (
            "tolls",
            ab,
            None,
            0.25,
            1,
            None,
            None,
            None,
            at(0),
            without_nul({AWKWARD: AWKWARD}),
            "v1",
        ),
    ]

    tolls = "SELECT segment_id, ctid::text FROM \"{}\".layers_{} WHERE layer = 'tolls' ORDER BY 1"
    tolls = tolls.format(Schemas(rig.graph).store, rig.sink._key(delivery))
    untouched = rig.rows(tolls)
    rig.write(delivery, "tolls", *[{"segmentId": bc, "euro": n} for n in (1, 2)])
    assert rig.rows(tolls)[:1] == untouched
    rig.apply(delivery, "tolls", RowChange(removals(first)))
    assert [id for id, _ in rig.rows(tolls)] == [bc, bc]
    rig.apply(delivery, "tolls", RowChange(first[:0], is_snapshot=True))
    assert rig.column("SELECT layer FROM layers") == ["o'clock"]


def at(microseconds):
    return datetime(1970, 1, 1, microsecond=microseconds, tzinfo=UTC)


def test_staging_is_unseen_and_old_tables_go(rig):
    old, new = rig.serve(OLD.graph()), rig.delivery(NEW.graph(), "v2")
    rig.reader.execute("CREATE TEMP VIEW own AS SELECT DISTINCT name FROM segments")

    async def cancelled_while_indexing():
        def progress(step, share):
            if step == "indexing the segments":
                task.cancel()

        task = asyncio.create_task(rig.sink.stage(new, progress))
        await asyncio.wait([task])
        return task.cancelled()

    assert asyncio.run(cancelled_while_indexing())
    assert rig.stored() == ["v1"]
    asyncio.run(rig.sink.stage(new, silent))
    assert (rig.stored(), rig.column("TABLE own")) == (["v1", "v2"], ["v1"])

    restarted = sink_for(rig.url, rig.graph)
    asyncio.run(restarted.stage(new, lambda *step: pytest.fail(f"staged again: {step}")))
    for delivery in new, old, new:
        asyncio.run(restarted.switch(delivery, 2))
        assert rig.column("TABLE own") == [delivery.version]
    asyncio.run(restarted.keep([old, new]))
    assert rig.stored() == ["v1", "v2"]
    asyncio.run(restarted.keep([]))
    assert (rig.stored(), rig.column("TABLE own")) == (["v2"], ["v2"])


def test_a_query_during_a_switch_sees_one_version(rig):
    deliveries, stop = [rig.serve(OLD.graph()), rig.serve(NEW.graph(), "v2")], threading.Event()
    route = """pgr_dijkstra('SELECT id, source, target, cost FROM edges_car', 65, 67)"""
    queries = [
        f"SELECT min(name), count(*) FROM {route} JOIN segments ON id = edge",
        "SELECT min(name), count(*) FROM current, edges_bike WHERE current.version = name",
        "SELECT min(version), (SELECT count(*) FROM edges_car) FROM segments",
    ]
    seen = [[] for _ in queries]

    def read(query, results):
        with reader_of(rig.url, rig.graph) as connection:
            while not stop.wait(0.005):
                results.append(connection.execute(query).fetchone())

    with ThreadPoolExecutor() as pool:
        readers = list(map(pool.submit, [read] * 3, queries, seen))
        try:
            for delivery in deliveries * 5:
                asyncio.run(rig.sink.switch(delivery, 1))
                eventually(lambda v=delivery.version: all(s and s[-1][0] == v for s in seen))
        finally:
            stop.set()
            for reader in readers:
                reader.result()
    assert [set(results) for results in seen] == [{("v1", 2), ("v2", 1)}] * 3


def test_a_long_reader_keeps_its_version_and_stalls_nobody(rig):
    rig.serve(OLD.graph())
    new = rig.delivery(NEW.graph(), "v2")
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = %s::regclass"
    with reader_of(rig.url, rig.graph) as long, ThreadPoolExecutor() as pool:
        with long.transaction():
            long.execute("TABLE layers")
            switch = pool.submit(asyncio.run, rig.sink.switch(new, 2))
            eventually(lambda: rig.column(waiting, f'"{Schemas(rig.graph).store}".gate')[0])
            assert rig.column("TABLE current") == ["v1"]
            assert long.execute("SELECT count(*) FROM segments").fetchone() == (2,)
        switch.result()
    assert rig.column("TABLE current") == ["v2"]


def test_a_reader_that_never_ends_is_ended_if_the_role_may(rig):
    writer, viewer = (f"{kind}_{secrets.token_hex(4)}" for kind in ("writer", "viewer"))
    url, schema = sa.make_url(rig.url), Schemas(rig.graph).public
    rig.reader.execute(
        f"CREATE ROLE {writer} LOGIN PASSWORD 'p'; CREATE ROLE {viewer} LOGIN PASSWORD 'p'"
    )
    try:
        rig.reader.execute(f"GRANT CREATE ON DATABASE {url.database} TO {writer}")
        own = url.set(username=writer, password="p").render_as_string(hide_password=False)
        rig.sink = sink_for(own, rig.graph, timeout=0)
        rig.serve(OLD.graph())
        rig.reader.execute(f"GRANT USAGE ON SCHEMA {schema} TO {viewer}")
        rig.reader.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {viewer}")
        with reader_of(rig.url, rig.graph, user=viewer, password="p") as idle:
            idle.execute("BEGIN; SELECT vertex('car', 9, 0)")
            with pytest.raises(Unavailable, match=f"session {idle.info.backend_pid} keeps the old"):
                rig.serve(NEW.graph(), "v2")
            assert idle.execute("TABLE current").fetchall() == [("v1",)]

            rig.reader.execute(f"GRANT pg_signal_backend TO {writer}")
            rig.serve(NEW.graph(), "v2")
            with pytest.raises(psycopg.OperationalError):
                idle.execute("TABLE current")
        with reader_of(rig.url, rig.graph, user=viewer, password="p") as fresh:
            assert fresh.execute("SELECT name FROM edges_car").fetchall() == [("v2",)]
    finally:
        rig.reader.execute(f"DROP OWNED BY {writer}, {viewer}; DROP ROLE {writer}, {viewer}")


def test_of_two_satellites_one_writes(rig):
    old, new = rig.delivery(OLD.graph()), rig.delivery(NEW.graph(), "v2")
    south = sink_for(rig.url, rig.graph, "south")

    async def both():
        switches = rig.sink.switch(old, 1), south.switch(new, 7)
        return await asyncio.gather(*switches, return_exceptions=True)

    north_failed, south_failed = asyncio.run(both())
    winner, loser, version = ("south", rig.sink, "v2") if north_failed else ("north", south, "v1")
    assert isinstance(north_failed or south_failed, Conflict)
    with pytest.raises(Conflict, match=f"the satellite {winner} writes the schema"):
        asyncio.run(loser.keep([]))
    assert rig.column("TABLE current") == rig.stored() == [version]

    replacement = sink_for(rig.url, rig.graph, winner, since=2)
    asyncio.run(replacement.switch(rig.delivery(NEW.graph(), "v3"), 1))
    with pytest.raises(Conflict, match="a newer satellite"):
        asyncio.run(sink_for(rig.url, rig.graph, winner).switch(old, 8))
    asyncio.run(replacement.keep([]))
    assert rig.column("TABLE current") == rig.stored() == ["v3"]


@pytest.mark.parametrize("password", ["hush", "hush@hush", "hush/hush", "hush%hush", "1/hush?a=b"])
def test_errors_do_not_show_the_password(postgis, password):
    url = sa.make_url(postgis)
    text = f"postgresql://{url.username}:{password}@{url.host}:{url.port}/absent"
    with pytest.raises(Unavailable if password == "hush" else InvalidInput) as raised:
        asyncio.run(sink_for(text, "osm").keep([]))
    assert "hush" not in str(raised.value)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "satellite_server.consumers.postgis")
    with pytest.raises(InvalidInput, match=r"pip install '\.\[postgresql\]'"):
        __import__("satellite_server.consumers.postgis")
