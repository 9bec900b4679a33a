"""`graphium history --mode`: the streets that were cut off, from the central or from OSM files."""

from collections.abc import Iterator
from pathlib import Path
from time import time_ns
from typing import NamedTuple

from graphium.analysis.components.report import CutOffStreet
from graphium.cli.history_display import LinePrinter
from graphium.cli.output import progress_bar, say, show_table
from graphium.client import Client
from graphium.errors import InvalidInput, TooLarge
from graphium.routing.request import Mode
from graphium.util.times import time_text

_MAX_MAPS = 1_000
_ROWS_SHOWN = 50


class Question(NamedTuple):
    mode: Mode
    tracks: bool
    start: int | None
    end: int | None
    step: int | None


Found = tuple[list[CutOffStreet], list[int]]
"""The streets, and the times that the question steps through."""


def on_the_central(graph: str, version: str | None, asked: Question) -> Found:
    mode, tracks, start, end, step = asked
    with Client() as client:
        streets = client.cut_off_history(
            graph, version, mode=mode, tracks=tracks, start=start, end=end
        )
        if step is None:
            return streets, []
        known = [each.valid_from for each in client.versions(graph)]
    known += (time for each in streets for time in (each.since, each.until) if time is not None)
    return streets, _times(asked, min(known), max(known))


def in_osm_files(sources: list[str], asked: Question) -> Found:
    """The map of each time stands for a version."""
    import pyarrow.compute as pc

    from graphium.analysis.history.cut_offs import State, cut_off_streets
    from graphium.conversion import is_osm, read
    from graphium.net.downloads import local_files
    from graphium.osm.input.history import read_history
    from graphium.routing.live.closures import Closures

    with progress_bar() as progress, local_files(sources, progress) as files:
        if not all(is_osm(file.name) for file in files):
            raise InvalidInput("--mode needs one stored graph, or OSM files")
        if asked.step is None or (asked.start is not None and asked.start == asked.end):
            raise InvalidInput("--mode compares the maps of several times: give a --step")
        history = read_history(files, progress)
        seconds = [pc.min_max(each["since"]).as_py() for each in (history.ways, history.nodes)]
        last = max(each["max"] or 0 for each in seconds)
        times = _times(asked, 1000 * (seconds[0]["min"] or 0), 1000 * last)
        if len(times) > _MAX_MAPS:
            raise TooLarge(f"--mode compares at most {_MAX_MAPS:,} maps: choose a longer step")
        del history

        def each_map() -> Iterator[State]:
            for number, time in enumerate(times):
                progress("comparing maps", number / len(times))
                yield time, read(*files, at=time), Closures()

        return cut_off_streets(each_map(), asked.mode, asked.tracks), times


def show(found: Found, end: int | None, json: bool, plot: Path | None, title: str) -> None:
    """Print an answer for each time, if there are times, and then the streets."""
    streets, times = found
    if times:
        from graphium.analysis.history.cut_offs import answers_at

        answers, lines = list(answers_at(streets, times)), LinePrinter(json, has_windows=False)
        for answer in answers:
            lines.show(answer)
        if plot:
            from graphium.analysis.history import plot as plotting

            drawn = ({"segments": each.pop("cutOff")} | each for each in answers)
            plotting.plot(drawn, title, plot)
    if json:
        for each in () if times else streets:
            print(each.model_dump_json())
    elif len(times) != 1:
        _show_streets(streets, end, bool(times))


def _show_streets(streets: list[CutOffStreet], end: int | None, follows_answers: bool) -> None:
    if follows_answers:
        say()
    longest = sorted(range(len(streets)), key=lambda at: -streets[at].length)[:_ROWS_SHOWN]
    rows = [
        [each.street, round(each.length), _beginning(each), _lasting(each, end), each.cause]
        for each in (streets[at] for at in sorted(longest))
    ]
    show_table(["Street", "Metres>", "From (UTC)", "For", "Cause"], rows, "No street was cut off.")
    if len(streets) > len(rows):
        say(f"And {len(streets) - len(rows):,} shorter ones, which --json lists.")


def _beginning(street: CutOffStreet) -> str:
    return "before " * street.began_earlier + time_text(street.since)


def _lasting(street: CutOffStreet, end: int | None) -> str:
    now, until = time_ns() // 1_000_000, end if street.until is None else street.until
    if until is None:
        return "no end (planned)" if street.since > now else "not over"
    hours, minutes = divmod(-((street.since - until) // 60_000), 60)
    amounts = zip((*divmod(hours, 24), minutes), "dhm", strict=True)
    text = " ".join(f"{amount}{unit}" for amount, unit in amounts if amount) or "0m"
    is_clipped = street.began_earlier or street.until is None
    plan = " (planned)" if street.since > now else " (partly planned)" * (until > now)
    return "more than " * is_clipped + text + plan


def _times(asked: Question, first: int, last: int) -> list[int]:
    from graphium.analysis.history.queries import time_range

    start = first if asked.start is None else asked.start
    return time_range(start, max(start, last) if asked.end is None else asked.end, asked.step or 0)
