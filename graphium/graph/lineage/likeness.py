"""What speaks for or against two segments being the same road, apart from where they lie."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.columnar.batches import array, tag_values
from graphium.graph.schema import Access

COLUMNS = ["way_id", "name", "street_type", "access_tow", "access_bkw", "bridge", "tunnel", "tags"]

FURTHEST = 20.0
"""The metres by which a road may move if it keeps its way or its name."""
_SAME_CLASS = 12.0
_DOUBTFUL = 3.0

_PATHS = ["footway", "path", "steps", "cycleway", "bridleway", "pedestrian", "corridor", "platform"]
_MOTOR = Access.PRIVATE_CAR | Access.TRUCK | Access.PUBLIC_BUS
_UNKNOWN = -1


@dataclass(frozen=True)
class Traits:
    """A number for each trait of each segment, which means the same in both versions."""

    way: Ints
    name: Ints
    kind: Ints
    layer: Ints
    structure: Ints
    """Bridge, tunnel or neither."""
    is_path: Mask
    flow: Ints
    """1 for a one-way road along its line, -1 against it, otherwise 0."""

    @classmethod
    def of(cls, old: pa.RecordBatch, new: pa.RecordBatch, same_ids: bool) -> tuple[Self, Self]:
        def both(name: str) -> pa.Array:
            return pa.concat_arrays([old[name], new[name]])

        def numbers(name: str) -> Ints:
            return np.append(array(old, name), array(new, name)).astype(np.int64)

        ways = _codes(both("way_id"))
        ways[len(old) :] += 0 if same_ids else len(ways)
        tow, bkw = numbers("access_tow"), numbers("access_bkw")
        modes = np.where((tow | bkw) & _MOTOR, _MOTOR, Access.BIKE)
        columns = (
            ways,
            _codes(both("name")),
            _codes(both("street_type")),
            _codes(pa.concat_arrays([tag_values(each, "layer", "level") for each in (old, new)])),
            numbers("bridge") + 2 * numbers("tunnel"),
            np.asarray(pc.is_in(both("street_type"), pa.array(_PATHS, pa.large_string()))),
            np.sign(tow & modes) - np.sign(bkw & modes),
        )
        before, after = zip(*(np.split(column, [len(old)]) for column in columns), strict=True)
        return cls(*before), cls(*after)

    def __getitem__(self, which: Ints) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))


def reach(old: Traits, new: Traits, flipped: Mask) -> Floats:
    """Return how many metres apart each two segments may be as one road: 0 if they cannot be."""
    flow = np.where(flipped, -new.flow, new.flow)
    same_way = old.way == new.way
    other_level = (old.structure != new.structure) | _conflict(old.layer, new.layer)
    excluded = (old.flow * flow < 0) | (~same_way & (other_level | (old.is_path != new.is_path)))
    doubtful = (old.flow != flow) | _conflict(old.name, new.name) | _conflict(old.kind, new.kind)
    same_name = (old.name == new.name) & (old.name != _UNKNOWN)
    return np.select(
        [excluded, same_way, doubtful, same_name], [0, FURTHEST, _DOUBTFUL, FURTHEST], _SAME_CLASS
    )


def _conflict(old: Ints, new: Ints) -> Mask:
    return np.asarray((old != new) & (old != _UNKNOWN) & (new != _UNKNOWN))


def _codes(values: pa.Array) -> Ints:
    return np.array(values.dictionary_encode().indices.fill_null(_UNKNOWN), np.int64)
