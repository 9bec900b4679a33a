"""Which segments each mode uses, and how fast."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from graphium.graph.columnar.arrays import Floats
from graphium.graph.columnar.lists import any_in_lists, unnest
from graphium.graph.columnar.strings import TEXT
from graphium.osm.rules.highways import FERRIES
from graphium.routing.request import Mode
from graphium.routing.rules.arc_speeds import UNKNOWN_SPEED
from graphium.routing.rules.arcs import Arcs, arcs_of, by_arc
from graphium.routing.rules.cycling import BIKE
from graphium.routing.rules.driving import BUS, CAR, TRUCK
from graphium.routing.rules.profile_tables import ProfileTables
from graphium.routing.rules.table import RuleTable
from graphium.routing.rules.turn_costs import turn_seconds
from graphium.routing.rules.walking import PEDESTRIAN, WHEELCHAIR

__all__ = ["PROFILES", "Arcs", "Profile", "by_arc"]


@dataclass(frozen=True, eq=False)
class Profile(ProfileTables):
    tracks: bool = True
    """Whether `may_travel` admits tracks."""

    def arcs(self, segments: pa.RecordBatch, rules: RuleTable) -> Arcs:
        """Apply the routing rules. Those that depend on vehicle or time are added to `rules`."""
        return arcs_of(self, segments, rules)

    def turn_seconds(
        self,
        angle: ArrayLike,
        degree: ArrayLike,
        from_classes: ArrayLike,
        to_classes: ArrayLike,
        is_u_turn: ArrayLike = False,
        on_left: ArrayLike = False,
    ) -> NDArray[np.float32]:
        """Return how long turns take, with the wait for a ferry.

        The angle is in degrees, from straight on and positive to the right. The degree is the
        number of segments at the node. `on_left` says that traffic keeps left.
        """
        return turn_seconds(self.turns, angle, degree, from_classes, to_classes, is_u_turn, on_left)

    def may_travel(self, segments: pa.RecordBatch) -> NDArray[np.bool_]:
        """Return whether each arc of the segments is open, by their columns."""
        allowed = by_arc(segments, "access") & int(self.access) != 0
        if self.road_uses is WHEELCHAIR.road_uses:
            barred = _is_type(segments, "steps") | _has_tag(segments, "wheelchair", "no")
            allowed &= ~barred.repeat(2)
        if not self.tracks:
            allowed &= ~_is_type(segments, "track").repeat(2)
        return np.asarray(allowed)

    def speeds(self, segments: pa.RecordBatch) -> Floats:
        """Return the metres per second on each arc of the segments, by their columns."""
        expected, limit = by_arc(segments, "calc_speed"), by_arc(segments, "max_speed")
        speed = np.select([expected > 0, limit > 0], [expected, limit], UNKNOWN_SPEED)
        on_board = _is_type(segments, *FERRIES).repeat(2)
        return np.where(on_board, speed, np.minimum(speed, self.top_speed)) / 3.6


PROFILES = {
    Mode.CAR: Profile(**vars(CAR)),
    Mode.TRUCK: Profile(**vars(TRUCK)),
    Mode.BUS: Profile(**vars(BUS)),
    Mode.BIKE: Profile(**vars(BIKE)),
    Mode.PEDESTRIAN: Profile(**vars(PEDESTRIAN)),
    Mode.PEDESTRIAN_BARRIERFREE: Profile(**vars(WHEELCHAIR)),
}


def _is_type(segments: pa.RecordBatch, *street_types: str) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(segments["street_type"], pa.array(street_types, TEXT)))


def _has_tag(segments: pa.RecordBatch, key: str, value: str) -> NDArray[np.bool_]:
    offsets, tags = unnest(segments["tags"])
    matches = pc.and_(pc.equal(tags.field("key"), key), pc.equal(tags.field("value"), value))
    return any_in_lists(offsets, np.asarray(matches))
