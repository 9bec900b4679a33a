"""Canaries, rollbacks, deletion, and what retention must keep."""

import pytest

from graphium.errors import Conflict
from graphium.fleet import membership, requests
from graphium.fleet.requests import needed, withdraw
from graphium.models.versions import State
from tests.fleet.rollouts import activated, currents, fleet_with, reviewed, rolled_back, started


def test_the_central_follows_the_last_group():
    canary = activated(fleet_with("v1"), "v2", "east")
    assert currents(canary) == ["v1", "v2", "v1"]
    assert canary.groups["west"].published == ["v1"]
    assert canary.state_of("v2") is State.SYNCHRONIZED
    for rest in ("west", None):
        fleet = activated(canary, "v2", rest)
        assert [group.history for group in fleet.groups.values()] == [["v1", "v2"]] * 3
        assert fleet.state_of("v2") is State.ACTIVE


def test_a_new_group_starts_as_the_central_is():
    fleet = membership.open_group(activated(fleet_with("v1"), "v2", "east"), "late")
    assert fleet.groups["late"].history == ["v1"]


def test_rollbacks_walk_back_through_the_history():
    fleet = rolled_back(fleet_with("v1", "v2", "v3"))
    assert currents(fleet) == ["v2"] * 3
    assert fleet.state_of("v3") is State.SYNCHRONIZED
    assert currents(rolled_back(fleet)) == ["v1"] * 3
    with pytest.raises(Conflict, match="no earlier version"):
        rolled_back(rolled_back(fleet))


def test_a_canary_is_rolled_back_by_its_name():
    canary = activated(fleet_with("v1", "v2"), "v3", "east")
    with pytest.raises(Conflict, match="group east is on version v3"):
        rolled_back(canary)
    fleet = rolled_back(canary, "east")
    assert [group.history for group in fleet.groups.values()] == [["v1", "v2"]] * 3
    assert fleet.state_of("v2") is State.ACTIVE


def test_the_rest_follows_a_group_that_was_rolled_back_first():
    fleet = rolled_back(fleet_with("v0", "v1", "v2"), "east")
    assert currents(fleet) == ["v2", "v1", "v2"]
    assert currents(rolled_back(fleet)) == ["v1"] * 3


def test_a_rollback_passes_over_a_deleted_version():
    fleet = withdraw(fleet_with("v1", "v2", "v3", "v2"), "v3")
    assert fleet.central.history == fleet.groups["east"].published == ["v1", "v2"]
    assert currents(rolled_back(fleet)) == ["v1"] * 3


def test_a_version_in_use_cannot_be_deleted():
    fleet = started(activated(fleet_with("v1"), "v2", "east"), "v3", "west")
    for version, why in [("v1", "on the central"), ("v2", "in group east"), ("v3", "activated")]:
        with pytest.raises(Conflict, match=why):
            withdraw(fleet, version)


def test_retention_needs_what_is_current_previous_or_on_its_way():
    fleet = fleet_with("v1", "v2", "v3")
    assert needed(fleet) == {"v2", "v3"}
    assert needed(rolled_back(fleet)) == {"v1", "v2"}
    assert needed(activated(fleet, "v4", "east")) == {"v2", "v3", "v4"}
    assert needed(started(fleet, "v1")) == {"v1", "v2", "v3"}
    arriving = requests.publish(fleet, "v4", None)
    assert needed(arriving) == {"v2", "v3", "v4"}
    assert needed(reviewed(arriving)) == {"v2", "v3"}
