"""RDF's posting lists as a source for the engine."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from graphium.analysis.query.engine import Fetching, Found, Lists, Object, Wanted, completed
from graphium.analysis.query.limits import QueryBudget
from graphium.errors import InvalidInput
from graphium.graph.columnar.strings import to_bytes
from graphium.models.queries import Predicate
from graphium.rdf import schema
from graphium.rdf.schema import NO_UID, XID

_FEW, _MAX_BITS, _UID_BITS = 100, 21, 63
_LANGUAGE = re.compile(r"(?i)\.[a-z]{2,3}(-[a-z0-9]{1,8})*$")
_UID = re.compile(r"0[xX][0-9a-fA-F]{1,16}")

_Index = tuple[int, Sequence[int], bool, bool]
"""The shift from a uid to its bucket, each bucket's first row, and whether there are any links
and any values."""


def _in_any_case(predicate: str) -> str:
    """Return what a predicate's spellings have in common: the case of a language means nothing."""
    return _LANGUAGE.sub(lambda tag: tag[0].lower(), predicate)


class Triples(ABC):
    """RDF, wherever its lists are."""

    @abstractmethod
    def fetch(self, wanted: Wanted, budget: QueryBudget) -> Found: ...

    def find(self, argument: str, name: str, budget: QueryBudget) -> int | None:
        return completed(self.finding(argument, name), self, budget)

    def finding(self, argument: str, name: str) -> Fetching[int | None]:
        if argument != XID and not _UID.fullmatch(name):
            raise InvalidInput(f"a _uid_ looks like 0x1f, unlike {name[:50]!r}")
        uid = schema.fingerprint(name.encode()) if argument == XID else int(name, 16)
        if uid > 2**_UID_BITS:
            return None
        while (xid := (yield {XID: [uid]})[XID][1].get(uid)) is not None:
            if xid == name or argument != XID:
                return uid
            uid += 1
        return None

    def start(self, uid: int) -> Object:
        return {"_uid_": hex(uid)}


class Postings(Triples):
    """Reads a table from `posting_lists` in place, so a mapped one stays shared."""

    def __init__(self, table: pa.Table) -> None:
        predicates, subjects, objects, values = (
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            for column in table.columns
        )
        names = predicates.dictionary.to_pylist()
        numbers = np.arange(len(names) + 1, dtype=np.int32)
        starts = np.searchsorted(predicates.indices.to_numpy(), numbers).tolist()
        self._rows = {name: (starts[at], starts[at + 1]) for at, name in enumerate(names)}
        self._spellings = {_in_any_case(name): name for name in names}
        self._subjects, self._objects = subjects.to_numpy().data, objects.to_numpy().data
        offsets, self._text = to_bytes(values)
        self._offsets = offsets.data
        self._indexes: dict[str, _Index] = {}

    def predicates(self) -> list[Predicate]:
        """In the order of their names."""
        spans = {name: rows for name, rows in self._rows.items() if name != XID and range(*rows)}
        xids = self.lists(XID, {self._subjects[first] for first, _ in spans.values()})[1]
        return [
            Predicate(name=name, triples=end - first, example=xids[self._subjects[first]])
            for name, (first, end) in sorted(spans.items())
        ]

    def fetch(self, wanted: Wanted, budget: QueryBudget) -> dict[str, Lists]:
        found = {}
        for predicate, uids in wanted.items():
            found[predicate] = self.lists(predicate, uids)
            if len(uids) > _FEW:
                budget.require()
        return found

    def lists(self, predicate: str, uids: Iterable[int]) -> Lists:
        """Most batches are too small for numpy to pay. A single value comes without a list."""
        links: dict[int, list[int]] = {}
        values: dict[int, Any] = {}
        if predicate not in self._rows:
            predicate = self._spellings.get(_in_any_case(predicate), predicate)
        shift, fences, has_links, has_values = self._indexes.get(predicate) or self._index(
            predicate
        )
        subjects, objects, offsets, text = self._subjects, self._objects, self._offsets, self._text
        for uid in uids:
            row, end = fences[bucket := uid >> shift], fences[bucket + 1]
            if end - row != 1 or subjects[row] != uid:
                row = bisect_left(subjects, uid, row, end)
                end = bisect_right(subjects, uid, row, end)
            if has_values:  # they come before the links
                split = bisect_right(objects, NO_UID, row, end) if has_links else end
                if split - row == 1:
                    values[uid] = text[offsets[row] : offsets[split]].tobytes().decode()
                elif split > row:
                    bounds = pairwise(offsets[row : split + 1])
                    values[uid] = [text[start:stop].tobytes().decode() for start, stop in bounds]
                row = split
            if row < end:
                links[uid] = [objects[row]] if end - row == 1 else objects[row:end].tolist()
        return links, values

    def _index(self, predicate: str) -> _Index:
        """Uids are spread evenly, so their leading bits narrow a search down to a row or two."""
        if predicate not in self._rows:
            return _UID_BITS, (0, 0, 0), False, False
        first, end = self._rows[predicate]
        bits = min((end - first).bit_length() + 1, _MAX_BITS)
        least = np.arange(2**bits + 1, dtype=np.uint64) << np.uint64(_UID_BITS - bits)
        rows = first + np.searchsorted(np.asarray(self._subjects[first:end]), least)
        fences = np.append(rows, end).astype(np.min_scalar_type(end)).data
        links = np.count_nonzero(np.asarray(self._objects[first:end]) != NO_UID)
        index = _UID_BITS - bits, fences, bool(links), bool(links < end - first)
        self._indexes[predicate] = index
        return index
