"""The segments of Graphium JSON as typed records. Null is the same as absent."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
import orjson
import pyarrow as pa
from msgspec import Meta, Struct

from graphium.errors import InvalidInput
from graphium.formats.field_names import Members
from graphium.graph.schema import NUMBERS, TEXTS, Access, Attribute

Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
if TYPE_CHECKING:
    AccessName = str
else:
    AccessName = Literal[tuple(Access.__members__)]
Modes = tuple[AccessName, ...]


class Direction(Struct, rename="camel", gc=False):
    from_tow: bool
    to_tow: bool
    access: Modes | None = None


class ForbiddenPath(Struct, rename="camel", gc=False):
    to_segment_ids: tuple[Int64, ...]
    access: Modes | None = None


class NodeTags(Struct, rename="camel", gc=False):
    node_index: Annotated[int, Meta(ge=0, le=2**31 - 1)]
    tags: dict[str, str | None] | None = None


class TurnRestriction(Struct, rename="camel", gc=False):
    from_tow: bool
    to_segment_ids: tuple[Int64, ...]
    to_tow: bool
    access: Modes | None = None
    always: bool | None = None
    conditional: str | None = None


class Connection(Struct, rename="camel", gc=False):
    to_segment_id: Int64
    node_id: Int64 | None = None
    access: Modes | None = None
    from_tow: bool | None = None
    to_tow: bool | None = None
    directions: tuple[Direction, ...] | None = None


def _json_type(attribute: Attribute) -> Any:
    if attribute.codes:
        return Modes if attribute.codes is Access else Literal[tuple(attribute.codes.__members__)]
    if pa.types.is_integer(attribute.type):
        limit = 2 ** (attribute.type.bit_width - 1)
        return Annotated[int, Meta(ge=-limit, le=limit - 1)]
    return str if attribute in TEXTS else bool


class _Segment(Struct, rename="camel", gc=False):
    """The members that become columns, other than the attributes."""

    id: Int64
    geometry: str
    connection: tuple[Connection, ...] | None = None
    way_id: Int64 | None = None
    start_node_index: Int64 | None = None
    start_node_id: Int64 | None = None
    end_node_index: Int64 | None = None
    end_node_id: Int64 | None = None
    tags: dict[str, str | None] | None = None
    length: float | None = None
    node_ids: tuple[Int64, ...] | None = None
    forbidden_paths: tuple[ForbiddenPath, ...] | None = None
    node_tags: tuple[NodeTags, ...] | None = None
    turn_restrictions: tuple[TurnRestriction, ...] | None = None


if TYPE_CHECKING:
    Segment = _Segment
else:
    _ATTRIBUTES = [(each.name, _json_type(each) | None, None) for each in (*TEXTS, *NUMBERS)]
    Segment = msgspec.defstruct("Segment", _ATTRIBUTES, bases=(_Segment,))


class _PlainConnection(Connection, forbid_unknown_fields=True):
    pass


class _PlainSegment(Segment, forbid_unknown_fields=True):
    """A segment with nothing for `extra`, as most are. It needs no second look."""

    connection: tuple[_PlainConnection, ...] | None = None


SEGMENT_MEMBERS = frozenset(Segment.__struct_encode_fields__)
CONNECTION_MEMBERS = frozenset(Connection.__struct_encode_fields__)

_decode_plain = msgspec.json.Decoder(list[_PlainSegment], strict=False).decode
_decode = msgspec.json.Decoder(list[Segment], strict=False).decode


def decode(block: bytes, before: int) -> tuple[list[Any], dict[int, Members]]:
    """Return the segments of an array and, by row, the members that have no column.

    `before` is the number of segments in the file so far.
    """
    try:
        try:
            return _decode_plain(block), {}
        except msgspec.ValidationError:
            segments = _decode(block)
            return segments, dict(_extras(segments, orjson.loads(block)))
    except msgspec.ValidationError as error:
        place = re.compile(r" - at `\$\[(\d+)\]\.?(.*)`$").search(str(error))
        assert place
        member = f", {place[2]}" if place[2] else ""
        fault = str(error)[: place.start()][:200]
        raise InvalidInput(
            f"segment number {before + int(place[1]) + 1}{member}: {fault}"
        ) from None
    except ValueError as error:
        parse(block)
        raise InvalidInput(f"it is not valid JSON: {error}") from None


def parse(text: bytes) -> Any:
    """Parse any JSON, and quote the place where it goes wrong."""
    try:
        return orjson.loads(text.decode())
    except UnicodeDecodeError as error:
        found = text[max(0, error.start - 30) : error.end + 10]
        raise InvalidInput(f"it is not UTF-8, as JSON must be: it holds {found!r}") from None
    except orjson.JSONDecodeError as error:
        fault = "is cut short" if error.pos >= len(error.doc.rstrip()) else "is not valid JSON"
        near = error.doc[max(0, error.pos - 60) : error.pos + 20]
        raise InvalidInput(f"it {fault}: {error.msg}, near {near!r}") from None


def _extras(segments: list[Segment], objects: list[Members]) -> Iterator[tuple[int, Members]]:
    for row, (segment, members) in enumerate(zip(segments, objects, strict=True)):
        extra = _others(members, SEGMENT_MEMBERS)
        additions = [
            {"nodeId": connection.node_id or 0, "toSegmentId": connection.to_segment_id} | more
            for number, connection in enumerate(segment.connection or ())
            if (more := _others(members["connection"][number], CONNECTION_MEMBERS))
        ]
        if additions:
            extra["connection"] = additions
        if extra:
            yield row, extra


def _others(members: Members, known: frozenset[str]) -> Members:
    others = members.keys() - known
    return {key: members[key] for key in sorted(others) if members[key] is not None}
