"""Printing: results to standard output, progress to standard error, users' text as text."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from pydantic_core import to_json
from rich import progress as bars
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from graphium.errors import GraphiumError
from graphium.util.progress import Progress
from graphium.util.times import to_datetime

_WIDTH_IN_A_PIPE = 1000

out = Console(
    markup=False,
    highlight=False,
    emoji=False,
    width=None if sys.stdout.isatty() else _WIDTH_IN_A_PIPE,
)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_COLOURS = {
    "ACTIVE": "green",
    "SYNCHRONIZED": "cyan",
    "ACTIVATING": "yellow",
    "PUBLISH": "yellow",
    "PUBLISH_FAILED": "red",
    "DELETED": "dim",
}


def plain(text: str) -> str:
    """Replace what a terminal would take as a command."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


@contextmanager
def exit_on_errors() -> Iterator[None]:
    """End a command with one line and the status 1, unless the error is a bug."""
    try:
        yield
    except GraphiumError as error:
        sys.exit(f"Error: {plain(str(error))}")
    except OSError as error:
        where = f": {os.fsdecode(error.filename)}" if error.filename else ""
        sys.exit(f"Error: {error.strerror or error}{where}")


def say(text: str = "", style: str | None = None) -> None:
    out.print(plain(text), style=style, soft_wrap=True)


def warn(text: str, style: str | None = None) -> None:
    err.print(plain(text), style=style, soft_wrap=True)


def show_table(headers: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str) -> None:
    out.print(table(headers, rows) if rows else if_empty)


def print_json(value: object) -> None:
    print(to_json(value, indent=2, by_alias=True, exclude_none=True).decode())


class _TrimmedTable(Table):
    """Its rows end with their text, however long the last cell of another row is."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        padded = Group(*super().__rich_console__(console, options))  # type: ignore[arg-type]
        for line in Segment.split_lines(console.render(padded, options)):
            text = "".join(segment.text for segment in line)
            yield from Segment.adjust_line_length(line, cell_len(text.rstrip()))
            yield Segment.line()


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """A header that ends in ">" makes a column of numbers."""
    result = _TrimmedTable(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        justify: Literal["left", "right"] = "right" if header.endswith(">") else "left"
        result.add_column(header.removesuffix(">"), justify=justify, overflow="fold")
    for row in rows:
        result.add_row(*map(_cell, row))
    return result


def many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def when(milliseconds: int | None) -> str:
    """Return a time in the local zone, with the offset, so that an option reads it back alike."""
    if milliseconds is None:
        return ""
    return to_datetime(milliseconds).astimezone().isoformat(" ", "seconds")


def tell_encoding(encoding: str | None) -> None:
    if encoding:
        say(f"The file was read as {encoding} (see --encoding).")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show a moving bar on a terminal, and elsewhere a line for each step."""
    columns = bars.SpinnerColumn(), bars.TextColumn("{task.description}", markup=False)
    display = bars.Progress(
        *columns, bars.BarColumn(), bars.TaskProgressColumn(), console=err, transient=True
    )
    shown, task, since = "", None, 0.0

    def progress(step: str, share: float | None) -> None:
        nonlocal shown, task, since
        if not err.is_terminal:
            if step != shown or (share and time.monotonic() > since + 5):
                err.print(plain(step) + (f" {share:.0%}" if step == shown else ""), soft_wrap=True)
                shown, since = step, time.monotonic()
            return
        if task is None or step != shown:
            if task is not None:
                display.remove_task(task)
            shown, task = step, display.add_task(plain(step), total=None)
            display.start()
        if share is not None:
            display.update(task, total=1, completed=share)

    try:
        yield progress
    finally:
        if task is not None:
            display.stop()


def _cell(value: object) -> Text:
    if isinstance(value, Text):
        return value
    text = f"{value:,}" if isinstance(value, int) else "" if value is None else plain(str(value))
    return Text(text, style=_COLOURS.get(text, ""))
