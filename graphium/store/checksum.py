"""A checksum over every byte of a Parquet or Arrow IPC file, which their readers do not see.

Both formats end in a footer, its length and a magic word, and find their content by offsets from
the start. So bytes of our own can stand just before the footer.
"""

import os
from pathlib import Path

import xxhash

from graphium.errors import Corrupt

PARQUET, ARROW = b"PAR1", b"ARROW1"
CHECKSUM_BYTES = 16
_READ_BYTES = 256 * 1024


def footer_start(descriptor: int, magic: bytes) -> int:
    """Return where the footer starts. In a file with a checksum, that ends there."""
    end = os.fstat(descriptor).st_size - 4 - len(magic)
    ending = os.pread(descriptor, 4 + len(magic), max(end, 0))
    start = end - int.from_bytes(ending[:4], "little")
    if ending[4:] != magic or start < 0:
        raise Corrupt("its end is missing or damaged")
    return start


def take_footer(path: Path, magic: bytes) -> bytes:
    """Cut off a file's footer and return it, so that more can be appended."""
    with path.open("r+b") as file:
        start = file.seek(footer_start(file.fileno(), magic))
        footer = file.read()
        file.truncate(start)
    return footer


def append_checksum(path: Path, footer: bytes) -> None:
    """End a file with its checksum, and the footer that was taken from it."""
    with path.open("a+b") as file:
        checksum = _checksum(file.fileno(), [range(file.tell())])
        checksum.update(footer)
        file.write(checksum.digest() + footer)


def verify_checksum(descriptor: int, magic: bytes) -> bytes:
    """Return a file's checksum, or raise `Corrupt` if its bytes do not match that.

    This reads the file instead of mapping it, so a file that is cut short does no harm.
    """
    footer = footer_start(descriptor, magic)
    start = max(footer - CHECKSUM_BYTES, 0)
    stated = os.pread(descriptor, CHECKSUM_BYTES, start)
    stretches = [range(start), range(footer, os.fstat(descriptor).st_size)]
    if _checksum(descriptor, stretches).digest() != stated:
        raise Corrupt("its bytes do not match their checksum")
    return stated


def _checksum(descriptor: int, stretches: list[range]) -> xxhash.xxh3_128:
    checksum = xxhash.xxh3_128()
    buffer = memoryview(bytearray(_READ_BYTES))
    for stretch in stretches:
        for start in stretch[::_READ_BYTES]:
            checksum.update(
                buffer[: os.preadv(descriptor, [buffer[: stretch.stop - start]], start)]
            )
    return checksum
