"""Reading lines in well-known text, many at a time.

Shapely's reader takes three times as long, which slows a whole import. It also takes hexadecimal
numbers and text after a NUL, and deeply nested collections crash the process.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.columnar.lists import any_in_lists, unnest
from graphium.graph.schema import UNITS_PER_DEGREE

_OPENING = r"(?i)^\s*(SRID=4326;\s*)?LINESTRING\s*(ZM|Z|M)?\s*$"
_FLOAT_NOISE = 1e-4
"""In coordinate units: 48.199552800000006 means 48.1995528."""


@dataclass(frozen=True)
class ParsedLines:
    offsets: Ints
    degrees: Floats
    """A row of longitude and latitude for each point."""
    says_more: Mask
    """The lines with heights, or with more decimals than a graph's coordinates have."""


def from_wkt(ids: pa.Array, texts: pa.Array, member: str = "geometry") -> ParsedLines:
    """Parse the `member` of the segments with these ids."""
    if (lines := _parsed(texts)) is not None:
        return lines
    low, high = 0, len(texts)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if _parsed(texts[low:middle]) else (low, middle)
    start = texts[low].as_py()[:80]
    raise InvalidInput(f"segment {ids[low]} has a {member} that is no WKT LINESTRING: {start!r}")


def _parsed(texts: pa.Array) -> ParsedLines | None:
    texts = pc.ascii_rtrim_whitespace(texts)
    halves = pc.split_pattern(texts, "(", max_splits=1).values
    if len(halves) != 2 * len(texts) or pc.ends_with(texts, ")").false_count:
        return None
    if pc.match_substring_regex(halves[::2].unique(), _OPENING).false_count:
        return None
    bodies = pc.binary_slice(halves[1::2].view(pa.large_binary()), 0, -1).view(texts.type)
    offsets, points = unnest(pc.split_pattern(bodies, ","))
    firsts, words = unnest(pc.ascii_split_whitespace(pc.ascii_trim_whitespace(points)))
    try:
        numbers = words.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    dimensions = np.diff(firsts)
    if ((dimensions < 2) | (dimensions > 4)).any() or not (np.abs(numbers) < 1e100).all():
        return None
    degrees = np.column_stack([numbers[firsts[:-1]], numbers[firsts[:-1] + 1]])
    units = degrees * UNITS_PER_DEGREE
    finer = np.abs(units - np.rint(units)) > _FLOAT_NOISE
    says_more = any_in_lists(offsets, finer[:, 0] | finer[:, 1] | (dimensions > 2))
    return ParsedLines(offsets.astype(np.int64), degrees, says_more)
