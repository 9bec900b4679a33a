"""The framing of a PBF file: blocks, each of a header's length, the header and a blob."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from graphium.errors import InvalidInput

_MAX_HEADER_BYTES = 64 << 10
_MAX_BLOB_BYTES = 32 << 20
_PIECE_BYTES = 1 << 20

# Protobuf field numbers: one of the header, then those of the blob.
_BLOB_SIZE = 3
_RAW, _UNPACKED_SIZE, _ZLIB, _LZ4 = 1, 2, 3, 6

# A data block starts with its table of strings, and each string with the same key and a length.
_TABLE_KEY = b"\n"
_LONG_LENGTH = re.compile(rb"\n[\x80-\xff][\x01-\x7f]")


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


def _fields(message: bytes) -> tuple[dict[int, int], dict[int, memoryview]]:
    """Return the integers and the strings of a header or a blob, by field number."""
    numbers, strings, position = {}, {}, 0
    for _ in range(8):  # more fields than either has
        if position >= len(message):
            break
        key, position = _varint(message, position)
        value, position = _varint(message, position)
        if key & 7 == 2:
            strings[key >> 3] = memoryview(message)[position : position + value]
            position += value
        else:
            numbers[key >> 3] = value
    return numbers, strings


def _varint(message: bytes, position: int) -> tuple[int, int]:
    value = length = 0
    for length, byte in enumerate(message[position : position + 10], start=1):
        value |= (byte & 0x7F) << 7 * (length - 1)
        if byte < 0x80:
            break
    return value, position + length
