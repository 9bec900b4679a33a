"""Where a record belongs in a later version, known from OSM's node pairs alone.

This shares no code with the lineage that it judges. Each segment of the first version gets a
record, and each pair of neighbouring nodes three probes: points that are carried along too.
"""

import random
from collections import Counter, defaultdict
from itertools import accumulate, pairwise
from math import cos, hypot, radians

import osmium
import pyarrow as pa

from graphium.graph.lineage import PLACES, carry, trace

PROBES = (1 / 6, 1 / 2, 5 / 6)
SLACK_METRES = 1.0


def node_pairs(graph, names=None):
    """Yield each pair with its segment, the metres at both nodes, and the segment's length."""
    for row in graph.select(["id", "node_ids", "lons", "lats"]).to_pylist():
        points = [(x / 1e7, y / 1e7) for x, y in zip(row["lons"], row["lats"], strict=True)]
        steps = (
            111_200 * hypot((x1 - x0) * cos(radians(y0)), y1 - y0)
            for (x0, y0), (x1, y1) in pairwise(points)
        )
        metres = list(accumulate(steps, initial=0))
        nodes = [names[node] if names else node for node in row["node_ids"]]
        for pair, (start, end) in zip(pairwise(nodes), pairwise(metres), strict=True):
            if start < end:
                yield pair, row["id"], start, end, metres[-1]


def judge(versions, last_names=None):
    """Return the metres of surviving pairs that end up right, slid, wrong and orphaned.

    A probe is wrong if it is on another segment than its nodes, points the other way, or has left
    its segment's record. Otherwise it is right if it lies between its nodes, and has slid if not.
    `last_names` gives the true id of each node of a renumbered last version.
    """
    homes = defaultdict(list)
    for (a, b), segment, start, end, length in node_pairs(versions[-1], last_names):
        stretch = (start - SLACK_METRES) / length, (end + SLACK_METRES) / length
        homes[a, b].append((segment, True, *stretch))
        homes[b, a].append((segment, False, *stretch))

    ids = versions[0]["id"].to_pylist()
    records = {segment: number for number, segment in enumerate(ids)}
    places, probes = [(segment, True, 0.0, 1.0) for segment in ids], []
    for pair, segment, start, end, length in node_pairs(versions[0]):
        for share in PROBES if pair in homes else ():
            at = (start + share * (end - start)) / length
            probes.append((len(places), records[segment], pair, (end - start) / len(PROBES)))
            places.append((segment, True, at, at))

    landed = carry_through(versions, places)
    verdicts = Counter(right=0.0, slid=0.0, wrong=0.0, orphaned=0.0)
    for number, record, pair, metres in probes:
        if not landed[number]:
            verdicts["orphaned"] += metres
        else:
            [probe] = landed[number]
            if probe[:2] in [home[:2] for home in homes[pair]] and is_on(probe, landed[record]):
                verdicts["right" if is_on(probe, homes[pair]) else "slid"] += metres
            else:
                verdicts["wrong"] += metres
    return verdicts


def is_on(point, stretches):
    return any(each[:2] == point[:2] and each[2] <= point[2] <= each[3] for each in stretches)


def carry_through(versions, places):
    """Return the places in the last version of each place in the first."""
    table = pa.table(list(zip(*places, strict=True)), PLACES)
    numbers = pa.array(range(len(places)))
    for old, new in pairwise(versions):
        table = carry(table, trace(old, new)).places
        numbers = numbers.take(table["row"])
    landed = defaultdict(list)
    for number, *place in zip(
        numbers.to_pylist(), *table.select(PLACES.names).to_pydict().values(), strict=True
    ):
        landed[number].append(tuple(place))
    return landed


def renumber(source, target, seed):
    """Copy an OSM file's ways and nodes under shuffled ids. Return each node's id in the source.

    The ids count from 1, so two such copies use the same ids for different things.
    """
    shuffler = random.Random(seed)
    nodes, ways = {}, []
    reader = osmium.FileProcessor(source).with_locations()
    reader.with_filter(osmium.filter.EntityFilter(osmium.osm.WAY))
    for way in reader.with_filter(osmium.filter.KeyFilter("highway", "route")):
        nodes.update((node.ref, (node.lon, node.lat)) for node in way.nodes)
        ways.append(([node.ref for node in way.nodes], dict(way.tags)))
    barriers = osmium.FileProcessor(source, osmium.osm.NODE)
    tags = {
        node.id: dict(node.tags)
        for node in barriers.with_filter(osmium.filter.KeyFilter("barrier"))
    }
    names = dict(enumerate(shuffler.sample(list(nodes), len(nodes)), 1))
    numbers = {name: number for number, name in names.items()}
    with osmium.SimpleWriter(target, overwrite=True) as writer:
        for number, name in names.items():
            writer.add_node(
                osmium.osm.mutable.Node(id=number, location=nodes[name], tags=tags.get(name, {}))
            )
        for number, (refs, way_tags) in enumerate(shuffler.sample(ways, len(ways)), 1):
            refs = [numbers[ref] for ref in refs]
            writer.add_way(osmium.osm.mutable.Way(id=number, nodes=refs, tags=way_tags))
    return names
