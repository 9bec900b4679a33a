"""The three tables of a staged version, and their rows as COPY takes them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graphium.formats.geo.wkb import to_wkb
from graphium.formats.graphium_json import writer
from graphium.graph.columnar.batches import end_nodes, numbered_batches
from graphium.graph.columnar.strings import concatenated_where_set
from graphium.graph.schema import BATCH_ROWS, NUMBERS, TEXTS
from graphium.routing.profiles import PROFILES
from satellite_server.consumers.postgis.binary import encoded
from satellite_server.consumers.postgis.junctions import BITS, Junctions

NO_WAY = -1
"""The cost by which pgRouting knows a closed direction."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, str]
    """Each with its type in SQL."""
    telling: tuple[str, ...]
    """The columns that queries usually choose rows by."""
    indexes: tuple[str, ...] = ()

    def rows(self, values: Mapping[str, pa.Array | np.ndarray]) -> memoryview:
        return encoded([(kind, pa.array(values[name])) for name, kind in self.columns.items()])


_SQL_TYPES = {1: "boolean", 8: "smallint", 16: "smallint", 32: "integer"}
"""By width in bits."""

ROAD_COLUMNS = {
    **dict.fromkeys(["id", "way_id", "start_node_id", "end_node_id"], "bigint"),
    "length": "float8",
    **dict.fromkeys(["access_tow", "access_bkw"], "integer"),  # users' views have them here
    **{each.name: _SQL_TYPES[each.type.bit_width] for each in NUMBERS},
    **{each.name: "text" for each in TEXTS},
    **dict.fromkeys(["tags", "extra"], "jsonb"),
    "node_ids": "bigint[]",
    "geom": "geometry(LineString, 4326)",
}
_EDGE = {"source": "bigint", "target": "bigint", "cost": "float8", "reverse_cost": "float8"}

SEGMENTS = Table(
    "segments",
    {f"{mode}_{name}": kind for mode in PROFILES for name, kind in _EDGE.items()} | ROAD_COLUMNS,
    telling=("id", "street_type", "geom"),
    indexes=("(id)", "USING gist (geom)"),
)
RESTRICTIONS = Table("restrictions", {"modes": "smallint", "path": "bigint[]"}, telling=("modes",))
LAYERS = Table(
    "layers",
    {
        "layer": "text",
        "segment_id": "bigint",
        "direction_tow": "boolean",
        **dict.fromkeys(["start_share", "end_share"], "float8"),
        "to_segment_id": "bigint",
        "to_tow": "boolean",
        "node_id": "bigint",
        "written": "timestamptz",
        "fields": "jsonb",
    },
    telling=("layer", "segment_id", "to_segment_id"),
    indexes=("(layer, segment_id)",),
)
TABLES = SEGMENTS, RESTRICTIONS, LAYERS


def segment_rows(graph: pa.Table, junctions: Junctions) -> Iterator[memoryview]:
    for row, batch in numbered_batches(graph):
        values = dict(zip(batch.column_names, batch.columns, strict=True))
        values["start_node_id"], values["end_node_id"] = end_nodes(batch)
        values["length"] = metres = batch["length_cm"].to_numpy() / 100
        values["tags"] = concatenated_where_set("{", writer.tags(batch), "}")
        values["geom"] = to_wkb(batch)
        arcs = np.arange(2 * row, 2 * (row + len(batch)))
        for mode, profile in PROFILES.items():
            vertices = junctions.vertices(arcs, BITS[mode])
            seconds = metres.repeat(2) / profile.speeds(batch)
            costs = np.where(junctions.open[arcs] & BITS[mode], seconds, NO_WAY)
            values[f"{mode}_target"], values[f"{mode}_source"] = vertices.reshape(-1, 2).T
            values[f"{mode}_reverse_cost"], values[f"{mode}_cost"] = costs.reshape(-1, 2).T
        yield SEGMENTS.rows(values)


def restriction_rows(junctions: Junctions) -> Iterator[memoryview]:
    for paths, modes in junctions.restrictions():
        yield RESTRICTIONS.rows({"modes": modes[modes != 0], "path": paths.filter(modes != 0)})


def layer_rows(layer: str, records: pa.Table) -> Iterator[memoryview]:
    names = {"start": "start_share", "end": "end_share", "to_id": "to_segment_id", "data": "fields"}
    for batch in records.rename_columns(names).to_batches(BATCH_ROWS):
        values = dict(zip(batch.column_names, batch.columns, strict=True))
        yield LAYERS.rows(values | {"layer": pa.repeat(layer, len(batch))})
