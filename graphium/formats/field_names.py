"""How Graphium JSON spells a segment's values. Both writers share it, and so agree."""

from functools import lru_cache
from typing import Any

import orjson
import pyarrow as pa

from graphium.graph.schema import NUMBERS, access_names, access_of

Members = dict[str, Any]
"""A JSON object."""

METADATA_KEY = "graphVersionMetadata"
SEGMENT_TYPES = ("waysegment", "hdwaysegment", "basewaysegment")

_MEMBERS = [(each.member, bool if each.type == pa.bool_() else each.shown) for each in NUMBERS]


@lru_cache(maxsize=4096)
def road_members(*values: int) -> Members:
    """Return the members for the values of `NUMBERS`. They are shared, so leave them unchanged."""
    members = ((name, show(value)) for (name, show), value in zip(_MEMBERS, values, strict=True))
    return {name: value for name, value in members if value != []}


def restriction_members(
    *, from_tow: bool, to_ids: list[int], to_tow: bool, access: int, always: bool, conditional: str
) -> Members:
    """Return an item of "turnRestrictions"."""
    path = {"fromTow": from_tow, "toSegmentIds": to_ids, "toTow": to_tow}
    members: Members = path | {"access": access_names(access), "always": always}
    return members | {"conditional": conditional} if conditional else members


def opening(metadata_json: bytes, segment_type: str | None) -> bytes:
    """Return a document up to its array of segments. Without a type it has no such array."""
    start = b'{"%b":%b' % (METADATA_KEY.encode(), metadata_json)
    return start if segment_type is None else b"%b,%b:" % (start, orjson.dumps(segment_type))


def complete(segment: Members, extra: str | None) -> Members:
    """Finish the segments that columns alone do not spell: those at loops, or with an `extra`.

    The members of `extra` replace those of the segment, except for "connection". That one lists
    additions to turns, and, whole and thus with an "access", the connections that are no turns.
    """
    connections = _one_per_node_and_segment(segment["connection"])
    members = orjson.loads(extra or "{}")
    others = []
    for addition in members.pop("connection", ()):
        if "access" in addition:
            others.append(addition)
        elif turn := connections.get((addition["nodeId"], addition["toSegmentId"])):
            turn.update(addition)
    segment["connection"] = [*connections.values(), *others]
    segment.update(members)
    return segment


def _one_per_node_and_segment(turns: list[Members]) -> dict[tuple[int, int], Members]:
    """The format allows no more, so a loop's turns at one node share a connection."""
    connections: dict[tuple[int, int], Members] = {}
    for turn in turns:
        shared = connections.setdefault((turn["nodeId"], turn["toSegmentId"]), turn)
        if shared is not turn:
            if "directions" not in shared:
                shared["directions"] = [_direction(shared)]
                del shared["fromTow"], shared["toTow"]
            shared["directions"].append(_direction(turn))
            shared["access"] = access_names(access_of((*shared["access"], *turn["access"])))
    return connections


def _direction(turn: Members) -> Members:
    return {key: turn[key] for key in ("access", "fromTow", "toTow")}
