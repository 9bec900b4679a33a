"""The history of one road: a segment, or all the segments of a way."""

import re
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from graphium.analysis.history.roads import FOREVER, PROPERTIES
from graphium.errors import InvalidInput, NotFound
from graphium.graph.schema import ATTRIBUTES

_FROM_TAGS = [each for name in PROPERTIES for each in ATTRIBUTES if each.name == name]


class Road(NamedTuple):
    kind: str | None
    """`way` or `segment`. Without it, a segment is looked for first."""
    id: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(?:(way|segment)/)?(-?[0-9]{1,19})", text.strip().lower())
        if not match or abs(int(match[2])) >= 2**63:
            raise InvalidInput(f"{text[:40]!r} is not a road: write a segment's id, or way/123")
        return cls(match[1], int(match[2]))


def road_history(intervals: pa.Table, road: Road) -> list[dict[str, Any]]:
    """Return each change, with its time, the state after it, and the earlier values as `was`."""
    own = _intervals_of(intervals, road).sort_by("since").to_pylist()
    times = sorted({interval[edge] for interval in own for edge in ("since", "until")} - {FOREVER})
    changes, before, alive, waiting = [], {}, [], own[::-1]  # type: ignore[var-annotated]
    for time in times:
        while waiting and waiting[-1]["since"] == time:
            alive.append(waiting.pop())
        alive = [interval for interval in alive if interval["until"] > time]
        if (state := _state(alive)) != before:
            was = {name: old for name, old in before.items() if old != state.get(name, old)}
            changes.append({"time": time, "change": _change(before, state), **state, "was": was})
            before = state
    return changes


def _intervals_of(intervals: pa.Table, road: Road) -> pa.Table:
    for kind, column in (("segment", "id"), ("way", "way_id")):
        if road.kind in (kind, None) and len(own := intervals.filter(pc.field(column) == road.id)):
            return own
    raise NotFound(f"there has never been a {road.kind or 'segment or way'} {road.id}")


def _state(intervals: list[dict[str, Any]]) -> dict[str, Any]:
    """Where segments differ, the longest that is open speaks for the road."""
    if not intervals:
        return {}
    main = max(
        intervals,
        key=lambda interval: (not interval["closed"], interval["length_cm"], interval["id"]),
    )
    state = {
        "wayId": main["way_id"],
        "segments": len(intervals),
        "closedSegments": sum(interval["closed"] for interval in intervals),
        "metres": round(sum(interval["length_cm"] for interval in intervals) / 100),
    }
    return state | {each.member: each.shown(main[each.name]) for each in _FROM_TAGS}


def _change(before: dict[str, Any], after: dict[str, Any]) -> str:
    if not (before and after):
        return "added" if after else "removed"
    closing = after["closedSegments"] - before["closedSegments"]
    return "closed" if closing > 0 else "opened" if closing < 0 else "changed"
