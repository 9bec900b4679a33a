"""What one query may cost."""

from dataclasses import dataclass
from time import monotonic

from graphium.errors import TooLarge

MAX_QUERY_LENGTH = 64 << 10
"""In characters, and over HTTP in bytes."""

MAX_STEPS = 2000
"""The fields that a query names, with its fragments written out."""

MAX_DEPTH = 100
"""The highest limit on depth that can be set."""


@dataclass(frozen=True)
class Limits:
    depth: int = 16
    megabytes: float = 8
    """Of the answer as JSON. It is estimated while the answer grows."""
    seconds: float = 10

    def check_depth(self, depth: int) -> None:
        if depth > (limit := min(self.depth, MAX_DEPTH)):
            raise TooLarge(f"a query may be at most {limit} levels deep")


DEFAULT = Limits()


def check_length(length: int) -> None:
    if length > MAX_QUERY_LENGTH:
        raise TooLarge(f"a query may have at most {MAX_QUERY_LENGTH >> 10} KiB")


def check_steps(count: int) -> None:
    if count > MAX_STEPS:
        raise TooLarge(f"a query may name at most {MAX_STEPS:,} fields")


class QueryBudget:
    """What is left to one query. Its time runs from now."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._bytes = limits.megabytes * 1e6
        self._end = monotonic() + limits.seconds

    @property
    def seconds(self) -> float:
        return max(0, self._end - monotonic())

    def spend(self, size: int) -> None:
        self._bytes -= size
        if self._bytes < 0 or monotonic() > self._end:
            self.require()

    def require(self, size: int = 0) -> None:
        """Refuse the query if its time is up, or if it has fewer bytes left than this."""
        if size > self._bytes:
            raise TooLarge(
                f"the answer would have more than {self.limits.megabytes:g} MB: "
                "ask for fewer levels or fields, or shorten lists with `first`"
            )
        if monotonic() > self._end:
            raise self.overdue()

    def overdue(self) -> TooLarge:
        return TooLarge(f"the query took more than {self.limits.seconds:g} s: ask for less")
