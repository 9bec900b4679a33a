"""Records in JSON as a draft: a plain list, or an xinfo document of the Java Graphium."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Annotated, Any, ClassVar

import pyarrow as pa
from pydantic import AliasChoices, ConfigDict, Field, StrictBool, ValidationError, model_validator

from graphium.errors import InvalidInput
from graphium.formats.graphium_json.blocks import Blocks
from graphium.formats.user_tables import aliases
from graphium.formats.user_tables.aliases import (
    OWN_FIELDS,
    RESERVED,
    STRETCH,
    is_long_direction,
    spelled,
)
from graphium.layers.fields import (
    MAX_RECORD_BYTES,
    ROUTING_FIELDS,
    TOO_LARGE,
    check_holds_as_meant,
    check_speed,
    check_unread,
    to_json,
)
from graphium.layers.limits import DEFAULT, LayerLimits, Size
from graphium.layers.periods import PERIOD, iso_columns
from graphium.layers.records import DRAFT, check_places, with_columns
from graphium.layers.scopes import Scope, parse_hours, parse_modes
from graphium.models.base import Model, Name, explain
from graphium.models.layers import CLOSURES
from graphium.util.time_parsing import TimeUnit

Id = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Share = Annotated[float, Field(ge=0, le=1)]
XInfo = dict[Name, list[dict[str, Any]] | dict[str, Any]]
Row = dict[str, Any]

_ROWS_AT_A_TIME = 8192


class Stretch(Model):
    """Where on its segment a record is. All other members are the record's own fields."""

    model_config = ConfigDict(extra="allow", validate_by_name=False)

    reserved: ClassVar[tuple[str, ...]] = (*STRETCH, OWN_FIELDS)

    direction_tow: StrictBool | None = None
    """Along the segment's line, or against it. Leave it out for both."""
    start_share: Share = 0
    end_share: Share = 1
    own_fields: dict[str, Any] | None = None
    """Own fields whose names have another meaning here."""

    @model_validator(mode="before")
    @classmethod
    def _respelled(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        names = spelled(tuple(given), cls.reserved)
        own = {name: value for name, value in given.items() if name not in names.values()}
        ours = {name: _value(name, theirs, given[theirs]) for name, theirs in names.items()}
        if isinstance(more := ours.pop(OWN_FIELDS, None) or {}, dict):
            more = more | own
        members = {name: value for name, value in ours.items() if value is not None}
        if is_long_direction(names.get("directionTow", "")):
            members.setdefault("directionTow", None)
        return members | {OWN_FIELDS: more}

    @property
    def states_direction(self) -> bool:
        return "direction_tow" in self.model_fields_set


class Record(Stretch):
    """With `toSegmentId` it is on a turn, which the node or the directions can single out."""

    reserved = RESERVED

    segment_id: Id
    to_segment_id: Id | None = None
    to_tow: StrictBool | None = None
    node_id: Id | None = None


class _Connection(Model):
    node_id: Id | None = None
    to_segment_id: Id
    x_info: XInfo | None = None


class _Segment(Model):
    id: Id
    x_info: XInfo | None = None
    connection: list[_Connection] | None = None


class _Document(Model):
    basesegment: list[_Segment] = Field(
        validation_alias=AliasChoices("basesegment", "waysegment", "hdwaysegment", "basewaysegment")
    )


def draft_of_records(
    records: Iterable[Record], layer: str, erasing: bool = False, time_unit: TimeUnit | None = None
) -> pa.Table:
    """For erasing, only the places, periods and scopes are kept."""
    rows = (
        _row(each.segment_id, each, each.to_segment_id, each.to_tow, each.node_id, layer, erasing)
        for each in records
    )
    blocks = [DRAFT.empty_table()]
    while block := list(islice(rows, _ROWS_AT_A_TIME)):
        blocks.append(pa.Table.from_pylist(block, DRAFT))
    return _draft(blocks, time_unit)


def drafts_of_xinfo(
    document: IO[bytes],
    on_connections: bool,
    excluded: Iterable[str],
    limits: LayerLimits = DEFAULT,
) -> dict[str, pa.Table]:
    """Return the document's records on segments, or those on connections, by their type."""
    blocks: defaultdict[str, list[pa.Table]] = defaultdict(list)
    left_out, size = set(excluded), Size()
    try:
        for segments in _segments(document):
            for layer, rows in _xinfo_rows(segments, on_connections, left_out).items():
                blocks[layer].append(pa.Table.from_pylist(rows, DRAFT))
                size += Size.of(blocks[layer][-1:])
            limits.check_write(size)
    except ValidationError as error:
        raise InvalidInput(f"this is no xinfo document: {explain(error.errors())}") from None
    return {layer: _draft(each, None) for layer, each in blocks.items()}


def _segments(document: IO[bytes]) -> Iterator[list[_Segment]]:
    blocks, before = Blocks(document), 0
    head, has_list = blocks.head()
    _Document.model_validate_json(head + b"]}" * has_list)
    for items in blocks.items() if has_list else ():
        try:
            segments = _Document.model_validate_json(head[:-1] + items + b"}").basesegment
        except ValidationError as error:
            place = f", counting from segment {before:,}" * bool(before)
            reason = explain(error.errors())
            raise InvalidInput(f"this is no xinfo document{place}: {reason}") from None
        before += len(segments)
        yield segments
    _Document.model_validate_json(head + blocks.tail())


def _xinfo_rows(
    segments: list[_Segment], on_connections: bool, left_out: set[str]
) -> dict[str, list[Row]]:
    rows: defaultdict[str, list[Row]] = defaultdict(list)

    def add(segment: int, xinfo: XInfo | None, to_id: int | None, node: int | None) -> None:
        for layer, items in (xinfo or {}).items():
            for item in items if isinstance(items, list) else [items]:
                if layer not in left_out:
                    stretch = Stretch.model_validate(item)
                    rows[layer].append(_row(segment, stretch, to_id, None, node, layer, False))

    for segment in segments:
        if not on_connections:
            add(segment.id, segment.x_info, None, None)
        for connection in (segment.connection or []) if on_connections else []:
            add(segment.id, connection.x_info, connection.to_segment_id, connection.node_id)
    return rows


def _value(ours: str, theirs: str, value: Any) -> Any:
    """Read the words and percentages that a table may have."""
    is_direction = ours in ("directionTow", "toTow")
    if value is None or not (is_direction or ours in STRETCH):
        return value
    try:
        if is_direction:
            return aliases.direction(str(value), theirs)
        return aliases.share(str(value))
    except ValueError:
        meaning = aliases.A_DIRECTION if is_direction else aliases.A_SHARE
        raise ValueError(f"{theirs} is {str(value)[:40]!r}, but must be {meaning}") from None


def _row(
    segment: int,
    stretch: Stretch,
    to_id: int | None,
    to_tow: bool | None,
    node: int | None,
    layer: str,
    erasing: bool,
) -> Row:
    fields, wanted = dict(stretch.own_fields or {}), ROUTING_FIELDS.get(layer, ())
    read = {ours: fields.pop(theirs) for ours, theirs in spelled(tuple(fields), wanted).items()}
    try:
        for name, value in fields.items() if wanted else ():
            check_unread(name, value, stretch.states_direction)
            if not erasing:
                check_holds_as_meant(name, value)
        if "speed" in wanted and not erasing:
            check_speed(read.get("speed"))
            fields = {"speed": read["speed"]} | fields
        if layer == CLOSURES:
            fields = {name: value for name, value in fields.items() if value is not None}
        scope = Scope(parse_modes(read.get("modes"), layer), parse_hours(read.get("hours")))
        if len(data := to_json(scope.fields | ({} if erasing else fields))) > MAX_RECORD_BYTES:
            raise InvalidInput(TOO_LARGE)
    except InvalidInput as error:
        raise InvalidInput(f"the record on segment {segment}: {error}") from None
    place = segment, stretch.direction_tow, stretch.start_share, stretch.end_share
    period = (None if read.get(name) is None else str(read[name]) for name in PERIOD)
    return dict(zip(DRAFT.names, (*place, to_id, to_tow, node, *period, data), strict=True))


def _draft(blocks: list[pa.Table], time_unit: TimeUnit | None) -> pa.Table:
    def where(row: int) -> str:
        return f"the record on segment {draft['segment_id'][row]}"

    draft = pa.concat_tables(blocks)
    check_places(draft, where)
    times = {name: draft[name].combine_chunks() for name in PERIOD}
    return with_columns(draft, DRAFT, **iso_columns(times, time_unit, where))
