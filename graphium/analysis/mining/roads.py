"""Roads as a graph to mine: a vertex is where segments end, and an edge is a segment."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphium import conversion
from graphium.analysis.edge_lists import Reading
from graphium.analysis.mining.files import read_graph
from graphium.analysis.mining.graph import Graph, Numbers, Road
from graphium.graph.columnar.batches import array, end_nodes
from graphium.graph.schema import FormOfWay
from graphium.graph.suspects import MOTORWAY_FRC, PATH_FRCS
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent

_FRCS = {
    Road.MOTORWAY: (MOTORWAY_FRC,),
    Road.MAIN: (1, 2, 3, 4),
    Road.STREET: (5, 6, 7),
    Road.SERVICE: (8,),
    Road.TRACK: (11,),
    Road.PATH: PATH_FRCS,
}


def read(
    path: Location,
    *,
    edge_labelled: bool = False,
    multigraph: bool = False,
    header: str | Sequence[str] | None = None,
    has_header: bool | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Graph:
    """Read roads if the name ends as one of their formats, and else a graph as text."""
    if not conversion.is_readable(Path(path).name):
        progress("reading the graph", None)
        return read_graph(
            Path(path), Reading.of(header, encoding, has_header), edge_labelled, multigraph
        )
    return from_roads(conversion.read(path, progress=progress))[0]


def from_roads(roads: pa.Table) -> tuple[Graph, Numbers]:
    """Return the graph and each edge's row. Directions play no part, and loops are left out."""
    nodes = np.stack(end_nodes(roads), axis=1, dtype=np.int64)
    rows = np.flatnonzero(nodes[:, 0] != nodes[:, 1])
    ids, ends = np.unique(nodes[rows], return_inverse=True)
    return Graph.of(ends, None, _classes(roads)[rows])._replace(ids=ids, has_classes=True), rows


def _classes(roads: pa.Table) -> Numbers:
    frcs = array(roads, "frc")
    classes = np.select([np.isin(frcs, own) for own in _FRCS.values()], list(_FRCS), Road.OTHER)
    is_slip_road = array(roads, "form_of_way") == FormOfWay.PART_OF_A_SLIP_ROAD
    return np.where((classes == Road.MOTORWAY) & is_slip_road, Road.RAMP, classes)
