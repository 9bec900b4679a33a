"""Maps for tests, drawn in ASCII.

    town = Map(
        '''
        A---B---C
            |
            D
        ''',
        ways={"ABC": "highway=primary, name=High Street", "BD": "oneway=yes"},
        nodes={"D": "barrier=gate"},
        restrictions=[("ABC", "B", "BD", "restriction=no_right_turn")],
    )
    town.write(folder / "town.osm.pbf")
    town.graph()                          # the table
    town.segment("AB")                    # one row, as a dict
    town.allows("ABD", Access.BIKE)

Each letter or digit is a node, and all other characters are decoration. A way is named by its
nodes, and is residential unless it has a `highway` or `route` tag. Ways are numbered from 1 in
the order given; a node's id is its character's code. Tags are a dict, or text as above.
"""

import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from textwrap import dedent

import osmium
import pyarrow as pa
from osmium.osm import mutable

from graphium.graph.schema import FULL_SCHEMA
from graphium.osm import read_osm


def parse_tags(tags):
    if isinstance(tags, dict):
        return tags
    return dict(tag.strip().split("=", 1) for tag in tags.split(",") if tag.strip())


def save_opl(path, opl, format=""):
    """Save objects given as OPL text, such as "n1 x9 y47", by default in the suffix's format."""
    text = "".join(line.strip() + "\n" for line in opl.strip().splitlines())
    with osmium.SimpleWriter(osmium.io.File(path, format), overwrite=True) as writer:
        osmium.apply(osmium.io.FileBuffer(text.encode(), "opl"), writer)
    return path


def read_graph(*paths, **options):
    """Return the table and the findings of some OSM files."""
    with read_osm(paths, **options) as stream:
        return pa.Table.from_batches(stream.batches, FULL_SCHEMA), stream.findings


@dataclass(frozen=True)
class Map:
    drawing: str
    ways: dict
    nodes: dict = field(default_factory=dict)
    restrictions: list = field(default_factory=list)
    """Each is (from, via, to, tags). Several members of one role are parted by spaces."""
    origin: tuple = (9.0, 0.0)
    """The longitude and latitude of the drawing's top left corner."""
    step: float = 0.001
    """Degrees from one character to the next, across or down: about 111 m at the equator."""

    @cached_property
    def locations(self):
        """The longitude and latitude of each node."""
        west, north = self.origin
        return {
            name: (
                round((west + column * self.step + 180) % 360 - 180, 7),
                round(north - row * self.step, 7),
            )
            for row, line in enumerate(dedent(self.drawing).strip("\n").splitlines())
            for column, name in enumerate(line)
            if name.isalnum()
        }

    def way_id(self, name):
        return list(self.ways).index(name) + 1

    def write(self, path):
        """Save the map in the format that the suffix names, and return the path."""
        with osmium.SimpleWriter(path, overwrite=True) as writer:
            for name, location in sorted(self.locations.items()):
                tags = parse_tags(self.nodes.get(name, {}))
                writer.add_node(mutable.Node(id=ord(name), version=1, location=location, tags=tags))
            for name, text in self.ways.items():
                tags = parse_tags(text)
                tags = tags if "route" in tags else {"highway": "residential", **tags}
                nodes = [ord(node) for node in name]
                writer.add_way(mutable.Way(id=self.way_id(name), version=1, nodes=nodes, tags=tags))
            for id, (*roles, text) in enumerate(self.restrictions, start=1):
                members = [
                    ("n", ord(name), role) if len(name) == 1 else ("w", self.way_id(name), role)
                    for names, role in zip(roles, ["from", "via", "to"], strict=True)
                    for name in names.split()
                ]
                tags = {"type": "restriction", **parse_tags(text)}
                writer.add_relation(mutable.Relation(id=id, version=1, members=members, tags=tags))
        return path

    def graph(self, **options):
        """Return the table that `read_osm` makes of the map."""
        return self._read(**options)[0] if options else self._imported[0]

    def findings(self):
        """Return the examples of each finding, by reason."""
        return {finding.reason: finding.examples for finding in self._imported[1]}

    @cached_property
    def segments(self):
        """The rows of the graph, each named by its nodes."""
        return {"".join(map(chr, row["node_ids"])): row for row in self.graph().to_pylist()}

    def segment(self, name):
        return self.segments[name]

    def allows(self, nodes, mode):
        """Say whether a mode may travel through these nodes, from a segment's end to another's."""
        legs = []
        while len(nodes) > 1:
            name, tow = next(
                (name, tow)
                for tow in (True, False)
                for name in self.segments
                if nodes.startswith(name if tow else name[::-1])
            )
            legs.append((self.segments[name], tow))
            nodes = nodes[len(name) - 1 :]
        return may_travel(legs, mode)

    @cached_property
    def _imported(self):
        return self._read()

    def _read(self, **options):
        with tempfile.TemporaryDirectory() as folder:
            return read_graph(self.write(Path(folder, "map.osm.pbf")), **options)


def may_travel(legs, mode):
    """Say whether a mode may travel some (row, along its geometry) in this order."""
    ids = [row["id"] for row, _ in legs]
    is_open = all(row["access_tow" if tow else "access_bkw"] & mode for row, tow in legs)
    is_connected = all(
        any(
            (turn["from_tow"], turn["to_id"], turn["to_tow"]) == (tow, after["id"], after_tow)
            and turn["access"] & mode
            for turn in row["connections"]
        )
        for (row, tow), (after, after_tow) in pairwise(legs)
    )
    is_forbidden = any(
        path["access"] & mode and path["to_ids"] == ids[at + 1 : at + 1 + len(path["to_ids"])]
        for at, (row, _) in enumerate(legs)
        for path in row["forbidden_paths"]
    )
    return is_open and is_connected and not is_forbidden
