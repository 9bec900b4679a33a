"""What an incremental conversion needs to know of a map."""

from typing import NamedTuple, Protocol

import pyarrow as pa

from graphium.graph.columnar.arrays import Ints


class ObjectIds(NamedTuple):
    nodes: Ints
    ways: Ints
    relations: Ints


class MapView(Protocol):
    """One state of a map, with any private edits laid over it.

    The ids that are asked for are distinct and rising, and there may be none. A table has one row
    for each of them that the map holds, by rising id. Its columns are as in `extract.Objects`, so
    tags and members are OPL text, and further columns do no harm. An object that is deleted or
    means nothing to a road graph has null tags or no row.
    """

    def nodes(self, ids: Ints) -> pa.Table:
        """Return `id`, `lon`, `lat` and `tags`. A deleted node has no row, or lies `NOWHERE`."""

    def ways(self, ids: Ints) -> pa.Table:
        """Return `id`, `tags` and `nodes`."""

    def restrictions(self, ids: Ints) -> pa.Table:
        """Return `id`, `tags` and `members`."""

    def ways_at(self, node_ids: Ints) -> Ints:
        """Return the ways that list one of these nodes, even a node that the map lacks.

        They may come in any order and more than once, and further ways cost only time.
        """

    def restrictions_naming(self, way_ids: Ints) -> Ints:
        """Return the restrictions with one of these ways as a member, on the same terms."""
