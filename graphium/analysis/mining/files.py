"""Graphs as text, in Arabesque's form or as an edge list, and embeddings as a line each."""

import io
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphium.analysis.edge_lists import HEAD_BYTES, Reading, opened
from graphium.analysis.mining.engine import Sink
from graphium.analysis.mining.graph import Graph, Numbers
from graphium.analysis.undirected import read_rows
from graphium.errors import InvalidInput
from graphium.formats.user_tables.encodings import decoded
from graphium.graph.columnar import strings
from graphium.util.atomic import replacing
from graphium.util.paths import require_readable

_HEADER = re.compile(r"\s*#\s*([0-9]{1,18})\s+([0-9]{1,18})\s*")
_NOT_A_NUMBER = re.compile(r"(?<!\S)(?![-+]?[0-9]{1,18}(?!\S))\S+")


@dataclass
class _Lines:
    header: tuple[int, int] | None = None
    vertices: "array[int]" = field(default_factory=lambda: array("q"))
    """Four numbers each: the line, the id, the label, and how many of `rest` are its own."""
    rest: "array[int]" = field(default_factory=lambda: array("q"))


def read_graph(path: Path, reading: Reading, edge_labelled: bool, multigraph: bool) -> Graph:
    """Read either form. Loops are left out."""
    require_readable(path)
    with opened(path) as file:
        encoding, texts = decoded(file, reading.encoding, HEAD_BYTES)
        head = next(texts, "").removeprefix("\ufeff").splitlines()
        is_all = not next(texts, "")
        file.seek(0)
        is_told = reading.header or reading.has_header is not None
        if not (is_told or _is_edge_list(head, is_all, edge_labelled)):
            with io.TextIOWrapper(file, encoding, errors="replace") as text:
                return _arabesque(_lines(text), edge_labelled, multigraph)
        rows = read_rows(file, reading, edge_labelled)
        exists, kept = rows.after(len(rows.ops))
        lower, higher = (np.cumsum(exists) - 1)[rows.ends[kept]].T
        edges = _edges(lower, higher, rows.labels[kept].astype(np.int64), multigraph)
    ids = np.asarray(rows.names.filter(exists))
    graph = Graph.of(edges[:, :2], np.zeros(len(ids), np.int64), edges[:, 2])
    return graph._replace(ids=ids.astype(str) if ids.dtype == object else np.array(ids))


def _is_edge_list(lines: list[str], is_all: bool, edge_labelled: bool) -> bool:
    """Arabesque's form has only whole numbers, and begins no two lines with the same."""
    above = takewhile(lambda line: not line.partition("#")[0].strip(), lines)
    rows = [cells for line in lines if (cells := line.partition("#")[0].split())]
    rows = rows if is_all else rows[:-1]
    if not rows or any(map(_HEADER.fullmatch, above)):
        return False
    if _NOT_A_NUMBER.search(" ".join(rows[0])):
        return True
    widths, firsts = {len(row) for row in rows if row[0][0] != "%"}, {row[0] for row in rows}
    thirds = [int(cell) for row in rows for cell in row[2:3] if cell.isdecimal()]
    has_no_neighbours = is_all and not edge_labelled and min(thirds, default=0) > len(rows)
    cannot_be_vertices = has_no_neighbours or len(firsts) < len(rows)
    return widths == {2 + edge_labelled} or (len(widths) == 1 and cannot_be_vertices)


def _arabesque(lines: _Lines, edge_labelled: bool, multigraph: bool) -> Graph:
    """An edge may be listed at one of its ends or at both."""
    graph = _graph(lines, edge_labelled, multigraph)
    if not lines.header and not edge_labelled and (other := _other_reading(lines)):
        raise InvalidInput(
            f"it may be {other}. If each line is a vertex, its label and its neighbours, "
            f'put the line "# {len(graph.ids)} {len(graph.ends)}" first'
        )
    return graph


@contextmanager
def writing_embeddings(path: Path, graph: Graph, by_edge: bool = False) -> Iterator[Sink]:
    """Write lines of `a b c`, or of `a-b b-c`, where a labelled edge is `a-b:label`."""
    has_labels, names = graph.has_edge_labels(), pa.array(graph.ids).cast(strings.TEXT)

    def words(items: Numbers) -> strings.Texts:
        if not by_edge:
            return names.take(items)
        one, other = graph.ends[items].T
        parts = [names.take(one), "-", names.take(other)]
        if has_labels:
            labels, places = np.unique(graph.edge_labels[items], return_inverse=True)
            tails = [f":{graph.edge_label_name(label)}" for label in labels.tolist()]
            parts.append(pa.array(tails, strings.TEXT).take(places))
        return strings.concatenated(*parts)

    def write(block: Numbers) -> None:
        offsets = np.arange(len(block) + 1) * block.shape[1]
        lines = strings.concatenated(strings.joined(offsets, words(block.ravel()), " "), "\n")
        file.write(strings.to_bytes(lines)[1])

    with replacing(path) as draft, draft.open("wb") as file:
        yield write


def _lines(file: Iterable[str]) -> _Lines:
    lines = _Lines()
    for number, line in enumerate(file, 1):
        line = line.removeprefix("\ufeff")
        if not lines.vertices and (header := _HEADER.fullmatch(line)):
            lines.header = int(header[1]), int(header[2])
        if not (text := line.partition("#")[0].strip()):
            continue
        if bad := _NOT_A_NUMBER.search(text):
            raise InvalidInput(
                f"line {number} has {bad[0][:30]!r}, where only whole numbers of up to 18 "
                "digits belong, with spaces between"
            )
        vertex, *others = map(int, text.split())
        if not others:
            raise InvalidInput(f"line {number} lacks the label of vertex {vertex}")
        lines.vertices.extend((number, vertex, others[0], len(others) - 1))
        lines.rest.extend(others[1:])
    if not lines.vertices and not lines.header:
        raise InvalidInput("it has no vertices")
    return lines


def _other_reading(lines: _Lines) -> str | None:
    """Name another common format that fits the lines at least as well as Arabesque's does."""
    _, ids, labels, lengths = np.array(lines.vertices, np.int64).reshape(-1, 4).T
    owners, others = np.repeat(ids, lengths), np.array(lines.rest, np.int64)
    if _is_mutual(owners, others):
        return None
    if _is_mutual(np.append(ids, owners), np.append(labels, others)):
        return "a list of neighbours that lacks the vertices' labels"
    if (lengths == 1).all() and (ids != labels).all():
        return "an edge list with labels or times, which needs --edge-labelled or --header"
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
            f"but the ids must be 0 to {count - 1}, each once. For an edge list, give --header"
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
