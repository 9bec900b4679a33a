"""Which columns of a table tell one trace from another."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.formats.user_tables.files import find_column, texts_of
from graphium.graph.columnar.arrays import Floats
from graphium.matching.fixes import metres_between


def _with_ids(*names: str) -> tuple[str, ...]:
    return tuple(name + end for name in names for end in ("_id", "", "_no", "_name"))


VEHICLES = _with_ids("vehicle", "device", "tracker", "van", "car", "truck", "bus", "taxi", "unit")
VEHICLES += ("imei", "plate", *_with_ids("driver", "user"))
TRIPS = (*_with_ids("trace", "trip", "track", "trajectory", "journey"), "track_fid")

_MEASURES = r"(?i)^(km/?h|kph|mph|m/s|kn|kts?|knots|km|m|met(er|re)s?|deg(rees)?)$"
_SAMPLE_ROWS, _LEAST_TURNS, _LEAST_HOP_METRES, _MOST_LENGTH = 20_000, 3, 50, 0.8


def naming_columns(table: pa.Table) -> list[str]:
    """Return the columns of the vehicle and of the trip, as far as their names tell."""
    unit = find_column(table, "unit")
    if unit and pc.all(pc.match_substring_regex(texts_of(table, unit), _MEASURES)).as_py():
        table = table.drop_columns(unit)
    found = find_column(table, *VEHICLES), find_column(table, *TRIPS)
    return list(filter(None, found)) or _repeating(table, "id", "name")


def _repeating(table: pa.Table, *names: str) -> list[str]:
    """Return the first of some columns that names vehicles, and not single fixes."""
    found = filter(None, (find_column(table, name) for name in names))
    return [name for name in found if 2 * pc.count_distinct(table[name]).as_py() <= len(table)][:1]


def require_one_vehicle(
    table: pa.Table, columns: Iterable[str], lons: Floats, lats: Floats, times: Floats
) -> None:
    """Refuse a table if a column's values take turns, and each makes a shorter way than all do."""
    rows = np.flatnonzero((abs(lons) + abs(lats) > 0) & ~np.isnan(times))
    rows = rows[np.argsort(times[rows], kind="stable")[:_SAMPLE_ROWS]]
    if len(rows) < 2:
        return
    hops, lengths = metres_between(lons[rows], lats[rows]), {}
    for column in columns:
        if pa.types.is_nested(table[column].type) or pa.types.is_large_binary(table[column].type):
            continue
        coded = texts_of(table, column).take(rows).fill_null("").dictionary_encode()
        codes = coded.indices.to_numpy()
        turns = hops[np.diff(codes) != 0]
        if np.count_nonzero(turns > _LEAST_HOP_METRES) >= _LEAST_TURNS * len(coded.dictionary):
            order = np.argsort(codes, kind="stable")
            own = metres_between(lons[rows[order]], lats[rows[order]])
            lengths[column] = own[np.diff(codes[order]) == 0].sum()
    if lengths and min(lengths.values()) < _MOST_LENGTH * hops.sum():
        raise InvalidInput(
            "its rows leap to and fro between several vehicles, which the column "
            f"{min(lengths, key=lengths.__getitem__)[:80]} seems to name: give --vehicle-column"
        )
