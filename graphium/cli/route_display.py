"""Routes, tables of travel times and nearest roads, for people and for spreadsheets."""

import csv
import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from graphium.cli.output import many, out, plain, say, show_table, table
from graphium.cli.travelling import size_text
from graphium.routing.replies import NearbyRoad, Route, TravelTable
from graphium.routing.request import Mode
from graphium.util.atomic import replacing

_SAFE_NUMBER = re.compile(r"[1-9][0-9]{0,10}")
"""A spreadsheet shows and saves these as they are written."""


def show_route(found: Route, title: str, mode: Mode) -> None:
    say(
        f"{title} for the mode {mode}: {_kilometres(found.length)} in {_clock(found.duration)}, "
        f"over {many(len(found.segments), 'segment')}."
    )
    if size := size_text(found.vehicle, mode):
        say(size)
    if found.last_resort:
        say("As a last resort, it passes through roads that are not for through traffic.")
    rows = [
        [number, f"{stop.lon},{stop.lat}", f"{stop.distance:.1f} m"]
        for number, stop in enumerate(found.waypoints, 1)
    ]
    out.print(table(["Point>", "On the road at", "Moved by>"], rows))
    if found.steps:
        steps = [
            [step.instruction]
            + ([] if step.type == "arrive" else [f"{step.length:,.0f} m", _clock(step.duration)])
            for step in found.steps
        ]
        say()
        out.print(table(["Step", "Then go>", "For>"], steps))


def show_nearest(roads: list[NearbyRoad]) -> None:
    rows = [
        [str(road.segment_id), road.name, f"{road.lon},{road.lat}", f"{road.distance:.1f} m"]
        for road in roads
    ]
    show_table(["Segment", "Name", "On the road at", "Away>"], rows, "No road is near.")


def show_travel_table(found: TravelTable, starts: list[str], ends: list[str]) -> None:
    """Print a line for each pair. Rich's tables would take minutes for the most that we allow."""
    starts, ends = _padded(["From", *starts]), _padded(["To", *ends])
    print(f"{starts[0]}  {ends[0]}  {'Time':>8}  {'Length':>12}")
    for start, end, seconds, metres in _pairs(found, starts[1:], ends[1:]):
        if seconds is None or metres is None:
            print(f"{start}  {end}  no route")
        else:
            print(f"{start}  {end}  {_clock(seconds):>8}  {_kilometres(metres):>12}")


def save_table(found: TravelTable, starts: list[str], ends: list[str], path: Path) -> None:
    """Write a row for each pair. Whole numbers need no decimal mark, so they suit any locale."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["from", "to", "seconds", "metres"])
        writer.writerows(
            (start, end, seconds, None if metres is None else round(metres))
            for start, end, seconds, metres in _pairs(found, _as_text(starts), _as_text(ends))
        )
    missing = sum(row.count(None) for row in found.durations)
    without = f", {missing:,} of them without a route" if missing else ""
    say(f"Wrote {many(len(starts) * len(ends), 'pair')} to {path}{without}.")


def _pairs(
    found: TravelTable, starts: list[str], ends: list[str]
) -> Iterator[tuple[str, str, int | None, float | None]]:
    for start, durations, lengths in zip(starts, found.durations, found.lengths, strict=True):
        for end, seconds, metres in zip(ends, durations, lengths, strict=True):
            yield start, end, seconds, metres


def _as_text(names: list[str]) -> list[str]:
    """Mark each name that a spreadsheet would run as a formula or change as a number."""
    import pyarrow as pa

    from graphium.formats.user_tables.cells import with_text_marks

    return [
        name if _SAFE_NUMBER.fullmatch(name) else with_text_marks(pa.array([name]))[0].as_py()
        for name in names
    ]


def _padded(names: list[str]) -> list[str]:
    names = [plain(name).replace("\n", " ") for name in names]
    width = min(max(map(cell_len, names)), 60)
    return [name if cell_len(name) > width else set_cell_size(name, width) for name in names]


def _kilometres(metres: float) -> str:
    return f"{metres / 1000:,.3f} km"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
