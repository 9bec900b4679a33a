"""The columns whose items name, in `to_ids`, a path of segments that follow their own."""

import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, Mask, is_among
from graphium.graph.columnar.batches import has_optional
from graphium.graph.columnar.lists import any_in_lists, unnest


def path_columns(rows: pa.Table | pa.RecordBatch) -> list[str]:
    return ["forbidden_paths", *["turn_restrictions"] * has_optional(rows, "turn_restrictions")]


def noun_of(column: str) -> str:
    """Return what messages call one item of a column, such as "forbidden path"."""
    return column.removesuffix("s").replace("_", " ")


def stay_within(paths: pa.StructArray, ids: Ints) -> Mask:
    """Mark the paths that name no segment but these, which are rising."""
    offsets, steps = unnest(paths.field("to_ids"))
    return ~any_in_lists(offsets, ~is_among(steps.to_numpy(), ids))
