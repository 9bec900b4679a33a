"""A sheet of small pictures, one for each pattern."""

from collections.abc import Sequence
from itertools import cycle
from math import ceil
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import shortest_path

from graphium.analysis.mining.report import Found
from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Floats
from graphium.util.atomic import replacing
from graphium.util.extras import needing

with needing("analysis", "Drawing"):
    from matplotlib import color_sequences
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.patches import FancyArrowPatch
    from matplotlib.typing import ColorType

MAX_PATTERNS = 120

_SUFFIXES = (".png", ".svg", ".pdf")
_COLUMNS, _INCHES = 6, 1.6
_INK, _PAPER = "#444444", "#f5f5f5"
_STARTS, _ROUNDS = 12, 80


def check_drawable(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InvalidInput(f"cannot draw {path.name}: its name must end in {', '.join(_SUFFIXES)}")


def draw(patterns: Sequence[Found], path: Path, title: str = "") -> None:
    """Vertices show their labels, unless all are the same. Edges show theirs by colour."""
    check_drawable(path)
    shown = patterns[:MAX_PATTERNS]
    if len(shown) < len(patterns):
        title += f" (the first {len(shown)})"
    vertex_colours = _colours([each.labels for each in shown], "Set3")
    edge_colours = _colours([each.edge_labels or [] for each in shown], "tab10")
    columns, rows = min(max(len(shown), 3), _COLUMNS), max(ceil(len(shown) / _COLUMNS), 1)
    figure = Figure((columns * _INCHES, rows * _INCHES + 0.9), dpi=120, layout="constrained")
    figure.suptitle(title, parse_math=False)
    for number, pattern in enumerate(shown, 1):
        _draw_one(figure.add_subplot(rows, columns, number), pattern, vertex_colours, edge_colours)
    if edge_colours:
        keys = [Line2D([], [], color=hue, lw=3, label=name) for name, hue in edge_colours.items()]
        figure.legend(handles=keys, loc="outside lower center", ncols=columns + 1, frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft)


def _colours(labels: Sequence[Sequence[int | str]], palette: str) -> dict[int | str, ColorType]:
    distinct = sorted({label for own in labels for label in own})
    return dict(zip(distinct, cycle(color_sequences[palette])))


def _draw_one(
    axes: Axes,
    pattern: Found,
    vertex_colours: dict[int | str, ColorType],
    edge_colours: dict[int | str, ColorType],
) -> None:
    places = _layout(len(pattern.labels), pattern.edges)
    for number, edge in enumerate(pattern.edges):
        bend = pattern.edges[:number].count(edge) - (pattern.edges.count(edge) - 1) / 2
        colour = edge_colours[pattern.edge_labels[number]] if pattern.edge_labels else _INK
        one, other = (tuple(places[end]) for end in edge)
        style = f"arc3,rad={0.45 * bend}"
        axes.add_patch(
            FancyArrowPatch(one, other, arrowstyle="-", connectionstyle=style, color=colour, lw=2)
        )
    if len(vertex_colours) == 1:
        axes.scatter(places[:, 0], places[:, 1], 45, _INK, zorder=2)
    else:
        colours = [vertex_colours[label] for label in pattern.labels]
        axes.scatter(places[:, 0], places[:, 1], 200, colours, edgecolors=_INK, zorder=2)
        for (x, y), label in zip(places, pattern.labels, strict=True):
            axes.text(x, y, str(label), ha="center", va="center_baseline", size=8)
    caption = f"{pattern.count:,}" if pattern.count else f"support {pattern.support:,}"
    axes.text(0, -1.3, caption, ha="center", va="top", size=10)
    axes.set(xlim=(-1.3, 1.3), ylim=(-1.75, 1.3), aspect="equal", facecolor=_PAPER)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def _layout(count: int, edges: Sequence[tuple[int, int]]) -> Floats:
    """Place vertices so that their distances are most like those along edges, within -1 to 1."""
    if count == 1:
        return np.zeros((1, 2))
    adjacency = np.zeros((count, count))
    adjacency[tuple(np.transpose(edges))] = 1
    wanted = shortest_path(adjacency, directed=False) ** 0.85  # which bends paths, to use the room
    places = np.random.default_rng(0).normal(size=(_STARTS, count, 2))
    for _ in range(_ROUNDS):  # stress majorisation, from several starts at once
        offsets = places[:, :, None] - places[:, None]
        distances = np.linalg.norm(offsets, axis=-1) + np.eye(count)
        places = (offsets * (wanted / distances)[..., None]).mean(axis=2)
    best = places[((distances - wanted) ** 2).sum(axis=(1, 2)).argmin()]
    points = best @ [1, 1j]
    turned = [points * np.exp(-1j * np.angle(points[one] - points[other])) for one, other in edges]
    flattest = min(turned, key=lambda points: np.ptp(points.imag))
    best = np.column_stack([flattest.real, flattest.imag])
    best -= (best.max(axis=0) + best.min(axis=0)) / 2
    return np.asarray(best / np.abs(best).max())
