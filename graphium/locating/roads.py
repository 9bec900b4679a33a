"""The roads of a version that records may be placed on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Mask
from graphium.models.locating import Roads
from graphium.routing.request import Mode
from graphium.store.unpacked import Unpacked

if TYPE_CHECKING:
    from graphium.matching.matcher import Matcher
    from graphium.routing.network import Network


class ProcessWanted(Exception):
    """The work is too long for a thread of a server."""


@dataclass(frozen=True)
class RoadMap:
    graph: Unpacked
    networks: "Callable[[Mode], Network] | None" = None
    """Only lines need one. By default it is built in memory."""
    is_in_server: bool = False

    @cached_property
    def matcher(self) -> "Matcher":
        from graphium.matching.matcher import Matcher  # slow to import
        from graphium.routing.router import Router

        return Matcher(Router(self.graph, self.networks))


def open_arcs(segments: pa.RecordBatch, roads: Roads) -> Mask:
    """Tell for each segment whether it counts against its line and along it. Private roads do."""
    from graphium.routing.profiles import PROFILES  # slow to import
    from graphium.routing.rules.table import RuleTable

    if roads is Roads.ALL or not len(segments):
        return np.ones((len(segments), 2), bool)
    return np.asarray(PROFILES[Mode(roads)].arcs(segments, RuleTable()).use.reshape(-1, 2) > 0)
