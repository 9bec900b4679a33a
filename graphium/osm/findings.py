"""Keeping account of what an import skips or does not understand."""

from collections.abc import Iterable
from itertools import islice

from graphium.graph.columnar.arrays import Ints
from graphium.models.versions import Finding

EXAMPLES = 20
EXAMPLE_LENGTH = 120
KIND_ORDER = ("way", "relation", "node")


def object_of(example: str) -> tuple[int, int]:
    """Return the place in `KIND_ORDER` and the id of the object that an example begins with."""
    kind, _, id = example.partition(" ")[0].partition("/")
    return KIND_ORDER.index(kind), int(id)


class Findings:
    def __init__(self) -> None:
        self._by_reason: dict[str, Finding] = {}

    def add(self, reason: str, count: int, examples: Iterable[str]) -> None:
        """Count objects under a reason. Only the first few examples are read.

        Each example begins with its object, such as `way/5`. Those that are kept are the first by
        kind and id, so that they do not depend on the order in which the rules run.
        """
        if count == 0:
            return
        known = self._by_reason.get(reason) or Finding(reason=reason, count=0, examples=[])
        more = [text[:EXAMPLE_LENGTH] for text in islice(examples, EXAMPLES)]
        first = sorted(known.examples + more, key=object_of)[:EXAMPLES]
        self._by_reason[reason] = known.replace(count=known.count + count, examples=first)

    def add_all(self, reason: str, objects: list[str]) -> None:
        """Name every object, however many there are."""
        if objects:
            self._by_reason[reason] = Finding(reason=reason, count=len(objects), examples=objects)

    def add_ways(self, reason: str, ids: Ints) -> None:
        self.add(reason, len(ids), (f"way/{way}" for way in ids))

    def all(self) -> list[Finding]:
        return [self._by_reason[reason] for reason in sorted(self._by_reason)]
