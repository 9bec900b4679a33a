"""The places in a road graph that look like mapping mistakes."""

from enum import StrEnum

from graphium.models.base import Model

PERIMETER, GAP = 10.0, 1.0
"""In metres, the most for a tiny triangle, and between doubled roads."""
MAX_LISTED = 50


class Kind(StrEnum):
    """A place that is of several kinds counts as the last."""

    TINY_TRIANGLE = "tiny-triangle"
    DOUBLED_ROAD = "doubled-road"
    MOTORWAY_MEETS_PATH = "motorway-meets-path"


class Suspect(Model):
    kind: Kind
    lon: float
    lat: float
    metres: float | None = None
    """A triangle's perimeter, or the length that is doubled."""
    node_ids: list[int]
    segment_ids: list[int]
    way_ids: list[int]
    names: list[str]
    street_types: list[str]
    url: str
    """The place on OpenStreetMap."""

    def __str__(self) -> str:
        size = "" if self.metres is None else f" of {self.metres:,.0f} m"
        streets = ", ".join(self.names or self.street_types) or "(no name)"
        return f"{self.kind}{size}: {streets}"


class NewSuspects(Model):
    total: int
    listed: list[Suspect]
    """The first `MAX_LISTED`."""
