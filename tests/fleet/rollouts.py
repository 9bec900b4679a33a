"""Fleets and members for tests of the rules."""

from graphium.fleet import membership, requests
from graphium.fleet.messages import Identity, Readiness, Report
from graphium.fleet.review import review
from graphium.fleet.state import Fleet, Member, Timing

TIMING = Timing(check=60, hold=3, lease_margin=2)


def fleet_with(*versions):
    """Return the groups east and west after these versions were activated in turn."""
    fleet = membership.open_group(membership.open_group(Fleet(), "east"), "west")
    for version in versions:
        fleet = activated(fleet, version)
    return fleet


def started(fleet, version, group=None):
    return requests.activate(fleet, version, group, "attempt", now=0)


def reviewed(fleet, *members, now=0, protocols=None):
    return review(fleet, members, now, TIMING, protocols or {})


def activated(fleet, version, group=None):
    return reviewed(started(fleet, version, group))


def rolled_back(fleet, group=None):
    return reviewed(requests.roll_back(fleet, group, "attempt", now=0))


def currents(fleet):
    """Return the versions of the central, east and west."""
    return [group.current for group in fleet.groups.values()]


def member(name="north", group="east", **fields):
    return Member(id=name, name=name, group=group, view="roads", account="a", contact=0, **fields)


def report(run="a", number=1, heard=0, lease=None, **readiness):
    identity = Identity(name="north", group="east", lease=lease)
    return Report(
        identity=identity, readiness=Readiness(**readiness), run=run, number=number, heard=heard
    )


def reporting(member, now=0, **readiness):
    return membership.hear(member, report(number=member.serial + 1, **readiness), now)
