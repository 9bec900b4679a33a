"""GraphZeppelin's two formats for a stream of edge insertions and deletions."""

import io
import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphium.analysis.edge_lists import HEAD_BYTES
from graphium.errors import InvalidInput, TooLarge
from graphium.graph.columnar.arrays import Mask

MAX_VERTICES = 100_000_000
BLOCK_UPDATES = 1 << 18

HEADER = struct.Struct("<IQ")  # vertices, updates
UPDATE = np.dtype([("type", "u1"), ("ends", "<u8")])  # the ends are two 32-bit vertices

Pairs = NDArray[np.uint32]
"""Edges, as rows of two vertices."""

_MAX_LINE_LENGTH = 1000
_HEADER_LINE = re.compile(r"\s*(\d{1,20})\s+(\d{1,20})\s*", re.ASCII)
_UPDATE_LINE = re.compile(r"\s*\d{1,18}\s+\d{1,18}\s+\d{1,18}\s*", re.ASCII)


class Updates(NamedTuple):
    pairs: Pairs
    deleted: Mask | None = None
    """Which of them are said to be deletions, if the source tells."""

    @classmethod
    def of(cls, block: "Pairs | Updates") -> "Updates":
        return block if isinstance(block, cls) else cls(np.asarray(block))


class Stream(ABC):
    """Updates that are read once, from first to last, and checked on the way."""

    def __init__(self, name: str, vertices: int, updates: int) -> None:
        self.name, self.vertices, self.updates = name, vertices, updates
        self.position = 0
        """How many updates have been read."""
        if vertices > MAX_VERTICES:
            raise TooLarge(
                f"{name} has {vertices:,} vertices, and a stream may have {MAX_VERTICES:,}"
            )

    def until(self, position: int) -> Iterator[Updates]:
        """Yield the next updates, in blocks."""
        while count := min(position - self.position, BLOCK_UPDATES):
            types, ends = self._read(count)
            if types.max() > 1:
                at = int((types > 1).argmax())
                problem = f"the type is {types[at]}, but must be 0 (insert) or 1 (delete)"
                raise _refusal(self.name, self._place(at), problem)
            if ends.max() >= self.vertices:
                at = int((ends >= self.vertices).any(axis=1).argmax())
                problem = (
                    f"there is no vertex {ends[at].max()}: the header says that there are "
                    f"{self.vertices}, and they are numbered from 0"
                )
                raise _refusal(self.name, self._place(at), problem)
            self.position += count
            yield Updates(ends.astype(np.uint32, order="C", copy=False), types.astype(bool))
        if self.position == self.updates and (place := self._surplus()):
            problem = f"the stream goes on after the {self.updates:,} updates that its header names"
            raise _refusal(self.name, place, problem)

    def _cut(self, place: str, found: int) -> InvalidInput:
        problem = f"the stream is cut short after {found:,} of its {self.updates:,} updates"
        return _refusal(self.name, place, problem)

    @abstractmethod
    def _read(self, count: int) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
        """Return the types and the ends of the next updates."""

    @abstractmethod
    def _place(self, at: int) -> str:
        """Say where one of the updates that were read last is."""

    @abstractmethod
    def _surplus(self) -> str | None:
        """Say where something follows the last update, if anything does."""


@contextmanager
def open_stream(path: Path, may_be_text: bool = True) -> Iterator[Stream | BinaryIO]:
    """Open a file or a pipe, and yield its content if it is no stream, but may be an edge list."""
    with path.open("rb") as file:
        start = file.peek()[: HEADER.size]
        if b"\0\0" in start and path.suffix.lower() != ".gz":  # only the binary header has them
            yield _Binary(path, file)
            return
        head = file.read(HEAD_BYTES) + file.readline(HEAD_BYTES)
        lines = io.StringIO(head.decode("utf-8-sig", "replace"), newline=None).readlines()
        if may_be_text and _begin_a_stream(lines):
            with io.TextIOWrapper(file, "utf-8", errors="replace") as text:
                rest = iter(lambda: text.readline(_MAX_LINE_LENGTH + 1), "")
                yield _Text(path.name, chain(lines, rest))
        elif file.seekable():
            file.seek(0)
            yield file
        else:
            yield io.BytesIO(head + file.read())


def _begin_a_stream(lines: list[str]) -> bool:
    """In an edge list, two numbers are followed by two more."""
    first, second, *_ = *islice(filter(_is_filled, lines), 2), "", ""
    is_edge = len(second.partition("#")[0].split()) == 2 or second.startswith("%")
    return bool(_HEADER_LINE.fullmatch(first)) and not is_edge


def _is_filled(line: str) -> bool:
    return bool(line.strip()) and line[0] != "#"


class _Binary(Stream):
    def __init__(self, path: Path, file: io.BufferedReader) -> None:
        self._file = file
        if len(header := file.read(HEADER.size)) < HEADER.size:
            raise _refusal(path.name, f"offset {len(header)}", "the header is cut short")
        super().__init__(path.name, *HEADER.unpack(header))
        if path.is_file():
            self._require(path.stat().st_size - HEADER.size, self.updates)

    def _require(self, size: int, count: int) -> None:
        if (whole := size // UPDATE.itemsize) < count:
            raise self._cut(self._place(whole), self.position + whole)

    def _read(self, count: int) -> tuple[NDArray[np.uint8], Pairs]:
        content = self._file.read(count * UPDATE.itemsize)
        self._require(len(content), count)
        updates = np.frombuffer(content, UPDATE)
        return updates["type"].copy(), updates["ends"].copy().view("<u4").reshape(-1, 2)

    def _place(self, at: int) -> str:
        return f"offset {HEADER.size + (self.position + at) * UPDATE.itemsize}"

    def _surplus(self) -> str | None:
        return self._place(0) if self._file.peek() else None


class _Text(Stream):
    def __init__(self, name: str, lines: Iterable[str]) -> None:
        self._lines = _filled_lines(name, lines)
        number, header = next(self._lines)
        self._numbers = [number]
        super().__init__(name, *map(int, header.split()))

    def _read(self, count: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        number, self._numbers, lines = self._numbers[-1], [], []
        for number, line in islice(self._lines, count):
            if not _UPDATE_LINE.fullmatch(line):
                problem = f"an update is TYPE VERTEX VERTEX, not {line.strip()[:40]!r}"
                raise _refusal(self.name, f"line {number}", problem)
            self._numbers.append(number)
            lines.append(line)
        if len(lines) < count:
            raise self._cut(f"line {number + 1}", self.position + len(lines))
        updates = np.loadtxt(lines, np.int64, ndmin=2)
        return updates[:, 0], updates[:, 1:]

    def _place(self, at: int) -> str:
        return f"line {self._numbers[at]}"

    def _surplus(self) -> str | None:
        return next((f"line {number}" for number, _ in self._lines), None)


def _filled_lines(name: str, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield the lines that are neither blank nor comments, with their numbers."""
    for number, line in enumerate(lines, 1):
        if len(line) > _MAX_LINE_LENGTH:
            raise _refusal(
                name, f"line {number}", f"it has more than {_MAX_LINE_LENGTH} characters"
            )
        if _is_filled(line):
            yield number, line


def _refusal(name: str, place: str, problem: str) -> InvalidInput:
    return InvalidInput(f"cannot read {name}, {place}: {problem}")
