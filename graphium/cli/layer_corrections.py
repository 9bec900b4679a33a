"""Commands that name a layer's records by their keys, or its orphans by their ids."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option, Typer

from graphium.cli.options import Graph, Json
from graphium.cli.output import many, print_json, say
from graphium.client import Client
from graphium.errors import InvalidInput
from graphium.models.layers import Written
from graphium.models.versions import CURRENT

commands = Typer()

Layer = Annotated[str, Argument(metavar="LAYER")]
OnVersion = Annotated[str, Option("--version", help="The version whose segment ids are meant.")]
Orphan = Annotated[str | None, Argument(help="Its id, as `graphium layer orphans` lists it.")]


class Direction(StrEnum):
    TOW = "tow"
    BKW = "bkw"
    BOTH = "both"


@commands.command()
def erase(
    graph: Graph,
    layer: Layer,
    values: Annotated[list[str], Argument(metavar="VALUE...", help="The records' keys.")],
    key: Annotated[str, Option(metavar="COLUMN", help="The field that is the key.")],
    version: OnVersion = CURRENT,
    json: Json = False,
) -> None:
    """Erase records by their keys, wherever they lie."""
    with Client() as client:
        written = client.erase_records(graph, layer, key, values, version)
    _tell(graph, written, f"Erased {many(written.erased or 0, 'record')} from {layer}.", json)


@commands.command()
def place(
    graph: Graph,
    layer: Layer,
    orphan: Orphan = None,
    candidate: Annotated[int | None, Option(help="Its candidate with this number.")] = None,
    segment: Annotated[int | None, Option(metavar="ID", help="Or this segment.")] = None,
    direction: Annotated[Direction | None, Option(case_sensitive=False)] = None,
    start: Annotated[float | None, Option(help="A share of the segment. By default 0.")] = None,
    end: Annotated[float | None, Option(help="By default 1.")] = None,
    to_segment: Annotated[int | None, Option(metavar="ID", help="For a turn.")] = None,
    version: OnVersion = CURRENT,
    json: Json = False,
) -> None:
    """Put an orphan on a candidate or a segment. Without an id, look for the roads of all."""
    given = {"segmentId": segment, "startShare": start, "endShare": end, "toSegmentId": to_segment}
    stretch: dict[str, object] = {name: value for name, value in given.items() if value is not None}
    if direction:
        stretch["directionTow"] = {Direction.TOW: True, Direction.BKW: False}.get(direction)
    if orphan is None and (stretch or candidate is not None):
        raise InvalidInput("name the orphan by its id")
    with Client() as client:
        if orphan is None:
            written = client.place_orphans(graph, layer, version)
        else:
            at = [stretch] if stretch else []
            written = client.place_orphan(graph, layer, orphan, at, version, candidate=candidate)
    placed = many((written.erased or 0) - (written.unplaced or 0), "orphan")
    left = f", but found no road for {written.unplaced:,}" if written.unplaced else ""
    _tell(graph, written, f"Placed {placed} on {graph}@{written.version}{left}.", json)


@commands.command()
def drop(
    graph: Graph,
    layer: Layer,
    orphan: Orphan = None,
    all_: Annotated[bool, Option("--all", help="Drop all orphans of the version.")] = False,
    version: OnVersion = CURRENT,
    json: Json = False,
) -> None:
    """Erase an orphan for good, also from the versions on which it has a place."""
    if all_ == (orphan is not None):
        raise InvalidInput("name either an orphan by its id, or --all")
    with Client() as client:
        if orphan is None:
            written = client.drop_orphans(graph, layer, version)
        else:
            written = client.drop_orphan(graph, layer, orphan, version)
    _tell(graph, written, f"Dropped {many(written.erased or 0, 'orphan')} from {layer}.", json)


def _tell(graph: str, written: Written, sentence: str, json: bool) -> None:
    if json:
        return print_json(written)
    say(sentence)
    if written.waits_for_repair:
        say(f"No satellite gets this until the graph is repaired. See: graphium status {graph}")
    return None
