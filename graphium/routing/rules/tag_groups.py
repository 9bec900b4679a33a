"""Sorting many segments or nodes into the few groups that have the same tags for a rule."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.lists import offsets_of
from graphium.graph.columnar.strings import TEXT, concatenated, from_bytes, joined, to_bytes
from graphium.osm.input.tags import Tags

_BETWEEN, _WITHIN = "\x1e", "\x1f"


@dataclass(frozen=True)
class TagLists:
    """The tags of many objects. Each distinct tag is stored once, and has a code."""

    offsets: Ints
    codes: Ints
    keys: pa.Array
    texts: pa.Array
    """The key, and the key with the value, of each code."""

    @classmethod
    def of(cls, offsets: Ints, tags: pa.StructArray, keys: list[str] | None = None) -> Self:
        """Take lists of tags, of which only some keys may be of interest."""
        names, values = tags.field("key"), tags.field("value")
        if keys is not None:
            is_read = pc.is_in(names, pa.array(keys, TEXT))
            offsets = offsets_of(np.asarray(is_read))[offsets]
            names, values = names.filter(is_read), values.filter(is_read)
        encoded = concatenated(names, _WITHIN, values).fill_null("").dictionary_encode()
        distinct_keys = pc.list_element(pc.split_pattern(encoded.dictionary, _WITHIN), 0)
        return cls(offsets, encoded.indices.to_numpy(), distinct_keys, encoded.dictionary)

    def groups(self, keys: list[str] | None = None) -> tuple[list[str], Ints]:
        """Return each combination of these keys' tags as a text, and each object's number."""
        offsets, codes = self.offsets, self.codes
        if keys is not None:
            is_read = np.asarray(pc.is_in(self.keys, pa.array(keys, TEXT)))[codes]
            offsets, codes = offsets_of(is_read)[offsets], codes[is_read]
        encoded = from_bytes(offsets * codes.itemsize, codes, pa.large_binary()).dictionary_encode()
        bounds, content = to_bytes(encoded.dictionary)
        texts = self.texts.take(np.frombuffer(content, codes.dtype))
        return joined(
            bounds // codes.itemsize, texts, _BETWEEN
        ).to_pylist(), encoded.indices.to_numpy()


def tags_of(text: str) -> Tags:
    """Read a text of `TagLists.groups`, as the rules of an import see tags."""
    pairs = (pair.partition(_WITHIN) for pair in text.split(_BETWEEN))
    return {key: value.strip().lower() for key, _, value in pairs if key}


def distinct_texts(texts: pa.Array) -> tuple[list[str], Ints]:
    encoded = texts.fill_null("").dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
