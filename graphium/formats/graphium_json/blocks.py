"""Cutting a JSON document of any size into pieces that can each be parsed alone."""

import codecs
from collections.abc import Iterator
from typing import IO

import numpy as np

from graphium.errors import InvalidInput, TooLarge
from graphium.graph.columnar.arrays import Ints
from graphium.util.file_limits import MAX_DEPTH, MAX_SEGMENT_BYTES

BLOCK_BYTES = 2 * 2**20
_ARRAY_DEPTH = 2
_ARRAY_START = b"["
_IS_BRACKET = bytes(code in b"[]{}" for code in range(256))


class Blocks:
    """A document that is an object with one long array of objects.

    Take `head`, then `items`, then `tail`. Head and tail make up the document without its items.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._pending = file.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)

    def head(self) -> tuple[bytes, bool]:
        """Return the text up to the array's bracket, or all if there is none, and which it is."""
        while True:
            if self._pending.lstrip()[:1] not in (b"{", b""):
                raise InvalidInput(
                    "it is not Graphium JSON, which is UTF-8 and starts with '{': "
                    f"it starts with {self._pending.lstrip()[:20]!r}"
                )
            places, codes, depths = _brackets(self._pending, 0)
            starts = places[(codes == ord(_ARRAY_START)) & (depths == _ARRAY_DEPTH)]
            if len(starts):
                return self._take(starts[0] + 1), True
            if not self._read():
                if not self._pending.strip():
                    raise InvalidInput("it is empty")
                return self._take(len(self._pending)), False

    def items(self) -> Iterator[bytes]:
        """Yield the items, a few thousand at a time, as arrays."""
        while True:
            places, codes, depths = _brackets(self._pending, _ARRAY_DEPTH)
            if len(ends := places[depths < _ARRAY_DEPTH]):
                yield b"[%b]" % self._take(ends[0])
                return
            starts = places[(codes == ord("{")) & (depths == _ARRAY_DEPTH + 1)]
            if len(starts) > 1:
                items = self._take(starts[-1]).rstrip()
                if not items.endswith(b","):
                    raise InvalidInput("it is not valid JSON: a comma is missing between segments")
                yield b"".join([b"[", memoryview(items)[:-1], b"]"])
            if not self._read():
                raise InvalidInput("it is cut short: the list of segments does not end")

    def tail(self) -> bytes:
        while self._read():
            pass
        _brackets(self._pending, _ARRAY_DEPTH)
        return self._take(len(self._pending))

    def _take(self, size: int) -> bytes:
        taken, self._pending = self._pending[:size], self._pending[size:]
        return taken

    def _read(self) -> bool:
        if len(self._pending) > MAX_SEGMENT_BYTES:
            limit = MAX_SEGMENT_BYTES // 2**20
            raise TooLarge(f"a segment or the metadata is larger than the limit of {limit} MiB")
        more = self._file.read(BLOCK_BYTES)
        self._pending += more
        return bool(more)


def check_depth(text: bytes, depth: int) -> None:
    """Refuse JSON that nests too deeply once it stands at this depth."""
    if text.count(b"[") + text.count(b"{") + depth > MAX_DEPTH:
        _brackets(text, depth)


def _brackets(text: bytes, depth: int) -> tuple[Ints, Ints, Ints]:
    """Return where the brackets and braces outside strings are, their codes, and the depth after.

    The text starts outside any string.
    """
    codes = np.frombuffer(text, np.uint8)
    quotes = codes == ord('"')
    if b"\\" in text:
        # A backslash escapes the next byte if it is the first, third... of its run.
        slashes = np.flatnonzero(codes[:-1] == ord("\\"))
        run_starts = np.maximum.accumulate(slashes * (np.diff(slashes, prepend=-2) > 1))
        quotes[slashes[(slashes - run_starts) % 2 == 0] + 1] = False
    places = np.flatnonzero(np.frombuffer(text.translate(_IS_BRACKET), np.bool_))
    places = places[_count_before(quotes, places) & 1 == 0]
    depths = depth + np.cumsum(np.where(codes[places] | 0x20 == ord("{"), 1, -1))
    if depths.max(initial=0) > MAX_DEPTH:
        raise TooLarge(f"its JSON is nested more deeply than the limit of {MAX_DEPTH} levels")
    return places, codes[places], depths


def _count_before(marked: np.ndarray, places: Ints) -> Ints:
    """Return how many bytes are marked before each place, modulo 256, counting 64 at a time."""
    bits = np.packbits(marked, bitorder="little")
    words = np.append(bits, np.zeros(8 - len(bits) % 8, np.uint8)).view("<u8")
    up_to_word_end = np.cumsum(np.bitwise_count(words), dtype=np.uint8)[places >> 6]
    from_place = np.bitwise_count(words[places >> 6] >> (places & 63).astype(np.uint64))
    return np.asarray(up_to_word_end - from_place)
