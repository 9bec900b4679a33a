"""What mining answers."""

from graphium.models.base import Model


class Found(Model):
    """A pattern, whose vertices are numbered from 0, with the figures that were asked for."""

    edges: list[tuple[int, int]]
    labels: list[int]
    edge_labels: list[int | str] | None = None
    count: int | None = None
    sum: float | None = None
    support: int | None = None
    old: int | None = None
    new: int | None = None


class Mined(Model):
    total: int
    """The number of embeddings, or of frequent patterns."""
    size: int | None = None
    support: int | None = None
    patterns: list[Found]
    per_vertex: dict[int, int] | dict[str, int] | None = None


class Counts(Model):
    old: int
    new: int


class Comparison(Model):
    size: int
    total: Counts
    suspects: dict[str, Counts]
    patterns: list[Found]
    """The greatest change comes first."""
