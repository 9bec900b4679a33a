"""Seeded road graphs of any size, and seeded edits of them.

A graph is a street grid with gaps, one-ways, loops, parallel roads, banned turns, forbidden
paths and awkward text. It keeps every promise of `graphium.graph.schema`.
"""

import random

import numpy as np
import pyarrow as pa

from graphium.graph.geometry.distance import lengths_cm
from graphium.graph.schema import (
    CLOSED,
    CONNECTION,
    FORBIDDEN_PATH,
    SCHEMA,
    TAG,
    Access,
)
from graphium.graph.stream import GraphStream
from graphium.models.versions import Metadata

WEST, SOUTH, SPACING = 130_000_000, 478_000_000, 10_000
"""The grid starts at 13° east, 47.8° north, with a junction every 0.001°."""

MOTOR = Access.PRIVATE_CAR | Access.TRUCK | Access.PUBLIC_BUS
ALL = MOTOR | Access.BIKE | Access.PEDESTRIAN
ROADS = [  # street type, frc, form of way, speed, access
    ("motorway", 0, 1, 130, MOTOR),
    ("primary", 2, 3, 100, ALL),
    ("residential", 7, 3, 50, ALL),
    ("residential", 7, 3, 30, ALL),
    ("service", 8, 11, 20, ALL),
    ("footway", 10, 15, 5, Access.PEDESTRIAN),
]
NAMES = [None, None, "High Street", "Getreidegasse", "Straße 7", "中山路", 'The "Old" \\ Way\n', ""]
TAGS = [("lit", "yes"), ("name:el", "Οδός"), ('note "a"', "}, {\t\\"), ("surface", "asphalt")]


def random_graph(segments=100, seed=0):
    """Return a table of exactly so many segments."""
    if segments == 0:
        return SCHEMA.empty_table()
    random = np.random.default_rng(seed)
    way_ids = np.cumsum(random.integers(1, 20, segments))
    ids = way_ids * 2**20 + random.integers(0, 2**20, segments)
    columns = {"id": ids, "way_id": way_ids}
    starts, ends, lines = _lines(random, segments)
    columns |= lines | _attributes(random, segments)
    columns |= _turns(random, ids, starts, ends, columns["access_tow"], columns["access_bkw"])
    return pa.table(columns | {"extra": pa.nulls(segments)}).select(SCHEMA.names).cast(SCHEMA)


def edited(table, seed=0, share=0.05):
    """Return a later version: about `share` of the segments each removed, changed and added."""
    random = np.random.default_rng(seed)
    rows = table.to_pylist()
    count = min(max(1, round(len(rows) * share)), len(rows) // 2)
    chosen = [rows[at] for at in random.permutation(len(rows))[: 2 * count]]
    gone = {row["id"] for row in chosen[:count]}
    taken = {row["id"] for row in rows}
    for row in chosen[count:]:
        row["name"] = f"Renamed {random.integers(10**9)}"
        twin = row["id"] + 1
        while twin in taken:
            twin += 1
        taken.add(twin)
        rows.append(row | {"id": twin, "name": "New Road", "forbidden_paths": []})
    rows = sorted((row for row in rows if row["id"] not in gone), key=lambda row: row["id"])
    for row in rows:
        row["connections"] = [turn for turn in row["connections"] if turn["to_id"] not in gone]
        row["forbidden_paths"] = [p for p in row["forbidden_paths"] if gone.isdisjoint(p["to_ids"])]
    return pa.Table.from_pylist(rows, table.schema)


def stream_of(table, batch_rows=None, **metadata):
    """Return a table as a reader would give it."""
    return GraphStream(Metadata(**metadata), table.to_batches(batch_rows))


def _offsets(counts):
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def _lists(counts, values):
    return pa.LargeListArray.from_arrays(_offsets(counts), values)


def _lines(random, segments):
    side = int(np.sqrt(segments / 1.7)) + 2
    grid = np.arange(side * side).reshape(side, side)
    streets = np.concatenate(
        [[grid[:, :-1].ravel(), grid[:, 1:].ravel()], [grid[:-1].ravel(), grid[1:].ravel()]], axis=1
    )
    pairs = streets[:, np.resize(random.permutation(streets.shape[1]), segments)]
    pairs = np.where(random.random(segments) < 0.02, np.roll(pairs, 1, axis=1), pairs)
    starts, ends = np.where(random.random(segments) < 0.5, pairs, pairs[::-1])
    loops = random.random(segments) < 0.02
    ends = np.where(loops, starts, ends)

    counts = random.integers(2, 12, segments) + 2 * loops
    offsets = _offsets(counts)
    row = np.repeat(np.arange(segments), counts)
    along = (np.arange(len(row)) - offsets[row]) / (counts[row] - 1)
    inner = (along > 0) & (along < 1)

    def coordinates(origin, first, last):
        straight = origin + SPACING * (first[row] + along * (last - first)[row])
        return (np.rint(straight) + inner * random.integers(-400, 400, len(row))).astype(np.int32)

    lons = coordinates(WEST, starts % side, ends % side)
    lats = coordinates(SOUTH, starts // side, ends // side)
    junctions = np.where(along == 0, starts[row], ends[row])
    node_ids = 1 + np.where(inner, side * side + np.arange(len(row)), junctions)
    lines = {"node_ids": node_ids, "lons": lons, "lats": lats}
    lines = {name: _lists(counts, values) for name, values in lines.items()}
    return starts, ends, lines | {"length_cm": lengths_cm(offsets, lons, lats)}


def _attributes(random, segments):
    kind = random.integers(0, len(ROADS), segments)
    street_type, frc, form, speed, access = (
        np.array(each)[kind] for each in zip(*ROADS, strict=True)
    )
    columns = {"street_type": street_type, "frc": frc, "form_of_way": form}
    oneway = random.random(segments)
    for direction, is_open in ("tow", oneway > 0.03), ("bkw", oneway < 0.85):
        columns[f"access_{direction}"] = access * is_open
        columns[f"max_speed_{direction}"] = np.where(is_open, speed, CLOSED)
        columns[f"calc_speed_{direction}"] = np.where(is_open, speed * 4 // 5, CLOSED)
        columns[f"lanes_{direction}"] = np.where(is_open, 1 + (frc == 0), CLOSED)
    for flag in "tunnel", "bridge", "urban":
        columns[flag] = random.random(segments) < 0.1
    has_tag = random.random((segments, len(TAGS))) < [0.5, 0.1, 0.02, 0.6]
    tags = pa.array(TAGS, TAG).take(np.nonzero(has_tag)[1])
    names = pa.array(NAMES).take(random.integers(0, len(NAMES), segments))
    return columns | {"name": names, "tags": _lists(has_tag.sum(axis=1), tags)}


def _turns(random, ids, starts, ends, access_tow, access_bkw):
    # Row r travelled backward is number 2r, and forward 2r + 1.
    access = np.column_stack([access_bkw, access_tow]).ravel()
    entries = np.column_stack([ends, starts]).ravel()
    exits = np.column_stack([starts, ends]).ravel()
    by_entry = np.argsort(entries, kind="stable")
    first, last = (np.searchsorted(entries[by_entry], exits, side) for side in ("left", "right"))
    source = np.repeat(np.arange(len(exits)), last - first)
    target = by_entry[first[source] + np.arange(len(source)) - _offsets(last - first)[source]]
    modes = (access[source] & access[target]).astype(np.int32)
    allowed = (modes != 0) & (source // 2 != target // 2) & (random.random(len(source)) > 0.03)
    source, target, modes = source[allowed], target[allowed], modes[allowed]
    turns = [ids[target // 2], source % 2 == 1, target % 2 == 1, modes]
    turns = pa.StructArray.from_arrays(turns, fields=list(CONNECTION))

    onward = np.searchsorted(source, target).clip(max=len(source) - 1)
    banned = (source[onward] == target) & (random.random(len(source)) < 0.01)
    banned &= modes & int(MOTOR) != 0
    to_ids = ids[np.column_stack([target, target[onward]])[banned].ravel() // 2]
    paths = [_lists(np.full(banned.sum(), 2), to_ids), modes[banned] & int(MOTOR)]
    paths = pa.StructArray.from_arrays(paths, fields=list(FORBIDDEN_PATH))
    return {
        "connections": _lists(np.bincount(source // 2, minlength=len(ids)), turns),
        "forbidden_paths": _lists(np.bincount(source[banned] // 2, minlength=len(ids)), paths),
    }


def tangled_graph(segments, seed):
    """Return a random graph with U-turns, and forbidden paths of 2 to 6 segments."""
    chance = random.Random(seed)
    table = random_graph(segments, seed)
    rows = {row["id"]: row for row in table.to_pylist()}
    for id_, row in rows.items():
        for tow in (False, True):
            if chance.random() < 0.3:
                turn = {"to_id": id_, "from_tow": tow, "to_tow": not tow, "access": -1}
                row["connections"].append(turn)
    for first in chance.choices(list(rows.values()), k=segments):
        row, tow, to_ids = first, chance.random() < 0.5, []
        for _ in range(chance.choice([1, 2, 2, 2, 3, 3, 4, 5])):
            if turns := [turn for turn in row["connections"] if turn["from_tow"] == tow]:
                turn = chance.choice(turns)
                row, tow = rows[turn["to_id"]], turn["to_tow"]
                to_ids.append(row["id"])
        if to_ids:
            access = chance.choice([MOTOR, MOTOR | Access.BIKE, Access.TRUCK, Access.PEDESTRIAN])
            first["forbidden_paths"].append({"to_ids": to_ids, "access": access})
    return pa.Table.from_pylist(list(rows.values()), table.schema)
