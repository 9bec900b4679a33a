"""The phases of an activation, and the states of a version."""

import pytest

from graphium.errors import Conflict, NotFound
from graphium.fleet import requests
from graphium.fleet.messages import Activity, Phase
from graphium.models.versions import State
from tests.fleet.rollouts import currents, fleet_with, member, reporting, reviewed, started

NORTH, SOUTH = member("north", "east"), member("south", "west")


def yes(fleet, *members):
    return [reporting(each, epoch=fleet.epoch, vote=True, ready=["v2"]) for each in members]


def test_a_version_passes_through_its_states():
    fleet = fleet_with("v1")
    assert fleet.state_of("v2") is State.INITIAL
    fleet = reviewed(requests.publish(fleet, "v2", None), NORTH)
    assert fleet.state_of("v2") is State.PUBLISH
    failed = reporting(NORTH, epoch=fleet.epoch, errors={"v2": "the disk is full"})
    fleet = reviewed(fleet, failed)
    assert fleet.state_of("v2") is State.PUBLISH_FAILED
    fleet = reviewed(fleet, reporting(failed, epoch=fleet.epoch, ready=["v2"]))
    assert fleet.state_of("v2") is State.SYNCHRONIZED
    fleet = started(fleet, "v2")
    assert fleet.state_of("v2") is State.ACTIVATING
    assert reviewed(fleet).state_of("v2") is State.ACTIVE


def test_publishing_again_forgets_a_failure_until_the_member_has_tried_again():
    fleet = requests.publish(fleet_with("v1"), "v2", None)
    failed = reporting(NORTH, epoch=fleet.epoch, errors={"v2": "the disk is full"})
    again = requests.publish(reviewed(fleet, failed), "v2", None)
    assert reviewed(again, failed).state_of("v2") is State.PUBLISH
    assert requests.publish(again, "v2", None) == again


def test_each_phase_needs_every_vote_afresh():
    check = started(fleet_with("v1"), "v2")
    assert reviewed(check, *yes(check, NORTH), SOUTH).activation.phase is Phase.CHECK
    hold = reviewed(check, *yes(check, NORTH, SOUTH))
    assert hold.activation.phase is Phase.HOLD
    assert currents(reviewed(hold, *yes(hold, NORTH), *yes(check, SOUTH))) == ["v1"] * 3
    assert currents(reviewed(hold, *yes(hold, NORTH, SOUTH))) == ["v2"] * 3


def test_a_no_aborts_and_names_the_member_and_its_reason():
    check = started(fleet_with("v1"), "v2")
    refusing = reporting(SOUTH, epoch=check.epoch, vote=False, errors={"v2": "wrong hash"})
    fleet = reviewed(check, *yes(check, NORTH), refusing)
    assert fleet.outcome.refusal == "south (member south of group west): version v2: wrong hash"
    assert (fleet.activation, currents(fleet)) == (None, ["v1"] * 3)
    assert fleet.epoch > check.epoch


def test_each_phase_has_its_deadline():
    check = started(fleet_with("v1"), "v2")
    assert reviewed(check, NORTH, now=59).activation.deadline == 60
    assert "that it has the version" in reviewed(check, NORTH, now=60).outcome.refusal
    hold = reviewed(check, *yes(check, NORTH), now=10)
    assert reviewed(hold, NORTH, now=12).activation.deadline == 13
    assert "ready to switch" in reviewed(hold, NORTH, now=13).outcome.refusal


def test_a_download_that_gets_further_extends_the_check():
    check = started(fleet_with("v1"), "v2")
    activity = Activity(version="v2", step="downloading", share=0.5)
    stuck = reporting(reporting(NORTH, now=50, activity=activity), now=100, activity=activity)
    assert reviewed(check, stuck, now=100).activation.deadline == 110


def test_a_canary_waits_for_its_own_group_only():
    check = started(fleet_with("v1"), "v2", "east")
    hold = reviewed(check, *yes(check, NORTH), SOUTH)
    assert currents(reviewed(hold, *yes(hold, NORTH), SOUTH)) == ["v1", "v2", "v1"]


def test_only_the_same_request_may_come_while_one_runs():
    running = started(fleet_with("v0", "v1"), "v2")
    assert started(running, "v2") == running
    for other in [("v3", None), ("v2", "east"), ("v1", None)]:
        with pytest.raises(Conflict, match="still running"):
            started(running, *other)
    with pytest.raises(Conflict, match="still running"):
        requests.roll_back(running, None, "other", now=0)


def test_activating_the_current_version_changes_nothing():
    assert started(fleet_with("v1"), "v1") == fleet_with("v1")


def test_cancelling():
    fleet = requests.cancel(started(fleet_with("v1"), "v2"), "ada")
    assert (fleet.outcome.refusal, currents(fleet)) == ("ada cancelled it", ["v1"] * 3)
    with pytest.raises(Conflict, match="no activation is running"):
        requests.cancel(fleet, "ada")


def test_an_unknown_group_is_refused_with_the_known_ones():
    with pytest.raises(NotFound, match="east, west"):
        started(fleet_with("v1"), "v2", "north")


def test_a_rollback_goes_to_the_version_that_it_names_or_nowhere():
    fleet = fleet_with("v1", "v2", "v3")
    assert requests.roll_back(fleet, None, "id", 0, "v2").activation.version == "v2"
    for group in (None, "east"):
        with pytest.raises(Conflict, match="from version v3 to v1, not to v2"):
            requests.roll_back(requests.withdraw(fleet, "v2"), group, "id", 0, "v2")
