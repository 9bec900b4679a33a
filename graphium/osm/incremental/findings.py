"""The findings of a conversion as a table with a row for each, so that some can be replaced."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Mask, is_among
from graphium.graph.columnar.batches import array
from graphium.models.versions import Finding
from graphium.osm.findings import EXAMPLE_LENGTH, EXAMPLES, KIND_ORDER, Findings, object_of
from graphium.osm.incremental.maps import ObjectIds

SCHEMA = pa.schema(
    [("kind", pa.int8()), ("id", pa.int64()), ("reason", pa.string()), ("example", pa.string())]
)
"""The rows are sorted by kind and id. Those of one object are in the order of the rules."""


class FindingsByObject(Findings):
    """Collects every finding of `graph_of`, and not only the first examples."""

    def __init__(self) -> None:
        super().__init__()
        self._tables = [SCHEMA.empty_table()]

    def add(self, reason: str, count: int, examples: Iterable[str]) -> None:
        if texts := [text[:EXAMPLE_LENGTH] for text in examples]:
            kinds, ids = zip(*map(object_of, texts), strict=True)
            self._tables.append(pa.table([kinds, ids, [reason] * len(texts), texts], SCHEMA))
            super().add(reason, count, texts)

    def table(self) -> pa.Table:
        return _sorted(self._tables)


@dataclass(frozen=True)
class ChangedFindings:
    objects: ObjectIds
    """The objects whose findings may have changed, by rising id."""
    found: pa.Table
    """The findings that they have now, among others that do not count."""

    def applied_to(self, before: pa.Table) -> pa.Table:
        """Turn the table of the map before the change into that of the map after it."""
        kept = before.filter(~self._concern(before))
        return _sorted([kept, self.found.filter(self._concern(self.found))])

    def _concern(self, table: pa.Table) -> Mask:
        kinds, ids = array(table, "kind"), array(table, "id")
        marked = np.zeros(len(table), np.bool_)
        for number, kind in enumerate(KIND_ORDER):
            marked |= (kinds == number) & is_among(ids, getattr(self.objects, f"{kind}s"))
        return marked


def summarise(table: pa.Table) -> list[Finding]:
    """Return what `Findings.all` does for the same conversion."""
    findings = []
    for reason in sorted(table["reason"].unique().to_pylist()):
        examples = table["example"].filter(pc.equal(table["reason"], reason))
        first = examples[:EXAMPLES].to_pylist()
        findings.append(Finding(reason=reason, count=len(examples), examples=first))
    return findings


def _sorted(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables).sort_by([("kind", "ascending"), ("id", "ascending")])
