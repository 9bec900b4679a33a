"""Schemas of the replies that no model writes. A test holds them against real ones."""

from typing import Any

import pyarrow as pa

from graphium.graph.diff.differences import KINDS
from graphium.graph.schema import ATTRIBUTES, Access, Attribute

Schema = dict[str, Any]

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_ID, _TIME, _NAME = 1197337, 1798761600000, "Avinguda Meritxell"
_LINE = "LINESTRING (1.5218 42.5075, 1.5226 42.5077)"
_MODES = ["PRIVATE_CAR"]


class _Given(Schema):
    """A schema, where an example would otherwise stand."""


def reply_schemas() -> dict[str, Schema]:
    """By a pattern for the method and the path. The first that matches counts."""
    xinfo = _about("By layer, the segment's records", {})
    record = _about(
        "A record, with your own fields beside these",
        {"segmentId": _ID, "directionTow": True, "validFrom": _TIME, "validTo": _TIME},
    )
    examples = {
        r"GET .*/xinfos/\{type\}$": {"basesegment": [{"id": _ID, "xInfo": xinfo}]},
        r"GET /segments/": _about(
            "Graphium JSON. The list has the name of the version's type",
            {"graphVersionMetadata": _model("Metadata"), "waysegment": [_segment(xinfo)]},
        ),
        r"POST /graphql/": {"data": _about("What the query selects", {})},
        r"POST /query/": _about("A list for each root of the query", {"me": [{"_uid_": "0x1f"}]}),
        r"GET /layers/.*/\{layer\}$": [record],
        r"GET /orphans/.*/\{layer\}$": [_orphan(record)],
        r"GET /blockedroads/": {"segments": [_blocked_road()]},
        r"GET /diff/": _diff(),
        r"GET /lineage/": [_stretch()],
        r"GET /history/.*/road$": [_road_change()],
        r"GET /history/graphs/\{graph\}$": [_history_answer()],
        r"GET /tiles/.*\}$": _tilejson(),
        r"POST /matching/.*/matchtrack$": _matched_track(),
    }
    return {pattern: _like(each) for pattern, each in (examples | _osrm()).items()}


def _like(example: object) -> Schema:
    if isinstance(example, _Given):
        return dict(example)
    if isinstance(example, dict):
        return {"type": "object", "properties": {k: _like(v) for k, v in example.items()}}
    if isinstance(example, list):
        return {"type": "array", "items": _like(example[0])}
    return {"type": _TYPES[type(example)], "examples": [example]}


def _about(description: str, example: object) -> _Given:
    return _Given(_like(example), description=description)


def _or_null(example: object) -> _Given:
    schema = _like(example)
    return _Given(schema, type=[schema["type"], "null"])


def _model(name: str) -> _Given:
    return _Given({"$ref": f"#/components/schemas/{name}"})


def _attribute(attribute: Attribute) -> object:
    texts = {"name": _NAME, "street_type": "primary"}
    if attribute.codes:
        return _MODES if attribute.codes is Access else attribute.shown(attribute.absent)
    kinds = {pa.bool_(): False, pa.large_string(): _or_null(texts.get(attribute.name, ""))}
    example = kinds.get(attribute.type, 0)
    return _about(attribute.description, example) if attribute.description else example


def _segment(xinfo: _Given) -> dict[str, object]:
    turn = {"nodeId": 66, "toSegmentId": _ID, "access": _MODES, "fromTow": True, "toTow": True}
    return {
        "id": _ID,
        "wayId": 6182542,
        "geometry": _about("WKT", _LINE),
        "length": _about("In metres", 69.4),
        "startNodeId": 65,
        "endNodeId": 66,
        **{each.member: _attribute(each) for each in ATTRIBUTES},
        "tags": _about("The way's tags", {"highway": "primary"}),
        "connection": _about("The turns out of it, at both ends", [turn]),
        "xInfo": xinfo,
    }


def _orphan(record: _Given) -> dict[str, object]:
    return {
        "id": "32ada31f6f13c57b",
        "reason": "this version lacks its road",
        "version": _about("The one that it was written on", "v1"),
        "written": _TIME,
        "lon": _or_null(1.5218),
        "lat": _or_null(42.5075),
        "record": record,
    }


def _blocked_road() -> dict[str, object]:
    return {"id": _ID, "linkDirectionForward": _or_null(True), "validFrom": "2027-01-01 00:00:00"}


def _diff() -> _Given:
    counts = {"segmentsBefore": 5, "segmentsAfter": 6, **dict.fromkeys(KINDS, 1)}
    summary = counts | {"kilometresBefore": 1.778, "kilometresAfter": 1.891}
    road = {"wayId": 6182542, "name": _or_null(_NAME), "length": 69.4}
    changes = {"summary": summary} | {kind: [road] for kind in KINDS}
    return _Given(anyOf=[_about("By default", summary), _about("With format=json", changes)])


def _stretch() -> dict[str, object]:
    share = _about("A share of the segment's length", 0.5)
    return {
        "oldId": _ID,
        "oldStart": share,
        "oldEnd": share,
        "newId": _or_null(_ID),
        "newStart": _or_null(share),
        "newEnd": _or_null(share),
        "flipped": False,
        "by": _about("The evidence, or gone", "unchanged"),
    }


def _road_change() -> dict[str, object]:
    return {
        "time": _TIME,
        "change": "changed",
        "wayId": 6182542,
        "segments": 3,
        "closedSegments": 0,
        "metres": 445,
        "was": _about("The earlier values of the attributes that changed", {}),
    }


def _history_answer() -> _Given:
    members = {"time": _TIME, "windowsize": _or_null(86_400_000), "total": 3.0}
    return _about("The analyser decides what total counts, and adds other members", members)


def _tilejson() -> _Given:
    members = {
        "tilejson": "3.0.0",
        "tiles": ["https://HOST/graphium/api/tiles/graphs/osm/versions/v1/{z}/{x}/{y}.pbf"],
        "minzoom": 0,
        "maxzoom": 16,
        "bounds": _about("West, south, east and north", [1.41]),
        "vector_layers": [{"id": "segments", "fields": {}}],
    }
    return _about("TileJSON", members)


def _matched_track() -> dict[str, object]:
    segment = {"segmentId": _ID, "startPointIndex": 0, "endPointIndex": 2, "geometry": _LINE}
    return {"segments": [segment], "finished": True, "length": 69.4, "matchedPoints": 2}


def _osrm() -> dict[str, object]:
    point = {"name": _NAME, "location": [1.5218], "distance": _about("In metres", 2.5)}
    totals = {"distance": _about("In metres", 1250.5), "duration": _about("In seconds", 140.2)}
    route = totals | {"legs": [totals]}
    members: dict[str, dict[str, object]] = {
        "route": {"routes": [route], "waypoints": [point]},
        "table": {"durations": [[_or_null(140.2)]], "sources": [point], "destinations": [point]},
        "nearest": {"waypoints": [point]},
        "match": {"matchings": [route], "tracepoints": [_or_null(point)]},
    }
    return {
        f"GET /osrm/.*/{service}/v1/": _about("As OSRM answers", {"code": "Ok"} | own)
        for service, own in members.items()
    }
