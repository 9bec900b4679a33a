"""A layer of speeds as the file that OSRM takes with `--segment-speed-file`.

It has a line for each *step*, from one node of a segment to the next, in each direction.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from graphium.errors import Unprocessable
from graphium.graph.columnar.arrays import Floats
from graphium.graph.columnar.batches import array, rows_with
from graphium.graph.columnar.lists import unnest
from graphium.graph.columnar.strings import concatenated, numbers, to_bytes
from graphium.graph.geometry.polylines import Polylines
from graphium.graph.schema import BATCH_ROWS
from graphium.layers.fields import FASTEST
from graphium.layers.records import in_direction
from graphium.layers.scopes import scopes_as_written, scopes_of
from graphium.models.layers import SPEEDS
from graphium.routing.live.periods import Periods, numbers_in
from graphium.routing.live.speed_records import CRAWL, by_precedence, last_covering
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Mode

_SLIVER_METRES = 0.5
"""A record that reaches less far into a step, and covers less than half of it, misses it."""


def speed_file(
    graph: pa.Table, rows: pa.Table, moment: float, layer: str = SPEEDS, mode: Mode = Mode.CAR
) -> Iterator[bytes]:
    """Return the file in pieces, given a layer's rows. Whatever is refused is refused at once.

    It has the speeds that hold for a mode at `moment`, in milliseconds since 1970.
    """
    scopes, codes = scopes_of(rows) if layer == SPEEDS else scopes_as_written(rows)
    order = by_precedence(rows, scopes, codes, mode)
    periods = Periods.of_speeds(records := rows.take(order), scopes, codes[order], graph)
    records = records.filter(periods.hold_at(moment))
    records = records.append_column("speed", [_speeds(records)])
    ids = array(records, "segment_id")
    for batch in graph.to_batches():
        nodes, points = (np.diff(batch[name].offsets) for name in ("node_ids", "lons"))
        for id_ in np.intersect1d(array(batch, "id")[nodes != points], ids)[:1]:
            raise Unprocessable(
                f"OSRM needs a node id for every point, and segment {id_} has only those of its "
                "ends: import the version from OSM"
            )
    cuts = np.unique([*ids.searchsorted(ids[::BATCH_ROWS]), len(ids)])
    return (piece for a, b in pairwise(cuts) for piece in _lines(graph, records[a:b], mode))


def _speeds(records: pa.Table) -> Floats:
    try:
        (speeds,) = numbers_in(records, "speed")
    except pa.ArrowInvalid:
        speeds = np.array([np.nan])
    if not ((speeds >= 0) & (speeds <= FASTEST)).all():
        raise Unprocessable(f"for OSRM, every record needs a `speed` from 0 to {FASTEST} km/h")
    return np.asarray(speeds.clip(CRAWL))  # at 0, OSRM would close the road


def _lines(graph: pa.Table, records: pa.Table, mode: Mode) -> Iterator[bytes]:
    """Lay the segments along one axis, row n from 2n to 2n + 1, and cut it at every edge."""
    ids, rows = np.unique(array(records, "segment_id"), return_inverse=True)
    _, segments = rows_with(graph, ids)
    lines, nodes = Polylines.of(segments), unnest(segments["node_ids"])[1].to_numpy()
    offsets, owners, metres = lines.offsets, lines.owners, lines.step_metres
    along = lines.metres - lines.metres[offsets[:-1]][owners]
    lengths = along[offsets[1:] - 1]
    points = 2 * owners + along / np.where(lengths > 0, lengths, 1)[owners]

    starts, ends = 2 * rows + array(records, "start"), 2 * rows + array(records, "end")
    edges = np.unique(np.concatenate([points, starts, ends]))
    steps = points.searchsorted(edges[:-1], "right") - 1
    steps, pieces = steps.clip(max=len(metres) - 1), np.diff(edges) * lengths[owners[steps]]
    usual = PROFILES[mode].speeds(segments).reshape(-1, 2) * 3.6

    for tow, access in (True, "access_tow"), (False, "access_bkw"):
        own = np.flatnonzero(in_direction(records, tow))
        newest = last_covering(
            edges.searchsorted(starts[own]), edges.searchsorted(ends[own]), len(steps)
        )
        speeds = usual[owners[steps], int(tow)]
        speeds[newest >= 0] = array(records, "speed")[own[newest[newest >= 0]]]
        covered = np.bincount(steps, pieces * (newest >= 0), len(metres))
        hours = np.bincount(steps, pieces / speeds, len(metres))

        listed = (metres > 0) & (covered >= np.minimum(_SLIVER_METRES, metres / 2))
        listed &= array(segments, access)[owners[:-1]] != 0
        listed &= (nodes[:-1] > 0) & (nodes[1:] > 0)  # OSRM cannot read an editor's new nodes
        pair = [nodes[:-1][listed], nodes[1:][listed]][:: 1 if tow else -1]
        whole = np.rint(metres[listed] / hours[listed]).astype(np.int64)
        if len(whole):
            text = concatenated(numbers(pair[0]), numbers(pair[1], ","), numbers(whole, ","), "\n")
            yield bytes(to_bytes(text)[1])
