"""Files as a source for queries."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from graphium.analysis.cluster import connected
from graphium.analysis.query.engine import PostingSource
from graphium.analysis.query.postings import Postings
from graphium.analysis.query.roads import RoadSource
from graphium.conversion import open_graph
from graphium.errors import InvalidInput
from graphium.graph.columnar.batches import rechunked
from graphium.rdf import is_rdf
from graphium.rdf.loading import load
from graphium.store.unpacked import Unpacked, copy_writer
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent


@contextmanager
def opened(
    *paths: Location, scheduler: str | None = None, progress: Progress = silent
) -> Iterator[PostingSource]:
    """Load RDF or roads for any number of queries. With a scheduler, RDF goes to its workers."""
    files = [Path(path) for path in paths]
    if not all(is_rdf(file.name) for file in files):
        if scheduler:
            raise InvalidInput("only RDF is sharded: convert roads to a .nt file first")
        yield read_roads(files, progress)
    elif scheduler:
        with connected(scheduler) as client:
            from graphium.analysis.query.shards import Sharded

            yield Sharded.load(client, files, progress)
    else:
        yield Postings(load(files, progress))


def read_roads(paths: Sequence[Location], progress: Progress = silent) -> RoadSource:
    """The graph stays mapped after its temporary copy is deleted."""
    with TemporaryDirectory(prefix="graphium-") as folder:
        copy = Path(folder, "roads.arrow")
        with open_graph(paths, progress=progress) as graph, copy_writer(copy) as add:
            for batch in rechunked(graph.batches):
                add(batch)
        return RoadSource(Unpacked(copy))
