"""Graphs as text, in Arabesque's form or as an edge list, and embeddings as a line each."""

import re
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphium.analysis.mining.engine import Sink
from graphium.analysis.mining.graph import Graph, Numbers
from graphium.errors import InvalidInput
from graphium.graph.columnar import strings
from graphium.util.atomic import replacing
from graphium.util.paths import require_readable

_HEADER = re.compile(r"\s*#\s*([0-9]{1,18})\s+([0-9]{1,18})\s*")
_CSV_ROW = re.compile(r'("?[-+]?[0-9]+"? *[,;] *)+("?[-+]?[0-9]+"?)?')
_CSV_HEADER = re.compile(r'(?i)"?(source|src|from)\w*"?[,;\s]+"?(target|dst|to)\w*"?([,;\s].*)?')
_NOT_A_NUMBER = re.compile(r"(?<!\S)(?![-+]?[0-9]{1,18}(?!\S))\S+")


@dataclass
class _Lines:
    header: tuple[int, int] | None = None
    vertices: "array[int]" = field(default_factory=lambda: array("q"))
    """Four numbers each: the line, the id, the label, and how many of `rest` are its own."""
    rest: "array[int]" = field(default_factory=lambda: array("q"))


def read_arabesque(path: Path, edge_labelled: bool = False, multigraph: bool = False) -> Graph:
    """An edge may be listed at one of its ends or at both. Loops are left out."""
    require_readable(path)
    try:
        lines = _lines(path)
        if not lines.header and set(lines.vertices[3::4]) == {int(edge_labelled)}:
            return _graph_of_edge_list(lines, multigraph)
        graph = _graph(lines, edge_labelled, multigraph)
        if not lines.header and not edge_labelled and (other := _other_reading(lines)):
            raise InvalidInput(
                f"it may be {other}. If each line is a vertex, its label and its neighbours, "
                f'put the line "# {len(graph.ids)} {len(graph.ends)}" first'
            )
        return graph
    except InvalidInput as error:
        raise InvalidInput(
            f"cannot read {path.name} as an Arabesque graph or edge list: {error}"
        ) from None


@contextmanager
def writing_embeddings(path: Path, graph: Graph, by_edge: bool = False) -> Iterator[Sink]:
    """Write lines of `a b c`, or of `a-b b-c`, where a labelled edge is `a-b:label`."""
    has_labels = graph.has_edge_labels()

    def words(items: Numbers) -> strings.Texts:
        if not by_edge:
            return strings.numbers(graph.ids[items])
        one, other = graph.ids[graph.ends[items]].T
        parts = [strings.numbers(one), strings.numbers(other, "-")]
        if has_labels:
            labels, places = np.unique(graph.edge_labels[items], return_inverse=True)
            names = [f":{graph.edge_label_name(label)}" for label in labels.tolist()]
            parts.append(pa.array(names, strings.TEXT).take(places))
        return strings.concatenated(*parts)

    def write(block: Numbers) -> None:
        offsets = np.arange(len(block) + 1) * block.shape[1]
        lines = strings.concatenated(strings.joined(offsets, words(block.ravel()), " "), "\n")
        file.write(strings.to_bytes(lines)[1])

    with replacing(path) as draft, draft.open("wb") as file:
        yield write


def _lines(path: Path) -> _Lines:
    lines = _Lines()
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if not lines.vertices and (header := _HEADER.fullmatch(line)):
                lines.header = int(header[1]), int(header[2])
            if not (text := line.partition("#")[0].strip()):
                continue
            if not lines.vertices and _CSV_HEADER.fullmatch(text):
                continue
            if _CSV_ROW.fullmatch(text):
                text = re.sub('[,;"]', " ", text)
            if bad := _NOT_A_NUMBER.search(text):
                raise InvalidInput(
                    f"line {number} has {bad[0][:30]!r}, where only whole numbers of up to 18 "
                    "digits belong, in UTF-8 and with spaces or commas between"
                )
            vertex, *others = map(int, text.split())
            if not others:
                raise InvalidInput(f"line {number} lacks the label of vertex {vertex}")
            lines.vertices.extend((number, vertex, others[0], len(others) - 1))
            lines.rest.extend(others[1:])
    if not lines.vertices and not lines.header:
        raise InvalidInput("it has no vertices")
    return lines


def _graph_of_edge_list(lines: _Lines, multigraph: bool) -> Graph:
    """Each line is two vertices and perhaps a label. In a multigraph, each is a further edge."""
    pairs = np.array(lines.vertices, np.int64).reshape(-1, 4)[:, 1:3]
    ids, ends = np.unique(pairs, return_inverse=True)
    lower, higher = np.sort(ends.reshape(-1, 2)).T
    labels = np.array(lines.rest, np.int64) if lines.rest else np.zeros_like(lower)
    edges = _edges(lower, higher, labels, multigraph)
    return Graph.of(edges[:, :2], np.zeros_like(ids), edges[:, 2])._replace(ids=ids)


def _other_reading(lines: _Lines) -> str | None:
    """Name another common format that fits the lines at least as well as Arabesque's does."""
    _, ids, labels, lengths = np.array(lines.vertices, np.int64).reshape(-1, 4).T
    owners, others = np.repeat(ids, lengths), np.array(lines.rest, np.int64)
    if _is_mutual(owners, others):
        return None
    if _is_mutual(np.append(ids, owners), np.append(labels, others)):
        return "a list of neighbours that lacks the vertices' labels"
    if (lengths == 1).all() and (ids != labels).all():
        return "an edge list with labels, which needs --edge-labelled"
    if not (lengths % 2).any() and _is_mutual(owners[::2], others[::2]):
        return "a graph with edge labels, which needs --edge-labelled"
    return None


def _is_mutual(owners: Numbers, others: Numbers) -> bool:
    """Tell whether there are edges, and each is listed at both of its ends."""
    there, back = np.lexsort([others, owners]), np.lexsort([owners, others])
    is_symmetric = (owners[there] == others[back]) & (others[there] == owners[back])
    return bool(is_symmetric.all() and (owners != others).any())


def _graph(lines: _Lines, edge_labelled: bool, multigraph: bool) -> Graph:
    numbers, ids, labels, lengths = np.array(lines.vertices, np.int64).reshape(-1, 4).T
    for number in numbers[lengths % 2 == 1][:1] if edge_labelled else []:
        raise InvalidInput(f"line {number} lacks an edge label: each neighbour needs one")
    count, order = len(ids), np.argsort(ids, kind="stable")
    if lines.header and lines.header[0] != count:
        raise InvalidInput(f"its header promises {lines.header[0]} vertices, but it has {count}")
    if len(wrong := np.flatnonzero(ids[order] != np.arange(count))):
        raise InvalidInput(
            f"line {numbers[order[wrong[0]]]} has vertex {ids[order[wrong[0]]]}, "
            f"but the ids must be 0 to {count - 1}, each once"
        )
    entries = np.array(lines.rest, np.int64).reshape(-1, 1 + edge_labelled)
    rows, others = np.repeat(np.arange(count), lengths // (1 + edge_labelled)), entries[:, 0]
    if len(wrong := np.flatnonzero((others < 0) | (others >= count))):
        raise InvalidInput(
            f"line {numbers[rows[wrong[0]]]} has the neighbour {others[wrong[0]]}, "
            f"but the last vertex is {count - 1}"
        )
    edge_labels = entries[:, 1] if edge_labelled else np.zeros_like(others)
    edges = _edges(ids[rows], others, edge_labels, multigraph)
    if lines.header and not len(edges) <= lines.header[1] <= len(entries):
        raise InvalidInput(
            f"its header promises {lines.header[1]} edges, but it has {len(edges)}: "
            "say so if it has edge labels or is a multigraph"
        )
    return Graph.of(edges[:, :2], labels[order], edges[:, 2])


def _edges(owners: Numbers, others: Numbers, labels: Numbers, multigraph: bool) -> Numbers:
    """Return rows of the two ends and the label, as many as the end that lists more of them."""
    entries = np.stack([np.minimum(owners, others), np.maximum(owners, others), labels], axis=1)
    order = np.lexsort(entries.T[::-1])
    order = order[owners[order] != others[order]]
    entries, is_upward = entries[order], (owners < others)[order]
    is_first = np.diff(entries, axis=0, prepend=-1).any(axis=1)
    edges, runs = entries[is_first], np.cumsum(is_first) - 1
    if multigraph:
        up, down = (np.bincount(runs[way], minlength=len(edges)) for way in (is_upward, ~is_upward))
        return np.repeat(edges, np.maximum(up, down), axis=0)
    if len(twice := edges[1:][~np.diff(edges[:, :2], axis=0).any(axis=1)]):
        raise InvalidInput(
            f"the edge {twice[0, 0]}-{twice[0, 1]} has two labels: say so if it is a multigraph"
        )
    return np.asarray(edges)
