"""The tables that say how a mode travels. `driving`, `cycling` and `walking` fill them in."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import inf
from typing import NamedTuple, TypeVar

from graphium.graph.schema import Access
from graphium.osm.input.tags import Tags
from graphium.osm.rules.modes import items
from graphium.routing.rules.kinds import Use

T = TypeVar("T")
ByTag = Mapping[str, Mapping[str, T]]
"""Entries by key and then by value. The value "*" stands for all that are not listed."""


class RoadSpeed(NamedTuple):
    kmh: float
    factor: float = 1
    """How much longer than it is the time on the road seems to a search for the fastest route."""
    length_factor: float = 1
    """The same for its length, to a search for the shortest."""


class TurnTimes(NamedTuple):
    """In seconds."""

    near: float
    """A right angle towards the kerb."""
    across: float
    """A right angle across oncoming traffic."""
    u_turn: float
    give_way: float
    """Joining a major road from a lesser one."""
    boarding: float


@dataclass(frozen=True, eq=False)
class ProfileTables:
    access: Access
    top_speed: float
    """In km/h. It does not apply on board a ferry."""
    road_speed: Callable[[str, Tags, int], RoadSpeed]
    """Given a road's class, its tags, and its speed limit or 0."""
    speed_keys: tuple[str, ...]
    """The keys that `road_speed` reads."""
    top_speeds: ByTag[float]
    """In km/h. The lowest holds."""
    road_uses: ByTag[Use]
    """What a road is good for, whatever the law allows. The lowest holds."""
    node_uses: ByTag[Use]
    delays: ByTag[float]
    """The seconds that passing a node takes. The longest holds."""
    turns: TurnTimes
    steep_incline: float = inf
    """From so many percent, a road counts as local."""

    @property
    def is_in_traffic(self) -> bool:
        """Tell whether the measured speeds of motor traffic apply."""
        return self.access not in (Access.BIKE, Access.PEDESTRIAN)


def entries(table: ByTag[T], tags: Tags) -> Iterator[T]:
    """Yield the entries of a table that some tags match."""
    for key in tags.keys() & table.keys():
        for value in items(tags[key]):
            if (entry := table[key].get(value, table[key].get("*"))) is not None:
                yield entry


def each(values: str, entry: T) -> dict[str, T]:
    """Return one entry for several values, which spaces separate."""
    return dict.fromkeys(values.split(), entry)
