"""A mode, as the rules see it."""

from dataclasses import dataclass

from graphium.graph.schema import Access
from graphium.routing.rules.habits import Habits


@dataclass(frozen=True, eq=False)
class Traveller:
    access: Access
    top_speed: float
    """In km/h. It does not apply on board a ferry."""
    habits: Habits

    @property
    def is_in_traffic(self) -> bool:
        """Tell whether the measured speeds of motor traffic apply."""
        return self.access not in (Access.BIKE, Access.PEDESTRIAN)
