"""Which row counts for each object, where files repeat it. The later file wins."""

from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints, run_starts
from graphium.osm.input.extract import Extract
from graphium.osm.input.files import history_refusal


def wanted(extracts: list[Extract], kind: str) -> tuple[pa.Table, Ints]:
    """Join the tables, and find by rising id each object's last state, if that one matters."""
    table, rows = last_states(extracts, kind)
    return table, rows[table["tags"].is_valid().to_numpy()[rows]]


def last_states(extracts: list[Extract], kind: str) -> tuple[pa.Table, Ints]:
    """Join the tables, and find by rising id each object's last state."""
    tables, own_rows = [each.table(kind) for each in extracts], rows_of_each(extracts, kind)
    starts = accumulate(map(len, tables), initial=0)
    rows = np.concatenate([own + start for own, start in zip(own_rows, starts, strict=False)])
    table = pa.concat_tables(tables)
    ids = table["id"].to_numpy()
    return table, _last_of_each(ids, rows[np.argsort(ids[rows], kind="stable")])


def rows_of_each(extracts: list[Extract], kind: str) -> list[Ints]:
    """Return, for each file, the one row that counts for each object."""
    tables = [each.table(kind) for each in extracts]
    if len(extracts) > 1:
        _check_new_ids(extracts, kind, tables)
    return [once(extract, kind, table) for extract, table in zip(extracts, tables, strict=True)]


def once(extract: Extract, kind: str, table: pa.Table) -> Ints:
    ids, versions = table["id"].to_numpy(), table["version"].to_numpy()
    if np.all(ids[1:] > ids[:-1]):
        return np.arange(len(ids))
    if extract.is_change:
        # A deletion may repeat the version that it deletes, or give none.
        versions = np.where(versions == 0, np.iinfo(np.int64).max, versions)
        return _last_of_each(ids, np.lexsort([versions, ids]))

    order = np.lexsort([versions, ids])
    ids_in_order, versions = ids[order], versions[order]
    clash = (np.diff(ids_in_order) == 0) & (np.diff(versions) != 0) & (versions[:-1] != 0)
    if clash.any():
        raise several_versions(extract, kind, ids_in_order[clash.argmax()])
    # Overpass repeats objects without their tags.
    return _last_of_each(ids, np.lexsort([table["tags"].is_valid().to_numpy(), ids]))


def _last_of_each(ids: Ints, rows: Ints) -> Ints:
    """Return the last of each run of rows that have one id."""
    return rows[run_starts(ids[rows][::-1])[::-1]]


def require_node_ids(extract: Extract) -> None:
    for located in extract.objects.way_locations:
        if pc.sum(pc.equal(located["id"], 0), min_count=0).as_py() > len(located) // 2:
            raise InvalidInput(
                f"the ways of {extract.name} have no node ids: "
                "ask Overpass for `out geom`, without `tags`"
            )


def several_versions(extract: Extract, kind: str, id: int) -> InvalidInput:
    return history_refusal(extract.name, f" (it has several versions of {kind}/{id})")


def _check_new_ids(extracts: list[Extract], kind: str, tables: list[pa.Table]) -> None:
    """Refuse files that give one negative id to different objects, as editors' files do."""
    seen: dict[int, tuple[str, dict[str, object]]] = {}
    for extract, table in zip(extracts, tables, strict=True):
        new = table.filter(pc.and_(pc.less(table["id"], 0), table["visible"]))
        for row in new.take(once(extract, kind, new)).drop_columns("version").to_pylist():
            name, earlier = seen.setdefault(row["id"], (extract.name, row))
            if earlier != row:
                raise InvalidInput(
                    f"{name} and {extract.name} use {kind}/{row['id']} for different things. "
                    "A negative id holds only within its file: merge the two in your editor"
                )
