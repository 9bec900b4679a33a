"""Which cells of a user's table say where each record is, and what they say."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from graphium.errors import InvalidInput
from graphium.formats.geo.crs import to_degrees
from graphium.formats.geo.features import Features
from graphium.formats.geo.shapes import Shapes, read_shapes
from graphium.formats.user_tables import aliases, cells, files
from graphium.formats.user_tables.places import HEADINGS, MISSING, degrees
from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.layers.from_tables import optional_ids
from graphium.locating.headings import A_HEADING, parse_heading
from graphium.locating.names import (
    EASTINGS,
    FROM_NODES,
    GEOMETRIES,
    NORTHINGS,
    OSM_TYPE,
    TO_NODES,
    WAYS,
)
from graphium.locating.outcomes import BOTH, TOW

_MOST_METRES = 10**9
_CODE = r"^'?0*\d([.,]0*)?$"
_MAY_BE_A_CODE = (
    "which may be a code: give a word such as N or SW, or call the column heading if it has degrees"
)
_NO_HEADING = re.compile(r"'?-1([.,]0*)?")  # as devices write it


@dataclass(frozen=True)
class Locations:
    """One entry for each row. At most one of a shape, a way and a pair of nodes is given."""

    shapes: Shapes
    """In WGS84 degrees, unless they are out of range."""
    ways: pa.Array
    stated_ways: pa.Array
    """The way that a row names beside its shape."""
    from_nodes: pa.Array
    to_nodes: pa.Array
    directions: Ints
    headings: Floats
    """In each row the degrees and their spread, or NaN."""
    heading_texts: pa.Array
    used: Mapping[str, Mask]
    """For each column, the rows in which it served to locate."""


def can_locate(features: Features) -> bool:
    table = features.file.table
    has_position = files.find_column(table, *EASTINGS) and files.find_column(table, *NORTHINGS)
    has_nodes = files.find_column(table, *FROM_NODES) and files.find_column(table, *TO_NODES)
    others = features.geometry or files.find_column(table, *GEOMETRIES, *WAYS)
    return bool(has_position or has_nodes or others)


def is_filled(table: pa.Table, name: str) -> Mask:
    values = table[name]
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        words = pc.utf8_lower(files.texts_of(table, name)).fill_null("")
        return ~np.asarray(pc.is_in(words, pa.array(MISSING, words.type)), bool)
    return ~np.asarray(values.is_null(nan_is_null=True), bool)


def read_locations(
    features: Features, rows: Mask, crs: str | None, are_links: Mask | None = None
) -> Locations:
    """Read some rows. The first of these counts: nodes, a geometry, coordinates and a way.

    The nodes of links are the user's own. They only say that a line runs from one to the other.
    """
    reader = _Reader(features.file.table, rows)
    are_links = np.zeros(len(rows), bool) if are_links is None else are_links
    from_nodes, to_nodes = reader.ids(FROM_NODES, TO_NODES, among=~are_links)
    shapes = reader.geometries(features, crs)
    reader.add_points(shapes, crs)
    (ways,) = reader.ids(WAYS, among=reader.may_be_ways())
    are_directed = np.asarray(from_nodes.is_valid(), bool)
    are_directed = are_directed | (are_links & (shapely.get_dimensions(shapes) == 1))
    ids = ways, reader.stated_ways(shapes), from_nodes, to_nodes
    return Locations(shapes, *ids, *reader.courses(shapes, are_directed), reader.used)


def osm_ids(table: pa.Table, name: str, rows: Mask) -> pa.Array:
    """OSM's editors write an id as w123 or way/123."""
    table, kind = (
        _only(table, name, rows),
        "way" if files.find_column(table.select([name]), *WAYS) else "node",
    )
    if not pa.types.is_floating(table[name].type):
        texts = files.texts_of(table, name)
        bare = pc.replace_substring_regex(texts, rf"^(?i:{kind}|{kind[0]})[/ ]?(\d)", r"\1")
        table = table.set_column(0, name, bare)
    return optional_ids(table, name, None, f"an OSM id of a {kind}")


def _only(table: pa.Table, name: str, rows: Mask) -> pa.Table:
    """Return a column that is empty but for some rows, and still knows its lines."""
    table = table.select([name])
    return table if rows.all() else table.set_column(0, name, pc.if_else(rows, table[0], None))


class _Reader:
    def __init__(self, table: pa.Table, rows: Mask) -> None:
        self.used: dict[str, Mask] = {}
        self._table, self._rows, self._left = table, rows, rows.copy()

    def ids(self, *spellings: tuple[str, ...], among: Mask | bool = True) -> list[pa.Array]:
        if not (names := self._claim(*spellings, among=among)):
            return [pa.nulls(len(self._table), pa.int64())] * len(spellings)
        return [osm_ids(self._table, name, self.used[name]) for name in names]

    def may_be_ways(self) -> Mask | bool:
        """Beside an `osm_id`, a column may say that it is that of a node or a relation."""
        name, kind = (files.find_column(self._table, *each) for each in (WAYS, [OSM_TYPE]))
        if not (name and kind) or "way" in name.lower():
            return True
        kinds = files.texts_of(self._table, kind).fill_null("")
        return ~np.asarray(pc.match_substring_regex(kinds, "^(?i:n|node|r|relation)$"), bool)

    def stated_ways(self, shapes: Shapes) -> pa.Array:
        """Beside a shape, the column is an own field, which may hold anything."""
        if name := files.find_column(self._table, *WAYS):
            with suppress(InvalidInput):
                rows = ~shapely.is_missing(shapes) & is_filled(self._table, name)
                return osm_ids(self._table, name, rows & self.may_be_ways())
        return pa.nulls(len(self._table), pa.int64())

    def geometries(self, features: Features, crs: str | None) -> Shapes:
        names = self._claim((features.geometry,) if features.geometry else GEOMETRIES)
        if not names:
            return np.empty(len(self._table), object)
        rows = self.used[names[0]]
        if features.bounds:
            self.used[features.bounds] = rows
        shapes = read_shapes(
            _only(self._table, names[0], rows)[0], partial(files.where, self._table)
        )
        codes = shapely.get_srid(shapes)
        for code in np.unique(codes[codes >= 0]).tolist():
            if system := crs or (f"EPSG:{code}" if code else features.crs):
                shapes[codes == code] = shapely.transform(shapes[codes == code], to_degrees(system))
        return shapes

    def add_points(self, shapes: Shapes, crs: str | None) -> None:
        if names := self._claim(EASTINGS, NORTHINGS):
            rows = self.used[names[0]]
            points = np.column_stack([self._numbers(name, rows, crs)[rows] for name in names])
            shapes[rows] = shapely.points(to_degrees(crs)(points) if crs else points)

    def courses(self, shapes: Shapes, are_directed: Mask) -> tuple[Ints, Floats, pa.Array]:
        """Return the directions and the headings. A column `direction` may hold either."""
        count, has_shape = len(self._table), ~shapely.is_missing(shapes)
        directions = np.where(are_directed, TOW, BOTH).astype(np.int8)
        headings, texts = np.full((count, 2), np.nan), pa.nulls(count, pa.large_string())
        are_points = shapely.get_dimensions(shapes) == 0
        heading = files.find_column(self._table, *HEADINGS)
        direction = files.find_column(self._table, *aliases.SPELLINGS["directionTow"])
        has_heading = (
            has_shape & is_filled(self._table, heading) if heading else np.zeros(count, bool)
        )
        sources = {heading: has_heading} if heading else {}
        if direction:
            rows = self.used[direction] = self._rows & ~has_heading
            rows = rows & is_filled(self._table, direction)
            words = self._directions(direction, rows)
            is_word = np.asarray(words.is_valid(), bool) & rows
            is_word &= ~are_points | (np.asarray(words.fill_null(BOTH)) == BOTH)
            directions[is_word] = np.asarray(words.fill_null(BOTH))[is_word]
            for row in np.flatnonzero(rows & ~is_word & ~has_shape)[:1]:
                files.refuse(self._table, direction, row, f"but must be {aliases.A_DIRECTION}")
            sources[direction] = rows & ~is_word
        for name, rows in sources.items():
            if rows.any():
                headings[rows] = self._headings(name, rows, name == direction)[rows]
                written = cells.without_text_marks(files.texts_of(self._table, name))
                texts = pc.if_else(rows, written, texts)
        if heading:
            self.used[heading] = has_heading | (self._rows & ~is_filled(self._table, heading))
        return directions, headings, texts

    def _directions(self, name: str, rows: Mask) -> pa.Array:
        def parse(text: str) -> int | None:
            try:
                return BOTH if (tow := aliases.direction(text, name)) is None else int(tow)
            except ValueError:
                return None

        return cells.parsed(_only(self._table, name, rows), name, parse, pa.int8(), "")

    def _headings(self, name: str, rows: Mask, may_be_codes: bool) -> Floats:
        table = _only(self._table, name, rows)
        distinct = files.texts_of(table, name).unique().drop_null()
        words = distinct.filter(pc.utf8_is_alpha(distinct)).to_pylist()[:100]
        numbers = distinct.filter(pc.match_substring_regex(distinct, r"\d"))
        are_codes = may_be_codes and pc.all(pc.match_substring_regex(numbers, _CODE)).as_py()

        if are_codes:
            row = files.texts_of(table, name).index(numbers[0]).as_py()
            files.refuse(table, name, row, _MAY_BE_A_CODE)

        def parse(text: str) -> tuple[float, float]:
            if text.lower() in ("", "both") or (not may_be_codes and _NO_HEADING.fullmatch(text)):
                return np.nan, np.nan
            return parse_heading(text, words)

        meaning = A_HEADING + " (rename a field that is something else)"
        pairs = cells.parsed(table, name, parse, pa.list_(pa.float64(), 2), meaning)
        return np.asarray(pairs.flatten()).reshape(-1, 2)

    def _numbers(self, name: str, rows: Mask, crs: str | None) -> Floats:
        """Coordinates out of range are refused later, when it is known whether they are swapped."""
        table = _only(self._table, name, rows)
        try:
            return degrees(table, name, _MOST_METRES, optional=True)
        except InvalidInput:
            if not crs:
                return degrees(table, name, 180, optional=True)
        return np.asarray(cells.numbers(table, name).to_numpy(zero_copy_only=False))

    def _claim(self, *spellings: tuple[str, ...], among: Mask | bool = True) -> list[str]:
        """Take the rows that are left and have a value in each of some columns."""
        names = [name for each in spellings if (name := files.find_column(self._table, *each))]
        if len(names) < len(spellings):
            return []
        rows = self._left & among & np.all([is_filled(self._table, name) for name in names], axis=0)
        self._left &= ~rows
        self.used |= dict.fromkeys(names, rows)
        return names if rows.any() else []
