"""One write to one layer, as a reader hands it to the log."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from graphium.layers.fields import to_json
from graphium.layers.records import DRAFT, with_columns

UNPLACED = pa.schema(
    [
        ("geometry", pa.large_binary()),  # WKB in WGS 84, if the record has a position
        ("place", pa.large_string()),  # what else names its road, as in {"way_id": 7}
        ("reason", pa.large_string()),
        ("candidates", pa.large_string()),  # a JSON list of `Candidate`, the likeliest first
        ("roads", pa.large_string()),  # the write's options, with which to look again
        ("max_distance", pa.float64()),
        *map(DRAFT.field, ("validFrom", "validTo", "data")),
    ]
)
"""Records for which no road was found. The log keeps them as orphans."""


@dataclass(frozen=True)
class Draft:
    rows: pa.Table = field(default_factory=DRAFT.empty_table)
    """A record that covers several segments has a row for each, all with the same fields."""
    unplaced: pa.Table = field(default_factory=UNPLACED.empty_table)
    key: str | None = None
    """The own field by which these records replace earlier ones."""

    @classmethod
    def of_keys(cls, key: str, values: Iterable[object]) -> "Draft":
        """Return what erases the records with some keys."""
        data = pa.array((to_json({key: value}) for value in values), pa.large_string())
        return cls(unplaced=with_columns(pa.table({"data": data}), UNPLACED), key=key)
