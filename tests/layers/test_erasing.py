"""Subtracting places from records, against looking at each point, direction and moment."""

import json
from math import inf

import pyarrow as pa
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from graphium.layers.erasing import subtract
from graphium.layers.records import LOGGED

DAY = 86_400_000
START = 20_000 * DAY

ends = st.sampled_from([0, 0, 0.25, 0.5, 0.75, 1, 1])
periods = st.sampled_from(
    [(None, None), (None, None), (None, 1), (None, 2), (1, None), (3, None), (1, 2), (1, 3), (2, 3)]
)
scopes = st.sampled_from([None, None, None, "truck@", "@Mo", "truck@Mo"])
directions = st.sampled_from([None, True, False])
places = st.lists(st.tuples(st.integers(1, 2), directions, scopes, periods, ends, ends), max_size=6)


def table(rows):
    def data(id, scope, period):
        days = zip(("validFrom", "validTo"), period, strict=True)
        fields = {"n": id} | {name: START + day * DAY for name, day in days if day}
        return json.dumps(({"@only": scope} if scope else {}) | fields, separators=",:")

    names = ["id", "segment_id", "direction_tow", "data", "start", "end"]
    values = [
        (id, segment, tow, data(id, scope, period), *sorted(ends))
        for id, (segment, tow, scope, period, *ends) in enumerate(rows)
    ]
    return pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in values], LOGGED)


def holds(row, day):
    fields = json.loads(row["data"])
    return fields.get("validFrom", -inf) <= START + day * DAY < fields.get("validTo", inf)


def scope(row):
    return json.loads(row["data"]).get("@only")


def spots(row):
    """A stretch is the middles of its quarters, and a point is itself."""
    start, end = row["start"], row["end"]
    shares = [start] if start == end else [at / 8 for at in (1, 3, 5, 7) if start < at / 8 < end]
    return [
        (json.loads(row["data"])["n"], scope(row), tow, share, day)
        for tow in (True, False)
        if row["direction_tow"] in (None, tow)
        for share in shares
        for day in range(4)
        if holds(row, day)
    ]


@pytest.mark.parametrize(
    ("layer", "any_scope"), [("closures", False), ("closures", True), ("tolls", False)]
)
@seed(1)
@given(places, places)
def test_exactly_the_uncovered_spots_remain(layer, any_scope, records, erased):
    records, erased = table(records), table(erased)

    def is_covered(record, _, its_scope, tow, share, day):
        return any(
            place["segment_id"] == record["segment_id"]
            and place["direction_tow"] in (None, tow)
            and place["start"] <= share <= place["end"]
            and (layer == "tolls" or holds(place, day))
            and (layer == "tolls" or scope(place) == its_scope or (any_scope and not scope(place)))
            for place in erased.to_pylist()
        )

    rest, is_hit = subtract(records, erased, layer, any_scope)
    rows = records.to_pylist()
    expected = [spot for row in rows for spot in spots(row) if not is_covered(row, *spot)]
    assert sorted(spot for row in rest.to_pylist() for spot in spots(row)) == sorted(expected)
    assert list(is_hit) == [any(is_covered(row, *spot) for spot in spots(row)) for row in rows]


def test_a_stored_speed_with_its_period_as_text_is_cut_within_that_period():
    road = {"segment_id": 1, "start": 0, "end": 1, "lon": 163_700_000, "lat": 482_100_000}

    def speeds(**fields):
        return pa.Table.from_pylist([road | {"data": json.dumps(fields)}], LOGGED)

    old = speeds(speed=30, valid_to="2026-12-31 18:00")
    ends = 1798736400000
    assert list(subtract(old, speeds(validFrom=ends), "speeds")[1]) == [False]
    rest, _ = subtract(old, speeds(validTo=ends - DAY), "speeds")
    assert [json.loads(data) for data in rest["data"].to_pylist()] == [
        {"speed": 30, "validFrom": ends - DAY, "validTo": ends}
    ]
