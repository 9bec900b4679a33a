"""One seeded schedule of faults for a simulated fleet, checked after every step."""

from collections import Counter
from contextlib import suppress
from functools import partial
from random import Random

from graphium.errors import Conflict, Gone, NotFound
from graphium.fleet import membership, requests
from graphium.fleet.compatibility import NEEDS_UPGRADE
from graphium.fleet.messages import PROTOCOL, Answer, Joining
from graphium.fleet.state import CENTRAL
from graphium.models.versions import State
from tests.fleet.simulated import PROTOCOLS, Central, Satellite, token

GROUPS = ["east", "west", "late"]
VERSIONS = ["v1", "v2", "v3"]
LEASE = 8
MAX_SATELLITES = 5
ROUNDS_TO_SETTLE = 12

EVERYDAY = {
    "sync_all": 45,
    "sync": 12,
    "deliver": 12,
    "repeat": 4,
    "lose": 2,
    "tick": 7,
    "partition": 2,
    "fail_download": 1,
    "crash": 2,
    "change_worker": 1,
    "upgrade": 1,
    "crash_central": 0.5,
    "activate": 9,
    "roll_back": 5,
    "cancel": 1,
    "delete": 1,
    "set_lease": 1,
    "add_satellite": 1,
    "leave": 1,
    "evict": 1,
}
DISASTERS = {
    "lose_disk": 0.3,
    "back_up": 3,
    "restore_central": 2,
    "restore_satellite": 1.5,
    "clone": 0.4,
}


class Simulation:
    """`events` gives the weight of each method that a step may call."""

    def __init__(self, seed, events):
        self.seed, self.random, self.events = seed, Random(seed), events
        self.now, self.faulty = 1.0, False
        self.counts = Counter()
        self.network = []  # messages under way, as functions that deliver them
        self.cut_off = set()
        self.central = Central(self._check_change)

        # What the protocol does not promise
        self.evicted, self.shared, self.forgotten = set(), set(), set()  # member ids
        self.restored, self.unheard = set(), set()  # satellites
        self.repaired = True

        self.satellites = [self._new_satellite(group) for group in ("east", "east", "west")]
        self._ask(membership.set_lease, "east", self.random.choice([None, LEASE]))
        for version in VERSIONS[:2]:
            self._ask(requests.activate, version, None, token(), self.now)
        self.sync_all()
        self.back_up()

    def run(self, steps):
        self.faulty = True
        for event in self.random.choices(list(self.events), self.events.values(), k=steps):
            getattr(self, event)()
            self._check_gates()
        self._converge()
        return self.counts

    # Messages

    def sync_all(self):
        for satellite in self.satellites:
            self.sync(satellite)

    def sync(self, satellite=None):
        satellite = satellite or self._anyone()
        if not satellite.failed or self._chance(0.5):
            satellite.work(succeed=True)
        report = satellite.member_state.plan and satellite.report()
        call = satellite, satellite.run, satellite.id, self.now
        if satellite not in self.cut_off:
            self._send(partial(self._request, call, report))

    def deliver(self):
        if self.network:
            self.network.pop(self.random.randrange(len(self.network)))()

    def repeat(self):
        if self.network:
            self.random.choice(self.network)()

    def lose(self):
        if self.network:
            self.network.pop(self.random.randrange(len(self.network)))

    def partition(self):
        self.cut_off = {self._anyone()} - self.cut_off

    def _send(self, message):
        late, doubled = (self.faulty and self._chance(odds) for odds in (0.1, 0.1))
        if late or doubled:
            self.network.append(message)
        if not late:
            message()
            self._check_gates()

    def _request(self, call, report):
        satellite, _, id, _ = call
        try:
            if report:
                member = self.central.hear(id, report, self.now)
                if call[1:3] == (satellite.run, satellite.id) and report.number == satellite.sent:
                    self.unheard.discard(satellite)
                self._send(partial(self._end_wait, call, member, report))
            else:
                plan = self.central.join(id, satellite.who, self.now)
                self._send(partial(self._reply, call, Answer(serial=0, plan=plan)))
        except Gone:
            self._send(partial(self._reply, call, None))
        except Conflict:
            self.counts["join postponed"] += 1

    def _end_wait(self, call, member, report):
        with suppress(Conflict):
            self._send(partial(self._reply, call, self.central.answer(member, report)))

    def _reply(self, call, answer):
        satellite, run, id, sent = call
        if run != satellite.run:
            return  # the connection ended with its process
        if answer:
            for version in answer.plan.keep if answer.plan else []:
                needed = PROTOCOLS.get(("roads", version), 1)
                assert needed <= satellite.who.protocol, f"seed {self.seed}: {version} misread"
            satellite.take(id, answer, sent)
            self.restored.discard(satellite)
        elif id == satellite.id:
            satellite.drop_plan()
            self.counts["lease expired" if id not in self.evicted else "rejoined"] += 1

    # Time and crashes

    def tick(self):
        self.now += self.random.choice([0.1, 1, 3, 6])
        self.central.watch(self.now)

    def fail_download(self):
        self._anyone().work(succeed=False)

    def crash(self):
        self._anyone().restart(self.now)

    def change_worker(self):
        self._anyone().change_worker()

    def upgrade(self):
        self._anyone().upgrade(self.now)

    def crash_central(self):
        """It keeps all that it committed, and loses its connections."""
        self.network.clear()
        self.now += self.random.choice([1, 10])

    def lose_disk(self):
        satellite = self._anyone()
        satellite.drop_plan()
        satellite.restart(self.now)

    def back_up(self):
        self.backup = self.central.backup()
        self.disks = {satellite: satellite.member_state for satellite in self.satellites}

    def restore_central(self):
        self.crash_central()
        self.forgotten |= self.central.members.keys() - self.backup.members.keys()
        self.central = self.backup.backup()
        self.unheard, self.repaired = set(self.satellites), False

    def restore_satellite(self):
        if (satellite := self._anyone()) in self.disks:
            satellite.member_state = self.disks[satellite]
            satellite.restart(self.now)
            self.restored.add(satellite)

    def clone(self):
        if len(self.satellites) < MAX_SATELLITES:
            original = self._anyone()
            self.satellites.append(self._new_satellite(original.who.group))
            self.satellites[-1].who = original.who
            self.satellites[-1].member_state = original.member_state
            self.shared.add(original.id)

    # The operator

    def activate(self):
        version = self.random.choice(VERSIONS)
        self._ask(requests.activate, version, self._scope(), token(), self.now)

    def roll_back(self):
        self._ask(requests.roll_back, self._scope(), token(), self.now)

    def cancel(self):
        self._ask(requests.cancel, "admin")

    def delete(self):
        self._ask(requests.withdraw, self.random.choice(VERSIONS))

    def set_lease(self):
        lease = self.random.choice([None, LEASE])
        self._ask(membership.set_lease, self.random.choice(GROUPS), lease)

    def add_satellite(self):
        if len(self.satellites) < MAX_SATELLITES:
            self.satellites.append(self._new_satellite(self.random.choice(GROUPS)))

    def leave(self):
        """Unsubscribe, and subscribe again."""
        satellite = self._anyone()
        id = satellite.id
        satellite.drop_plan()
        self.evicted.add(id)
        self._send(lambda: self.central.remove(id, self.now))

    def evict(self, id=None):
        if id := id or self.random.choice([*self.central.members, None]):
            self.evicted.add(id)
            self.central.remove(id, self.now)

    def _ask(self, rule, *arguments):
        with suppress(Conflict, NotFound):
            self.central.commit(rule(self.central.fleet, *arguments), self.now)

    # Checks

    def _check_gates(self):
        """Promise 1: at every instant, an open gate gives what the central has committed."""
        fleet = self.central.fleet
        for satellite in self.satellites:
            version = satellite.gate(self.now)
            due = fleet.groups.get(satellite.who.group, fleet.central).current
            if version and version != due:
                assert self._excused(satellite), f"seed {self.seed}: {version} served, {due} due"

    def _excused(self, satellite):
        lost = satellite.member_state.plan.tag not in self.central.tags
        return (
            satellite.id in self.evicted | self.shared
            or (satellite in self.restored and self.now >= satellite.start.trusts_from)
            or satellite in self.unheard
            or (lost and not self.repaired)
            or (satellite.id in self.forgotten and self.central.fleet.diverged)
        )

    def _check_change(self, before, after):
        """Only a commit moves a group, and it moves all that were asked for."""
        if after.groups is before.groups and after.outcome is before.outcome:
            return
        moved = {n for n, g in before.groups.items() if after.groups[n].current != g.current}
        if after.outcome is before.outcome or after.outcome.refusal:
            assert not moved, f"seed {self.seed}: {moved} moved without a commit"
            if after.outcome is not before.outcome:
                self.counts["outdated" if NEEDS_UPGRADE in after.outcome.refusal else "abort"] += 1
            return
        activation = after.outcome.activation
        asked = {activation.group} if activation.group else set(after.groups)
        versions = {after.groups[name].current for name in asked | moved}
        assert versions == {activation.version}, f"seed {self.seed}: groups were left behind"
        assert moved <= asked | {CENTRAL}, f"seed {self.seed}: {moved} moved with {asked}"
        clones = [m for m in self.central.members.values() if m.cloned and m.group in moved]
        assert not clones, f"seed {self.seed}: a clone's vote was counted"
        if self.faulty:
            self.counts["canary" if activation.group else activation.kind.value] += 1
        self.repaired |= before.diverged

    def _converge(self):
        """Without faults, an operator who follows the status gets all onto a new version."""
        self.faulty, self.cut_off = False, set()
        while self.network:
            self.deliver()
        for satellite in self.satellites:
            if satellite.who.protocol < PROTOCOL:
                satellite.upgrade(self.now)
        for _ in range(ROUNDS_TO_SETTLE):
            self.sync_all()
            self._follow_status()
            if self._settled():
                return
        raise AssertionError(f"seed {self.seed}: no convergence: {self.central.fleet}")

    def _follow_status(self):
        alive = {satellite.id for satellite in self.satellites}
        for member in list(self.central.members.values()):
            if member.cloned:
                assert member.id in self.shared, f"seed {self.seed}: a false clone"
                self.counts["clone found"] += 1
            if member.cloned or member.id not in alive:
                self.evict(member.id)
        if self.central.fleet.activation and self.central.fleet.activation.version != "last":
            self._ask(requests.cancel, "admin")
        self._ask(requests.activate, "last", None, token(), self.now)

    def _settled(self):
        fleet = self.central.fleet
        return (
            all(satellite.gate(self.now) == "last" for satellite in self.satellites)
            and sorted(self.central.members) == sorted(each.id for each in self.satellites)
            and (fleet.state_of("last"), fleet.diverged) == (State.ACTIVE, False)
        )

    def _new_satellite(self, group):
        protocol = 1 if self._chance(0.15) else PROTOCOL
        return Satellite(Joining(name="satellite", group=group, protocol=protocol), self.now)

    def _anyone(self):
        return self.random.choice(self.satellites)

    def _scope(self):
        return self.random.choice(GROUPS) if self._chance(0.35) else None

    def _chance(self, odds):
        return self.random.random() < odds
