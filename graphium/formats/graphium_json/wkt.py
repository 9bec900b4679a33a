"""Reading lines in well-known text, many at a time."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.columnar.lists import any_in_lists, offsets_of
from graphium.graph.schema import UNITS_PER_DEGREE

# Shapely would also take hexadecimals and text after a NUL, and deep nesting would crash it.
_LINE = r"(?i)^\s*LINESTRING\s*(ZM|Z|M)?\s*\([-+.,0-9e\s]+\)\s*$"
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
    import shapely

    plain = pc.replace_substring_regex(texts, r"(?i)^\s*SRID=4326;", "")
    plain = pc.if_else(pc.match_substring_regex(plain, _LINE), plain, None)
    with np.errstate(all="ignore"):
        lines = shapely.from_wkt(plain.to_numpy(zero_copy_only=False), on_invalid="ignore")
    for row in np.flatnonzero(shapely.is_missing(lines))[:1]:
        fault = f"has a {member} that is no WKT LINESTRING, or has fewer than two points"
        raise InvalidInput(f"segment {ids[row]} {fault}: {texts[row].as_py()[:80]!r}")
    offsets = offsets_of(shapely.get_num_points(lines))
    degrees = shapely.get_coordinates(lines).clip(-1e100, 1e100)
    units = degrees * UNITS_PER_DEGREE
    finer = np.abs(units - np.rint(units)) > _FLOAT_NOISE
    has_heights = shapely.get_coordinate_dimension(lines) > 2
    return ParsedLines(
        offsets, degrees, has_heights | any_in_lists(offsets, finer[:, 0] | finer[:, 1])
    )
