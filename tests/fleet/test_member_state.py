"""A satellite's gate, lease and votes."""

import pytest

from graphium.errors import NotFound, Unavailable
from graphium.fleet.member_state import MemberState, Start, accept, current_version, sync_wait, vote
from graphium.fleet.messages import Phase, Plan

START, RESTART = Start(id="first", trusts_from=10), Start(id="second", trusts_from=110)
PLAN = Plan(member="m", epoch=5, tag="a", current="v1")


def member_state(**changes):
    return accept(MemberState(member="m"), "m", PLAN.replace(**changes), START, sent=0)


def test_only_a_newer_plan_for_the_present_id_is_taken():
    newer = PLAN.replace(epoch=6, current="v2")
    assert accept(member_state(), "m", newer, START, 1).plan == newer
    assert accept(member_state(), "m", newer.replace(epoch=5), START, 1).plan == PLAN
    assert accept(member_state(), "former", newer.replace(member="former"), START, 1).plan == PLAN


def test_the_gate_is_closed_without_a_plan_and_for_as_long_as_a_hold_lasts():
    assert current_version(member_state(phase=Phase.CHECK, next="v2"), START, 1) == "v1"
    with pytest.raises(Unavailable, match="whether v2 is now current"):
        current_version(member_state(phase=Phase.HOLD, next="v2"), START, 1e9)
    with pytest.raises(Unavailable, match="not joined"):
        current_version(MemberState(member="m"), START, 1)
    with pytest.raises(NotFound, match="no version has been activated"):
        current_version(member_state(current=None), START, 1)


def test_after_a_restart_the_gate_waits_for_an_answer_or_for_ten_seconds():
    with pytest.raises(Unavailable, match="just started"):
        current_version(member_state(), RESTART, 109)
    assert current_version(member_state(), RESTART, 110) == "v1"
    assert current_version(accept(member_state(), "m", None, RESTART, 101), RESTART, 102) == "v1"


def test_a_lease_runs_from_the_sending_of_a_sync_and_ends_with_a_restart():
    renewed = accept(member_state(lease=300), "m", None, START, sent=20)
    assert current_version(renewed, START, 319) == "v1"
    for start, now in [(START, 320), (RESTART, 200)]:
        with pytest.raises(Unavailable, match="lease has run out"):
            current_version(renewed, start, now)


def test_how_long_a_sync_may_wait():
    assert sync_wait(member_state(), START, 1) == 25
    assert sync_wait(member_state(), RESTART, 101) == 0
    assert [sync_wait(member_state(lease=30), START, now) for now in (0, 15, 25)] == [10, 5, 0]


@pytest.mark.parametrize(
    ("phase", "ready", "failed", "checked", "expected"),
    [
        (Phase.IDLE, ["v2"], [], "this", None),
        (Phase.CHECK, [], [], None, None),
        (Phase.CHECK, ["v2"], [], "earlier", None),
        (Phase.CHECK, ["v2"], ["v0"], "this", True),
        (Phase.CHECK, [], ["v2"], None, False),
        (Phase.HOLD, ["v2"], [], None, True),
        (Phase.HOLD, [], ["v2"], "this", False),
    ],
)
def test_votes(phase, ready, failed, checked, expected):
    plan = PLAN.replace(phase=phase, next="v2", activation="this")
    assert vote(plan, ready, failed, checked) is expected
