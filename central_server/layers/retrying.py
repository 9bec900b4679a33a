"""Looking again for the roads of unplaced records, as their writes did."""

import asyncio
from functools import partial

import orjson
import pyarrow as pa

from central_server.central import Central
from central_server.layers import parsing
from central_server.layers.target import Target
from graphium.layers import unplaced
from graphium.layers.anchoring import anchored
from graphium.layers.drafts import UNPLACED, Draft
from graphium.layers.records import LOGGED, with_columns
from graphium.models.locating import Roads

_ROW = "@row"
_MAX_ROWS_IN_A_THREAD = 500


async def located_again(
    central: Central, layer: str, target: Target, records: pa.Table
) -> pa.Table:
    """Return the rows that take their place. Each keeps its record's id, fields, key and age."""
    from graphium.locating.options import LoadOptions
    from graphium.locating.reading import locate_again

    graph, found = await target.table(central), [LOGGED.empty_table()]
    for (roads, distance), rows in (await asyncio.to_thread(_by_options, records)).items():
        limits = central.settings.layer_limits
        options = LoadOptions(
            layer, roads=Roads(roads) if roads else None, max_distance=distance, limits=limits
        )
        work, large = partial(locate_again, rows, options), len(rows) > _MAX_ROWS_IN_A_THREAD
        draft = (await parsing.located(central, target, work, large)).draft
        found.append(await asyncio.to_thread(_as_logged, draft, records, graph, target))
    return pa.concat_tables(found)


def _by_options(records: pa.Table) -> dict[tuple[str | None, float], pa.Table]:
    """Each row gets its number as a field, by which it is known afterwards."""
    groups: dict[tuple[str | None, float], list[dict[str, object]]] = {}
    for number, row in enumerate(unplaced.as_given(records).to_pylist()):
        row["data"] = orjson.dumps(orjson.loads(row["data"]) | {_ROW: number})
        groups.setdefault((row["roads"], row["max_distance"]), []).append(row)
    return {options: pa.Table.from_pylist(rows, UNPLACED) for options, rows in groups.items()}


def _as_logged(draft: Draft, records: pa.Table, graph: pa.Table, target: Target) -> pa.Table:
    placed = anchored(draft.rows, graph, target.version, target.number, 0)
    rows = pa.concat_tables([placed, unplaced.as_logged(draft.unplaced, graph, target.number, 0)])
    sources = records.take([orjson.loads(data)[_ROW] for data in rows["data"].to_pylist()])
    return with_columns(rows, LOGGED, **{n: sources[n] for n in ("id", "data", "key", "written")})
