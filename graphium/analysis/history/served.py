"""What the central's routes do with a stored graph, in a thread or a process of its own."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from graphium.analysis.history.cut_offs import cut_off_streets
from graphium.analysis.history.graph import TemporalGraph, Window
from graphium.analysis.history.one_road import Road, road_history
from graphium.analysis.history.queries import analyse
from graphium.analysis.history.roads import road_events
from graphium.analysis.history.stored import Stored, states, stored_intervals, ways_of
from graphium.routing.request import Mode


@dataclass(frozen=True)
class Question:
    times: tuple[int, ...]
    windows: tuple[Window, ...]
    analyser: str


def answers(versions: Sequence[Stored], question: Question) -> tuple[bytes, int]:
    """Return a JSON list, and how many events were ingested for it."""
    graph = TemporalGraph(road_events(stored_intervals(versions, last=max(question.times))))
    found = analyse(graph, question.times, question.windows, question.analyser)
    return orjson.dumps(list(found)), len(graph.events)


def cut_offs(
    versions: Sequence[Stored],
    mode: Mode,
    tracks: bool,
    period: tuple[int | None, int | None],
    limit: int,
) -> bytes:
    """Return a JSON list."""
    found = cut_off_streets(states(versions, mode, *period, limit), mode, tracks, period[0])
    return orjson.dumps([each.model_dump() for each in found])


def intervals_file(versions: Sequence[Stored]) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(stored_intervals(versions), sink, compression="zstd")
    return bytes(sink.getvalue())


def changes_of(versions: Sequence[Stored], road: Road) -> list[dict[str, Any]]:
    return road_history(stored_intervals(versions, [road.id, *ways_of(versions, road.id)]), road)


def thinned(times: Sequence[int], versions: Collection[int], limit: int) -> list[int]:
    """Return at most so many of some rising times, evenly picked within each rank.

    The two ends rank first, and then the times of `versions`. Next comes the last time before each
    of those, so that what a version changed can be told from what closures did.
    """
    befores = [before for before, time in pairwise(times) if time in versions]
    kept: set[int] = set()
    for rank in ([times[0], times[-1]], set(times).intersection(versions), befores, times):
        new = sorted(set(rank) - kept)
        picks = np.linspace(0, len(new) - 1, min(limit - len(kept), len(new)), dtype=int)
        kept.update(new[at] for at in picks)
    return sorted(kept)
