"""A graph ready to serve: an Arrow IPC file with its indexes, mapped into memory.

The file is never changed in place, since cutting a mapped file kills its readers.
"""

import mmap
import os
import struct
import weakref
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from io import BytesIO
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.errors import Conflict, Corrupt
from graphium.graph.columnar.arrays import Ints, is_among
from graphium.graph.columnar.batches import ids_of, joined, no_rows
from graphium.graph.digest import Digester
from graphium.graph.geometry.polylines import Box, Boxes, Polylines
from graphium.graph.geometry.rtree import Tree, boxes_of, level_sizes
from graphium.graph.schema import BATCH_ROWS
from graphium.rdf import NOT_ROADS
from graphium.rdf.schema import holds_triples
from graphium.store import checksum
from graphium.store.parts import as_stored, read_part, reading, require_digest
from graphium.util.atomic import replacing

_FORMAT = b"GRAPHIX1"
_TRAILER = struct.Struct(
    f"<8sq{checksum.CHECKSUM_BYTES}s"
)  # format, where the indexes start, checksum
_NOTE = struct.Struct("<72sq")  # a digest, and how many ids follow
_WRITE_BYTES = 2**20

Notes = dict[str, Ints]
"""For some digests, the rising ids outside which a copy equals the graph with that digest."""

NO_IDS: Ints = np.empty(0, np.int64)


def unpack(part_path: Path, digest: str, target: Path) -> None:
    """Write the unpacked copy of a part, or raise `Corrupt` if the part lacks that digest."""
    batches = read_part(part_path, digest)
    first = next(batches)
    if holds_triples(first.schema):
        coded = (
            batch.set_column(0, "predicate", batch["predicate"].dictionary_encode())
            for batch in chain([first], batches)
        )
        return write_triples_copy(pa.Table.from_batches(coded), target)
    with copy_writer(target, {digest: NO_IDS}) as add:
        for batch in chain([first], batches):
            add(batch)
    return None


def write_copy(
    batches: Iterable[pa.RecordBatch], target: Path, notes: Notes, digest: str | None = None
) -> str:
    """Write a graph's copy and return its digest, which must be `digest` if that is given.

    The notes may be filled until the batches are used up.
    """
    batches = as_stored(batches)
    first = next(batches)
    digester = Digester(first.schema)
    with copy_writer(target, notes) as add:
        for batch in chain([first], batches):
            digester.add(batch)
            add(batch)
        if digest is not None:
            require_digest(digester, digest)
        notes[digester.digest()] = NO_IDS
    return digester.digest()


def write_triples_copy(triples: pa.Table, target: Path) -> None:
    """Sorted triples in one batch need no index. Their predicates must have a dictionary."""
    with replacing(target) as draft:
        with pa.OSFile(str(draft), "wb") as sink, pa.ipc.new_file(sink, triples.schema) as writer:
            writer.write_table(triples.combine_chunks())
        footer = checksum.take_footer(draft, checksum.ARROW)
        _append_indexes(draft, BytesIO(), BytesIO(), {})
        checksum.append_checksum(draft, footer)


@contextmanager
def copy_writer(
    target: Path, notes: Notes | None = None
) -> Iterator[Callable[[pa.RecordBatch], None]]:
    """Yield a function that takes the batches of a part: one or more, evenly cut.

    The notes may be filled until the block ends.
    """
    with (
        replacing(target) as draft,
        TemporaryFile(dir=target.parent) as ids,
        TemporaryFile(dir=target.parent) as bounds,
    ):
        with pa.OSFile(str(draft), "wb") as sink, ExitStack() as stack:
            writer = None

            def add(batch: pa.RecordBatch) -> None:
                nonlocal writer
                writer = writer or stack.enter_context(pa.ipc.new_file(sink, batch.schema))
                writer.write_batch(batch)
                ids.write(ids_of(batch).data)
                bounds.write(Polylines.of(batch).bounds().tobytes())

            yield add
        footer = checksum.take_footer(draft, checksum.ARROW)
        _append_indexes(draft, ids, bounds, notes or {})
        checksum.append_checksum(draft, footer)


def _append_indexes(path: Path, ids: IO[bytes], bounds: IO[bytes], notes: Notes) -> None:
    """Build the indexes in the file itself, so that their size does not count against memory."""
    rows = ids.tell() // 8
    with path.open("a+b") as file:
        start = file.tell()
        ids.seek(0)
        while block := ids.read(_WRITE_BYTES):
            file.write(block)
        # Real zeros claim the space: on a full disk, writing to a mapped hole kills the process.
        size = _index_size(rows) - 8 * rows
        for done in range(0, size, _WRITE_BYTES):
            file.write(bytes(min(_WRITE_BYTES, size - done)))
        for digest, listed in notes.items():
            file.write(_NOTE.pack(digest.encode(), len(listed)) + listed.astype("<i8").tobytes())
        file.write(_TRAILER.pack(_FORMAT, start, b"")[: -checksum.CHECKSUM_BYTES])
        file.flush()
        bounds.flush()
        if rows:
            mapped = np.memmap(file, mode="r+")
            tree = _indexes(mapped[start:], rows)[1]
            tree.fill(np.memmap(bounds, np.int32, mode="r").reshape(rows, 4))


def _index_size(rows: int) -> int:
    return 16 * (rows + sum(level_sizes(rows)))


def _indexes(data: NDArray[np.uint8], rows: int) -> tuple[NDArray[np.int64], Tree]:
    """Lay the ids and the spatial tree over the bytes where they start."""
    ends = np.cumsum([8 * rows, 8 * rows, *(16 * size for size in level_sizes(rows))])
    ids, positions, *levels, _ = np.split(np.asarray(data), ends)
    boxes = [level.view(np.int32).reshape(-1, 4) for level in levels]
    return ids.view(np.int64), Tree(positions.view(np.uint64), boxes)


class Copy:
    """An open copy of roads or of triples, which threads may share.

    Opening reads next to nothing, so only `verify` finds damage for sure.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path):
            self._descriptor = os.open(path, os.O_RDONLY)
            weakref.finalize(self, os.close, self._descriptor)
            end = checksum.footer_start(self._descriptor, checksum.ARROW)
            trailer = os.pread(self._descriptor, _TRAILER.size, max(end - _TRAILER.size, 0))
            if len(trailer) < _TRAILER.size or not trailer.startswith(_FORMAT):
                raise Corrupt("it is not an unpacked copy in this release's format")
            _, start, self._checksum = _TRAILER.unpack(trailer)
            mapped = mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ)
            options = pa.ipc.IpcReadOptions(use_threads=False)
            self.table: pa.Table = pa.ipc.open_file(
                pa.py_buffer(mapped), options=options
            ).read_all()
            self.table.validate()
            self.is_rdf = holds_triples(self.table.schema)
            self._index_bytes = np.frombuffer(mapped, np.uint8)[start : end - _TRAILER.size]

    def verify(self) -> None:
        """Raise `Corrupt` unless both the open file and the one now at `path` are intact."""
        with reading(self.path), self.path.open("rb") as file:
            if checksum.verify_checksum(self._descriptor, checksum.ARROW) != self._checksum:
                raise Corrupt("it was overwritten while in use")
            if not os.path.sameopenfile(file.fileno(), self._descriptor):
                checksum.verify_checksum(file.fileno(), checksum.ARROW)


def open_copy(path: Path) -> Copy:
    """Return an `Unpacked` if the file holds roads."""
    copy = Copy(path)
    return copy if copy.is_rdf else Unpacked(path)


class Unpacked(Copy):
    """An open copy of roads. A position is the number of a row of `table`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if self.is_rdf:
            raise Conflict(NOT_ROADS)
        with reading(path):
            ids, self._tree = _indexes(self._index_bytes, len(self.table))
            self._ids = ids.data
            self._batches: list[pa.RecordBatch] = self.table.to_batches()
            self._lines = self.table.select(["lons", "lats"]).to_batches()

    @property
    def ids(self) -> Ints:
        """The ids of all segments, rising."""
        return np.asarray(self._ids)

    @cached_property
    def notes(self) -> Notes:
        """Its own digest has a note without ids. A copy need not have any notes."""
        notes: Notes = {}
        rest = self._index_bytes[_index_size(len(self.table)) :]
        while len(rest):
            digest, count = _NOTE.unpack_from(rest.data)
            _, ids, rest = np.split(rest, [_NOTE.size, _NOTE.size + 8 * count])
            notes[digest.rstrip(b"\0").decode()] = ids.view(np.int64)
        return notes

    def rows_among(self, ids: Ints) -> Iterator[pa.RecordBatch]:
        """Yield, in one batch or more, the segments that have one of these rising ids."""
        yield no_rows(self.table.schema)
        yield from self.batches(self.positions(ids[is_among(ids, self.ids)]))

    def find(self, ids: Iterable[int]) -> Ints:
        """Return the positions of segments in the order asked, less unknown and repeated ids."""
        known, count = self._ids, len(self._ids)
        positions = []
        for id_ in dict.fromkeys(ids):
            position = bisect_left(known, id_)
            if position < count and known[position] == id_:
                positions.append(position)
        return np.array(positions, np.int64)

    def positions(self, ids: Ints) -> Ints:
        """Return the positions of many segments, all of which the graph has."""
        return np.searchsorted(self.ids, ids)

    def within(self, west: float, south: float, east: float, north: float) -> Ints:
        """Return the rising positions of the segments that meet a box, given in degrees.

        The box crosses the antimeridian if `west` is greater than `east`.
        """
        found: list[Ints] = [np.empty(0, np.int64)]
        for box in boxes_of(west, south, east, north):
            inside, on_border = self._tree.search(box)
            on_border.sort()
            meeting = [Polylines.of(batch).meet(box) for batch in _taken(self._lines, on_border)]
            found += [inside, on_border[np.concatenate(meeting)]] if meeting else [inside]
        positions = np.sort(np.concatenate(found))
        return np.asarray(positions[np.diff(positions, prepend=-1) > 0])

    def near(self, boxes: list[Box]) -> tuple[Ints, Boxes]:
        """Return the rising positions of the segments whose box overlaps one, and their boxes."""
        leaves = np.concatenate([self._tree.leaves(box) for box in boxes])
        found = self._tree.positions[leaves].view(np.int64)
        positions, firsts = np.unique(found, return_index=True)
        return positions, self._tree.levels[0].take(leaves[firsts], axis=0)

    def columns(self, names: list[str], positions: Ints) -> pa.RecordBatch:
        """Return some columns of the segments at some positions, in the order given."""
        table = self.table.select(names)
        return joined(list(_taken(table.to_batches(), positions)) or [no_rows(table.schema)])

    def batches(self, positions: Sequence[int] | Ints | None = None) -> Iterator[pa.RecordBatch]:
        """Yield all segments, or those at some positions in the order given."""
        if positions is None:
            return iter(self._batches)
        return _taken(self._batches, np.asarray(positions, np.int64))


def _taken(batches: list[pa.RecordBatch], positions: Ints) -> Iterator[pa.RecordBatch]:
    """Pick rows batch by batch, because `Table.take` would first copy the whole table.

    All batches but the last must be equally long.
    """
    for start in range(0, len(positions), BATCH_ROWS):
        block = positions[start : start + BATCH_ROWS]
        order = np.argsort(block, kind="stable")
        numbers, rows = np.divmod(block[order], len(batches[0]))
        cuts = [0, *np.flatnonzero(np.diff(numbers)) + 1, len(block)]
        picked = joined([batches[numbers[a]].take(rows[a:b]) for a, b in pairwise(cuts)])
        yield picked if (np.diff(order) > 0).all() else picked.take(np.argsort(order))
