"""The one way in for a graph from a user's file. What comes out keeps the schema's promises."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError

from graphium.errors import InvalidInput
from graphium.formats.field_names import SEGMENT_TYPES, Members
from graphium.formats.linking import Ends, linked
from graphium.formats.sorting import SortedRuns
from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.columnar.batches import replaced
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.geometry.distance import HALF_TURN, lengths_cm
from graphium.graph.schema import NUMBERS, UNITS_PER_DEGREE, Access
from graphium.graph.stream import GraphStream
from graphium.models.versions import Finding, Metadata
from graphium.util.progress import Progress

_UNKNOWN_MODES = ~sum(mode.value for mode in Access)


@dataclass(frozen=True)
class Admitted:
    """A checked graph's batches, in order of id. They can be iterated again and again."""

    runs: SortedRuns
    ends: Ends
    progress: Progress
    findings: list[Finding] = field(default_factory=list)

    def stream(self, metadata: Metadata) -> GraphStream:
        counted = metadata.replace(segments_count=self.segments, connections_count=-1)
        return GraphStream(counted, self, self.findings)

    @property
    def segments(self) -> int:
        return len(self.ends.ids)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        done = 0
        for batch in linked(self.runs.merged(self.ends.ids), self.ends, self.findings):
            self.progress("connecting segments", done / self.segments)
            done += len(batch)
            yield batch


@contextmanager
def admit(batches: Iterable[pa.RecordBatch], progress: Progress) -> Iterator[Admitted]:
    """Read and check all segments, in any order and with `LISTED` connections."""
    ends: list[Ends] = []

    def checked(batch: pa.RecordBatch) -> pa.RecordBatch:
        _check(batch)
        ends.append(Ends.of(batch))
        return replaced(batch, "tags", _sorted_tags(batch))

    rest = map(checked, filter(len, batches))
    if (first := next(rest, None)) is None:
        raise InvalidInput("it holds no segments")
    with tempfile.TemporaryFile() as scratch:
        admitted = Admitted(SortedRuns(chain([first], rest), scratch), Ends.by_id(ends), progress)
        ends.clear()
        yield admitted


def refuse(ids: pa.Array, bad: Mask, fault: str, offsets: Ints | None = None) -> None:
    """Name the first segment that is marked or, given `offsets`, has a marked item."""
    if bad.any():
        at = bad.argmax()
        row = at if offsets is None else np.searchsorted(offsets, at, "right") - 1
        raise InvalidInput(f"segment {ids[int(row)]} {fault}")


def line_columns(ids: pa.Array, offsets: Ints, degrees: Floats) -> dict[str, pa.Array]:
    """Return `lons`, `lats` and `length_cm`, given a row of longitude and latitude per point."""
    refuse(ids, np.diff(offsets) < 2, "has a geometry of fewer than two points")
    with np.errstate(over="ignore", invalid="ignore"):
        lons, lats = (np.rint(axis * UNITS_PER_DEGREE) for axis in degrees.T)
    on_earth = (np.abs(lons) <= HALF_TURN) & (np.abs(lats) <= HALF_TURN // 2)
    refuse(ids, ~on_earth, "has a point that is no WGS84 longitude and latitude", offsets)
    lons, lats = lons.astype(np.int32), lats.astype(np.int32)
    return {
        "lons": pa.LargeListArray.from_arrays(offsets, lons),
        "lats": pa.LargeListArray.from_arrays(offsets, lats),
        "length_cm": pa.array(lengths_cm(offsets, lons, lats)),
    }


def checked_metadata(members: Members) -> Metadata:
    try:
        metadata = Metadata.model_validate({k: v for k, v in members.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInput(f"the metadata's {fault['loc'][0]}: {fault['msg']}") from None
    if metadata.type not in SEGMENT_TYPES:
        raise InvalidInput(f"the metadata's type is not one of {', '.join(SEGMENT_TYPES)}")
    for name, value in metadata.model_dump().items():
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            raise InvalidInput(f"the metadata's {name} does not fit 64 bits")
    return metadata


def _check(batch: pa.RecordBatch) -> None:
    ids = batch["id"]
    nodes, points = (np.diff(batch[name].offsets) for name in ("node_ids", "lons"))
    refuse(ids, (nodes != 2) & (nodes != points), "has neither two node ids nor one per point")
    for each in NUMBERS:
        values = batch[each.name]
        if each.codes is Access:
            refuse(ids, values.to_numpy() & _UNKNOWN_MODES != 0, "has an unknown access type")
        elif each.codes:
            fault = f"has an unknown {each.name.replace('_', ' ')}"
            refuse(ids, ~np.isin(values, list(each.codes)), fault)
    for name in "connections", "forbidden_paths":
        offsets, items = unnest(batch[name])
        unknown = items.field("access").to_numpy() & _UNKNOWN_MODES != 0
        refuse(ids, unknown, f"has an unknown access type in its {name}", offsets)
    offsets, paths = unnest(batch["forbidden_paths"])
    steps = np.diff(unnest(paths.field("to_ids"))[0])
    refuse(ids, steps == 0, "has a forbidden path without segments", offsets)


def _sorted_tags(batch: pa.RecordBatch) -> pa.LargeListArray:
    offsets, tags = unnest(batch["tags"])
    rows = rows_of(offsets)

    def out_of_order(keys: pa.Array) -> Mask:
        falling = pc.greater_equal(keys[:-1], keys[1:]).to_numpy(zero_copy_only=False)
        return np.asarray(falling & (rows[:-1] == rows[1:]))

    if not out_of_order(tags.field("key")).any():
        return batch["tags"]
    keys = tags.field("key").dictionary_encode()
    ranks = pc.rank(keys.dictionary).to_numpy().astype(np.int64)[keys.indices.to_numpy()]
    tags = tags.take(np.argsort(rows * len(keys.dictionary) + ranks, kind="stable"))
    refuse(batch["id"], out_of_order(tags.field("key")), "has a tag twice", offsets)
    return pa.LargeListArray.from_arrays(offsets, tags)
