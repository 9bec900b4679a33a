"""What signs and a traveller's eye tell of a road: its names, its importance and its direction."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.geometry.distance import bearing, unwrapped
from graphium.routing.request import Mode
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.topology.turns import NOWHERE
from graphium.store.unpacked import Unpacked

if TYPE_CHECKING:
    from graphium.routing.router import Router

_SIGNS = ("destination", "destination:ref", "destination:street")
_KEYS = pa.array(
    [
        *("ref", "name:pronunciation", "junction:ref"),
        *(key + side for key in _SIGNS for side in ("", ":forward", ":backward")),
    ],
    pa.large_string(),
)
_TRUNK, _MINOR = 1, 8
_SIGHT_METRES = 12
"""A road's direction is taken over this length, so that a kink at a junction does not decide."""


class Road(NamedTuple):
    """A segment in one direction."""

    name: str
    ref: str
    pronunciation: str
    destinations: str
    exits: str
    rank: int
    """Its functional road class: 0 is a motorway, and all minor roads and paths have one rank."""
    classes: RoadClass
    is_restricted: bool

    @property
    def is_link(self) -> bool:
        return RoadClass.LINK in self.classes

    @property
    def is_roundabout(self) -> bool:
        return RoadClass.ROUNDABOUT in self.classes

    @property
    def is_ferry(self) -> bool:
        return RoadClass.FERRY in self.classes

    @property
    def is_highway(self) -> bool:
        """Whether it is a carriageway of a motorway or trunk road."""
        return self.rank <= _TRUNK and not self.is_link

    @property
    def is_ramp(self) -> bool:
        return self.rank <= _TRUNK and self.is_link

    @property
    def is_minor(self) -> bool:
        return self.rank == _MINOR

    def continues(self, other: "Road") -> bool:
        """Tell whether both have one name, or else one number."""
        return self.name == other.name if self.name and other.name else self.shares_ref(other)

    def shares_ref(self, other: "Road") -> bool:
        return bool(self.ref and set(self.ref.split("; ")) & set(other.ref.split("; ")))


def street_names(graph: Unpacked, rows: Ints) -> list[str]:
    """Return the names of some segments, without their numbers."""
    return [name for name, _, _ in _labels(graph, rows)]


def read_roads(router: "Router", mode: Mode, arcs: Ints) -> dict[int, Road]:
    """Return the roads of arcs. One that is closed to the mode both ways counts as restricted."""
    arcs, network = np.unique(arcs), router.network(mode)
    own, opposite = network.turns.base_states(arcs), network.turns.base_states(arcs ^ 1)
    states = np.where(own == NOWHERE, opposite, own)
    roads = {}
    for arc, (name, rank, tags), classes, use, back in zip(
        arcs.tolist(),
        _labels(router.graph, arcs // 2),
        np.where(states == NOWHERE, 0, network.classes[states]).tolist(),
        np.where(states == NOWHERE, Use.CLOSED, network.use[states]).tolist(),
        opposite.tolist(),
        strict=True,
    ):
        roads[arc] = Road(
            name=name,
            ref=_listed(tags.get("ref", ""), "; "),
            pronunciation=tags.get("name:pronunciation", ""),
            destinations=_destinations(tags, arc % 2 == 1, back == NOWHERE) if tags else "",
            exits=_listed(tags.get("junction:ref", ""), "; "),
            rank=rank if 0 <= rank < _MINOR else _MINOR,
            classes=RoadClass(classes),
            is_restricted=use != Use.THROUGH,
        )
    return roads


def bearings(router: "Router", arcs: Ints, shares: Floats) -> Ints:
    """Return the degrees clockwise from north in which arcs lead on from a share of each."""
    rows, line = np.unique(arcs // 2, return_inverse=True)
    lines, _ = router.reader.read(rows)
    along = lines.metres + lines.owners  # a gap keeps each line from running into the next
    first, last = along[lines.offsets[line]], along[lines.offsets[line + 1] - 1]
    length = last - first
    near = np.minimum(shares * length, np.maximum(length - 1, 0))
    sight = np.array([near, np.minimum(near + _SIGHT_METRES, length)])
    places = np.where(arcs % 2, first + sight, last - sight)
    lons, lats = (np.interp(places, along, axis) for axis in (unwrapped(lines.lons), lines.lats))
    degrees = bearing(lons[1] - lons[0], lats[1] - lats[0], lats[0])
    return np.asarray(np.rint(degrees).astype(np.int64) % 360)


def _labels(graph: Unpacked, rows: Ints) -> Iterator[tuple[str, int, dict[str, str]]]:
    """Yield the name, the functional road class and the tags for signs of each segment."""
    segments = graph.columns(["name", "frc", "tags"], rows)
    offsets, tags = unnest(segments["tags"])
    wanted = pc.is_in(tags.field("key"), _KEYS).to_numpy(zero_copy_only=False)
    signs: list[dict[str, str]] = [{} for _ in rows]
    owners, tags = rows_of(offsets)[wanted], tags.filter(wanted)
    for owner, tag in zip(owners.tolist(), tags.to_pylist(), strict=True):
        signs[owner][tag["key"]] = tag["value"]
    names, ranks = segments["name"].to_pylist(), segments["frc"].to_pylist()
    for name, rank, sign in zip(names, ranks, signs, strict=True):
        ref = sign.get("ref")  # an import puts it before the name
        yield "" if name in (None, ref) else name.removeprefix(f"{ref} - "), rank, sign


def _destinations(tags: dict[str, str], forward: bool, is_one_way: bool) -> str:
    """Return a signpost as "A 5: Basel, Karlsruhe". A two-way road's must name its direction."""
    side = ":forward" if forward else ":backward"
    places, refs, streets = (
        _listed(tags.get(key + side) or (tags.get(key, "") if is_one_way else ""), ", ")
        for key in _SIGNS
    )
    return ": ".join(filter(None, [refs, places or streets]))


def _listed(value: str, separator: str) -> str:
    return separator.join(part.strip() for part in value.split(";")) if ";" in value else value
