"""Records in JSON, and the features of GeoJSON, as a user's table."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.formats.user_tables.aliases import OWN_FIELDS
from graphium.formats.user_tables.csv import bare_name
from graphium.formats.user_tables.files import SizeCheck, UserFile, typed_file
from graphium.graph.columnar.strings import TEXT

Record = Mapping[str, Any]

_ROWS_AT_A_TIME = 8192
_NULL = msgspec.Raw(b"null")
_bare = lru_cache(maxsize=4096)(bare_name)


class _Feature(msgspec.Struct, gc=False):
    geometry: msgspec.Raw = _NULL
    properties: msgspec.Raw = _NULL
    id: Any = None


class _Document(_Feature):
    type: str = ""
    features: list[_Feature] | None = None
    crs: dict[str, Any] | None = None


class JsonFile(UserFile):
    """`table` has each value as plain text, and `stored` has it as JSON."""


def table_of_records(
    records: Iterable[Record], wanted: Collection[str], check_size: SizeCheck | None = None
) -> JsonFile:
    """Members with a wanted bare name get a column. All others go into `ownFields`."""
    headers: dict[str, str] = {}
    blocks, rest, rows, size = [], iter(records), 0, 0
    while block := [_row(each, wanted, headers) for each in islice(rest, _ROWS_AT_A_TIME)]:
        names = dict.fromkeys(name for row in block for name in row)
        blocks.append(pa.table({n: pa.array([row.get(n) for row in block], TEXT) for n in names}))
        rows, size = rows + len(block), size + blocks[-1].nbytes
        if check_size:
            check_size(rows, size)
    stored = pa.concat_tables(blocks, promote_options="default") if blocks else pa.table({})
    file = typed_file(pa.table(list(map(_plain, stored.columns)), stored.column_names))
    return JsonFile(file.table, stored, None, file.headers)


def read_json(
    content: bytearray,
    wanted: Collection[str],
    key: str | None,
    check_size: SizeCheck | None = None,
) -> tuple[JsonFile, pa.Array | None, str | None]:
    """Return the table of GeoJSON or of a list of records, its geometries and their system."""
    try:
        document = msgspec.json.decode(content, type=_Document | list[msgspec.Raw])
        if isinstance(document, list):
            records = (msgspec.json.decode(each, type=dict[str, Any]) for each in document)
            return table_of_records(records, wanted, check_size), None, None
        if document.features is None and document.type != "Feature":
            raise InvalidInput("it is neither a list of records nor GeoJSON with features")
        features: list[_Feature] = [document] if document.features is None else document.features
        file = table_of_records(_properties(features, key), wanted, check_size)
        shapes = (None if each.geometry == _NULL else bytes(each.geometry) for each in features)
        return file, pa.array(shapes, TEXT), _crs(document.crs)
    except (msgspec.MsgspecError, RecursionError, UnicodeError, pa.ArrowInvalid) as error:
        raise InvalidInput(f"it is not valid JSON or GeoJSON: {error}") from None


def _properties(features: list[_Feature], key: str | None) -> Iterator[Record]:
    """A feature's id counts only as a key, since many programs just number their features."""
    decode = msgspec.json.Decoder(dict[str, Any] | None).decode
    id_is_key = bare_name(key or "") == "id"
    for feature in features:
        members = decode(feature.properties) or {}
        if id_is_key and "id" not in map(bare_name, members):
            members["id"] = feature.id
        yield {name: value for name, value in members.items() if value is not None}


def _crs(member: dict[str, Any] | None) -> str | None:
    if member is None:
        return None
    properties = member.get("properties")
    return str(
        properties.get("name", properties.get("code")) if isinstance(properties, dict) else ""
    )


def _row(record: Record, wanted: Collection[str], headers: dict[str, str]) -> dict[str, bytes]:
    """A column takes the first spelling of its name that any record has."""
    row, own = {}, {}
    more: Any = {}
    try:
        for name, value in record.items():
            if (bare := _bare(name)) == _bare(OWN_FIELDS):
                more = (orjson.loads(value) if isinstance(value, str) else value) if value else {}
            elif bare not in wanted or headers.setdefault(bare, name) in row:
                own[name] = value
            elif value is not None:
                row[headers[bare]] = orjson.dumps(value)
        return row | {OWN_FIELDS: orjson.dumps(more | own)}
    except orjson.JSONDecodeError:
        raise InvalidInput(f"{OWN_FIELDS} must be a JSON object") from None
    except TypeError as error:
        cause = error if isinstance(more, dict) else f"{OWN_FIELDS} must be a JSON object"
        raise InvalidInput(f"a record cannot be stored as JSON: {cause}") from None


def _plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Take the quotes off text."""
    if not pc.any(pc.starts_with(values, '"')).as_py():
        return values
    blocks = (
        [orjson.loads(text) if text and text[0] == '"' else text for text in chunk.to_pylist()]
        for chunk in values.chunks
    )
    return pa.chunked_array((pa.array(block, TEXT) for block in blocks), TEXT)
