"""Rewriting records against another version changes their place on no stored version."""

import random
from functools import cache

import pyarrow as pa
import pytest

from graphium.graph.lineage import trace
from graphium.layers.anchoring import anchored
from graphium.layers.placing import Placer
from graphium.layers.rebasing import rebased, unmoved
from graphium.layers.records import DRAFT
from tests.support.maps import Map

DRAWING = """
    A---B---C---D---E
        |   |   |
        F   G   H
    """
VERSIONS = {
    number: Map(DRAWING, ways=dict.fromkeys(ways.split(), "")).graph()
    for number, ways in enumerate(
        ["ABCDE BF DH", "ABCDE CG", "EDCBA BF", "ABC BF CG", "CDE DH", "AB DE DH"], start=1
    )
}
ORIGIN = 1


@cache
def placer(number):
    lineages = {
        origin: None if origin == number else trace(graph, VERSIONS[number])
        for origin, graph in VERSIONS.items()
    }
    return Placer(number, VERSIONS[number], lineages)


def random_records(rng):
    rows = []
    for number in range(30):
        start, end = sorted(rng.sample(range(5), 2))
        place = {"segment_id": rng.choice(VERSIONS[ORIGIN]["id"].to_pylist()), "start": start / 4}
        direction = rng.choice([True, False, None])
        rows.append(
            place | {"end": end / 4, "direction_tow": direction, "data": f'{{"n":{number}}}'}
        )
    return anchored(pa.Table.from_pylist(rows, DRAFT), VERSIONS[ORIGIN], "origin", ORIGIN, 0)


def covered(number, records):
    """Return which record lies at each of some points along every segment of a version."""
    return {
        (piece["id"], piece["segment_id"], piece["direction_tow"], point)
        for piece in placer(number).place(records).pieces.to_pylist()
        for point in range(1, 97)
        if piece["start"] <= point / 97 <= piece["end"]
    }


@pytest.mark.parametrize("seed", range(20))
def test_rebased_records_lie_where_they_lay_on_every_stored_version(seed):
    rng = random.Random(seed)
    records = random_records(rng)
    stored = rng.sample(sorted(VERSIONS.keys() - {ORIGIN}), rng.randint(1, 4))

    moved = rebased(records, placer(stored[0]))
    for number in stored:
        moved = unmoved(moved, records, placer(number))

    assert ORIGIN not in moved["origin"].to_pylist()
    left = records.filter([id not in moved["id"].to_pylist() for id in records["id"].to_pylist()])
    for number in stored:
        assert covered(number, pa.concat_tables([left, moved])) == covered(number, records)
    whole = set(records["id"].to_pylist()) - set(
        placer(stored[0]).place(records).orphans["id"].to_pylist()
    )
    assert whole <= set(moved["id"].to_pylist())
