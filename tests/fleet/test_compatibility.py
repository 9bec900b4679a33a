"""A member of protocol 1, and the version `patched`, which it cannot read."""

import pytest

from graphium.errors import Conflict
from graphium.fleet import membership, requests
from graphium.fleet.compatibility import NEEDS_UPGRADE
from graphium.fleet.messages import Phase
from graphium.fleet.status import describe
from tests.fleet.rollouts import activated, currents, fleet_with, member, reviewed, started
from tests.fleet.simulated import RELEASE

PROTOCOLS = {("roads", "patched"): 2}
ELDER, YOUNGER = member("elder"), member("younger", protocol=2)


def plan(fleet, of):
    return membership.plan_for(fleet, of, lambda version: RELEASE, PROTOCOLS)


def test_its_plan_lacks_the_version_and_the_status_says_why():
    fleet = started(fleet_with("v1", "v2"), "patched")
    older = plan(fleet, ELDER)
    assert (list(older.keep), older.live) == (["v1", "v2"], ["v1", "v2"])
    assert (older.phase, older.current, older.next) == (Phase.IDLE, "v2", None)
    assert plan(fleet, YOUNGER).next == "patched"
    east = describe("roads", fleet, [], [ELDER, YOUNGER], 0, PROTOCOLS).groups[0]
    assert [each.errors for each in east.members] == [{"patched": NEEDS_UPGRADE}, {}]


@pytest.mark.parametrize("diverged", [False, True], ids=["activation", "repair"])
def test_a_rollout_stops_at_once_and_names_it(diverged):
    fleet = started(fleet_with("v1").replace(diverged=diverged), "patched")
    fleet = reviewed(fleet, ELDER, YOUNGER, protocols=PROTOCOLS)
    assert fleet.outcome.refusal == f"{ELDER.label}: {NEEDS_UPGRADE}"
    assert (fleet.state_of("patched"), fleet.diverged) == ("PUBLISH_FAILED", diverged)
    assert currents(fleet) == ["v1"] * 3


def test_it_holds_up_no_other_group_and_no_view_that_is_stored_whole():
    fleet = fleet_with("v1")
    fleet_of_west = reviewed(started(fleet, "patched", "west"), ELDER, protocols=PROTOCOLS)
    assert currents(fleet_of_west) == ["v1", "v1", "patched"]
    assert plan(started(fleet, "patched"), ELDER.replace(view="paths")).next == "patched"


def test_it_gets_no_plan_where_that_version_is_current():
    with pytest.raises(Conflict, match="cannot serve version patched: it needs an upgrade"):
        plan(activated(fleet_with(), "patched"), ELDER)


def test_its_upgrade_raises_the_epoch_only_if_a_version_was_held_back():
    upgraded = ELDER.replace(protocol=2)
    for version, raised in ("v2", 0), ("patched", 1):
        fleet = requests.publish(fleet_with("v1"), version, None)
        assert (
            membership.replan_for(fleet, ELDER, upgraded, PROTOCOLS).epoch == fleet.epoch + raised
        )
