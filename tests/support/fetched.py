"""Converting what `update` has fetched, without a central."""

import pyarrow as pa

from graphium.graph.schema import FULL_SCHEMA
from graphium.store.parts import read_part
from graphium.upstream.converting import Conversion
from graphium.util.progress import silent


def rows_in(converted):
    return pa.Table.from_batches(read_part(converted.rows)).cast(FULL_SCHEMA)


def whole_graph(fetched):
    """Return the table and the findings, as `read_graph` does."""
    conversion = Conversion(fetched, silent)
    converted = conversion.whole()
    return rows_in(converted), conversion.findings(converted)
