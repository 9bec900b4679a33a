"""The views under closures that name modes or recur."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from graphium.routing.request import Mode
from graphium.util.times import zone_at
from tests.support.maps import Map

TOWN = Map("A---B---C", ways={"AB": "", "BC": ""})
AB, BC = (TOWN.segment(name)["id"] for name in ("AB", "BC"))

# The views that read closures, as the first release made them.
RELEASED = """
COMMENT ON SCHEMA {store} IS NULL;
DROP VIEW layers;
DROP TABLE {store}.hours CASCADE;
DROP VIEW {store}.records;
CREATE VIEW layers AS SELECT layers.*, version FROM {store}.gate, {store}.layers;
CREATE VIEW {store}.closed AS SELECT * FROM {store}.layers WHERE layer = 'closures';
CREATE VIEW restrictions_car AS
SELECT ARRAY[segment_id, to_segment_id] AS path, 'Infinity'::float8 AS cost, version
FROM {store}.gate, {store}.closed;
CREATE VIEW mine AS SELECT layers.*, path FROM layers, restrictions_car;
"""


def hours(start, end):
    """Return daily hours, counted from now."""
    now = datetime.now(UTC).astimezone(zone_at(*TOWN.locations["A"]))
    return "{:%H:%M}-{:%H:%M}".format(*(now + timedelta(hours=each) for each in (start, end)))


def closed(rig, mode):
    return rig.column(f"SELECT id FROM edges_{mode} WHERE cost < 0")


def test_a_closure_holds_for_its_modes(rig):
    turn = {"segmentId": AB, "toSegmentId": BC, "modes": "bus"}
    closure = {"segmentId": AB, "modes": "foot, truck", "reason": "works"}
    rig.write(rig.serve(TOWN.graph()), "closures", closure, turn)
    modes = [Mode.TRUCK, Mode.PEDESTRIAN, Mode.PEDESTRIAN_BARRIERFREE]
    assert [mode for mode in Mode if closed(rig, mode)] == modes
    assert [mode for mode in Mode if rig.rows(f"SELECT FROM restrictions_{mode}")] == [Mode.BUS]
    assert rig.column("SELECT fields FROM layers ORDER BY to_segment_id") == [
        {"modes": ["bus"]},
        {"modes": ["truck", "pedestrian"], "reason": "works"},
    ]


def test_a_closure_holds_in_its_hours_which_are_renewed(rig):
    delivery = rig.serve(TOWN.graph())
    records = {"segmentId": AB, "hours": hours(-2, 2)}, {"segmentId": BC, "hours": hours(3, 5)}
    rig.write(delivery, "closures", *records, records[0] | {"segmentId": BC, "validTo": "2001"})
    assert closed(rig, "car") == [AB]

    rig.reader.execute(f"""UPDATE "graphium:{rig.graph}".hours SET since = 0, times = '{{}}'""")
    assert closed(rig, "car") == []
    asyncio.run(rig.sink.switch(replace(delivery, layer_store=rig.folder / "layer-store"), 1))
    assert closed(rig, "car") == [AB]


def test_the_views_of_the_first_release_are_replaced_under_those_of_users(rig):
    delivery = rig.serve(TOWN.graph())
    rig.reader.execute(RELEASED.format(store=f'"graphium:{rig.graph}"'))
    turn = {"segmentId": AB, "toSegmentId": BC}
    rig.write(delivery, "closures", turn | {"modes": "truck"})
    assert rig.rows("SELECT FROM mine") == []
    rig.write(delivery, "closures", turn | {"modes": "car"})
    assert rig.column("SELECT path FROM mine") == [[AB, BC]] * 2
