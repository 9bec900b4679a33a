"""graphium mine: the patterns in a graph, and the junctions that look wrong."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option, Typer

from graphium.cli.checks import show_suspects
from graphium.cli.options import Encoding, HasHeader, Header, Json, Scheduler, Source
from graphium.cli.output import out, progress_bar, say, table, warn
from graphium.cli.sources import source_files
from graphium.errors import InvalidInput
from graphium.models.suspects import GAP, PERIMETER, Kind
from graphium.util.atomic import replacing

if TYPE_CHECKING:
    from graphium.analysis.mining.report import Found, Mined

commands = Typer(
    help="Find patterns in a graph, and junctions that look wrong.", no_args_is_help=True
)

_ROWS_SHOWN = 30
_SOURCE = "A file, a URL or GRAPH@VERSION."

Size = Annotated[int, Option(metavar="K", min=1, help="The number of vertices.")]
Labels = Annotated[bool, Option(help="Whether labels tell patterns apart.")]
EdgeLabelled = Annotated[
    bool, Option("--edge-labelled", help="The file has a label after each neighbour.")
]
Multigraph = Annotated[bool, Option("--multigraph", help="The file has parallel edges.")]
Embeddings = Annotated[Path | None, Option(metavar="FILE", help="Write the embeddings here.")]
Draw = Annotated[Path | None, Option(metavar="FILE", help="Draw the patterns: .png, .svg or .pdf.")]
Threads = Annotated[int, Option(metavar="N", min=1, max=256, help="Threads on this machine.")]


@dataclass(frozen=True)
class _Order:
    """What all algorithms are told."""

    source: str
    labels: bool
    edge_labelled: bool
    multigraph: bool
    embeddings: Path | None
    draw: Path | None
    threads: int
    scheduler: str | None


@commands.command("cliques", help="Count the sets of K vertices that are all neighbours.")
@commands.command("motifs", help="Count the connected subgraphs of K vertices, by pattern.")
def subgraphs(
    context: Context,
    source: Source,
    size: Size = 4,
    labels: Labels = True,
    edge_labelled: EdgeLabelled = False,
    multigraph: Multigraph = False,
    header: Header = None,
    has_header: HasHeader = None,
    encoding: Encoding = None,
    embeddings: Embeddings = None,
    draw: Draw = None,
    threads: Threads = 1,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    order = _Order(source, labels, edge_labelled, multigraph, embeddings, draw, threads, scheduler)
    algorithm = str(context.command.name)
    _show(algorithm, _mine(algorithm, order, header, has_header, encoding, size=size), json)


@commands.command("triangles", help="Count the triangles, in all and at each vertex.")
def triangles(
    source: Source,
    labels: Labels = True,
    edge_labelled: EdgeLabelled = False,
    multigraph: Multigraph = False,
    header: Header = None,
    has_header: HasHeader = None,
    encoding: Encoding = None,
    embeddings: Embeddings = None,
    draw: Draw = None,
    threads: Threads = 1,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    order = _Order(source, labels, edge_labelled, multigraph, embeddings, draw, threads, scheduler)
    _show("triangles", _mine("triangles", order, header, has_header, encoding), json)


@commands.command("fsm", help="Find the frequent patterns.")
def fsm(
    source: Source,
    support: Annotated[
        int | None,
        Option(metavar="N", min=1, help="The least. By default a tenth of the vertices."),
    ] = None,
    size: Annotated[
        int | None,
        Option(metavar="K", min=1, help="The most edges. By default 4 on roads, and else any."),
    ] = None,
    labels: Labels = True,
    edge_labelled: EdgeLabelled = False,
    multigraph: Multigraph = False,
    header: Header = None,
    has_header: HasHeader = None,
    encoding: Encoding = None,
    embeddings: Embeddings = None,
    draw: Draw = None,
    threads: Threads = 1,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    order = _Order(source, labels, edge_labelled, multigraph, embeddings, draw, threads, scheduler)
    _show(
        "fsm", _mine("fsm", order, header, has_header, encoding, support=support, size=size), json
    )


@commands.command()
def run(
    files: Annotated[list[Path], Argument(metavar="YAML...", help="The later ones win.")],
    draw: Draw = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Run what Arabesque's configuration files describe."""
    from graphium.analysis.mining.configuration import read_configuration

    job = read_configuration(files)
    for key in job.unknown_keys:
        warn(f"Warning: the key {key} is unknown, and has no effect.")
    folder = Path(job.output_path)
    if job.output_active:
        folder.mkdir(parents=True, exist_ok=True)
    order = _Order(
        *(job.input_graph_path, True, job.edge_labelled, job.multigraph),
        *(folder / "embeddings.txt" if job.output_active else None, draw, job.threads, scheduler),
    )
    found = _mine(job.algorithm, order, **job.arguments)
    if job.output_active:
        with replacing(folder / "patterns.json") as draft:
            draft.write_text(f"{found.to_json()}\n", encoding="utf-8")
    _show(job.algorithm, found, json)


@commands.command()
def suspects(
    source: Source,
    perimeter: Annotated[
        float, Option(metavar="METRES", min=0, help="The most for a tiny triangle.")
    ] = PERIMETER,
    gap: Annotated[
        float, Option(metavar="METRES", min=0, help="The most between doubled roads.")
    ] = GAP,
    json: Annotated[bool, Option("--json", help="Print GeoJSON.")] = False,
) -> None:
    """List tiny triangles, doubled roads, and motorways that meet a path."""
    import orjson

    from graphium.conversion import read
    from graphium.graph.suspects import suspects

    with progress_bar() as progress, source_files([source], progress) as files:
        found = suspects(read(*files, progress=progress), perimeter, gap)
    if json:
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "Point", "coordinates": [each.lon, each.lat]},
                "properties": each.model_dump(exclude={"lon", "lat"}),
            }
            for each in found
        ]
        collection = {"type": "FeatureCollection", "name": "suspects", "features": features}
        print(orjson.dumps(collection).decode())
        return
    counts = Counter(suspect.kind for suspect in found)
    say(f"Suspects: {', '.join(f'{counts[kind]:,} {kind}' for kind in Kind)}.")
    show_suspects(found[:_ROWS_SHOWN], len(found), "which --json lists")


@commands.command()
def compare(
    old: Annotated[str, Argument(metavar="OLD", help=_SOURCE)],
    new: Annotated[str, Argument(metavar="NEW", help=_SOURCE)],
    size: Size = 3,
    threads: Threads = 1,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Compare the motifs and the suspects of two road graphs."""
    from graphium.analysis.mining import quality
    from graphium.conversion import read

    with progress_bar() as progress, source_files([old, new], progress) as files:
        before, after = (read(file, progress=progress) for file in files)
        found = quality.compare(
            before, after, size, threads=threads, scheduler=scheduler, progress=progress
        )
    if json:
        print(found.to_json())
        return
    totals = {f"motifs of size {size}": found.total, **found.suspects}
    headers = ["Old>", "New>", "Change>"]
    _show_rows([*headers, "What"], [[*_change(n.old, n.new), what] for what, n in totals.items()])
    say()
    changed = [each for each in found.patterns if each.old != each.new]
    rows = [[*_change(each.old or 0, each.new or 0), _edges(each)] for each in changed]
    _show_rows([*headers, "Edges"], rows)


def _mine(
    algorithm: str,
    order: _Order,
    header: Header = None,
    has_header: HasHeader = None,
    encoding: Encoding = None,
    **arguments: Any,
) -> "Mined":
    from graphium.analysis import mining
    from graphium.analysis.mining.files import writing_embeddings

    _check_outputs(order)
    with progress_bar() as progress, ExitStack() as stack:
        (file,) = stack.enter_context(source_files([order.source], progress))
        graph = mining.read(
            file,
            edge_labelled=order.edge_labelled,
            multigraph=order.multigraph,
            header=header,
            has_header=has_header,
            encoding=encoding,
            progress=progress,
        )
        if by_edge := algorithm == "fsm":
            arguments["support"] = arguments["support"] or max(len(graph.ids) // 10, 1)
            arguments["size"] = arguments["size"] or (4 if graph.has_classes else None)
        graph = graph if order.labels else graph.unlabelled()
        if order.embeddings:
            writing = writing_embeddings(order.embeddings, graph, by_edge)
            arguments["embeddings"] = stack.enter_context(writing)
        found: Mined = getattr(mining, algorithm)(
            graph, **arguments, threads=order.threads, scheduler=order.scheduler, progress=progress
        )
    if order.draw:
        from graphium.analysis.mining.drawing import draw

        draw(found.patterns, order.draw, _headline(algorithm, found))
    return found


def _check_outputs(order: _Order) -> None:
    """Refuse now what would fail after a long run."""
    for path in filter(None, (order.embeddings, order.draw)):
        if path.is_dir() or not path.parent.is_dir():
            raise InvalidInput(f"cannot write {path}: name a file in a folder that exists")
        if path.resolve() == Path(order.source).resolve():
            raise InvalidInput(f"{path.name} is also the input: choose another name for the output")
    if order.draw:
        from graphium.analysis.mining.drawing import check_drawable

        check_drawable(order.draw)


def _headline(algorithm: str, found: "Mined") -> str:
    if algorithm == "fsm":
        edges = f" and a size of at most {found.size}" if found.size else ""
        return f"Patterns with a support of at least {found.support:,}{edges}: {found.total:,}"
    what = "Triangles" if algorithm == "triangles" else f"{algorithm.title()} of size {found.size}"
    return f"{what}: {found.total:,}. Patterns: {len(found.patterns):,}"


def _show(algorithm: str, found: "Mined", json: bool) -> None:
    if json:
        print(found.to_json())
        return
    say(f"{_headline(algorithm, found)}.")
    headers = ["Support>" if algorithm == "fsm" else "Count>", "Edges", "Labels"]
    rows = [
        [each.count or each.support, _edges(each), " ".join(map(str, each.labels))]
        for each in found.patterns
    ]
    columns = 3 if any(any(each.labels) for each in found.patterns) else 2
    _show_rows(headers[:columns], [row[:columns] for row in rows])
    if busiest := Counter(found.per_vertex).most_common(5):
        say(f"Most at the vertices {', '.join(f'{id} ({count:,})' for id, count in busiest)}.")


def _show_rows(headers: list[str], rows: list[list[Any]]) -> None:
    if rows:
        out.print(table(headers, rows[:_ROWS_SHOWN]))
    if len(rows) > _ROWS_SHOWN:
        say(f"And {len(rows) - _ROWS_SHOWN:,} more, which --json lists.")


def _edges(pattern: "Found") -> str:
    words = [f"{one}-{other}" for one, other in pattern.edges]
    if pattern.edge_labels:
        words = [f"{word}:{label}" for word, label in zip(words, pattern.edge_labels, strict=True)]
    return " ".join(words)


def _change(old: int, new: int) -> tuple[int, int, str]:
    return old, new, f"{new - old:+,}"
