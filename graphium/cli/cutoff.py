"""The command that tells which streets are cut off."""

import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import orjson
from typer import Argument, Option, Typer

from graphium.analysis.components.report import CutOffSummary, Fate
from graphium.cli.options import Source, Tracks, Traveller, words
from graphium.cli.output import many, out, progress_bar, say, table, warn
from graphium.cli.sources import source_files, stored_version
from graphium.client import Client
from graphium.errors import InvalidInput, NotFound
from graphium.models.streets import MAX_STREETS, Street, street_label
from graphium.routing.request import Mode, parse_point

commands = Typer()
_STREETS_SHOWN, _CHOICES_SHOWN = 20, 10
_ID = re.compile(r"(?i)(way/|segment/)?(-?[0-9]+)")
_PLACED = re.compile(r"(.+)@(-?[0-9.]+,-?[0-9.]+)")

_Search = Callable[[str], list[Street]]


@commands.command(rich_help_panel="Analysis")
def cutoff(
    source: Source,
    new: Annotated[
        str | None, Argument(metavar="[NEW]", help="A later version, to compare SOURCE with.")
    ] = None,
    close: Annotated[
        list[str] | None,
        Option(metavar="ROAD", help="What if this were closed? A name, way/ID or a segment's id."),
    ] = None,
    closures: Annotated[bool, Option(help="Whether a stored graph's closures count.")] = True,
    at: Annotated[
        str | None, Option(metavar="TIME", help="When, in local time at each road. Default: now.")
    ] = None,
    mode: Traveller = Mode.CAR,
    tracks: Tracks = True,
    json: Annotated[bool, Option("--json", help="Print GeoJSON.")] = False,
) -> None:
    """Show the streets that closures cut off, or that an update cuts off and joins."""
    if new is not None and (close or at):
        raise InvalidInput("two versions are compared without closures: leave out --close and --at")
    for name in (source, new or ""):
        if re.fullmatch(r"\w[\w-]*", name) and not Path(name).exists():
            raise InvalidInput(f"there is no file {name}. For a stored graph, write {name}@current")
    if new is None and (stored := stored_version(source)):
        graph, version = stored
        with Client() as client:
            ids = _ids(close or [], lambda n: client.search(graph, n, version, limit=MAX_STREETS))
            found = client.cut_off(
                *stored, close=ids, mode=mode, closures=closures, time=at, tracks=tracks
            )
    elif new is not None or close:
        found = _in_files([source] if new is None else [source, new], close or [], mode, tracks)
    else:
        raise InvalidInput("a file has no closures: name roads with --close, or a second version")
    if json:
        sys.stdout.buffer.write(orjson.dumps(found, option=orjson.OPT_APPEND_NEWLINE))
    else:
        _show(found)


def _in_files(sources: list[str], close: list[str], mode: Mode, tracks: bool) -> dict[str, Any]:
    from graphium.analysis.components.cut_off import OpenRoads, cut_off_by_update
    from graphium.conversion import read
    from graphium.graph.streets import find_streets, street_index
    from graphium.routing.live.closures import closing

    with progress_bar() as progress, source_files(sources, progress) as files:
        graph, *later = (read(file, progress=progress) for file in files)
    if later:
        found = cut_off_by_update(graph, later[0], mode, tracks)
    else:
        index = cache(lambda: street_index(graph))
        ids = _ids(close, lambda name: find_streets(graph, index(), name, limit=MAX_STREETS))
        found = OpenRoads(graph, mode, tracks).cut_off(graph, closing(graph, ids))
    return dict(orjson.loads(b"".join(found.geojson())))


def _ids(roads: list[str], search: _Search) -> list[int]:
    return sorted({id_ for road in roads for id_ in _segments(road, search)})


def _segments(road: str, search: _Search) -> Iterator[int]:
    """A name may have commas and spaces, so only ids can be listed in one option."""
    listed = [_ID.fullmatch(word) for word in words([road]) or []]
    if not all(listed):
        street = _street(road.strip(), search)
        warn(f"Closing {_described(street)}.")
        yield from street.segment_ids
        return
    for match in filter(None, listed):
        if len(match[2]) > 20 or abs(int(match[2])) >= 2**63:
            raise InvalidInput(f"cannot close {match[0][:30]}: no id is that large")
        if (match[1] or "").lower() != "way/":
            yield int(match[2])
        elif found := search(match[0]):
            yield from found[0].segment_ids
        else:
            raise NotFound(f"cannot close {match[0]}: the graph has no way with that id")


def _street(text: str, search: _Search) -> Street:
    """A whole name or ref wins over part of one. `NAME@LON,LAT` takes the nearest."""
    from graphium.graph.streets.index import words_of

    name, place = placed.groups() if (placed := _PLACED.fullmatch(text)) else (text, None)
    if not (found := search(name)):
        raise NotFound(f"cannot close {name!r}: no street has such a name")
    wanted = words_of(name)
    found = [s for s in found if wanted in (words_of(s.name or ""), words_of(s.ref or ""))] or found
    if place:
        lon, lat = parse_point(place)
        east = math.cos(math.radians(lat))
        return min(found, key=lambda each: math.hypot((each.lon - lon) * east, each.lat - lat))
    if len(found) == 1:
        return found[0]
    choices = [f'--close "{name}@{s.lon:.5f},{s.lat:.5f}" for {_described(s)}' for s in found]
    if len(choices) > _CHOICES_SHOWN:
        choices[_CHOICES_SHOWN:] = ["or another that `graphium search` lists"]
    raise InvalidInput("\n  ".join([f"{name!r} fits several streets. Choose one:", *choices]))


def _described(street: Street) -> str:
    label = street_label(street.name or street.ref, street.way_ids[0])
    return f"{label} ({street.street_type or 'road'}, {street.kilometres:,.2f} km)"


def _show(found: dict[str, Any]) -> None:
    summary = CutOffSummary.model_validate(found["summary"])
    closed = f"Closed: {many(summary.closed, 'segment')}"
    cut = f"Cut off: {_amount(summary.cut_off, summary.cut_off_length)}"
    if summary.joined is None:
        say(f"{closed} and {many(summary.closed_turns, 'turn')}. {cut}.")
    else:
        say(f"{closed}. {cut}. Joined: {_amount(summary.joined, summary.joined_length or 0)}.")
    lost, shut, joined = groups = [Counter[tuple[str, str]]() for _ in range(3)]
    for road in (feature["properties"] for feature in found["features"]):
        if (status := road["status"]) != Fate.CLOSED or summary.joined is not None:
            metres = {Fate.CLOSED: shut, Fate.JOINED: joined}.get(status, lost)
            metres[street_label(road["name"], road["wayId"]), status] += road["length"]
    if shown := [street for group in groups for street in group.most_common(_STREETS_SHOWN)]:
        rows = ([*street, round(length)] for street, length in shown)
        out.print(table(["Street", "Status", "Metres>"], rows))
    if more := sum(map(len, groups)) - len(shown):
        say(f"And {more:,} more, which --json lists.")


def _amount(segments: int, metres: float) -> str:
    return f"{many(segments, 'segment')}, {metres / 1000:,.2f} km"
