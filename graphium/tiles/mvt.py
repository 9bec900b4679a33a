"""Writing version 2.1 of the Mapbox vector tile format, a whole column at a time.

Every function below makes a piece of Protocol Buffers for each row of an Arrow array.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.strings import from_bytes, to_bytes
from graphium.tiles.grid import EXTENT
from graphium.tiles.shapes import Shapes

_MOVE_TO, _LINE_TO, _LINESTRING = 1, 2, 2
_VARINT, _FIXED64, _BYTES = 0, 1, 2
_BINARY = pa.large_binary()


def encode(name: str, shapes: Shapes, columns: Mapping[str, pa.Array]) -> bytes:
    """Return a tile of one layer, with a feature for each line that has a shape.

    A column has a text, number, boolean or null for each line.
    """
    lines, first_parts = np.unique(shapes.lines, return_index=True)
    if not len(lines):
        return b""
    tags, values, count = [], [], 0
    for key, column in enumerate(columns.values()):
        coded = column.take(lines).dictionary_encode()
        numbers = coded.indices.fill_null(0).to_numpy()
        pair = _joined(_varint(key), _varints(numbers + count))
        tags.append(pc.if_else(coded.is_valid(), pair, _constant(b"")))
        values.append(_whole(_delimited(4, _values(coded.dictionary))))
        count += len(coded.dictionary)
    features = _joined(
        _delimited(2, _joined(*tags)),
        _key(3, _VARINT) + _varint(_LINESTRING),
        _delimited(4, _geometries(shapes, first_parts)),
    )
    layer = [
        _key(15, _VARINT) + _varint(2),
        _whole(_delimited(1, _binary([name]))),
        _whole(_delimited(2, features)),
        _whole(_delimited(3, _binary(list(columns)))),
        *values,
        _key(5, _VARINT) + _varint(EXTENT),
    ]
    return _whole(_delimited(3, _binary([b"".join(layer)])))


def _geometries(shapes: Shapes, first_parts: Ints) -> pa.Array:
    """Each part is a move to its first point and a line through the others."""
    starts, counts = shapes.offsets[:-1], np.diff(shapes.offsets)
    steps = np.diff(shapes.points, axis=0, prepend=0)
    steps[starts[first_parts]] = shapes.points[starts[first_parts]]
    places = np.stack([2 * starts, 2 * starts + 2], axis=1)
    commands = np.stack([np.full_like(counts, _MOVE_TO | 1 << 3), _LINE_TO | (counts - 1) << 3], 1)
    numbers = np.insert(_zigzag(steps.ravel()), places.ravel(), commands.ravel())
    offsets = np.append(2 * starts[first_parts] + 2 * first_parts, len(numbers))
    return _varints(numbers, offsets)


def _values(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        content = np.ascontiguousarray(values.to_numpy(), "<f8")
        offsets = 8 * np.arange(len(values) + 1)
        return _joined(_key(3, _FIXED64), from_bytes(offsets, content, _BINARY))
    if pa.types.is_integer(values.type):
        return _joined(_key(6, _VARINT), _varints(_zigzag(values.to_numpy())))
    if pa.types.is_boolean(values.type):
        return _joined(_key(7, _VARINT), _varints(values.cast(pa.uint8()).to_numpy()))
    return _delimited(1, values.cast(_BINARY))


def _zigzag(numbers: Ints) -> Ints:
    signed = numbers.astype(np.int64)
    return (signed << 1 ^ signed >> 63).view(np.uint64)


def _varints(numbers: Ints, offsets: Ints | None = None) -> pa.Array:
    """Return a row for each number, or for each run of numbers between two offsets."""
    unsigned = numbers.astype(np.uint64)
    longest = max(1, -(-int(unsigned.max(initial=0)).bit_length() // 7))
    rests = unsigned[:, None] >> np.arange(0, 7 * longest, 7, dtype=np.uint64)
    used = rests > 0
    used[:, 0] = True
    septets = rests.astype(np.uint8) & 0x7F | (rests > 0x7F).astype(np.uint8) << 7
    ends = np.append(0, np.cumsum(used)[longest - 1 :: longest])
    return from_bytes(ends if offsets is None else ends[offsets], septets[used], _BINARY)


def _varint(number: int) -> bytes:
    return (
        bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
    )


def _key(field: int, kind: int) -> bytes:
    return _varint(field << 3 | kind)


def _delimited(field: int, contents: pa.Array) -> pa.Array:
    return _joined(_key(field, _BYTES), _varints(pc.binary_length(contents).to_numpy()), contents)


def _joined(*pieces: pa.Array | bytes) -> pa.Array:
    columns = [_constant(piece) if isinstance(piece, bytes) else piece for piece in pieces]
    return pc.binary_join_element_wise(*columns, _constant(b""))


def _whole(rows: pa.Array) -> bytes:
    return bytes(to_bytes(rows)[1])


def _binary(rows: list[str] | list[bytes]) -> pa.Array:
    return pa.array(rows, _BINARY)


def _constant(content: bytes) -> pa.Scalar:
    return pa.scalar(content, _BINARY)
