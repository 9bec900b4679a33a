"""What can be asked of a view. Every answer has a `total`, which is 0 for an empty one.

A view may be in parts on several machines. The functions that are given to its `each` and `summed`
work on one part.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.analysis.history.graph import View
from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.strings import TEXT

Answer = dict[str, Any]
Analyser = Callable[[View], Mapping[str, Any]]

TOP = 10
DAMPING = 0.85
_TOLERANCE = 1e-9
_PLACES = 7
_ONE = 2.0**60
"""Ranks pass along arcs as whole numbers, whose sum is the same in any order."""


def components(view: View) -> Answer:
    """Weakly connected components. An island is one of a single vertex."""
    from graphium.analysis.history.kernels import unite

    parents = np.full(view.vertex_count, -1, np.int32)
    unite(*view.links(), parents)
    sizes = -parents[parents < 0]
    biggest, islands = int(sizes.max(initial=0)), int(np.count_nonzero(sizes == 1))
    return {
        "biggest": biggest,
        "total": len(sizes),
        "totalWithoutIslands": len(sizes) - islands,
        "totalIslands": islands,
        "proportion": _ratio(biggest, view.vertex_count),
        "proportionWithoutIslands": _ratio(biggest, view.vertex_count - islands),
        "clustersGT2": int(np.count_nonzero(sizes > 2)),
    }


def degree(view: View) -> Answer:
    """A vertex's degree counts the ends of edges at it, and its in- and out-degree the arcs."""
    count = view.vertex_count
    degrees, out, into = view.summed(_degrees).T
    return {
        "total": count,
        "edges": view.edge_count,
        "averageDegree": _ratio(2 * view.edge_count, count),
        "maxDegree": int(degrees.max(initial=0)),
        "top": _top(view, degree=degrees, inDegree=into, outDegree=out),
    }


def pagerank(view: View) -> Answer:
    """Ranks add up to 1. A vertex with no way out shares its rank among all."""
    count, shares = view.vertex_count, DAMPING * _ONE / view.summed(_degrees)[:, 1].clip(1)
    ranks, change = np.ones(count) / count, float(count)
    while change > _TOLERANCE:  # it shrinks by the damping factor at least
        passed = view.summed(_received, (ranks * shares).astype(np.int64)) / _ONE
        passed += (1 - passed.sum()) / count
        ranks, change = passed, np.abs(passed - ranks).sum()
    ranks = ranks.round(10)
    return {
        "total": count,
        "edges": view.edge_count,
        "maxRank": float(ranks.max(initial=0)),
        "top": _top(view, rank=ranks),
    }


def length(view: View) -> Answer:
    """Kilometres of road, in all and by class."""
    if not view.edge_count:
        return {"total": 0, "segments": 0, "classes": {}}
    centimetres: Counter[str] = Counter()
    for part in view.each(_centimetres):
        centimetres.update(part)
    classes = [(kind, round(each / 100_000, 3)) for kind, each in centimetres.items()]
    return {
        "total": round(centimetres.total() / 100_000, 3),
        "segments": view.edge_count,
        "classes": dict(sorted(classes, key=lambda each: (-each[1], each[0]))),
    }


ANALYSERS: dict[str, Analyser] = {
    each.__name__: each for each in (components, degree, pagerank, length)
}


def built_in(name: str) -> Analyser:
    """Find one by its name, or by Raphtory's, such as ConnectedComponents."""
    plain = name.lower().replace("-", "").replace("_", "")
    if not (found := ANALYSERS.get(plain.removeprefix("connected").removeprefix("road"))):
        raise InvalidInput(f"there is no analyser {name[:40]!r}: use one of {', '.join(ANALYSERS)}")
    return found


def _degrees(view: View) -> Ints:
    """Return each vertex's degree, out-degree and in-degree."""
    src, dst, out, into = (
        np.bincount(ends, minlength=view.vertex_count)
        for ends in (view.src, view.dst, *view.arcs())
    )
    return np.stack([src + dst, out, into], axis=1)


def _received(view: View, shares: Ints) -> Ints:
    return np.asarray(view.inflow @ shares)


def _centimetres(view: View) -> dict[str, float]:
    lengths = view.edge_property("length_cm")
    if not (pa.types.is_integer(lengths.type) or pa.types.is_floating(lengths.type)):
        raise InvalidInput("the analyser length needs roads, or edges with a number `length_cm`")
    kinds = view.edge_property("street_type").cast(TEXT).fill_null("")
    coded = pc.if_else(pc.equal(kinds, ""), "unknown", kinds).dictionary_encode()
    sums = np.bincount(coded.indices, lengths.fill_null(0).to_numpy())
    return dict(zip(coded.dictionary.to_pylist(), sums.tolist(), strict=True))


def _ratio(part: int, whole: int) -> float:
    return round(part / whole, _PLACES) if whole else 0.0


def _top(view: View, **columns: np.ndarray) -> list[Answer]:
    """List the vertices with the most of the first column. Among equals, lower names come first."""
    rows = np.argsort(-next(iter(columns.values())), kind="stable")[:TOP]
    picked = {name: values[rows] for name, values in columns.items()}
    return list(pa.table({"id": view.names.take(rows)} | picked).to_pylist())
