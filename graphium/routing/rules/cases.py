"""Sorting many segments or nodes into the few cases that a rule has to be asked about."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.lists import offsets_of
from graphium.graph.columnar.strings import TEXT, concatenated, joined
from graphium.osm.input.tags import Tags

_BETWEEN, _WITHIN = "\x1e", "\x1f"


def tag_sets(
    offsets: Ints, tags: pa.StructArray, keys: list[str] | None = None
) -> tuple[list[str], Ints]:
    """Return the distinct lists of tags as texts, and the number of each list's text."""
    if keys is not None:
        is_read = pc.is_in(tags.field("key"), pa.array(keys, TEXT))
        offsets, tags = offsets_of(np.asarray(is_read))[offsets], tags.filter(is_read)
    pairs = concatenated(tags.field("key"), _WITHIN, tags.field("value")).fill_null("")
    return distinct_texts(joined(offsets, pairs, _BETWEEN))


def tags_of(text: str) -> Tags:
    """Read a text of `tag_sets`, as the rules of an import see tags."""
    pairs = (pair.partition(_WITHIN) for pair in text.split(_BETWEEN))
    return {key: value.strip().lower() for key, _, value in pairs if key}


def distinct_texts(texts: pa.Array) -> tuple[list[str], Ints]:
    encoded = texts.fill_null("").dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def distinct_rows(*columns: Ints | Mask) -> tuple[list[list[int]], Ints]:
    """Return the distinct rows of columns of small integers, and the number of each row's."""
    rows: NDArray[np.int32] = np.stack(columns, axis=1, dtype=np.int32, casting="unsafe")
    packed = pa.Array.from_buffers(
        pa.binary(4 * len(columns)), len(rows), [None, pa.py_buffer(rows)]
    )
    encoded = packed.dictionary_encode()
    numbers = encoded.indices.to_numpy()
    examples = np.empty(len(encoded.dictionary), np.intp)
    examples[numbers] = np.arange(len(rows))
    return rows[examples].tolist(), numbers
