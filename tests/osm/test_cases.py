"""The cases in `cases/`, whose README says what each kind of check means."""

import json
from pathlib import Path

import pytest
from pydantic.alias_generators import to_snake

from graphium.graph.schema import Access
from tests.support.maps import may_travel, read_graph

CASES = sorted(path.parent for path in Path(__file__).parent.glob("cases/*/input.osm"))


def legs_of(rows, way):
    return [(row, tow) for row in rows if row["way_id"] == way for tow in (True, False)]


def end_node(leg):
    row, tow = leg
    return row["node_ids"][-1 if tow else 0]


def is_u_turn(leg, after):
    return leg[0] is after[0] and leg[1] != after[1]


def can_turn(rows, check):
    arrivals = [leg for leg in legs_of(rows, check["from"]) if end_node(leg) == check["via"]]
    turns = [[leg, after] for leg in arrivals for after in legs_of(rows, check["to"])]
    if len(arrivals) > 1:  # the way does not end here, so the question is about carrying on
        turns = [turn for turn in turns if not is_u_turn(*turn)]
    return any(may_travel(turn, Access[check["mode"]]) for turn in turns)


def can_follow(rows, ways, mode, trail):
    """Search depth first for a trail that goes on through the remaining ways."""
    if not may_travel(trail, mode):
        return False
    if len(ways) == 1:
        return True
    return any(
        can_follow(rows, rest, mode, [*trail, leg])
        for rest in (ways, ways[1:])
        for leg in legs_of(rows, rest[0])
        if leg not in trail and not is_u_turn(trail[-1], leg)
    )


def holds(rows, check):
    if "from" in check:
        return can_turn(rows, check) == check["allowed"]
    if "path" in check:
        ways, mode = check["path"], Access[check["mode"]]
        found = any(can_follow(rows, ways, mode, [leg]) for leg in legs_of(rows, ways[0]))
        return found == check["allowed"]
    own = [row for row in rows if row["way_id"] == check["way"]]
    if "segments" in check:
        return len(own) == check["segments"]
    if "field" in check:
        return {row[to_snake(check["field"])] for row in own} == {check["equals"]}
    opened = {bool(row[f"access_{check['direction']}"] & Access[check["mode"]]) for row in own}
    return opened == {True} if check["allowed"] else True not in opened


def test_all_cases_are_found():
    assert len(CASES) == 46


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    expected = json.loads((case / "expected.json").read_text(encoding="utf-8"))
    inputs, checks = expected.get("inputs", ["input.osm"]), expected["checks"]
    rows = read_graph(*(case / name for name in inputs))[0].to_pylist()
    assert [check for check in checks if not holds(rows, check)] == []
