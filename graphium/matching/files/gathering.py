"""The traces in some files, each whole and in order, by way of a scratch file."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.formats.sorting import SortedRuns
from graphium.graph.columnar.arrays import Floats, run_starts
from graphium.graph.columnar.batches import array, ids_of
from graphium.matching.files.fixes import FixBlock, Reading, TraceName
from graphium.matching.files.gpx import read_gpx
from graphium.matching.files.repeated_hour import resolved
from graphium.matching.files.tables import read_table
from graphium.matching.fixes import has_coarse_times, metres_between
from graphium.matching.trace import Trace
from graphium.util.progress import Progress, silent

_COLUMNS = (*Trace._fields, "latest_times")
_TIMES = _COLUMNS.index("times")
_FIXES_FOR_A_SAMPLE = 64
_LEAP_METRES, _LEAP_SPEED, _MOST_LEAPS = 300, 100, 0.2
"""No vehicle goes so far at so many metres a second, between such a share of its fixes."""
_FEWEST_LEAPS = 4


class NamedTrace(NamedTuple):
    name: str
    trace: Trace


class Traces:
    """Reads all files at once, so that a bad one is refused before anything is matched."""

    def __init__(
        self,
        paths: Sequence[Path],
        reading: Reading,
        scratch: IO[bytes],
        progress: Progress = silent,
        check_counts: Callable[[int, int], None] = lambda rows, traces: None,
    ) -> None:
        """`check_counts` is told how much has been read so far, and may refuse more."""
        self._check_counts = check_counts
        self.rows = 0
        """All that the files have, with those that lack a position or a time."""
        self._numbers: dict[TraceName, int] = {}
        self._counts: Counter[int] = Counter()
        self._runs = SortedRuns(self._batches(paths, reading, progress), scratch)
        self.untimed: list[str] = []
        """The names of the traces that have no times."""
        self.coarse: list[str] = []
        """Those of the traces whose times are too coarse to tell a speed."""
        for name, trace in self:
            _refuse_mixed_vehicles(name, trace)
            self.untimed += [name] * (trace.times is None)
            self.coarse += [name] * has_coarse_times(trace)

    def __len__(self) -> int:
        return len(self._counts)

    def __iter__(self) -> Iterator[NamedTrace]:
        """Only a few traces are in memory at a time. They come in the order of the files."""
        names = list(self._numbers)
        numbers, counts = np.array(sorted(self._counts.items())).T
        for batch in self._runs.merged(numbers.repeat(1 + counts // _FIXES_FOR_A_SAMPLE)):
            ids, columns = ids_of(batch), np.array([array(batch, name) for name in _COLUMNS])
            for first, stop in pairwise([*np.flatnonzero(run_starts(ids)).tolist(), len(ids)]):
                yield NamedTrace(names[ids[first]].text, _in_order(columns[:, first:stop]))

    def _batches(
        self, paths: Sequence[Path], reading: Reading, progress: Progress
    ) -> Iterator[pa.RecordBatch]:
        paths = list({path.resolve(): path for path in paths}.values())
        for done, path in enumerate(paths):
            for block in (read_gpx if _is_xml(path) else read_table)(path, reading):
                progress("reading traces", (done + block.share_read) / len(paths))
                if len(batch := self._batch(block)):
                    yield batch
        if not self._counts:
            raise InvalidInput("no row of the traces has a position")

    def _batch(self, block: FixBlock) -> pa.RecordBatch:
        """A receiver that has no position writes none, or 0,0."""
        known = self._numbers
        ids = np.array([known.setdefault(name, len(known)) for name in block.names])[block.traces]
        is_placed = abs(block.lons) + abs(block.lats) > 0
        numbers, counts = np.unique(ids[is_placed], return_counts=True)
        self._counts.update(dict(zip(numbers.tolist(), counts.tolist(), strict=True)))
        self.rows += len(ids)
        self._check_counts(self.rows, len(known))
        columns = {name: getattr(block, name) for name in _COLUMNS}
        return pa.record_batch({"id": ids} | columns).filter(is_placed)


def _is_xml(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(256).lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n")
    return start.startswith(b"<") and (path.suffix.lower() != ".csv" or b"gpx" in start)


def _in_order(columns: Floats) -> Trace:
    """Sort by time, and drop fixes that lack the time which others have, or that repeat."""
    columns, latest = columns[:-1], columns[-1]
    columns[_TIMES] = times = resolved(columns[_TIMES], latest)
    trace = Trace(*columns)
    if has_times := not np.isnan(times).all():
        columns = columns[:, np.argsort(times, kind="stable")[: np.count_nonzero(times == times)]]
        is_new = np.append(True, (np.diff(columns[:3]) != 0).any(axis=0))
        trace = Trace(*np.ascontiguousarray(columns[:, is_new]))
    # A receiver that knows no heading may write the same one for each fix.
    headings = trace.headings if trace.headings is not None and np.ptp(trace.headings) else None
    return trace._replace(times=trace.times if has_times else None, headings=headings)


def _refuse_mixed_vehicles(name: str, trace: Trace) -> None:
    if trace.times is None:
        return
    metres, seconds = metres_between(trace.lons, trace.lats), np.diff(trace.times) / 1000
    leaps = np.count_nonzero((metres > _LEAP_METRES) & (metres > _LEAP_SPEED * seconds))
    if leaps > max(_MOST_LEAPS * len(metres), _FEWEST_LEAPS):
        raise InvalidInput(
            f"{name[:80]} leaps faster than any vehicle between {leaps:,} of its "
            f"{len(metres) + 1:,} fixes. If these are several vehicles, give --vehicle-column. "
            "Otherwise check --time-column and --time-unit"
        )
