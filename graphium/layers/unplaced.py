"""Records for which a write found no road. The log keeps them as orphans of every version."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import Unprocessable
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.drafts import UNPLACED
from graphium.layers.fields import ROUTING_FIELDS
from graphium.layers.lsm import LayerStore
from graphium.layers.periods import PERIOD, with_periods
from graphium.layers.records import LOGGED, with_columns, with_new_ids
from graphium.layers.scopes import STORED_NAME

_BLOCK_BYTES = 2**24


def as_logged(unplaced: pa.Table, graph: pa.Table, number: int, written: int) -> pa.Table:
    """Return UNPLACED rows for the log, where the column `unplaced` has all but their fields."""
    if not len(unplaced):
        return LOGGED.empty_table()
    import shapely

    shapes = shapely.from_wkb(unplaced["geometry"].to_numpy(), on_invalid="ignore")
    texts = shapely.to_wkt(shapes, rounding_precision=7)
    notes = [
        orjson.dumps(
            {
                "geometry": text,
                "place": orjson.loads(row["place"] or "{}"),
                "reason": row["reason"],
                "candidates": orjson.loads(row["candidates"] or "[]"),
                "options": [row["roads"], row["max_distance"]],
            }
        )
        for text, row in zip(texts, unplaced.drop_columns("data").to_pylist(), strict=True)
    ]
    points = shapely.bounds(shapely.point_on_surface(shapes))[:, :2]
    is_unknown = ~(np.abs(points) <= (180, 90)).all(axis=1)
    points = np.rint(points * UNITS_PER_DEGREE)
    points[is_unknown] = [
        graph[axis][0][0].as_py() if len(graph) else 0 for axis in ("lons", "lats")
    ]
    lons, lats = points.astype(np.int32).T  # without a position, any point tells the time zone
    place = {"segment_id": 0, "start": 0.0, "end": 1.0, "lon": lons, "lat": lats}
    records = with_columns(unplaced, LOGGED, origin=-number, written=written, **place)
    return with_new_ids(
        with_columns(
            records,
            LOGGED,
            data=with_periods(unplaced, records),
            unplaced=pa.array(notes, pa.large_string()),
            lon=pa.array(lons, mask=is_unknown),
            lat=pa.array(lats, mask=is_unknown),
        )
    )


def none_placed(failures: pa.Table, is_projected: bool = False) -> Unprocessable:
    """Return the refusal of a write in which no record has found a road."""
    counts = pc.value_counts(failures["reason"]).sort("descending", by="counts").to_pylist()
    causes = "; ".join(f"{each['values']} ({each['counts']:,})" for each in counts[:3])
    if is_projected and pc.all(pc.equal(failures["candidates"], "[]")).as_py():
        causes += ". Check the coordinate system, and that the eastward coordinate comes first"
    return Unprocessable(f"no record can be placed: {causes}")


def as_given(records: pa.Table) -> pa.Table:
    """Return logged records as UNPLACED rows again. Their periods stay among their fields."""
    import shapely

    notes = [orjson.loads(text) for text in records["unplaced"].to_pylist()]
    return with_columns(
        records,
        UNPLACED,
        geometry=shapely.to_wkb(shapely.from_wkt([note["geometry"] for note in notes])),
        place=[orjson.dumps(note["place"]) for note in notes],
        roads=[note["options"][0] for note in notes],
        max_distance=[note["options"][1] for note in notes],
    )


def at_the_same_places(records: LayerStore, layer: str, given: pa.Table) -> pa.Table:
    """Return the unplaced records that a write's unplaced rows update or erase.

    Those name their road in the same way and, if they are closures or speeds, hold alike.
    """

    def identity(row: dict[str, Any]) -> bytes:
        note, fields = orjson.loads(row["unplaced"]), orjson.loads(row["data"])
        limits = [fields.get(name) for name in (*PERIOD, STORED_NAME) if layer in ROUTING_FIELDS]
        return orjson.dumps([note["geometry"], note["place"], limits], option=orjson.OPT_SORT_KEYS)

    found = [LOGGED.empty_table()]
    if wanted := set(map(identity, given.to_pylist())):
        for block in records.blocks(layer, _BLOCK_BYTES):
            rows = block.filter(block["unplaced"].is_valid())
            is_wanted = [identity(row) in wanted for row in rows.to_pylist()]
            found.append(rows.filter(pa.array(is_wanted, pa.bool_())))
    return pa.concat_tables(found)
