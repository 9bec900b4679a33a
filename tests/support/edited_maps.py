"""A seeded random OSM map, and random edits to it.

    town = EditedMap(seed=1)
    old, _ = read_graph(town.write(folder / "old.osm.pbf"))
    town.edit(5)
    town.write_changes(folder / "day.osc")            # the edits since the last such file
    town.edit(2, private=True)                        # these stay above all later ones
    new, _ = read_graph(town.write(folder / "new.osm.pbf"),
                        town.write_private(folder / "own.osc"), edits_count=1)

The roads wander over a grid, cross themselves and each other, and have gaps. A third of them start
a turn restriction, of which some lead through via ways and some make no sense.
"""

import random
from collections import Counter
from typing import NamedTuple

from tests.support.maps import save_opl

WEST, SOUTH, STEP = 9.0, 47.0, 0.001

WAY_TAGS = [
    *["highway=residential"] * 6,
    *["highway=primary,name=High%20%Street", "highway=residential,oneway=yes"] * 2,
    "highway=primary,oneway=-1",
    "highway=residential,access=no",
    "highway=residential,maxspeed=fast,lanes=many,maxheight=low",
    "highway=residential,access:conditional=no%20%%40%%20%(SH%20%off)",
    "highway=service,motor_vehicle=no",
    "highway=footway",
    "highway=cycleway",
    "highway=construction",
    "route=ferry,duration=00:03,motor_vehicle=yes",
    "route=shuttle_train",
    "waterway=ditch",
]
NODE_TAGS = [
    *("barrier=bollard", "barrier=gate", "barrier=moat", "access=no", "maxheight=3"),
    *("maxweight=heavy", "highway=traffic_signals", "railway=level_crossing", "amenity=bench"),
]
SIGNS = [
    *(f"restriction={sign}" for sign in ("no_left_turn", "no_right_turn", "no_u_turn", "no_entry")),
    *(f"restriction=only_{turn}" for turn in ("straight_on", "left_turn", "right_turn", "u_turn")),
    "restriction=only_straight_on,except=bicycle",
    "restriction:conditional=only_left_turn%20%%40%%20%(Mo-Fr%20%07:00-09:00)",
    "restriction:hgv=no_straight_on",
    "restriction=no_idea",
]


class Node(NamedTuple):
    lon: float
    lat: float
    tags: str = ""

    def opl(self):
        return f"T{self.tags} x{self.lon:.7f} y{self.lat:.7f}"


class Way(NamedTuple):
    nodes: tuple
    tags: str

    def opl(self):
        return f"T{self.tags} N{','.join(f'n{node}' for node in self.nodes)}"


class Relation(NamedTuple):
    members: tuple
    tags: str

    def opl(self):
        return f"Ttype=restriction,{self.tags} M{','.join(self.members)}"


class EditedMap:
    """Objects are kept under keys such as ("w", 5). A deleted one is None."""

    def __init__(self, seed, size=30):
        self.size, self._random = size, random.Random(seed)
        self._public, self._private, self._versions = {}, {}, Counter()
        self._deleted, self._unwritten, self._layer = {}, set(), self._public
        self._last_ids = Counter(n=size * size)
        for id in range(1, size * size + 1):
            tags = self._random.choice(NODE_TAGS) if self._random.random() < 0.06 else ""
            self._put(("n", id), Node(*self._near_home(id), tags))
        for _ in range(size * size // 3):
            self.add_way()
        for _ in range(size * size // 9):
            self.add_restriction()
        for _ in range(size // 3):
            self.delete("n")
        self._unwritten.clear()

    def box(self, share):
        """Return the western share of the map as text for `parse_area`."""
        side = self.size * STEP
        return f"{WEST - STEP},{SOUTH - STEP},{WEST + side * share},{SOUTH + side}"

    def edit(self, count, *, private=False):
        """Make some edits, each of a random kind."""
        self._layer = self._private if private else self._public
        kinds = [
            *(self.move_node, self.retag_node, self.add_way, self.retag_way, self.reroute_way),
            *(self.split_way, self.reverse_way, self.add_restriction, self.change_restriction),
            *(self.delete, self.delete, self.undelete),
        ]
        for _ in range(count):
            self._random.choice(kinds)()

    def write(self, path):
        """Save the map without the private edits."""
        return self._save(path, {key: own for key, own in self._public.items() if own})

    def write_changes(self, path):
        changed, self._unwritten = self._unwritten, set()
        return self._save(path, {key: self._public[key] for key in changed})

    def write_private(self, path):
        return self._save(path, self._private)

    def move_node(self):
        key, node = self._any("n")
        lon, lat = self._near_home(key[1], reach=1.5)
        self._put(key, node._replace(lon=lon, lat=lat))

    def retag_node(self):
        key, node = self._any("n")
        self._put(key, node._replace(tags="" if node.tags else self._random.choice(NODE_TAGS)))

    def add_way(self):
        start = self._random.randint(1, self.size**2)
        self._add("w", Way(self._walk(start), self._random.choice(WAY_TAGS)))

    def retag_way(self):
        key, way = self._any("w")
        self._put(key, way._replace(tags=self._random.choice(WAY_TAGS)))

    def reroute_way(self):
        key, way = self._any("w")
        at = self._random.randrange(len(way.nodes))
        self._put(key, way._replace(nodes=way.nodes[:at] + self._walk(way.nodes[at])))

    def split_way(self):
        key, way = self._any("w")
        if len(way.nodes) > 2:
            at = self._random.randrange(1, len(way.nodes) - 1)
            self._put(key, way._replace(nodes=way.nodes[: at + 1]))
            self._add("w", way._replace(nodes=way.nodes[at:]))

    def reverse_way(self):
        key, way = self._any("w")
        self._put(key, way._replace(nodes=way.nodes[::-1]))

    def add_restriction(self):
        self._add("r", self._restriction())

    def change_restriction(self):
        key, old = self._any("r")
        new = self._restriction()
        self._put(key, self._random.choice([new, old._replace(tags=new.tags)]))

    def delete(self, kind=None):
        key, old = self._any(kind or self._random.choice("nwwr"))
        if self._layer is self._public:
            self._deleted[key] = old
        self._put(key, None)

    def undelete(self):
        if self._deleted:
            key = self._random.choice(list(self._deleted))
            self._put(key, self._deleted.pop(key))

    def _restriction(self):
        choose = self._random.choice
        ways = {key[1]: way.nodes for key, way in self._all("w")}
        vias = [choose(list(ways))] if self._random.random() < 0.5 else []
        if vias:
            start, end = ways[vias[0]][0], ways[vias[0]][-1]
            onward = [id for id, nodes in ways.items() if nodes[0] == end and id not in vias]
            if onward:
                vias.append(choose(onward))
                end = ways[vias[-1]][-1]
        else:
            start = end = choose(choose(list(ways.values())))

        def at(node):
            fitting = [id for id, nodes in ways.items() if node in nodes and id not in vias]
            return choose(fitting if fitting and self._random.random() < 0.95 else list(ways))

        sources = [f"w{at(start)}@from" for _ in range(choose([0, *[1] * 12, 2, 2]))]
        through = [f"w{id}@via" for id in vias] or [f"n{start}@via"]
        return Relation((*sources, *through, f"w{at(end)}@to"), choose(SIGNS))

    def _walk(self, start):
        nodes, steps = [start], [1, -1, self.size, -self.size]
        step = self._random.choice(steps)
        for _ in range(self._random.randint(1, 6)):
            step = step if self._random.random() < 0.7 else self._random.choice(steps)
            is_off_the_side = abs(step) == 1 and min(nodes[-1], nodes[-1] + step) % self.size == 0
            if is_off_the_side or not 1 <= nodes[-1] + step <= self.size**2:
                step = -step
            nodes.append(nodes[-1] + step)
        return tuple(nodes)

    def _near_home(self, id, reach=0.2):
        row, column = (
            own + self._random.uniform(-reach, reach) for own in divmod(id - 1, self.size)
        )
        return WEST + column * STEP, SOUTH + row * STEP

    def _all(self, kind):
        return [
            (key, own)
            for key, own in (self._public | self._layer).items()
            if own and key[0] == kind
        ]

    def _any(self, kind):
        return self._random.choice(self._all(kind))

    def _add(self, kind, new):
        self._last_ids[kind] += 1
        self._put((kind, self._last_ids[kind] * (-1 if self._layer is self._private else 1)), new)

    def _put(self, key, new):
        self._layer[key] = new
        if self._layer is self._public:
            self._versions[key] += 1
            self._unwritten.add(key)

    def _save(self, path, objects):
        keys = sorted(objects, key=lambda key: ("nwr".index(key[0]), key[1]))
        lines = (
            f"{kind}{id} v{self._versions[kind, id]} {own.opl() if own else 'dD'}"
            for kind, id in keys
            for own in [objects[kind, id]]
        )
        return save_opl(path, "\n".join(lines))
