"""Where a shuttle train only crosses a road, so that nobody gets on or off."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import distinct, find
from graphium.osm.input.snapshot import Snapshot
from graphium.osm.network import Network
from graphium.osm.restriction_paths import Manoeuvre
from graphium.osm.rules import highways, node_keys
from graphium.osm.way_attributes import WayAttributes


def turns_at_crossings(
    snapshot: Snapshot, attributes: WayAttributes, network: Network
) -> Iterator[Manoeuvre]:
    """Yield the turns between a train and a road, except those at the train's terminals.

    A terminal is at an end of the train's way. But ways also end at bridges and borders, so an
    end is none if it has two of the three signs of a crossing.
    """
    types, ways = attributes.street_types, network.segments.ways
    code = pc.index(types.dictionary, highways.SHUTTLE_TRAIN).as_py()
    if code < 0:
        return
    is_train = (types.indices.fill_null(-1).to_numpy() == code)[ways]
    tagged = snapshot.tagged_nodes
    marks, cases = tagged.apply(lambda tags: tags.get("railway") in node_keys.RAILWAYS, ["railway"])
    marked = set(find(snapshot.nodes.ids, tagged.ids[np.array(marks, bool)[cases]])[0].tolist())

    for node in distinct(network.origins.reshape(-1, 2)[is_train].ravel()).tolist():
        exits = network.exits[network.exit_offsets[node] : network.exit_offsets[node + 1]].tolist()
        trains = [leg for leg in exits if is_train[leg >> 1]]
        roads = [leg for leg in exits if not is_train[leg >> 1]]
        train_passes, road_passes = (
            len({ways[leg >> 1] for leg in legs}) < len(legs) for legs in (trains, roads)
        )
        if train_passes or sum([len(trains) > 1, road_passes, node in marked]) >= 2:
            for train, road in product(trains, roads):
                yield from [(train ^ 1, road), (road ^ 1, train)]
