"""What a search for streets finds."""

from graphium.models.base import Model

DEFAULT_STREETS, MAX_STREETS = 20, 200
MAX_TEXT = 300
"""The characters of a search. A name in OSM has at most 255."""


def street_label(name: str | None, way_id: int | None) -> str:
    """Return what to call a segment's street. A search finds it by that."""
    return name or ("(no name)" if way_id is None else f"way/{way_id}")


class Street(Model):
    """Segments that lie together and share a name or a ref, or those of one way."""

    name: str | None = None
    ref: str | None = None
    street_type: str | None = None
    """That of most of its length."""
    way_ids: list[int]
    segment_ids: list[int]
    lon: float
    lat: float
    """With `lon`, a point on the street near its middle."""
    box: tuple[float, float, float, float]
    """West, south, east and north."""
    kilometres: float


class Streets(Model):
    results: list[Street]
