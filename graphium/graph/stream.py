"""A graph on its way from a reader to a writer."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from graphium.models.versions import Finding, Metadata


@dataclass(frozen=True)
class GraphStream:
    """A graph that need not fit in memory."""

    metadata: Metadata
    """What the source says of itself. Counts are -1 where they are not known in advance."""

    batches: Iterable[pa.RecordBatch]
    """The segments in rising order of id, all in one schema. They can be iterated once."""

    findings: list[Finding] = field(default_factory=list)
    """What was skipped or not understood. It is complete once the batches are used up."""
