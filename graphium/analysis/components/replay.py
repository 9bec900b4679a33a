"""The components of a stream, at its end and on the way there."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from graphium.analysis.cluster import connected
from graphium.analysis.components.exact import BitMatrix, EdgeList
from graphium.analysis.components.labels import largest
from graphium.analysis.components.report import Component, Method, SketchOptions, StreamComponents
from graphium.analysis.components.sketches import Sketches
from graphium.analysis.components.spread import Spread
from graphium.analysis.components.streams import Pairs, Stream, open_stream
from graphium.analysis.components.summary import Summary
from graphium.errors import InvalidInput
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent

Feed = Callable[[Iterable[Pairs]], Summary]
"""Takes more updates, and returns the summary of all so far."""


def replay(
    path: Location,
    *,
    after: Iterable[int] = (),
    top: int = 10,
    method: Method | None = None,
    options: SketchOptions | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Iterator[StreamComponents]:
    """Yield the components after some numbers of updates, and at the end of the stream."""
    with open_stream(Path(path)) as stream:
        stops = sorted({*after, stream.updates})
        if stops[0] < 0 or stops[-1] > stream.updates:
            raise InvalidInput(f"a query must come after 0 to {stream.updates} updates")
        make = cheapest(stream.vertices, stream.updates, method, options)
        with feeding(make, scheduler) as feed:
            for stop in stops:
                yield _report(stream, feed(_watched(stream, stop, progress)), top)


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


def _fed(summary: Summary, blocks: Iterable[Pairs]) -> Summary:
    for pairs in blocks:
        summary.toggle(pairs)
    return summary


def _watched(stream: Stream, stop: int, progress: Progress) -> Iterator[Pairs]:
    for pairs in stream.until(stop):
        progress("reading updates", stream.position / stream.updates)
        yield pairs


def _report(stream: Stream, summary: Summary, top: int) -> StreamComponents:
    labels, edges = summary.labels(), summary.count_edges()
    sizes, balance = np.bincount(labels), stream.position - 2 * stream.deletions
    warning = (
        f"insertions less deletions make {balance}, but the graph has {edges} edges. A loop is "
        "ignored, and any other update toggles its edge: inserting it twice removes it"
    )
    return StreamComponents(
        components=len(sizes),
        singletons=int((sizes == 1).sum()),
        method=method_of(summary),
        largest=[
            Component(size=len(members), members=members.tolist())
            for members in largest(labels, sizes, top)
        ],
        vertices=stream.vertices,
        updates=stream.position,
        warning=None if edges in (None, balance) else warning,
    )
