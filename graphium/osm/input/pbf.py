"""The framing of a PBF file: blocks, each of a header's length, the header and a blob."""

import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints

_MAX_HEADER_BYTES = 64 << 10
_MAX_BLOB_BYTES = 32 << 20
_PIECE_BYTES = 1 << 20

# Protobuf field numbers: one of the header, then those of the blob.
_BLOB_SIZE = 3
_RAW, _UNPACKED_SIZE, _ZLIB, _LZ4 = 1, 2, 3, 6
# Those that lead from a data block to the ids and versions of its densely packed nodes.
_GROUP, _DENSE, _IDS, _INFO, _VERSIONS = 2, 2, 1, 5, 1

# A data block starts with its table of strings, and each string with the same key and a length.
_TABLE_KEY = b"\n"
_LONG_LENGTH = re.compile(rb"\n[\x80-\xff][\x01-\x7f]")

Bytes = bytes | memoryview


class Block(NamedTuple):
    frame: bytes
    blob: bytes

    def unpacked_size(self) -> int:
        return _fields(self.blob)[0].get(_UNPACKED_SIZE, 0)

    def has_sound_text(self) -> bool:
        """Say whether the strings are UTF-8 without NUL. osmium crashes on a NUL."""
        start = self._unpack(8)
        if b"OSMData" not in self.frame or not start.startswith(_TABLE_KEY):
            return True
        size, position = _varint(start, 1)
        table = self._unpack(position + min(size, _MAX_BLOB_BYTES))[position:]
        try:
            text = _LONG_LENGTH.sub(b"\n", table).decode()
        except UnicodeDecodeError:
            return False
        return "\0" not in text.replace("\n\0", "")  # the length of an empty string

    def dense_nodes(self) -> list[memoryview]:
        groups = _repeated(memoryview(self._unpack(_MAX_BLOB_BYTES)), _GROUP)
        return [dense for group in groups if (dense := _fields(group)[1].get(_DENSE))]

    def _unpack(self, length: int) -> bytes:
        numbers, strings = _fields(self.blob)
        if _ZLIB in strings:
            return zlib.decompressobj().decompress(strings[_ZLIB], length)
        if _LZ4 in strings:
            size = min(numbers.get(_UNPACKED_SIZE, 0), _MAX_BLOB_BYTES)
            return bytes(pa.decompress(strings[_LZ4], size, "lz4_raw")[:length])
        return bytes(strings.get(_RAW, b"")[:length])


def blocks(path: Path) -> Iterator[Block]:
    """Yield the blocks of a file, and refuse one that does not end where its last block does."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if b"OSMHeader" not in file.peek()[:64]:
            raise InvalidInput(f"{path.name} is not an OSM PBF file")
        while (start := file.tell()) < size:
            damaged = f"{path.name} is damaged at byte {start:,}"
            length = int.from_bytes(prefix := file.read(4))
            if length > _MAX_HEADER_BYTES:
                raise InvalidInput(damaged)
            blob_size = _fields(header := file.read(length))[0].get(_BLOB_SIZE, 0)
            if (end := start + 4 + length + blob_size) > size:
                raise InvalidInput(
                    f"{path.name} is cut short: it has {size:,} bytes but declares at least "
                    f"{end:,}. Fetch or copy it again"
                )
            if not 0 < blob_size <= _MAX_BLOB_BYTES:
                raise InvalidInput(damaged)
            yield Block(prefix + header, file.read(blob_size))


def pieces(path: Path) -> Iterator[tuple[bytes, float]]:
    """Yield a file as small files of its own, each with the share of it that is then done."""
    size, rest = path.stat().st_size, blocks(path)
    piece = [header := b"".join(next(rest))]
    done, piece_start = len(header), 0
    for block in rest:
        piece += block
        done += len(block.frame) + len(block.blob)
        if done - piece_start > _PIECE_BYTES or done == size:
            yield b"".join(piece), done / size
            piece, piece_start = [header], done


def node_versions(path: Path) -> Iterator[tuple[Ints, Ints]]:
    """Yield the ids and versions of the densely packed nodes at the start of a file.

    osmium tells versions only as text or one by one, which takes several times as long.
    """
    for block in islice(blocks(path), 1, None):
        if not (groups := block.dense_nodes()):
            return
        for group in groups:
            fields = _fields(group)[1]
            steps = _packed(fields.get(_IDS, b""))
            versions = _packed(_fields(fields.get(_INFO, b""))[1].get(_VERSIONS, b""))
            if len(versions) != len(steps):
                versions = np.zeros(len(steps), np.int64)
            yield np.cumsum((steps >> 1) ^ -(steps & 1)), np.maximum(versions.astype(np.int32), 0)


def _packed(varints: Bytes) -> Ints:
    codes = np.frombuffer(varints, np.uint8)
    ends = np.flatnonzero(codes < 0x80)
    lengths = np.diff(ends, prepend=-1)
    values, longer = codes[ends].astype(np.int64), np.flatnonzero(lengths > 1)
    for back in range(1, 10):
        if not len(longer := longer[lengths[longer] > back]):
            break
        values[longer] = values[longer] << 7 | codes[ends[longer] - back] & 0x7F
    return values


def _fields(message: Bytes) -> tuple[dict[int, int], dict[int, memoryview]]:
    """Return the integers and the strings of a message with few fields, by field number."""
    numbers, strings = {}, {}
    for number, value in islice(_each_field(message), 8):
        if isinstance(value, int):
            numbers[number] = value
        else:
            strings[number] = value
    return numbers, strings


def _repeated(message: Bytes, number: int) -> list[memoryview]:
    return [v for n, v in _each_field(message) if n == number and not isinstance(v, int)]


def _each_field(message: Bytes) -> Iterator[tuple[int, int | memoryview]]:
    position = 0
    while position < len(message):
        key, position = _varint(message, position)
        value, position = _varint(message, position)
        if key & 7 == 2:
            yield key >> 3, memoryview(message)[position : position + value]
            position += value
        else:
            yield key >> 3, value


def _varint(message: Bytes, position: int) -> tuple[int, int]:
    value = length = 0
    for length, byte in enumerate(message[position : position + 10], start=1):
        value |= (byte & 0x7F) << 7 * (length - 1)
        if byte < 0x80:
            break
    return value, position + length
