"""The one way in for a graph from a user's file. What comes out keeps the schema's promises."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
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
from graphium.graph.columnar.arrays import Floats, Ints, Mask, number_values
from graphium.graph.columnar.batches import has_optional, optional_lists, replaced
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.geometry.distance import HALF_TURN, lengths_cm
from graphium.graph.paths import noun_of, path_columns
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
    left_out: Sequence[str] = ()
    """Columns of which the file turned out to say nothing."""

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
            yield batch.drop_columns(self.left_out)


@contextmanager
def admit(batches: Iterable[pa.RecordBatch], progress: Progress) -> Iterator[Admitted]:
    """Read and check all segments, in any order and with `LISTED` connections."""
    ends: list[Ends] = []

    def noted(batch: pa.RecordBatch) -> pa.RecordBatch:
        batch = checked(batch)
        ends.append(Ends.of(batch))
        return batch

    rest = map(noted, filter(len, batches))
    if (first := next(rest, None)) is None:
        raise InvalidInput("it holds no segments")
    with tempfile.TemporaryFile() as scratch:
        admitted = Admitted(SortedRuns(chain([first], rest), scratch), Ends.by_id(ends), progress)
        ends.clear()
        yield admitted


def checked(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Check each segment by itself and sort its tags. If they are sorted, return the same batch."""
    _check(batch)
    if has_optional(batch, "node_tags"):
        batch = _with_sorted_tags(batch, "node_tags")
    return _with_sorted_tags(batch, "tags")


def refuse(ids: pa.Array, bad: Mask, fault: str, offsets: Ints | None = None) -> None:
    """Name the first segment that is marked or, given `offsets`, has a marked item."""
    if bad.any():
        at = bad.argmax()
        row = at if offsets is None else np.searchsorted(offsets, at, "right") - 1
        raise InvalidInput(f"segment {ids[int(row)]} {fault}")


def line_columns(ids: pa.Array, offsets: Ints, degrees: Floats) -> dict[str, pa.Array]:
    """Return `lons`, `lats` and `length_cm`, given a row of longitude and latitude per point."""
    with np.errstate(over="ignore", invalid="ignore"):
        lons, lats = (np.rint(axis * UNITS_PER_DEGREE) for axis in degrees.T)
    require_on_earth(ids, offsets, lons, lats)
    lons, lats = lons.astype(np.int32), lats.astype(np.int32)
    return {
        "lons": pa.LargeListArray.from_arrays(offsets, lons),
        "lats": pa.LargeListArray.from_arrays(offsets, lats),
        "length_cm": pa.array(lengths_cm(offsets, lons, lats)),
    }


def require_on_earth(
    ids: pa.Array, offsets: Ints, lons: Ints | Floats, lats: Ints | Floats
) -> None:
    """Refuse what is no line on the Earth, given its points in the table's units."""
    refuse(ids, np.diff(offsets) < 2, "has a geometry of fewer than two points")
    on_earth = (np.abs(lons) <= HALF_TURN) & (np.abs(lats) <= HALF_TURN // 2)
    refuse(ids, ~on_earth, "has a point that is no WGS84 longitude and latitude", offsets)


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
    for name in "connections", *path_columns(batch):
        offsets, items = unnest(batch[name])
        unknown = items.field("access").to_numpy() & _UNKNOWN_MODES != 0
        refuse(ids, unknown, f"has an unknown access type in its {name}", offsets)
    for name in path_columns(batch):
        offsets, paths = unnest(batch[name])
        steps = np.diff(unnest(paths.field("to_ids"))[0])
        refuse(ids, steps == 0, f"has a {noun_of(name)} without segments", offsets)
    offsets, tags = unnest(optional_lists(batch, "node_tags"))
    at = tags.field("point").to_numpy()
    is_off = (at < 0) | (at >= points[rows_of(offsets)])
    refuse(ids, is_off, "has node tags for a point that its geometry lacks", offsets)


def _with_sorted_tags(batch: pa.RecordBatch, name: str) -> pa.RecordBatch:
    """Order the tags of each segment, or of each of its points, by key."""
    offsets, tags = unnest(batch[name])
    owners = rows_of(offsets)
    if name == "node_tags":
        owners = number_values(owners << 32 | tags.field("point").to_numpy())[1].astype(np.int64)

    def out_of_order(owners: Ints, keys: pa.Array) -> Mask:
        falling = pc.greater_equal(keys[:-1], keys[1:]).to_numpy(zero_copy_only=False)
        return np.asarray(falling & (owners[:-1] == owners[1:]) | (owners[:-1] > owners[1:]))

    if not out_of_order(owners, tags.field("key")).any():
        return batch
    keys = tags.field("key").dictionary_encode()
    ranks = pc.rank(keys.dictionary).to_numpy().astype(np.int64)[keys.indices.to_numpy()]
    order = np.argsort(owners * len(keys.dictionary) + ranks, kind="stable")
    tags = tags.take(order)
    repeats = out_of_order(owners[order], tags.field("key"))
    refuse(batch["id"], repeats, f"has a {noun_of(name)} twice", offsets)
    return replaced(batch, name, pa.LargeListArray.from_arrays(offsets, tags))
