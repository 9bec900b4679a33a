"""The command that answers a query."""

import sys
from typing import Annotated, Any

import orjson
from typer import Argument, Option, Typer

from graphium.analysis.query.limits import DEFAULT, MAX_DEPTH, MAX_QUERY_LENGTH, Limits
from graphium.cli.output import progress_bar
from graphium.cli.sources import source_files, stored_version
from graphium.client import Client
from graphium.errors import InvalidInput

commands = Typer()
_FILES = "For files"


@commands.command(rich_help_panel="Analysis")
def query(
    source: Annotated[
        str, Argument(metavar="SOURCE", help="RDF or roads: a file, a URL or GRAPH@VERSION.")
    ],
    text: Annotated[str, Argument(metavar="QUERY", help="Its text, or - for standard input.")],
    graphql: Annotated[
        bool, Option("--graphql", help="It is standard GraphQL, for roads only.")
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Shard RDF over Dask.", rich_help_panel=_FILES)
    ] = None,
    depth: Annotated[
        int, Option(min=1, max=MAX_DEPTH, help="The most levels.", rich_help_panel=_FILES)
    ] = DEFAULT.depth,
    megabytes: Annotated[
        float, Option(min=0, help="The largest answer.", rich_help_panel=_FILES)
    ] = DEFAULT.megabytes,
    seconds: Annotated[
        float, Option(min=0, help="The longest time, after loading.", rich_help_panel=_FILES)
    ] = DEFAULT.seconds,
    json: Annotated[bool, Option("--json", hidden=True)] = True,
) -> None:
    """Walk a graph from one entity, and print what is found as JSON.

    For example: { me(_xid_: m.06pj8) { type.object.name.en film.director.film { _xid_ } } }
    """
    text = sys.stdin.read(MAX_QUERY_LENGTH + 1) if text == "-" else text
    text = text.encode(errors="replace").decode("utf-8-sig")
    if not graphql and "id_" not in text.replace(" ", ""):
        raise InvalidInput(
            "a query begins like { me(_xid_: ID) {. If it is GraphQL, give --graphql"
        )
    limits = Limits(depth, megabytes, seconds)
    if stored := stored_version(source):
        if scheduler or limits != DEFAULT:
            raise InvalidInput("a server has its own limits and scheduler: leave those options out")
        with Client() as client:
            answer = (client.graphql if graphql else client.query)(stored[0], text, stored[1])
    elif graphql and scheduler:
        raise InvalidInput("--graphql is for roads and --scheduler for RDF: give only one")
    elif graphql:
        answer = _graphql(source, text, limits)
    else:
        answer = _ask(source, text, limits, scheduler)
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    sys.stdout.buffer.write(orjson.dumps({"data": answer} if graphql else answer, option=options))


def _ask(source: str, text: str, limits: Limits, scheduler: str | None) -> Any:
    from graphium.analysis.query.dialect import ask, parse
    from graphium.analysis.query.files import opened

    parse(text, limits)  # find a mistake before a long load
    with (
        progress_bar() as progress,
        source_files([source], progress) as files,
        opened(*files, scheduler=scheduler, progress=progress) as graph,
    ):
        return ask(graph, text, limits)


def _graphql(source: str, text: str, limits: Limits) -> Any:
    from graphium.analysis.query.files import read_roads
    from graphium.analysis.query.graphql import execute

    with progress_bar() as progress, source_files([source], progress) as files:
        body, refusal = execute(read_roads(files, progress), files[0].name, text, limits=limits)
    if refusal:
        raise refusal
    return body["data"]
