"""A central and a satellite that are the real rules, with memory for disks and no network."""

import itertools
from dataclasses import dataclass, field, replace

from graphium.errors import Gone, NotFound, Unavailable
from graphium.fleet import member_state, membership, review
from graphium.fleet.member_state import MemberState, Start
from graphium.fleet.messages import PROTOCOL, Answer, Identity, Phase, Readiness, Release, Report
from graphium.fleet.state import Fleet, Timing
from graphium.models.versions import Manifest, Metadata

TIMING = Timing(check=20, hold=5, lease_margin=1)
START_TIMEOUT = 10
RELEASE = Release(metadata=Metadata(), manifest=Manifest(parts={}))

PROTOCOLS = {("roads", "v3"): 2, ("roads", "last"): 2}
"""These versions are stored as patches."""

_numbers = itertools.count(1)


def token():
    return f"{next(_numbers):x}"


@dataclass
class Central:
    """Each method is one transaction. `on_change` sees the fleet before and after every rule."""

    on_change: object
    fleet: Fleet = field(default_factory=lambda: Fleet(tag="0"))
    members: dict = field(default_factory=dict)
    removed: frozenset = frozenset()
    tags: frozenset = frozenset({"0"})

    def backup(self):
        return replace(self, members=dict(self.members))

    def commit(self, fleet, now):
        epoch = self.fleet.epoch
        self._apply(fleet)
        self._apply(review.review(fleet, list(self.members.values()), now, TIMING, PROTOCOLS))
        if self.fleet.epoch != epoch:
            self.fleet = self.fleet.replace(tag=token())
            self.tags |= {self.fleet.tag}

    def join(self, id, who, now):
        if id in self.removed:
            raise Gone
        if member := self.members.get(id):
            membership.require_plans(self.fleet)
            self.members[id] = member.replace(contact=now, protocol=who.protocol)
        else:
            fleet = membership.open_group(self.fleet, who.group)
            member = membership.newcomer(fleet, id, who, "roads", "satellite", now)
            membership.require_servable(fleet, member, PROTOCOLS)
            self.members[id] = member
            self.commit(fleet, now)
        return self._plan(self.members[id])

    def hear(self, id, report, now):
        if id in self.removed:
            raise Gone
        fleet, known = self.fleet, self.members.get(id)
        before = known or membership.newcomer(fleet, id, report.identity, "roads", "satellite", now)
        member = self.members[id] = membership.hear(before, report, now)
        if membership.proves_loss(known, report, report.readiness.tag in self.tags):
            fleet = membership.diverge(fleet, member, report)
        fleet = membership.replan_for(fleet, before, member, PROTOCOLS)
        news = member.readiness != before.readiness or member.cloned != before.cloned
        if news or fleet is not self.fleet:
            self.commit(fleet, now)
        return member

    def answer(self, member, report):
        """End a sync that was heard, perhaps long ago."""
        membership.require_plans(self.fleet)
        newer = self.fleet.epoch > report.readiness.epoch
        return Answer(serial=member.serial, plan=self._plan(member) if newer else None)

    def remove(self, id, now):
        self.removed |= {id}
        if self.members.pop(id, None):
            self.commit(self.fleet.replanned(), now)

    def watch(self, now):
        for member in list(self.members.values()):
            if member.lease and membership.expiry(member, TIMING) < now:
                self.remove(member.id, now)
        activation = self.fleet.activation
        if activation and activation.deadline and activation.deadline <= now:
            self.commit(self.fleet, now)

    def _apply(self, fleet):
        before, self.fleet = self.fleet, fleet
        self.on_change(before, fleet)

    def _plan(self, member):
        return membership.plan_for(self.fleet, member, lambda version: RELEASE, PROTOCOLS)


class Satellite:
    """`member_state` and `ready` are its disk."""

    def __init__(self, who, now):
        self.who = who
        self.member_state, self.ready = MemberState(member=token()), frozenset()
        self.restart(now)

    @property
    def id(self):
        return self.member_state.member

    def restart(self, now):
        self.start = Start(id=token(), trusts_from=now + START_TIMEOUT)
        self.change_worker()

    def change_worker(self):
        self.run, self.sent, self.heard = token(), 0, 0
        self.failed, self.checked = frozenset(), None

    def upgrade(self, now):
        self.who = self.who.replace(protocol=PROTOCOL)
        self.restart(now)

    def drop_plan(self):
        self.member_state, self.heard = MemberState(member=token()), 0

    def work(self, succeed):
        """Download and verify what the plan asks for."""
        if plan := self.member_state.plan:
            wanted = frozenset(plan.keep)
            self.ready = wanted if succeed else (self.ready & wanted) - {plan.next}
            self.failed = wanted - self.ready
            if succeed and plan.phase is Phase.CHECK:
                self.checked = plan.activation

    def report(self):
        plan, self.sent = self.member_state.plan, self.sent + 1
        readiness = Readiness(
            epoch=plan.epoch,
            tag=plan.tag,
            vote=member_state.vote(plan, self.ready, self.failed, self.checked),
            ready=sorted(self.ready),
            errors=dict.fromkeys(sorted(self.failed), "the disk is full"),
        )
        identity = Identity(**self.who.model_dump(), lease=plan.lease)
        return Report(
            identity=identity, readiness=readiness, run=self.run, number=self.sent, heard=self.heard
        )

    def take(self, member, answer, sent):
        before = self.member_state.plan
        if member == self.id:
            self.heard = max(self.heard, answer.serial)
        self.member_state = member_state.accept(
            self.member_state, member, answer.plan, self.start, sent
        )
        if self.member_state.plan is not before:
            self.failed = frozenset()

    def gate(self, now):
        """Return the version that a read of `current` may get."""
        try:
            return member_state.current_version(self.member_state, self.start, now)
        except (Unavailable, NotFound):
            return None
