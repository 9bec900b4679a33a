"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, float | None], None]
"""Takes the present step, such as "reading ways", and its share done (0 to 1) where known."""


def silent(step: str, share: float | None) -> None:
    """The `Progress` of a caller that does not ask."""
