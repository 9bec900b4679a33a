"""Parsing the OPL text that osmium writes, a block of lines at a time.

OPL has a line per object. Spaces part its fields, each of which starts with a letter:

    n1 v2 dV Tbarrier=gate x9.5 y47.1
    w2 v1 dV Thighway=path,name=Mill%20%Lane Nn1,n3
    r3 v1 dD Ttype=restriction Mw2@from,n3@via,w4@to

In tags and roles, every character that means something to OPL is written as %code%.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.lists import unnest
from graphium.graph.columnar.strings import to_bytes
from graphium.graph.schema import UNITS_PER_DEGREE

NOWHERE = np.iinfo(np.int32).max
"""The coordinate of a node that has none, here as in osmium."""

_BLOCK_BYTES = 2 << 20


@dataclass(frozen=True)
class OplBlock:
    """The lines of a block that hold one type of object."""

    block: bytes
    breaks: Ints
    """The position before each field of the block, and after the last one."""
    first_fields: Ints
    blank: Mask | bool = False
    is_dated: bool = False
    """A field such as `t2016-08-01T00:00:00Z` stands before the tags, and has no number."""

    def ids(self) -> pa.Array:
        return self.field(0).cast(pa.int64())

    def versions(self) -> pa.Array:
        return self.field(1).cast(pa.int64())

    def visible(self) -> Mask:
        flags = np.frombuffer(self.block, np.uint8)[self.breaks[self.first_fields + 2] + 2]
        return np.asarray(flags == ord("V"))

    def seconds(self) -> pa.Array:
        times = replace(self, is_dated=False).field(3)
        return times.cast(pa.timestamp("s", "UTC")).cast(pa.int64())

    def tags(self) -> pa.Array:
        return self.field(3)

    def take(self, marked: Mask) -> Self:
        return replace(self, first_fields=self.first_fields[marked])

    def only(self, marked: Mask) -> Self:
        """Return the same lines, with every field null unless its line is marked."""
        return replace(self, blank=~marked)

    def field(self, number: int, skip: int = 1) -> pa.Array:
        """Return a field of every line without its first letters, or null if that is all."""
        number += self.is_dated and number >= 3
        ends = self.breaks[self.first_fields + number + 1]
        starts = np.minimum(self.breaks[self.first_fields + number] + 1 + skip, ends)
        edges = np.append(np.column_stack([starts, ends]), len(self.block))
        fields_and_gaps = pa.LargeStringArray.from_buffers(
            len(edges) - 1, pa.py_buffer(edges), pa.py_buffer(self.block)
        )
        is_null = (starts == ends) | self.blank
        return fields_and_gaps.take(pa.array(np.arange(0, len(edges) - 1, 2), mask=is_null))


Block = tuple[OplBlock, OplBlock, OplBlock]


def read_blocks(file: IO[bytes], is_dated: bool) -> Iterator[Block]:
    """Yield the nodes, ways and relations of each block. There is always at least one block."""
    while True:
        block = file.read(_BLOCK_BYTES) + file.readline()
        text = np.frombuffer(block, np.uint8)
        breaks = np.append(-1, np.flatnonzero(text <= ord(" ")))
        first_fields = np.append(0, np.flatnonzero(text[breaks[1:]] == ord("\n")) + 1)[:-1]
        types = text[breaks[first_fields] + 1]
        nodes, ways, relations = (
            OplBlock(block, breaks, first_fields[types == kind], is_dated=is_dated)
            for kind in b"nwr"
        )
        yield nodes, ways, relations
        if len(block) < _BLOCK_BYTES:
            return


def coordinates(degrees: pa.Array) -> pa.Array:
    units = pc.round(pc.multiply(degrees.cast(pa.float64()), UNITS_PER_DEGREE))
    return units.cast(pa.int32()).fill_null(NOWHERE)


def way_nodes(ways: OplBlock, located: bool) -> pa.LargeListArray:
    """Return the node ids of ways written as `Nn1,n3` or, if located, `Nn1x9.5y47.1,n3xy`."""
    text = ways.field(4, skip=2)
    if located:
        text = pc.replace_substring_regex(text, "x[^,]*", "")
    offsets, ids = unnest(split(text, ",n"))
    return pa.LargeListArray.from_arrays(offsets, ids.cast(pa.int64()))


def way_locations(ways: OplBlock) -> pa.Table:
    """Return the locations given in located ways."""
    nodes = split(ways.field(4, skip=2), ",n").values
    given = nodes.filter(pc.invert(pc.ends_with(nodes, "xy")))
    parts = split(pc.replace_substring(given, "y", "x"), "x")
    ids, lons, lats = (pc.list_element(parts, part) for part in range(3))
    return pa.table(
        {"id": ids.cast(pa.int64()), "lon": coordinates(lons), "lat": coordinates(lats)}
    )


def members(texts: pa.Array) -> tuple[Ints, Ints, Ints]:
    """Return the offsets of relations' members, and the code of each one's letter and its id."""
    offsets, items = unnest(split(texts, ","))
    starts, content = to_bytes(items)
    ids = pc.replace_substring_regex(items, "^.|@.*", "").cast(pa.int64())
    return offsets, np.frombuffer(content, np.uint8)[starts[:-1]], ids.to_numpy()


def matches(tags: pa.Array | pa.ChunkedArray, pattern: str) -> Mask:
    """Mark the objects in whose tags a regular expression is found."""
    return np.asarray(pc.match_substring_regex(tags, pattern).fill_null(False))


def split(texts: pa.Array, separator: str) -> pa.LargeListArray:
    """Split each text. A null gives a list without items."""
    lists = pc.split_pattern(texts, separator)
    return pa.LargeListArray.from_arrays(lists.offsets.cast(pa.int64()), lists.values)


def unescape(texts: pa.Array) -> pa.Array:
    # Escapes come in pairs of percent signs, so every second piece of a text is a code.
    offsets, pieces = unnest(split(texts, "%"))
    is_code = (np.arange(len(pieces)) - np.repeat(offsets[:-1], np.diff(offsets))) % 2 == 1
    codes = pieces.filter(is_code).dictionary_encode()
    characters = pa.array(map(_character, codes.dictionary.to_pylist()), pa.large_string())
    pieces = pc.replace_with_mask(pieces, is_code, characters.take(codes.indices))
    return pc.binary_join(
        pa.LargeListArray.from_arrays(offsets, pieces), pa.scalar("", pa.large_string())
    )


def _character(code: str) -> str:
    point = int(code, 16)
    is_text = point <= sys.maxunicode and not 0xD800 <= point <= 0xDFFF
    return chr(point) if is_text else "\N{REPLACEMENT CHARACTER}"
