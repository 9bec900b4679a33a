"""The components of a stream or an edge list, at its end and on the way there."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from graphium.analysis.cluster import connected
from graphium.analysis.components.exact import BitMatrix, EdgeList, Exact
from graphium.analysis.components.kernels import SALT, balance, checksum
from graphium.analysis.components.labels import Labels, largest
from graphium.analysis.components.report import Component, Method, SketchOptions, StreamComponents
from graphium.analysis.components.sketches import Sketches
from graphium.analysis.components.spread import Spread
from graphium.analysis.components.streams import BLOCK_UPDATES, Pairs, Stream, Updates, open_stream
from graphium.analysis.components.summary import Summary, Words
from graphium.analysis.edge_lists import Reading, opened
from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints, distinct
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent

if TYPE_CHECKING:
    from graphium.analysis.undirected import Rows

Feed = Callable[[Iterable[Pairs | Updates]], Summary]
"""Takes more updates, and returns the summary of all so far."""


def replay(
    path: Location,
    *,
    after: Iterable[int] = (),
    top: int = 10,
    method: Method | None = None,
    options: SketchOptions | None = None,
    scheduler: str | None = None,
    header: str | Sequence[str] | None = None,
    has_header: bool | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Iterator[StreamComponents]:
    """Yield the components after some numbers of updates, and at the end of the stream."""
    with open_stream(Path(path), may_be_text=not header and has_header is None) as source:
        if isinstance(source, Stream):
            vertices, updates = source.vertices, source.updates
            states = partial(_states_of_stream, source, progress)
        else:
            from graphium.analysis.undirected import read_rows

            progress("reading edges", None)
            with opened(Path(path), source) as file:
                rows = read_rows(file, Reading.of(header, encoding, has_header))
            vertices, updates = len(rows.names), len(rows.ops)
            states = partial(_states_of_rows, rows)
        stops = sorted({*after, updates})
        if stops[0] < 0 or stops[-1] > updates:
            raise InvalidInput(f"a query must come after 0 to {updates} updates")
        with feeding(cheapest(vertices, updates, method, options), scheduler) as feed:
            yield from states(feed, stops, top)


def cheapest(
    vertices: int, updates: int, method: Method | None = None, options: SketchOptions | None = None
) -> Callable[[], Summary]:
    """Choose the summary that needs least memory at worst. The exact ones are also faster."""
    options = options or SketchOptions()
    offers: list[tuple[int, Callable[[], Summary]]] = []
    if method != Method.SKETCH:
        offers.append((EdgeList.bytes_for(updates), partial(EdgeList, vertices)))
        offers.append((BitMatrix.bytes_for(vertices), partial(BitMatrix, vertices)))
    if method != Method.EXACT:
        offers.append((Sketches.bytes_for(vertices, options), partial(Sketches, vertices, options)))
    return min(offers, key=lambda offer: offer[0])[1]


@contextmanager
def feeding(make: Callable[[], Summary], scheduler: str | None) -> Iterator[Feed]:
    if scheduler is None:
        yield partial(_fed, make())
    else:
        with connected(scheduler) as client:
            yield Spread(client, make).after


def method_of(summary: Summary) -> Method:
    return Method.SKETCH if isinstance(summary, Sketches) else Method.EXACT


def _fed(summary: Summary, blocks: Iterable[Pairs | Updates]) -> Summary:
    for updates in map(Updates.of, blocks):
        summary.toggle(*updates)
    return summary


def _states_of_stream(
    stream: Stream, progress: Progress, feed: Feed, stops: list[int], top: int
) -> Iterator[StreamComponents]:
    total = np.zeros(1, np.uint64)

    def watched(stop: int) -> Iterator[Updates]:
        for updates in stream.until(stop):
            progress("reading updates", stream.position / stream.updates)
            balance(*updates, total)  # type: ignore[arg-type]
            yield updates

    for stop in stops:
        summary = feed(watched(stop))
        report = _report(summary, summary.labels(), np.arange(stream.vertices), stop, top)
        yield report.replace(warning=_warning(summary, total))


def _states_of_rows(
    rows: "Rows", feed: Feed, stops: list[int], top: int
) -> Iterator[StreamComponents]:
    """Only what has changed is toggled, so a repeated or needless row does no harm."""
    before: Ints = np.empty(0, np.int64)
    for stop in stops:
        exists, kept = rows.after(stop)
        ids = distinct(rows.ends[kept, 0] << 32 | rows.ends[kept, 1])
        changed, before = np.setxor1d(before, ids, assume_unique=True), ids
        pairs = changed.view(np.uint32).reshape(-1, 2)
        summary = feed(np.array_split(pairs, len(pairs) // BLOCK_UPDATES + 1))
        labels = np.unique(summary.labels()[exists], return_inverse=True)[1].astype(np.int32)
        yield _report(summary, labels, np.asarray(rows.names)[exists], stop, top)


def _warning(summary: Summary, total: Words) -> str | None:
    """Tell if the types of the updates are at odds with what they have done."""
    fault = "deletes an edge that is absent, or inserts one that is there"
    if isinstance(summary, Exact):
        sums = np.array([checksum(ids, SALT).sum() for ids in summary.edges()], np.uint64)
        if sums.sum() == total[0]:
            return None
    elif isinstance(summary, Sketches):
        if summary.is_balanced:
            return None
        if (edge := summary.surplus) is not None:
            fault = f"deletes the edge {edge >> 32}-{edge & 0xFFFFFFFF}, which is absent"
    return f"the stream {fault}. Each update toggles its edge, so this answer may be wrong"


def _report(
    summary: Summary, labels: Labels, names: Any, updates: int, top: int
) -> StreamComponents:
    sizes = np.bincount(labels)
    return StreamComponents(
        components=len(sizes),
        singletons=int((sizes == 1).sum()),
        method=method_of(summary),
        largest=[
            Component(size=len(members), members=names[members].tolist())
            for members in largest(labels, sizes, top)
        ],
        vertices=len(labels),
        updates=updates,
    )
