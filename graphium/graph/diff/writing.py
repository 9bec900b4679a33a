"""A diff as JSON and as GeoJSON, a few thousand changes at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic.alias_generators import to_camel

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import rows_with
from graphium.graph.diff import node_tags
from graphium.graph.diff.differences import KINDS, Differences
from graphium.graph.diff.segments import compared, opposite
from graphium.graph.diff.turns import ForbiddenPath
from graphium.graph.schema import ATTRIBUTES, access_names, in_degrees
from graphium.util.json_lists import json_list

Entry = dict[str, Any]
_BLOCK = 2048
_camel = cache(to_camel)


def as_json(diff: Differences) -> Iterator[bytes]:
    yield b'{"summary":' + diff.summary.to_json().encode()
    for name, _, changes in _sections(diff, located=False):
        yield f',\n"{name}":'.encode()
        yield from json_list((entry for entry, _ in changes), b"\n")
    yield b"}\n"


def as_geojson(diff: Differences) -> Iterator[bytes]:
    yield b'{"type":"FeatureCollection","name":"changes","features":'
    features = (
        {"type": "Feature", "geometry": geometry, "properties": {"change": change, **entry}}
        for _, change, changes in _sections(diff, located=True)
        for entry, geometry in changes
    )
    yield from json_list(features, b"\n")
    yield b"}\n"


Changes = Iterator[tuple[Entry, Entry | None]]
"""Each change, and its geometry if that was asked for."""


def _sections(diff: Differences, located: bool) -> Iterator[tuple[str, str, Changes]]:
    """Yield the name of each list, the name of one change in it, and the changes."""
    for kind in KINDS:
        yield kind, kind, _segments(diff, kind, located)
    for kind, turns in vars(diff.turns).items():
        graph = diff.old if kind == "removed" else diff.new
        yield f"turns{kind.title()}", f"turn {kind}", _turns(turns, graph, located)
    yield "forbiddenPathsAdded", "forbidden path added", _paths(diff.paths_added, diff.new)
    yield "forbiddenPathsRemoved", "forbidden path removed", _paths(diff.paths_removed, diff.old)
    added, removed = diff.restrictions_added, diff.restrictions_removed
    yield "turnRestrictionsAdded", "restriction added", _paths(added, diff.new)
    yield "turnRestrictionsRemoved", "restriction removed", _paths(removed, diff.old)


def _segments(diff: Differences, kind: str, located: bool) -> Changes:
    ids = getattr(diff, kind)
    is_new = kind in ("added", "merged")
    side, other, graph = ("new", "old", diff.new) if is_new else ("old", "new", diff.old)
    links = diff.lineage.select([f"{side}_id", f"{other}_id", "flipped"])
    if is_new:
        wanted = pc.is_in(links["new_id"], pa.array(ids))
        links = links.filter(wanted).sort_by("new_id")
    fields = compared(diff.old, diff.new) if kind == "retagged" else ["name", "street_type"]
    columns = ["way_id", "length_cm", *fields]

    for start in range(0, len(ids), _BLOCK):
        block = ids[start : start + _BLOCK]
        partners: dict[int, dict[int, bool]] = defaultdict(dict)
        for link in rows_with(links, block)[1].drop_null().to_pylist():
            partners[link[f"{side}_id"]][link[f"{other}_id"]] = link["flipped"]
        if kind == "retagged":
            successors = _rows(diff.new, chain.from_iterable(partners.values()), fields)
        for id_, row in _rows(graph, block, columns + ["lons", "lats"] * located).items():
            entry = {
                f"{side}Id": id_,
                "wayId": row["way_id"],
                "name": row["name"],
                "streetType": row["street_type"],
                "length": row["length_cm"] / 100,
            }
            if partners[id_]:
                entry[f"{other}Ids"] = list(partners[id_])
            if kind == "retagged":
                entry["fields"] = {}
                for successor, flipped in partners[id_].items():
                    entry["fields"] |= _differences(row, successors[successor], flipped)
            yield entry, _line(row) if located else None


def _differences(before: Entry, after: Entry, flipped: bool) -> Entry:
    """Return the fields that differ. Directions are those of the old segment."""
    old, new = _fields(before, False), _fields(after, flipped)
    return {
        name: {"before": old.get(name), "after": new.get(name)}
        for name in old | new
        if old.get(name) != new.get(name)
    } | node_tags.changes(before, after)


def _fields(row: Entry, flipped: bool) -> Entry:
    fields = {
        each.member: each.shown(row[opposite(each.name) if flipped else each.name])
        for each in ATTRIBUTES
    }
    return fields | {f"tags.{tag['key']}": tag["value"] for tag in row["tags"]}


def _turns(turns: pa.Table, graph: pa.Table, located: bool) -> Changes:
    for batch in turns.to_batches(_BLOCK):
        lines = _rows(graph, batch["segment_id"].to_pylist() * located, ["lons", "lats"])
        for turn in batch.to_pylist():
            entry = {
                _camel(name): access_names(value) if name.startswith("access") else value
                for name, value in turn.items()
            }
            point = None
            if located:
                ends = _line(lines[turn["segment_id"]])["coordinates"]
                point = {"type": "Point", "coordinates": ends[-1 if turn["from_tow"] else 0]}
            yield entry, point


def _paths(paths: list[ForbiddenPath], graph: pa.Table) -> Changes:
    rows = _rows(graph, (id_ for path in paths for id_ in path.segment_ids), ["lons", "lats"])
    for path in paths:
        lines = [_line(rows[id_])["coordinates"] for id_ in path.segment_ids if id_ in rows]
        entry: Entry = {"segmentIds": path.segment_ids, "access": access_names(path.access)}
        if path.conditional:
            entry |= {"always": path.always, "conditional": path.conditional}
        yield entry, {"type": "MultiLineString", "coordinates": lines}


def _rows(graph: pa.Table, ids: Iterable[int] | Ints, columns: list[str]) -> dict[int, Entry]:
    rows = rows_with(graph.select(["id", *columns]), np.unique(np.fromiter(ids, np.int64)))[1]
    return {row["id"]: row for row in rows.to_pylist()}


def _line(row: Entry) -> Entry:
    return {"type": "LineString", "coordinates": in_degrees(row["lons"], row["lats"])}
