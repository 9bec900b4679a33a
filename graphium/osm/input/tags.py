"""The tags of many objects, held so that a rule runs once for each distinct case."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, starmap
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, Mask, run_starts
from graphium.graph.columnar.lists import offsets_of, pick_lists, ranges, unnest
from graphium.graph.columnar.spilling import with_spilled_arrays
from graphium.graph.columnar.strings import from_bytes
from graphium.graph.schema import TAG
from graphium.osm.findings import Findings
from graphium.osm.input import opl

Tags = Mapping[str, str]
"""What a rule sees of an object: the keys that it asked for, with trimmed lower-case values."""

T = TypeVar("T")


@dataclass(frozen=True)
class Tagged:
    """Objects of one type with their tags. Each distinct tag is stored once, and has a code."""

    kind: str
    ids: Ints
    offsets: Ints
    codes: Ints
    """The tags of all objects, each object's in the order of their keys."""
    rows: Ints
    """The object that each of `codes` belongs to."""
    tags: pa.StructArray
    """The key and value of each code, by key."""
    sizes: Ints
    """About how many bytes each object's tags take."""

    @classmethod
    def parse(cls, kind: str, table: pa.Table, picked: Ints | None = None) -> Self:
        """Read `id` and `tags` of some rows or all. Of a repeated key, the first value counts."""
        picked = np.arange(len(table)) if picked is None else picked
        chunks, counts = [], []
        for texts in table["tags"].chunks or [pa.array([], pa.large_string())]:
            offsets, flat = unnest(opl.split(texts, ","))
            chunks.append(flat.dictionary_encode())
            counts.append(np.diff(offsets))
        encoded = pa.chunked_array(chunks).combine_chunks()
        del chunks
        offsets, unordered = pick_lists(np.concatenate(counts), encoded.indices.to_numpy(), picked)

        halves = opl.split(encoded.dictionary, "=")
        keys, values = (opl.unescape(pc.list_element(halves, half)) for half in (0, 1))
        key_ranks = _ranks(keys)
        by_key = np.argsort(key_ranks, kind="stable")
        tags = pa.StructArray.from_arrays([keys, values], fields=list(TAG)).take(by_key)
        pa.default_memory_pool().release_unused()

        rows = np.repeat(np.arange(len(picked), dtype=np.int32), np.diff(offsets))
        code_of = np.argsort(by_key, kind="stable").astype(np.int32)
        codes = _sorted_within(rows, code_of[unordered])
        distinct = run_starts(rows) | run_starts(key_ranks[by_key][codes])
        if not distinct.all():
            as_given = np.lexsort([key_ranks.take(unordered), rows])
            codes = code_of[unordered[as_given[distinct]]]
            rows = rows[distinct]
            offsets = offsets_of(np.bincount(rows, minlength=len(picked)))

        sizes = pc.binary_length(table["tags"]).take(picked).to_numpy()
        ids = table["id"].to_numpy()[picked]
        return with_spilled_arrays(cls(kind, ids, offsets, codes, rows, tags, sizes))

    def lists(self, rows: Ints) -> pa.LargeListArray:
        """Return all tags of some objects."""
        starts = self.offsets[rows]
        offsets, positions = ranges(starts, self.offsets[rows + 1] - starts)
        return pa.LargeListArray.from_arrays(offsets, self.tags.take(self.codes[positions]))

    def has_key(self, keys: Collection[str]) -> Mask:
        """Mark the entries of `codes` that have one of these keys."""
        is_wanted = np.zeros(len(self.tags), np.bool_)
        is_wanted[self._codes_of(keys).to_numpy()] = True
        return is_wanted.take(self.codes)

    def only(self, marked: Mask) -> Self:
        """Return the same objects, with the marked entries of `codes` alone."""
        offsets = offsets_of(marked)[self.offsets]
        return replace(self, offsets=offsets, codes=self.codes[marked], rows=self.rows[marked])

    def values(self, key: str) -> pa.DictionaryArray:
        """Return each object's value for a key, or null if it has none or an empty one."""
        codes = self._codes_of([key])
        is_given = pc.not_equal(self.tags.field("value").take(codes), "")
        positions = self._positions(codes.filter(is_given).to_numpy())
        own = np.full(len(self.ids), -1, np.int32)
        own[self.rows[positions]] = self.codes[positions]
        indices = pa.array(own, mask=own < 0)
        return pa.DictionaryArray.from_arrays(indices, self.tags.field("value"), safe=False)

    def apply(self, rule: Callable[[Tags], T], keys: Collection[str]) -> tuple[list[T], Ints]:
        """Return the rule's result for each combination of these keys, and each object's."""
        relevant = self._readable(keys)
        positions = self._positions(list(relevant))
        codes = self.codes[positions]
        offsets = offsets_of(np.bincount(self.rows[positions], minlength=len(self.ids)))
        cases = from_bytes(offsets * codes.itemsize, codes, pa.large_binary()).dictionary_encode()
        results = [
            rule(dict(map(relevant.__getitem__, memoryview(case).cast("i"))))
            for case in cases.dictionary.to_pylist()
        ]
        return results, cases.indices.to_numpy()

    def report(
        self,
        findings: Findings,
        reason: str,
        keys: Collection[str],
        fits: Callable[[str], object],
        among: Mask,
    ) -> None:
        """Count each use of these keys with a value that fits, among the marked objects."""
        positions = self._fitting(keys, fits)
        positions = positions[among[self.rows[positions]]]
        findings.add(reason, len(positions), map(self._describe, positions))

    def having(self, keys: Collection[str], fits: Callable[[str], object]) -> Mask:
        """Mark the objects that have one of these keys with a value that fits."""
        marked = np.zeros(len(self.ids), np.bool_)
        marked[self.rows[self._fitting(keys, fits)]] = True
        return marked

    def keys_like(self, pattern: str) -> list[str]:
        """Return the keys in use that begin with a match of a regular expression."""
        return list(filter(re.compile(pattern).match, self._codes_by_key))

    def _fitting(self, keys: Collection[str], fits: Callable[[str], object]) -> Ints:
        readable = self._readable(keys)
        return self._positions([code for code, (_, value) in readable.items() if fits(value)])

    def _describe(self, position: int) -> str:
        tag = self.tags[self.codes[position]]
        return f"{self.kind}/{self.ids[self.rows[position]]} {tag['key']}={tag['value']}"

    @cached_property
    def _codes_by_key(self) -> dict[str, range]:
        runs = pc.run_end_encode(self.tags.field("key"))
        spans = starmap(range, pairwise([0, *runs.run_ends.to_pylist()]))
        return dict(zip(runs.values.to_pylist(), spans, strict=True))

    def _codes_of(self, keys: Collection[str]) -> pa.Array:
        spans = (self._codes_by_key.get(key, range(0)) for key in dict.fromkeys(keys))
        codes = [np.arange(span.start, span.stop) for span in spans if span]
        return pa.array(np.concatenate([np.empty(0, np.int64), *codes]))

    def _readable(self, keys: Collection[str]) -> dict[int, tuple[str, str]]:
        codes = self._codes_of(keys)
        tags = self.tags.take(codes).to_pylist()
        return {
            code: (tag["key"], tag["value"].strip().lower())
            for code, tag in zip(codes.to_pylist(), tags, strict=True)
        }

    def _positions(self, codes: Ints | list[int]) -> Ints:
        if len(codes) == 0:
            return np.empty(0, np.int64)
        is_wanted = np.zeros(len(self.tags), np.bool_)
        is_wanted[codes] = True
        return np.flatnonzero(is_wanted.take(self.codes))


def _sorted_within(rows: Ints, codes: Ints) -> Ints:
    """Sort the codes of each row. The rows never fall."""
    pairs = rows.astype(np.int64)
    pairs <<= 32
    pairs |= codes
    pairs.sort(kind="stable")
    return pairs.astype(np.int32)


def _ranks(texts: pa.Array) -> Ints:
    """Return each text's place among the distinct texts, in the order of their bytes."""
    encoded = texts.dictionary_encode()
    return np.asarray(pc.rank(encoded.dictionary).take(encoded.indices), np.int32)
