"""Following bans over several segments, to learn what a traveller must remember on the way."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.lists import rows_of, unnest

UNCONDITIONAL_BAN = -1
"""In place of a rule's number, for a ban that has no condition."""

Step = tuple[int, bool | None]
"""A segment's id, and whether it is travelled "tow". None stands for either direction."""


class ForbiddenPath(NamedTuple):
    steps: tuple[Step, ...]
    rule: int = UNCONDITIONAL_BAN


class Move(NamedTuple):
    """A way on from a state."""

    link: int
    """The link between base states that it stands for."""
    head: int
    rules: list[int]
    """Those of the forbidden paths that it completes."""


def stored_paths(segments: pa.RecordBatch, modes: int) -> Iterator[tuple[list[int], int]]:
    """Yield the segment ids and the modes of each forbidden path that binds one of some modes."""
    offsets, paths = unnest(segments["forbidden_paths"])
    first_ids = segments["id"].to_numpy()[rows_of(offsets)]
    for first_id, path in zip(first_ids.tolist(), paths.to_pylist(), strict=True):
        if path["access"] & modes and path["to_ids"]:
            yield [first_id, *path["to_ids"]], path["access"]


def in_either_direction(ids: Iterable[int]) -> ForbiddenPath:
    return ForbiddenPath(tuple((segment_id, None) for segment_id in ids))


@dataclass(eq=False)
class _Prefix:
    """The beginning of one or more forbidden paths: a node of their trie."""

    longer: dict[Step, "_Prefix"] = field(default_factory=dict)
    rules: list[int] = field(default_factory=list)
    """Those of the paths that end here."""


def _trie(paths: Iterable[ForbiddenPath]) -> _Prefix:
    root = _Prefix()
    for path in paths:
        prefix = root
        for step in path.steps:
            prefix = prefix.longer.setdefault(step, _Prefix())
        prefix.rules.append(path.rule)
    return root


def follow(
    paths: Iterable[ForbiddenPath],
    starts: Ints,
    links_of: Callable[[int], Iterable[tuple[int, int]]],
    ids: Ints,
    arcs: Ints,
) -> tuple[list[int], dict[int, list[Move]]]:
    """Follow the forbidden paths from their first states, adding a state for each memory.

    A memory is the set of paths begun on earlier segments and followed so far, so paths may
    overlap in any way. `links_of` gives the number and the head of each link of a base state.
    Return the base state that each new one copies, rising, and the moves of all states that are
    new or changed.
    """
    root = _trie(paths)
    numbers: dict[tuple[int, frozenset[_Prefix]], int] = {}
    moves: dict[int, list[Move]] = {}
    pending = [(state, state, frozenset[_Prefix]()) for state in starts.tolist()]

    def extend(prefixes: Iterable[_Prefix], base: int) -> list[_Prefix]:
        row, tow = divmod(int(arcs[base]), 2)
        steps = (int(ids[row]), None), (int(ids[row]), bool(tow))
        return [p.longer[step] for p in prefixes for step in steps if step in p.longer]

    while pending:
        state, base, memory = pending.pop()
        begun = [*memory, *extend([root], base)]
        moves[state] = []
        for link, head in links_of(base):
            followed = extend(begun, head)
            rules = sorted({rule for prefix in followed for rule in prefix.rules})
            if UNCONDITIONAL_BAN in rules:
                continue
            kept = frozenset(prefix for prefix in followed if prefix.longer)
            if kept and (head, kept) not in numbers:
                numbers[head, kept] = len(arcs) + len(numbers)
                pending.append((numbers[head, kept], head, kept))
            moves[state].append(Move(link, numbers.get((head, kept), head), rules))
    return _in_order([base for base, _ in numbers], moves, len(arcs))


def _in_order(
    originals: list[int], moves: dict[int, list[Move]], first: int
) -> tuple[list[int], dict[int, list[Move]]]:
    """Number the new states in the order of the states that they copy."""
    order = np.argsort(originals, kind="stable").tolist()
    new = {first + old: first + place for place, old in enumerate(order)}
    return sorted(originals), {
        new.get(state, state): [move._replace(head=new.get(move.head, move.head)) for move in own]
        for state, own in moves.items()
    }
