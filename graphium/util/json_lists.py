"""A long JSON list, written in pieces."""

from collections.abc import Iterable, Iterator

import orjson

PIECE_BYTES = 128 << 10


def json_list(items: Iterable[object], before_each: bytes = b"") -> Iterator[bytes]:
    piece, separator, comma = bytearray(b"["), before_each, b"," + before_each
    for item in items:
        piece += separator + orjson.dumps(item)
        separator = comma
        if len(piece) >= PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece + b"]")
