"""The weak and strong components of a road graph, as sets of segments."""

import numpy as np
import pyarrow as pa

from graphium.analysis.components.labels import Labels, largest
from graphium.analysis.components.replay import cheapest, feeding, method_of
from graphium.analysis.components.report import Component, Method, RoadComponents, SketchOptions
from graphium.analysis.components.streams import BLOCK_UPDATES, Pairs
from graphium.graph.columnar.arrays import Floats, Ints, distinct
from graphium.graph.columnar.batches import array
from graphium.routing.request import Mode
from graphium.routing.topology.connectivity import Connectivity, profile_of
from graphium.routing.topology.turns import build_turns


def road_components(
    graph: pa.Table,
    mode: Mode = Mode.CAR,
    *,
    strong: bool = False,
    tracks: bool = True,
    top: int = 10,
    method: Method | None = None,
    options: SketchOptions | None = None,
    scheduler: str | None = None,
) -> RoadComponents:
    """Count both kinds, and list the longest of one. The last three options concern the weak."""
    whole = Connectivity.of(build_turns(graph, profile_of(mode, tracks)))
    rows, numbers = np.unique(whole.rows, return_inverse=True)
    network = Connectivity(whole.tails, whole.heads, numbers)
    ids, metres = array(graph, "id")[rows], array(graph, "length_cm")[rows] / 100

    edges = _edges(network)
    with feeding(cheapest(len(rows), len(edges), method, options), scheduler) as feed:
        summary = feed(np.array_split(edges, len(edges) // BLOCK_UPDATES + 2))
    weak_labels, strong_labels = summary.labels(), _strong(network, metres)
    labels = strong_labels if strong else weak_labels
    sizes = np.bincount(labels)
    return RoadComponents(
        components=len(sizes),
        singletons=int((sizes == 1).sum()),
        method=Method.EXACT if strong else method_of(summary),
        largest=[
            Component(size=len(own), length=round(metres[own].sum(), 2), members=ids[own].tolist())
            for own in largest(labels, np.bincount(labels, metres), top)
        ],
        mode=mode,
        segments=len(rows),
        strong=strong,
        weak_components=len(distinct(weak_labels)),
        strong_components=len(distinct(strong_labels)),
    )


def _edges(network: Connectivity) -> Pairs:
    """Return the pairs of segments that have a turn between them, once each, as edges toggle."""
    ones, others = network.rows[network.tails], network.rows[network.heads]
    keys = distinct((np.minimum(ones, others) << 32 | np.maximum(ones, others))[ones != others])
    return keys.view(np.uint32).reshape(-1, 2)


def _strong(network: Connectivity, metres: Floats) -> Labels:
    """A segment goes to the longest component of its states, or stands alone if it has none."""
    labels, rows = network.memberships()
    ranking: Ints = np.argsort(-np.bincount(labels, metres[rows]), kind="stable")
    ranks = len(ranking) + np.arange(len(metres))
    np.minimum.at(ranks, rows, np.argsort(ranking)[labels])
    return np.unique(ranks, return_inverse=True)[1].astype(np.int32)
