"""Matchings in users' terms: segments, directions and shares of a segment's own line."""

from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.matching.results import Matching
from graphium.routing.describing import line_along

if TYPE_CHECKING:
    from graphium.routing.router import Router

Columns = dict[str, np.ndarray]


def passage_columns(matching: Matching, segment_ids: Ints) -> Columns:
    """Describe each step. Its shares rise along the segment's line, as those of a record do."""
    arcs = matching.arcs
    low, high = np.sort(line_shares(arcs, np.array([matching.starts, matching.ends])), axis=0)
    return arc_columns(arcs, segment_ids) | {
        "start_share": low.round(6),
        "end_share": high.round(6),
        "length": matching.metres.astype(np.float64).round(2),
        "entered": matching.entered.round(),
        "left": matching.left.round(),
    }


def fix_columns(matching: Matching, segment_ids: Ints) -> Columns:
    arcs = matching.arcs[matching.steps]
    return arc_columns(arcs, segment_ids) | {
        "share": line_shares(arcs, matching.shares).round(6),
        "lon": matching.lons.round(7),
        "lat": matching.lats.round(7),
        "distance": matching.distances.astype(np.float64).round(2),
    }


def arc_columns(arcs: Ints, segment_ids: Ints) -> Columns:
    return {"segment_id": segment_ids[arcs // 2], "direction_tow": arcs % 2 == 1}


def line_shares(arcs: Ints, shares: Floats) -> Floats:
    """Turn shares in the direction of travel into shares from a segment's first point."""
    return np.where(arcs % 2, shares, 1 - shares).astype(np.float64)


def metres_along(matching: Matching) -> Floats:
    """Return how far each fix is from the matching's start, along the road."""
    steps, metres = matching.steps, matching.metres.astype(np.float64)
    spans = np.maximum(matching.ends - matching.starts, 1e-12)[steps]
    within = metres[steps] * (matching.shares - matching.starts[steps]) / spans
    return np.maximum.accumulate((metres.cumsum() - metres)[steps] + within)


def described(router: "Router", matching: Matching) -> dict[str, Any]:
    """Return the fields of a `MatchedPath`."""
    ids = router.graph.ids
    points = line_along(router.reader, matching.arcs, matching.starts, matching.ends)
    line = shapely.linestrings(points / UNITS_PER_DEGREE)
    passages = passage_columns(matching, ids)
    if np.isnan(matching.entered).any():
        passages |= dict.fromkeys(["entered", "left"], np.full(len(matching.arcs), None))
    return {
        "confidence": round(float(matching.confidence), 4),
        "length": round(float(matching.metres.sum()), 2),
        "geometry": str(shapely.to_wkt(line, rounding_precision=7)),
        "passages": _rows(passages),
        "fixes": _rows({"index": matching.fixes} | fix_columns(matching, ids)),
    }


def _rows(columns: Columns) -> list[dict[str, Any]]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
