"""The street index: a row for each name or ref, in each place that has it."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii

from graphium.graph.columnar.arrays import Ints, components, number_values, run_starts
from graphium.graph.columnar.batches import no_rows, numbered_batches, tag_values
from graphium.graph.columnar.lists import list_ends, rows_of, unnest

_LABEL_KEYS = r"^((alt|loc|official|short)_name|name:[a-z]{2,3}([-_][A-Za-z_]+)?|(int_)?ref)$"
_WORD = re.compile(r"[a-z]+|[0-9]+")
_CELL = 60_000
"""Segments of one name are one street if their ends share a cell, which is 670 m high."""
_GRIDS = 3
"""Each is shifted by a third of a cell, so ends that near share a cell in at least one."""


def words_of(text: str) -> list[str]:
    """Return the words and numbers of a text, in lower-case Latin letters without accents."""
    return _WORD.findall(anyascii(text.casefold()).lower())


def own_names(batch: pa.RecordBatch) -> pa.Array:
    """Return each segment's name without its ref, which the column `name` has in front."""
    untagged = pc.if_else(tag_values(batch, "ref").is_null(), batch["name"], None)
    return pc.coalesce(tag_values(batch, "name"), untagged)


def street_index(graph: pa.Table) -> pa.Table:
    """Return each street's `positions` in the graph, with what searching and ranking need.

    `words` has a space around each word, and `letters` is the same without spaces.
    """
    batches = list(numbered_batches(graph)) or [(0, no_rows(graph.schema))]
    labels = pa.concat_tables(found for each in batches for found in _labels(*each))
    coded = labels["text"].combine_chunks().dictionary_encode()
    folded = [f" {' '.join(words_of(text))} " for text in coded.dictionary.to_pylist()]
    words = pa.array(folded, pa.large_string()).dictionary_encode()
    numbers = words.indices.to_numpy()[coded.indices.to_numpy()]
    streets = _streets(numbers, labels)
    positions = labels["position"].to_numpy()
    order = np.lexsort((positions, streets))
    order = order[run_starts(streets[order]) | run_starts(positions[order])]
    starts = np.flatnonzero(run_starts(streets[order]))
    offsets = np.append(starts, len(order))
    middles = order[(starts + offsets[1:]) // 2]
    spaced = words.dictionary.take(numbers[middles])
    lengths = np.append(0, labels["length_cm"].to_numpy()[order].cumsum())
    columns = {
        "words": spaced,
        "letters": pc.replace_substring(spaced, " ", ""),
        "lon": labels["first_lon"].take(middles),
        "lat": labels["first_lat"].take(middles),
        "length_cm": np.diff(lengths[offsets]),
        "positions": pa.LargeListArray.from_arrays(offsets, positions[order]),
    }
    return pa.table(columns)


def _labels(first: int, batch: pa.RecordBatch) -> Iterator[pa.Table]:
    """Yield a row for each name and ref of each segment."""
    offsets, tags = unnest(batch["tags"])
    keys = tags.field("key").dictionary_encode()
    is_label = pc.match_substring_regex(keys.dictionary, _LABEL_KEYS).take(keys.indices)
    tagged = np.flatnonzero(is_label)
    lists = pc.split_pattern(tags.field("value").take(tagged), ";")
    of_tags = rows_of(offsets)[tagged][pc.list_parent_indices(lists).to_numpy()]
    names = own_names(batch)
    named = np.flatnonzero(names.is_valid())
    ends = [end for name in ("lons", "lats") for end in list_ends(batch[name])]
    columns = dict(zip(("first_lon", "last_lon", "first_lat", "last_lat"), ends, strict=True))
    segments = pa.table(columns | {"length_cm": batch["length_cm"]})
    for rows, texts in ((named, names.take(named)), (of_tags, lists.flatten())):
        found = segments.take(rows).append_column("text", texts)
        yield found.append_column("position", pa.array(rows + first, pa.int32()))


def _streets(numbers: Ints, labels: pa.Table) -> Ints:
    """Give the same number to labels that have the same words and lie near each other."""
    ones, others, count = [], [], len(numbers)
    for grid in range(_GRIDS):
        cells = [_cells(numbers, labels, end, grid * _CELL // _GRIDS) for end in ("first", "last")]
        found, places = number_values(np.concatenate(cells))
        owners = np.tile(np.arange(count, dtype=np.int32), 2)
        first_owners = np.empty(len(found), np.int32)
        first_owners[places] = owners
        ones.append(owners)
        others.append(first_owners[places])
    return components(np.concatenate(ones), np.concatenate(others), count)


def _cells(numbers: Ints, labels: pa.Table, end: str, shift: int) -> Ints:
    column, row = (
        (labels[f"{end}_{axis}"].to_numpy().astype(np.int64) + shift) // _CELL & 0xFFFF
        for axis in ("lon", "lat")
    )
    return np.asarray(numbers.astype(np.int64) << 32 | column << 16 | row)
