"""Noticing a PBF file that was cut between two blocks, and so reads without an error.

Nodes come first in a file, then ways, then relations, each by age. A cut that takes the newest ways
leaves their nodes behind, and a node without tags has no other use.
"""

from collections import deque
from pathlib import Path

import osmium
from osmium.osm import NODE, RELATION, WAY, osm_entity_bits

from graphium.osm.input import pbf

_SAMPLE_NODES = 8000
_FEW_NODES = 100
"""So many may be left over in a file that was made by hand."""


def unused_node_percent(path: Path) -> float:
    """Return how many of the last untagged nodes are on no way, or 0 if relations end the file."""
    blocks = pbf.blocks(path)
    ends = [*next(blocks), *(part for block in deque(blocks, 1) for part in block)]
    if _holds(b"".join(ends), RELATION):
        return 0
    with_nodes = deque((piece for piece, _ in pbf.pieces(path) if _holds(piece, NODE)), 2)
    nodes = (node for piece in with_nodes for node in _read(piece, NODE))
    sample = deque((node.id for node in nodes if node.id > 0 and not node.tags), _SAMPLE_NODES)
    unused, tracker = set(sample), osmium.IdTracker()
    for id_ in unused:
        tracker.add_node(id_)
    ways = osmium.FileProcessor(osmium.io.File(str(path), "pbf"), WAY)
    for way in ways.with_filter(tracker.contains_filter()):
        assert isinstance(way, osmium.osm.Way)
        unused.difference_update(node.ref for node in way.nodes)
    return 100 * len(unused) / len(sample) if len(unused) > _FEW_NODES else 0


def _read(piece: bytes, kind: osm_entity_bits) -> osmium.FileProcessor:
    return osmium.FileProcessor(osmium.io.FileBuffer(piece, "pbf"), kind)


def _holds(piece: bytes, kind: osm_entity_bits) -> bool:
    return any(True for _ in _read(piece, kind))
