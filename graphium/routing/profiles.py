"""Which segments each mode uses, and how fast."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.columnar.lists import any_in_lists, unnest
from graphium.graph.schema import Access
from graphium.routing.request import Mode

UNKNOWN_SPEED = 30
"""The km/h on a segment that states neither an expected speed nor a limit."""


@dataclass(frozen=True)
class Profile:
    access: Access
    top_speed: float
    """In km/h. It does not apply on board a ferry."""
    barrier_free: bool = False
    tracks: bool = True

    @property
    def is_in_traffic(self) -> bool:
        """Tell whether the measured speeds of motor traffic apply."""
        return self.access not in (Access.BIKE, Access.PEDESTRIAN)

    def may_travel(self, segments: pa.RecordBatch) -> NDArray[np.bool_]:
        """Return whether each arc of the segments is open."""
        allowed = by_arc(segments, "access") & int(self.access) != 0
        if self.barrier_free:
            barred = _is_type(segments, "steps") | _has_tag(segments, "wheelchair", "no")
            allowed &= ~barred.repeat(2)
        if not self.tracks:
            allowed &= ~_is_type(segments, "track").repeat(2)
        return np.asarray(allowed)

    def speeds(self, segments: pa.RecordBatch) -> Floats:
        """Return the metres per second on each arc of the segments."""
        expected, limit = by_arc(segments, "calc_speed"), by_arc(segments, "max_speed")
        speed = np.select([expected > 0, limit > 0], [expected, limit], UNKNOWN_SPEED)
        on_board = _is_type(segments, "ferry").repeat(2)
        return np.where(on_board, speed, np.minimum(speed, self.top_speed)) / 3.6


PROFILES = {
    Mode.CAR: Profile(Access.PRIVATE_CAR, top_speed=np.inf),
    Mode.TRUCK: Profile(Access.TRUCK, top_speed=80),
    Mode.BUS: Profile(Access.PUBLIC_BUS, top_speed=100),
    Mode.BIKE: Profile(Access.BIKE, top_speed=16),
    Mode.PEDESTRIAN: Profile(Access.PEDESTRIAN, top_speed=5),
    Mode.PEDESTRIAN_BARRIERFREE: Profile(Access.PEDESTRIAN, top_speed=4, barrier_free=True),
}


def by_arc(segments: pa.Table | pa.RecordBatch, column: str) -> Ints:
    """Return a pair of columns as one: for each segment its value "bkw", then its value "tow"."""
    directions = [segments[f"{column}_{direction}"].to_numpy() for direction in ("bkw", "tow")]
    return np.column_stack(directions).ravel()


def _is_type(segments: pa.RecordBatch, street_type: str) -> NDArray[np.bool_]:
    return np.asarray(pc.equal(segments["street_type"], street_type).fill_null(False))


def _has_tag(segments: pa.RecordBatch, key: str, value: str) -> NDArray[np.bool_]:
    offsets, tags = unnest(segments["tags"])
    matches = pc.and_(pc.equal(tags.field("key"), key), pc.equal(tags.field("value"), value))
    return any_in_lists(offsets, np.asarray(matches))
