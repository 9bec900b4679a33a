"""Expanding a query level by level, with one batch of entities for each predicate.

An entity that a step reaches along several paths is fetched once and has one object, which all
those paths share. So the work grows with the entities, however large the written answer would be.
"""

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import orjson

from graphium.analysis.query.limits import QueryBudget

Uid: TypeAlias = Any
"""Whatever a source knows an entity by. It can be hashed."""

Object = dict[str, Any]
Wanted = Mapping[str, Collection[Uid]]
Lists = tuple[dict[Uid, list[Uid]], dict[Uid, Any]]
"""The posting lists of one predicate, by subject: links to entities, and values for JSON."""

T = TypeVar("T")
Found = Mapping[str, Lists]
Fetching = Generator[Wanted, Found, T]
"""Work that yields what it wants from a source, and is sent what was found."""

_OBJECT_BYTES, _MEMBER_BYTES = 32, 6
_BYTES_BETWEEN_CHECKS = 10_000


class PostingSource(Protocol):
    def fetch(self, wanted: Wanted, budget: QueryBudget) -> Found:
        """Return each predicate's lists for some subjects. One without any is left out of them."""

    def find(self, argument: str, name: str, budget: QueryBudget) -> Uid | None:
        """Return the entity that has a name as its `_xid_` or as its `_uid_`."""

    def start(self, uid: Uid) -> Object:
        """Return a new object that holds just an entity's `_uid_`."""


class Step(NamedTuple):
    key: str
    """Its name in the answer."""
    predicate: str
    children: Sequence["Step"] = ()
    window: slice | None = None
    """The part of each list that is wanted."""


Reached = dict[Uid, Object]
Counts = dict[Uid, int]
"""How often each object occurs in the answer."""


def expand(
    source: PostingSource, roots: list[Uid], steps: Sequence[Step], budget: QueryBudget
) -> list[Object]:
    """Return an object for each of some distinct roots. Steps that find nothing leave no trace."""
    return completed(expansion(source, roots, steps, budget), source, budget)


def completed(work: Fetching[T], source: PostingSource, budget: QueryBudget) -> T:
    try:
        wanted = next(work)
        while True:
            wanted = work.send(source.fetch(wanted, budget))
    except StopIteration as end:
        result: T = end.value
        return result


def expansion(
    source: PostingSource, roots: list[Uid], steps: Sequence[Step], budget: QueryBudget
) -> Fetching[list[Object]]:
    start = source.start
    answer, once = {}, {}
    for uid in roots:
        answer[uid], once[uid] = start(uid), 1
    level = [(steps, answer, once)] if roots else []
    while level:
        wanted: dict[str, Reached] = {}
        for steps, owners, _ in level:
            for step in steps:
                predicate = step.predicate
                wanted[predicate] = wanted[predicate] | owners if predicate in wanted else owners
        found, following, size = (yield wanted), [], 0
        for steps, owners, counts in level:
            for step in steps:
                links, values = found[step.predicate]
                if links:
                    reached, times = _link(owners, counts, step, links, start, budget)
                    if reached and step.children:
                        following.append((step.children, reached, times))
                if values:
                    size += _fill(owners, counts, step, values)
        budget.spend(size)
        level = following
    return list(answer.values())


def _link(
    owners: Reached,
    counts: Counts,
    step: Step,
    links: dict[Uid, list[Uid]],
    start: Callable[[Uid], Object],
    budget: QueryBudget,
) -> tuple[Reached, Counts]:
    reached: Reached = {}
    times: Counts = {}
    key, _, _, window = step
    member, size = len(key) + _MEMBER_BYTES, 0
    for uid, count in counts.items():
        if targets := links.get(uid):
            targets = targets[window] if window else targets
            size += count * (member + _OBJECT_BYTES * len(targets))
            if size > _BYTES_BETWEEN_CHECKS:
                budget.spend(size)
                size = 0
            owners[uid][key] = children = []
            for target in targets:
                if target in times:
                    times[target] += count
                    children.append(reached[target])
                else:
                    times[target] = count
                    reached[target] = child = start(target)
                    children.append(child)
    budget.spend(size)
    return reached, times


def _fill(owners: Reached, counts: Counts, step: Step, values: dict[Uid, Any]) -> int:
    """Return the bytes that this adds to the answer."""
    key, _, _, window = step
    member, size = len(key) + _MEMBER_BYTES, 0
    for uid, count in counts.items():
        if (value := values.get(uid)) is not None:
            if window and isinstance(value, list):
                value = value[window]
            size += count * (member + len(value if type(value) is str else orjson.dumps(value)))
            owner = owners[uid]
            if key in owner:  # RDF lets one predicate lead to both entities and values
                value = owner[key] + (value if isinstance(value, list) else [value])
            owner[key] = value
    return size
