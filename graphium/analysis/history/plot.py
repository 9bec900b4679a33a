"""Drawing answers: a panel for each number, and in it a line for each window."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from graphium.analysis.history.analysers import Answer
from graphium.errors import InvalidInput
from graphium.util.atomic import replacing
from graphium.util.extras import needing
from graphium.util.times import duration_text, to_datetime

with needing("analysis", "A plot"):
    from matplotlib import dates, rc_context
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FORMATS = (".png", ".svg", ".pdf")
_NOT_DRAWN = ("time", "windowsize", "viewTime", "concatTime")
_MAX_PANELS, _MAX_LINES = 12, 10
_MAX_MARKED = 60
_NO_WINDOW = "no window"
_STYLE = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "axes.formatter.useoffset": False,
    "grid.alpha": 0.3,
    "legend.frameon": False,
    "legend.fontsize": "small",
    "lines.linewidth": 1.3,
    "svg.fonttype": "none",
}

Lines = dict[str, dict[int, float]]
"""By label, the value at each time."""


def check_target(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InvalidInput(f"cannot write {path.name}: a plot must end in {', '.join(_FORMATS)}")
    if not path.parent.is_dir():
        raise InvalidInput(f"cannot write {path}: there is no folder {path.parent}")


def plot(answers: Iterable[Answer], title: str, path: Path) -> None:
    """Replace the file, whole or not at all."""
    numbers, breakdowns = _panels(answers)
    panels = list((numbers | breakdowns).items())[:_MAX_PANELS]
    if not panels:
        raise InvalidInput("there is nothing to plot: no answer has a number")
    columns = 1 if len(panels) <= 3 else 2
    rows = -(-len(panels) // columns)
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((4 + 5 * columns, 0.8 + 2.5 * rows), dpi=110, layout="constrained")
        figure.suptitle(title)
        for number, (name, lines) in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, number, title=name)
            _draw(axes, lines)
            names_windows = number == min(columns, len(numbers)) and list(lines) != [_NO_WINDOW]
            if names_windows or name in breakdowns:
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        with replacing(path) as draft:
            figure.savefig(draft, format=path.suffix[1:].lower())


def _panels(answers: Iterable[Answer]) -> tuple[dict[str, Lines], dict[str, Lines]]:
    """Return the panels of numbers, and those of dicts of numbers, with their largest lines."""
    numbers: dict[str, Lines] = defaultdict(lambda: defaultdict(dict))
    breakdowns: dict[str, Lines] = defaultdict(lambda: defaultdict(dict))
    times = set()
    for answer in answers:
        time, size = answer["time"], answer["windowsize"]
        window = _NO_WINDOW if size is None else f"window {duration_text(size)}"
        times.add(time)
        for name, value in answer.items():
            if isinstance(value, int | float) and name not in _NOT_DRAWN:
                numbers[name][window][time] = value
            for part, amount in value.items() if isinstance(value, dict) else ():
                if isinstance(amount, int | float):
                    breakdowns[name if size is None else f"{name}, {window}"][part][time] = amount
    for name, lines in breakdowns.items():
        largest = sorted(lines.items(), key=lambda line: -max(line[1].values()))[:_MAX_LINES]
        breakdowns[name] = {part: dict.fromkeys(sorted(times), 0.0) | at for part, at in largest}
    return numbers, breakdowns


def _draw(axes: Axes, lines: Lines) -> None:
    """Earlier lines lie on top, and the axis starts at zero unless a value is below."""
    for number, (label, values) in enumerate(lines.items()):
        times = dates.date2num([to_datetime(time) for time in values])  # type: ignore[no-untyped-call]
        marker = "." if len(values) <= _MAX_MARKED else None
        axes.plot(times, [*values.values()], label=label, marker=marker, zorder=99 - number)
    if all(min(values.values()) >= 0 for values in lines.values()):
        axes.set_ylim(0, 1.05 * max(max(values.values()) for values in lines.values()) or 1)
    locator = dates.AutoDateLocator()  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
