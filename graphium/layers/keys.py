"""Keys: one of the records' own fields, by whose value a write replaces or erases them.

As a key is an ordinary field, satellites and exports have it without knowing that it is one. The
log notes it too, as `field=value`, so that a recovery can tell which writes replaced each other.
"""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.formats.user_tables.cells import other_side
from graphium.formats.user_tables.csv import bare_name
from graphium.graph.columnar.batches import array
from graphium.layers.fields import turned_round
from graphium.layers.periods import ALWAYS, during
from graphium.layers.records import LOGGED, blocks_of, removals, with_columns

MAX_KEY_LENGTH = 200

_WHOLE_AS_DECIMAL = re.compile(r"(0|-?[1-9]\d*)[.,]0")
_DECIMAL = r"^[^=]*=-?(0|[1-9]\d*)[.,]\d+$"
_bare = lru_cache(maxsize=1024)(bare_name)
_SAME_ROW = ["segment_id", "direction_tow", "start", "end", "to_id", "to_tow", "unplaced", "data"]


def keys_of(records: pa.Table, field: str) -> Iterator[str | None]:
    """Yield each row's key as `field=value`, which is the same however either is spelled."""
    name = _bare(field)
    for value in _values(records, name):
        yield f"{name}={text}" if (text := _text(value)) else None


def as_numbers(keys: pa.Array) -> pa.Array:
    """Return what keys such as 12.10 were stored as, if their file was loaded without a key."""
    decimals = keys.filter(pc.match_substring_regex(keys, _DECIMAL)).to_pylist()
    parts = (key.split("=") for key in decimals)
    numbers = {f"{name}={_text(float(text.replace(',', '.')))}" for name, text in parts}
    found = pa.array(numbers, keys.type)
    return found.filter(pc.invert(pc.is_in(found, keys)))


def refuse_numbers(records: pa.Table, field: str) -> None:
    """Take the records found by `as_numbers`. Whether a write means them cannot be told."""
    for value in _values(records, _bare(field)):
        if not isinstance(value, str):
            raise InvalidInput(
                f"the layer has the number {value} in {field[:60]}, which one of these keys "
                f"spells otherwise: write it as {value}, or replace the whole layer with this key"
            )


def refuse_misspelled(blocks: Iterable[pa.Table], field: str) -> None:
    """Refuse a key that no record has, if the first records have a field of nearly its name."""
    meant: list[str] = []
    for block in blocks:
        names = {_bare(name): name for data in block["data"] for name in orjson.loads(data.as_py())}
        meant = meant or [names[each] for each in get_close_matches(_bare(field), names, 1, 0.8)]
        if _bare(field) in names or not meant:
            return
    if meant:
        raise InvalidInput(f"no record has the field {field[:60]}: did you mean {meant[0][:60]}?")


def required_keys(records: pa.Table, field: str) -> pa.Array:
    """Return the keys of a write's rows, and refuse the write unless each has one."""
    if other_side(field) or not _bare(field):
        raise InvalidInput(f"{field[:60]!r} cannot be a key: use a field such as ref or id")
    keys = pa.array(keys_of(records, field), pa.string())
    if keys.null_count:
        example = records["data"][pc.index(keys.is_null(), True).as_py()].as_py()
        raise InvalidInput(
            f"{keys.null_count:,} of the rows have no text or number in the key {field[:60]}, "
            f"such as the one with the fields {example[:200]}"
        )
    if (pc.max(pc.utf8_length(keys)).as_py() or 0) > len(_bare(field)) + 1 + MAX_KEY_LENGTH:
        raise InvalidInput(f"a key may have at most {MAX_KEY_LENGTH} characters")
    return keys


def with_keys(records: pa.Table, field: str) -> pa.Table:
    """Note the keys of a write's rows. Rows with one key are parts of one record, and must agree.

    A row that only repeats another is left out.
    """
    records = with_columns(records, LOGGED, key=required_keys(records, field))
    kinds = _firsts(records, ["key", "data"])
    counts = pc.value_counts(kinds["key"])
    doubtful = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    seen: dict[str, set[bytes]] = {}
    for row in kinds.filter(pc.is_in(kinds["key"], doubtful)).select(["key", "data"]).to_pylist():
        meanings = {_meaning(data, field) for data in (row["data"], turned_round(row["data"]))}
        if seen.setdefault(row["key"], meanings) != meanings:
            raise InvalidInput(
                f"the key {row['key'].partition('=')[2]!r} stands in rows with different fields: "
                "give each record a key of its own"
            )
    return records if len(counts) == len(records) else _firsts(records, _SAME_ROW)


def reconciled(
    records: pa.Table, later: pa.Table, held: np.ndarray, redone: pa.Table, lost: pa.Table
) -> pa.Table:
    """Return the rows that a recovery logs, so that the last write of each key alone counts.

    The log has `records`, and has taken the rows `later` since it was restored. Of the lost writes,
    `redone` has the erasures and `lost` the new records. A satellite has the ids `held`.
    """
    noted = pa.concat_tables([each.select(["key"]) for each in (records, later)])["key"].drop_null()
    for field in pc.list_element(pc.split_pattern(noted, "="), 0).unique().to_pylist():
        keys = pa.array(keys_of(lost, field), pa.string())
        lost = with_columns(lost, LOGGED, key=pc.coalesce(lost["key"], keys))
    if lost["key"].null_count == len(lost):
        return pa.concat_tables([redone, lost])
    newest = records.group_by("key").aggregate([("written", "max")])
    written = newest["written_max"].take(pc.index_in(lost["key"], newest["key"], skip_nulls=True))
    was_erased = pc.is_in(lost["key"], later["key"], skip_nulls=True)
    lost = lost.filter(pc.invert(pc.coalesce(pc.greater(written, lost["written"]), was_erased)))

    def are_replaced(rows: pa.Table) -> np.ndarray:
        has_key = pc.is_in(rows["key"], lost["key"], skip_nulls=True)
        return np.asarray(pc.and_(has_key, rows["data"].is_valid()), bool)

    is_settled = np.isin(array(records, "id"), np.append(held, array(redone, "id")))
    replaced = records.filter(are_replaced(records) & ~is_settled)
    return pa.concat_tables([removals(replaced), redone.filter(~are_replaced(redone)), lost])


def _values(records: pa.Table, name: str) -> Iterator[Any]:
    for block in blocks_of(records.select(["data"])):
        for data in block["data"].to_pylist():
            fields = orjson.loads(data or "{}")
            yield next((value for each, value in fields.items() if _bare(each) == name), None)


def _text(value: Any) -> str | None:
    """A spreadsheet or a data frame turns 17 into 17.0 or "17" as it likes."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, str) and (whole := _WHOLE_AS_DECIMAL.fullmatch(value.strip())):
        return whole[1]
    return str(value).strip() if isinstance(value, str | int | float) else None


def _meaning(data: str, key: str) -> bytes:
    """The parts of a record may differ in their periods, and in how they spell the key."""
    fields = {name: each for name, each in orjson.loads(data).items() if _bare(name) != _bare(key)}
    return orjson.dumps(during(fields, ALWAYS), option=orjson.OPT_SORT_KEYS)


def _firsts(rows: pa.Table, columns: list[str]) -> pa.Table:
    numbered = rows.select(columns).append_column("row", [np.arange(len(rows))])
    firsts = numbered.group_by(columns, use_threads=False).aggregate([("row", "min")])
    return rows if len(firsts) == len(rows) else rows.take(np.sort(array(firsts, "row_min")))
