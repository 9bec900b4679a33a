"""Answering a search from the street index."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput, TooLarge
from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.batches import array, joined, numbered_batches, tag_values
from graphium.graph.geometry.distance import eastward, metres_per_unit
from graphium.graph.geometry.polylines import Polylines
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.graph.streets.index import own_names, words_of
from graphium.models.streets import DEFAULT_STREETS, MAX_STREETS, MAX_TEXT, Street

_WAY = re.compile(r"(?:\S*/)?way[/ ] *(-?\d{1,19})(?:[#?/]\S*)?", re.IGNORECASE)
_SEGMENT = re.compile(r"(?:segment[/. ] *)?(-?\d{1,19})", re.IGNORECASE)
_SHOWN = ["id", "way_id", "name", "street_type", "length_cm", "lons", "lats", "tags"]


def find_streets(
    graph: pa.Table,
    index: pa.Table,
    text: str,
    near: tuple[float, float] | None = None,
    limit: int = DEFAULT_STREETS,
) -> list[Street]:
    """Return the best matches first. Equally good ones go by distance, or else by length."""
    if not (text := text.strip()):
        raise InvalidInput("give a street's name or ref, or a way as way/123")
    if len(text) > MAX_TEXT:
        raise TooLarge(f"a search may have at most {MAX_TEXT} characters")
    if not 1 <= limit <= MAX_STREETS:
        raise InvalidInput(f"the limit must be from 1 to {MAX_STREETS}")
    found = _without_repeats(_matches(graph, index, text, near))
    return [_described(graph, positions) for positions in islice(found, limit)]


def _matches(
    graph: pa.Table, index: pa.Table, text: str, near: tuple[float, float] | None
) -> Iterator[Ints]:
    if way := _WAY.fullmatch(text):
        yield _rows_where(graph, "way_id", int(way[1]))
        return
    if segment := _SEGMENT.fullmatch(text):
        yield _rows_where(graph, "id", int(segment[1]))
    if words := words_of(text):
        for row in _ranked(index, words, near):
            yield index["positions"][row].values.to_numpy()
    if segment:
        yield _rows_where(graph, "way_id", int(segment[1]))


def _rows_where(graph: pa.Table, column: str, value: int) -> Ints:
    if abs(value) >= 2**63:
        return np.empty(0, np.int64)
    return np.flatnonzero(pc.equal(graph[column], value).to_numpy())


def _ranked(index: pa.Table, words: list[str], near: tuple[float, float] | None) -> Ints:
    """The whole text comes first, then whole words, the starts of words, and parts of words."""
    rows = np.flatnonzero(_have(index["letters"], [max(words, key=len)]))
    found = index.drop_columns("positions").take(rows)
    # A number or a single letter is within nearly every name, so it must start a word.
    parts = [f" {word}" if word.isdigit() or len(word) == 1 else word for word in words]
    grades = [
        pc.equal(found["letters"], "".join(words)).to_numpy(),
        _have(found["words"], [f" {word} " for word in words]),
        _have(found["words"], [f" {word}" for word in words]),
        _have(found["words"], parts) | pc.starts_with(found["letters"], "".join(words)).to_numpy(),
    ]
    ties = _distances(found, *near) if near else -array(found, "length_cm")
    order = np.lexsort((ties, np.argmax(grades, axis=0)))
    return np.asarray(rows[order[np.any(grades, axis=0)[order]]])


def _have(texts: pa.ChunkedArray, parts: list[str]) -> Mask:
    found = [pc.match_substring(texts, part).to_numpy() for part in set(parts)]
    return np.asarray(np.all(found, axis=0))


def _distances(streets: pa.Table, lon: float, lat: float) -> np.ndarray:
    lats = array(streets, "lat")
    east, north = metres_per_unit(lats)
    across = eastward(round(lon * UNITS_PER_DEGREE), array(streets, "lon")) * east
    return np.asarray(np.hypot(across, (lats - lat * UNITS_PER_DEGREE) * north))


def _without_repeats(matches: Iterator[Ints]) -> Iterator[Ints]:
    """A street may match by several of its names."""
    seen: set[int] = set()
    for positions in matches:
        if not seen.issuperset(rows := positions.tolist()):
            seen.update(rows)
            yield positions


def _described(graph: pa.Table, positions: Ints) -> Street:
    rows = joined(
        [
            batch.take(inside - first)
            for first, batch in numbered_batches(graph.select(_SHOWN))
            if len(inside := positions[(positions >= first) & (positions < first + len(batch))])
        ]
    )
    lines, lengths = Polylines.of(rows), array(rows, "length_cm")
    box = np.array([lines.lons.min(), lines.lats.min(), lines.lons.max(), lines.lats.max()])
    middle = np.argmin(np.hypot(lines.lons - box[::2].mean(), lines.lats - box[1::2].mean()))
    types: Counter[str | None] = Counter()
    for street_type, length in zip(rows["street_type"].to_pylist(), lengths.tolist(), strict=True):
        types[street_type] += length
    return Street(
        name=_usual(own_names(rows)),
        ref=_usual(tag_values(rows, "ref")),
        street_type=types.most_common(1)[0][0],
        way_ids=pc.unique(rows["way_id"]).to_pylist(),
        segment_ids=rows["id"].to_pylist(),
        lon=lines.lons[middle] / UNITS_PER_DEGREE,
        lat=lines.lats[middle] / UNITS_PER_DEGREE,
        box=(box / UNITS_PER_DEGREE).tolist(),
        kilometres=round(lengths.sum() / 100_000, 3),
    )


def _usual(texts: pa.Array) -> str | None:
    """Return the text that at least half of the segments have, if there is one."""
    ((text, count),) = Counter(texts.to_pylist()).most_common(1)
    return text if 2 * count >= len(texts) else None
