"""Thousands of seeded schedules keep promise 1 and converge, and broken rules do not."""

from collections import Counter

import pytest

from graphium.fleet import member_state, membership, requests, review
from graphium.fleet.messages import Phase
from tests.fleet.simulation import DISASTERS, EVERYDAY, Simulation

SCHEDULES = 1000
STEPS = 50


def simulate(events):
    return sum((Simulation(seed, events).run(STEPS) for seed in range(SCHEDULES)), Counter())


@pytest.mark.slow
def test_loss_repeats_reordering_and_crashes():
    counts = simulate(EVERYDAY)
    kinds = ["activation", "canary", "rollback", "abort", "rejoined", "lease expired"]
    assert min(counts[kind] for kind in [*kinds, "join postponed", "outdated"]) >= 50, counts


@pytest.mark.slow
def test_restores_lost_disks_and_clones():
    counts = simulate(EVERYDAY | DISASTERS)
    assert min(counts[kind] for kind in ["activation", "repair", "clone found"]) >= 30, counts


# Each of these takes a rule and returns a broken one.


def serve_during_hold(rule):
    def broken(held, start, now):
        return rule(
            held.replace(plan=held.plan and held.plan.replace(phase=Phase.IDLE)), start, now
        )

    return broken


def accept_older_plans(rule):
    return lambda held, id, plan, *rest: rule(
        held.replace(plan=None) if plan and id == held.member else held, id, plan, *rest
    )


def accept_plans_of_a_former_id(rule):
    return lambda held, id, plan, *rest: rule(
        held, held.member, plan and plan.replace(member=held.member), *rest
    )


def outlive_the_lease(rule):
    return lambda held, start, now: rule(held.replace(lease_end=now + 1), start, now)


def trust_the_disk_at_once(rule):
    return lambda held, start, now: rule(held, start.replace(trusts_from=0), now)


def count_votes_of_earlier_epochs(rule):
    def broken(fleet, activation, members, *rest):
        members = [m.replace(agreed=fleet.epoch) if m.agreed else m for m in members]
        return rule(fleet, activation, members, *rest)

    return broken


def count_votes_of_clones(rule):
    return lambda fleet, activation, members, *rest: rule(
        fleet, activation, [member.replace(cloned=False) for member in members], *rest
    )


def end_leases_early(rule):
    return lambda member, timing: rule(member, timing) - member.lease / 2


def admit_groups_during_activations(rule):
    return lambda fleet, group: rule(fleet.replace(activation=None), group).replace(
        activation=fleet.activation
    )


def overlook_clones(rule):
    return lambda *arguments: rule(*arguments).replace(cloned=False)


def overlook_unknown_tags(rule):
    return lambda member, report, tag_is_known: rule(member, report, True)


def repair_below_the_lost_epochs(rule):
    return lambda fleet, member, report: rule(fleet, member, report).replace(epoch=fleet.epoch)


def repair_one_group(rule):
    def broken(*arguments):
        fleet = rule(*arguments)
        return fleet.replace(activation=fleet.activation.replace(groups=["", "east"]))

    return broken


def send_patches_to_all(rule):
    return lambda member, version, protocols: rule(member, version, {})


STALE, STUCK = "served", "no convergence"
BROKEN_RULES = [
    (member_state, "current_version", serve_during_hold, STALE),
    (member_state, "accept", accept_older_plans, STALE),
    (member_state, "accept", accept_plans_of_a_former_id, STALE),
    (member_state, "trusted_plan", outlive_the_lease, STALE),
    (member_state, "trusted_plan", trust_the_disk_at_once, STALE),
    (review, "_step", count_votes_of_earlier_epochs, STALE),
    (review, "_step", count_votes_of_clones, "clone's vote"),
    (membership, "expiry", end_leases_early, STALE),
    (membership, "open_group", admit_groups_during_activations, "left behind"),
    (membership, "hear", overlook_clones, STUCK),
    (membership, "proves_loss", overlook_unknown_tags, f"{STALE}|{STUCK}"),
    (membership, "diverge", repair_below_the_lost_epochs, f"{STALE}|{STUCK}"),
    (requests, "_repair", repair_one_group, "left behind"),
    (membership, "can_hold", send_patches_to_all, "misread"),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "name", "breaking", "finding"),
    BROKEN_RULES,
    ids=[breaking.__name__ for _, _, breaking, _ in BROKEN_RULES],
)
def test_a_broken_rule_is_caught(monkeypatch, module, name, breaking, finding):
    monkeypatch.setattr(module, name, breaking(getattr(module, name)))
    with pytest.raises(AssertionError, match=finding):
        simulate(EVERYDAY | DISASTERS)
