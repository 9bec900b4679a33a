"""Keys: one of the records' own fields, by whose value a write replaces or erases them.

As a key is an ordinary field, satellites and exports have it without knowing that it is one. The
log notes it too, as `field=value`, so that a recovery can tell which writes replaced each other.
"""

from collections.abc import Iterator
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

_bare = lru_cache(maxsize=1024)(bare_name)
_SAME_ROW = ["segment_id", "direction_tow", "start", "end", "to_id", "to_tow", "unplaced", "data"]


def keys_of(records: pa.Table, field: str) -> Iterator[str | None]:
    """Yield each row's key as `field=value`, which is the same however either is spelled."""
    name = _bare(field)
    for block in blocks_of(records.select(["data"])):
        for data in block["data"].to_pylist():
            fields = orjson.loads(data or "{}")
            value = next((v for each, v in fields.items() if _bare(each) == name), None)
            yield f"{name}={text}" if (text := _text(value)) else None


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


def _text(value: Any) -> str | None:
    """A spreadsheet or a data frame turns 17 into 17.0 or "17" as it likes."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip() if isinstance(value, str | int | float) else None


def _meaning(data: str, key: str) -> bytes:
    """The parts of a record may differ in their periods, and in how they spell the key."""
    fields = {name: each for name, each in orjson.loads(data).items() if _bare(name) != _bare(key)}
    return orjson.dumps(during(fields, ALWAYS), option=orjson.OPT_SORT_KEYS)


def _firsts(rows: pa.Table, columns: list[str]) -> pa.Table:
    numbered = rows.select(columns).append_column("row", [np.arange(len(rows))])
    firsts = numbered.group_by(columns, use_threads=False).aggregate([("row", "min")])
    return rows if len(firsts) == len(rows) else rows.take(np.sort(array(firsts, "row_min")))
