"""Joining, reports, clones, lost history and repair."""

import pytest

from graphium.errors import Conflict, InvalidInput
from graphium.fleet import membership, requests
from graphium.fleet.membership import diverge, hear, newcomer, proves_loss
from graphium.fleet.messages import Joining, Phase
from tests.fleet.rollouts import (
    TIMING,
    currents,
    fleet_with,
    member,
    report,
    reporting,
    reviewed,
    started,
)


def after(*reports):
    heard = member()
    for each in reports:
        heard = hear(heard, each, now=0)
    return heard


def test_joins_wait_for_an_activation_of_their_group():
    canary = started(fleet_with("v1"), "v2", "east")
    assert membership.open_group(canary, "west") == canary
    for fleet, group in [(canary, "east"), (started(fleet_with("v1"), "v2"), "late")]:
        with pytest.raises(Conflict, match="try again after it"):
            membership.open_group(fleet, group)


def test_a_lease_is_fixed_at_joining_and_ends_after_a_margin():
    fleet = membership.set_lease(fleet_with("v1"), "east", 30)
    joined = newcomer(fleet, "1", Joining(name="north", group="east"), "roads", "a", now=100)
    assert membership.expiry(joined, TIMING) == 132
    assert membership.expiry(member(), TIMING) is None


@pytest.mark.parametrize("lease", [None, 600])
def test_a_lost_member_is_not_removed_by_a_lease_that_it_does_not_know(lease):
    fleet = membership.set_lease(fleet_with("v1"), "east", 30)
    assert newcomer(fleet, "1", report(lease=lease).identity, "roads", "a", now=0).lease == lease


def test_a_late_report_does_not_replace_a_newer_one():
    assert after(report(number=2, epoch=7), report(number=1, epoch=6)).readiness.epoch == 7


def test_runs_that_follow_each_other_are_no_clones_even_if_a_report_is_late():
    first, second = report("a"), report("b")
    assert not after(first, second, report("b", 2, heard=2), report("a", 2, heard=1)).cloned


def test_runs_that_are_both_answered_are_clones():
    reports = [report("a"), report("b"), report("a", 2, heard=1), report("b", 2, heard=2)]
    assert not after(*reports).cloned
    assert after(*reports, report("a", 3, heard=3)).cloned


def test_what_proves_lost_history():
    known = member(highest_epoch=5)
    assert proves_loss(None, report(epoch=5), tag_is_known=True)
    assert proves_loss(known, report(epoch=5), tag_is_known=False)
    assert not proves_loss(known, report(epoch=5), tag_is_known=True)
    assert not proves_loss(known, report(epoch=4), tag_is_known=False)


def test_a_diverged_graph_aborts_and_allows_only_a_repair():
    fleet = diverge(started(fleet_with("v1", "v2"), "v3"), member(), report(epoch=90))
    assert (fleet.activation, fleet.epoch) == (None, 91)
    for refused in [
        lambda: membership.require_plans(fleet),
        lambda: membership.open_group(fleet, "east"),
        lambda: requests.roll_back(fleet, None, "attempt", now=0),
        lambda: started(fleet, "v2", "east"),
    ]:
        with pytest.raises(Conflict, match="lost history"):
            refused()


def test_a_repair_starts_in_hold_and_outlasts_every_deadline():
    repair = started(diverge(fleet_with("v1", "v2"), member(), report(epoch=90)), "v1")
    refusing = reporting(member(), epoch=repair.epoch, vote=False)
    assert reviewed(repair, refusing, now=1e6).activation.phase is Phase.HOLD
    with pytest.raises(Conflict, match="cannot be cancelled"):
        requests.cancel(repair, "ada")
    fleet = reviewed(repair, reporting(refusing, epoch=repair.epoch, vote=True))
    assert (currents(fleet), fleet.diverged) == (["v1"] * 3, False)


def test_a_repair_takes_in_a_group_and_an_epoch_that_turn_up_late():
    repair = started(diverge(fleet_with("v1"), member(), report(epoch=90)), "v1")
    fleet = diverge(repair, member(group="late"), report(epoch=200))
    assert (fleet.repairing, fleet.epoch) == (True, 201)
    assert "late" in fleet.activation.groups


def test_a_wild_epoch_cannot_use_up_all_epochs():
    with pytest.raises(InvalidInput, match="too far ahead"):
        diverge(fleet_with("v1"), member(), report(epoch=2**53))
