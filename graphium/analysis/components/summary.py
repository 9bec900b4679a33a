"""What every way of keeping a stream can do."""

import os
import shutil
from abc import ABC, abstractmethod
from math import prod
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from graphium.analysis.components.labels import Labels
from graphium.analysis.components.streams import Updates
from graphium.errors import InvalidInput, TooLarge
from graphium.graph.columnar.arrays import Mask

Words = NDArray[np.uint64]

_ZEROS_AT_ONCE = 1 << 20


class Summary(ABC):
    """A graph whose edges are toggled, so that neither order nor grouping of updates matters.

    One thread at a time may use it.
    """

    def __init__(self, vertices: int, *layout: int) -> None:
        self.vertices = vertices
        self.updates = 0
        self._layout = type(self), vertices, layout

    def toggle(self, edges: ArrayLike, deleted: Mask | None = None) -> None:
        """Insert each pair of vertices as an edge, or delete it if it is there.

        `deleted` marks those that are meant as deletions, which sketches can then check.
        """
        pairs = np.asarray(edges)
        if not pairs.size:
            return
        if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu":
            raise InvalidInput("edges must be pairs of whole numbers")
        if pairs.min() < 0 or pairs.max() >= self.vertices:
            raise InvalidInput(f"vertices must be numbered from 0 to {self.vertices - 1}")
        self._toggle(Updates(pairs.astype(np.uint32, order="C"), deleted))
        self.updates += len(pairs)

    def merge(self, other: Self) -> None:
        """Take on all the updates that another summary has seen."""
        if self._layout != other._layout:
            raise InvalidInput("to merge, both must have the same vertices, seed and columns")
        self.absorb(other.words(), 0)
        self.updates += other.updates

    @abstractmethod
    def labels(self) -> Labels:
        """Return the component of each vertex. More updates may follow."""

    @abstractmethod
    def words(self) -> Words:
        """Return all that it knows, for `absorb`."""

    @abstractmethod
    def absorb(self, words: Words, start: int) -> None:
        """Merge a part of another's words, which begins at `start` among them."""

    @abstractmethod
    def _toggle(self, updates: Updates) -> None:
        """Apply checked edges. The pairs are this summary's own."""


def zeros(shape: tuple[int, ...], disk: Path | None = None) -> Words:
    """Return words in memory, or in a nameless file that is mapped into it."""
    size = 8 * prod(shape)
    if disk is None or not size:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        _require_room(size, memory, "memory: try --sketch with --disk")
        return np.zeros(shape, np.uint64)
    _require_room(size, shutil.disk_usage(disk).free, f"free space in {disk}")
    with TemporaryFile(dir=disk) as file:
        # Real zeros claim the space: on a full disk, writing to a mapped hole kills the process.
        for done in range(0, size, _ZEROS_AT_ONCE):
            file.write(bytes(min(_ZEROS_AT_ONCE, size - done)))
        file.flush()
        return np.asarray(np.memmap(file, np.uint64, "r+", shape=shape))


def _require_room(size: int, room: int, where: str) -> None:
    if size > room:
        raise TooLarge(
            f"this needs {size / 1e9:,.1f} GB, but there is {room / 1e9:,.1f} of {where}"
        )
