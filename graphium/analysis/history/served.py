"""What the central's routes do with a stored graph, in a thread or a process of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from graphium.analysis.history.graph import TemporalGraph, Window
from graphium.analysis.history.one_road import Road, road_history
from graphium.analysis.history.queries import analyse
from graphium.analysis.history.roads import road_events
from graphium.analysis.history.stored import Stored, stored_intervals, ways_of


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


def intervals_file(versions: Sequence[Stored]) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(stored_intervals(versions), sink, compression="zstd")
    return bytes(sink.getvalue())


def changes_of(versions: Sequence[Stored], road: Road) -> list[dict[str, Any]]:
    return road_history(stored_intervals(versions, [road.id, *ways_of(versions, road.id)]), road)


def thinned(times: Sequence[int], limit: int) -> list[int]:
    """Return at most so many of some times, evenly picked, the first and last among them."""
    return [times[at] for at in np.linspace(0, len(times) - 1, min(limit, len(times)), dtype=int)]
