"""A user's table as a draft of records."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.formats.user_tables import aliases, cells, files
from graphium.formats.user_tables.json_records import JsonFile
from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.strings import TEXT, concatenated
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
from graphium.layers.scopes import SCOPE, parse_hours, parse_modes, with_scopes
from graphium.util.time_parsing import TimeUnit

Check = Callable[[str, object], None]

_ROWS_AT_A_TIME = 8192
_NAME_BYTES_AT_A_TIME = 2**24


def meanings(table: pa.Table, layer: str, own: Collection[str | None] = ()) -> Mapping[str, str]:
    """Return the column for each name that has a meaning in a layer, except for some own ones."""
    columns = tuple(name for name in table.column_names if name not in own)
    return aliases.spelled(columns, aliases.RESERVED + ROUTING_FIELDS.get(layer, ()))


def draft_of_table(
    file: files.UserFile,
    names: Mapping[str, str],
    layer: str,
    exist: Callable[[Ints], Mask],
    erasing: bool = False,
    time_unit: TimeUnit | None = None,
    limits: LayerLimits = DEFAULT,
    key: str | None = None,
    used: Mapping[str, Mask] | None = None,
) -> pa.Table:
    """Return a row of a draft for each row. One without a segment has yet to be located.

    Columns that do not say where or when a record is become its fields, except for erasing.
    `used` marks the cells by which rows are located.
    """
    table, used = file.table, used or {}
    times = {ours: _times(table, names[ours]) for ours in PERIOD if ours in names}
    draft = with_columns(
        table.select([]),
        DRAFT,
        **_places(_without(table, used), names, exist),
        **iso_columns(times, time_unit, partial(files.where, table)),
        data=_data(file, _own_columns(file, names, key, used), names, layer, erasing, limits),
    )
    check_places(draft, partial(files.where, table))
    return draft


def own_values(file: files.UserFile, name: str, is_key: bool = False) -> pa.Array:
    """Return a column as it is stored. A key such as 12.10 is no number."""
    table = file.table
    if isinstance(file, JsonFile):
        return file.stored.column(table.column_names.index(name))
    if not file.style:
        return table[name]
    if is_key and not cells.are_whole(table, name):
        return cells.without_text_marks(table[name])
    return cells.without_text_marks(cells.typed(table, name))


def header_of(file: files.UserFile, name: str) -> str:
    """Return the name of the own field that a column gives."""
    header = pa.array([file.headers[file.table.column_names.index(name)].strip()], TEXT)
    return (cells.without_text_marks(header) if file.style else header)[0].as_py() or name


def _without(table: pa.Table, used: Mapping[str, Mask]) -> pa.Table:
    for name, mask in used.items():
        table = table.set_column(table.column_names.index(name), name, _emptied(table[name], mask))
    return table


def _emptied(values: pa.Array, mask: Mask) -> pa.Array:
    return pa.nulls(len(values), TEXT) if mask.all() else pc.if_else(mask, None, values)


def _places(
    table: pa.Table, names: Mapping[str, str], exist: Callable[[Ints], Mask]
) -> dict[str, object]:
    readers: dict[str, tuple[str, Callable[[pa.Table, str], object]]] = {
        "segmentId": ("segment_id", partial(optional_ids, exist=exist)),
        "directionTow": ("direction_tow", aliases.directions),
        "startShare": ("start", partial(aliases.shares, empty=0.0)),
        "endShare": ("end", partial(aliases.shares, empty=1.0)),
        "toSegmentId": ("to_id", partial(optional_ids, exist=exist)),
        "toTow": ("to_tow", aliases.directions),
        "nodeId": ("node_id", partial(optional_ids, exist=None)),
    }
    return {"start": 0.0, "end": 1.0} | {
        column: read(table, names[ours])
        for ours, (column, read) in readers.items()
        if ours in names
    }


def optional_ids(
    table: pa.Table, name: str, exist: Callable[[Ints], Mask] | None, meaning: str = files.AN_ID
) -> pa.Array:
    texts = files.texts_of(table, name)
    empty = pc.is_in(texts.fill_null(""), pa.array(["", "nan"], TEXT))
    values = table[name] if pa.types.is_floating(table[name].type) else texts
    filled = table.set_column(
        table.column_names.index(name),
        name,
        pc.if_else(empty, pa.scalar(0).cast(values.type), values),
    )
    return pa.array(
        files.segment_ids(filled, name, exist, meaning), mask=empty.to_numpy(zero_copy_only=False)
    )


def _times(table: pa.Table, name: str) -> pa.Array:
    """As text, a float would have an exponent. Data frames write NaN for an empty one."""
    values = table[name]
    if not pa.types.is_floating(values.type):
        return files.texts_of(table, name)
    coded = pc.if_else(pc.is_nan(values), None, values).combine_chunks().dictionary_encode()
    texts = (f"{number.as_py():.3f}" for number in coded.dictionary)
    return pa.array(texts, TEXT).take(coded.indices)


def _data(
    file: files.UserFile,
    columns: dict[str, pa.Array],
    names: Mapping[str, str],
    layer: str,
    erasing: bool,
    limits: LayerLimits,
) -> object:
    """Return each row's scope and own fields as a JSON object."""
    table, is_routed = file.table, layer in ROUTING_FIELDS
    if erasing and not is_routed:
        return "{}"
    states_direction = aliases.is_long_direction(names.get("directionTow", ""))

    def check(name: str, value: object) -> None:
        if name == "speed" and name in ROUTING_FIELDS.get(layer, ()):
            check_speed(value)
        elif is_routed:
            check_unread(name, value, states_direction)
            if not erasing:
                check_holds_as_meant(name, value)

    are_json = set(columns) if isinstance(file, JsonFile) else set()
    if "speed" in ROUTING_FIELDS.get(layer, ()) and not erasing:
        speeds = cells.numbers(table, names["speed"]) if "speed" in names else pa.nulls(len(table))
        columns = {"speed": speeds} | columns
    more = files.texts_of(table, names[aliases.OWN_FIELDS]) if aliases.OWN_FIELDS in names else None
    name_bytes = sum(len(to_json(name)) for name in columns)  # which each record repeats
    step = min(_ROWS_AT_A_TIME, _NAME_BYTES_AT_A_TIME // (name_bytes + 1) + 1)
    scope = (
        _stored(table, names.get("modes"), lambda cell: ",".join(parse_modes(cell, layer))),
        _stored(table, names.get("hours"), parse_hours),
    )
    chunks, size = [], 0
    for start in range(0, len(table), step):
        members = [
            _members(table, start, name, column.slice(start, step), check, name in are_json)
            for name, column in columns.items()
        ]
        nothing = pa.repeat(pa.scalar("", TEXT), min(step, len(table) - start))
        inside = pc.binary_replace_slice(concatenated(nothing, *members), 0, 1, "")
        data = concatenated("{", inside, "}")
        if more is not None:
            data = _with_own_fields(table, start, data, more.slice(start, len(data)), check)
        if (
            row := pc.index(pc.greater(pc.binary_length(data), MAX_RECORD_BYTES), True).as_py()
        ) >= 0:
            raise InvalidInput(f"{files.where(table, start + row)}: {TOO_LARGE}")
        data = concatenated(nothing, "{}") if erasing else data
        if names.keys() & SCOPE:
            data = with_scopes(data, *(part.slice(start, len(data)).cast(TEXT) for part in scope))
        chunks.append(data)
        size += pc.sum(pc.binary_length(data)).as_py()
        limits.check_write(Size(field_bytes=size))
    return pa.chunked_array(chunks, TEXT)


def _stored(table: pa.Table, name: str | None, parse: Callable[[object], str]) -> pa.Array:
    """Return a column of modes or hours as it is stored, parsing each distinct value once."""
    if name is None:
        return pa.nulls(len(table), pa.dictionary(pa.int8(), TEXT))
    values = table[name].combine_chunks()
    if pa.types.is_list(values.type) or pa.types.is_large_list(values.type):
        listed = values.cast(pa.large_list(TEXT))
        texts = pc.binary_join(listed, pa.scalar(",", TEXT))
        if (row := pc.index(pc.and_(texts.is_null(), listed.is_valid()), True).as_py()) >= 0:
            raise InvalidInput(f"{files.where(table, row)}: the list in {name} has an empty item")
    elif pa.types.is_floating(values.type):
        texts = _times(table, name)
    else:
        texts = files.texts_of(table, name)
    coded, stored = texts.dictionary_encode(), []
    for code, text in enumerate(coded.dictionary.to_pylist()):
        try:
            stored.append(parse(text))
        except InvalidInput as error:
            row = pc.index(coded.indices, code).as_py()
            raise InvalidInput(f"{files.where(table, row)}: {error}") from None
    return pa.DictionaryArray.from_arrays(coded.indices, pa.array(stored, TEXT))


def _own_columns(
    file: files.UserFile, names: Mapping[str, str], key: str | None, used: Mapping[str, Mask]
) -> dict[str, pa.Array]:
    used = {name: mask for name, mask in used.items() if name != key}
    rest = replace(file, table=_without(file.table, used))
    columns = {}
    for name in file.table.column_names:
        if name not in names.values() and not (name in used and used[name].all()):
            values = own_values(rest, name, name == key)
            columns[header_of(file, name)] = (
                _emptied(values, used[name]) if name in used else values
            )
    return columns


def _members(
    table: pa.Table, start: int, name: str, values: pa.Array, check: Check, is_json: bool
) -> pa.Array:
    """Return `,"name":value` for a block of a column, handling each distinct value once."""
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    try:
        distinct = values.unique()
        codes = pc.index_in(values, distinct)
    except pa.ArrowNotImplementedError:  # lists and structures
        distinct, codes = values, pa.array(range(len(values)))
    key, members = b"," + to_json(name) + b":", []
    for code, value in enumerate(distinct.to_pylist()):
        value = orjson.loads(value) if is_json and value else value
        try:
            text = to_json(value)
            check(name, None if text == b"null" else value)
        except InvalidInput as error:
            row = start + pc.index(codes, code).as_py()
            raise InvalidInput(f"{files.where(table, row)}: {error}") from None
        members.append(b"" if text == b"null" else key + text)
    return pa.array(members, TEXT).take(codes)


def _with_own_fields(
    table: pa.Table, start: int, data: pa.Array, more: pa.Array, check: Check
) -> pa.Array:
    merged = data.to_pylist()
    for row, text in enumerate(more.to_pylist()):
        if not text:
            continue
        try:
            fields = orjson.loads(text) | orjson.loads(merged[row])
            for name, value in fields.items():
                check(name, value)
        except (orjson.JSONDecodeError, TypeError):
            files.refuse(table, aliases.OWN_FIELDS, start + row, "but must be a JSON object")
        except InvalidInput as error:
            raise InvalidInput(f"{files.where(table, start + row)}: {error}") from None
        merged[row] = to_json(fields)
    return pa.array(merged, TEXT)
