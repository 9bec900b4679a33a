"""A chaos run: an operator switches versions while faults strike and readers keep a record.

The seed fixes the faults and the operator's choices, but not how processes interleave.
"""

import math
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count, product
from random import Random

from graphium.errors import Conflict, RolloutFailed, Unavailable, Unreachable
from tests.support.chaos.faults import FAULTS
from tests.support.chaos.fleet import GRAPH
from tests.support.chaos.journal import KEPT, insisting
from tests.support.chaos.readers import read_until
from tests.support.reads import Switch, violations
from tests.support.servers import eventually

_COMMITS_PER_IMPORT = 20
_MAX_STALL = 120


@dataclass
class Record:
    switches: list
    reads: list = field(default_factory=list)
    wrong: list = field(default_factory=list)
    outcomes: Counter = field(default_factory=Counter)
    faults: Counter = field(default_factory=Counter)

    @property
    def commits(self):
        return self.outcomes["committed"]

    def stale(self):
        return violations(self.reads, self.switches)


class Run:
    def __init__(self, fleet, journal, seed, stormy=True):
        """Unless it is `stormy`, there are no faults and no further imports."""
        self._fleet, self._journal, self._seed = fleet, journal, seed
        self._chores = [self._strike, self._import] if stormy else []
        self._calm = threading.Event()
        while len(journal.rotation) < 2:
            journal.import_version()
        self.record = Record([])
        self._current = self._status().current
        self._switch_for_sure()
        self.record = Record([Switch(self._current, -math.inf, -math.inf)])

    def until(self, enough):
        """Go on until `enough(record)`, then stop the faults and require convergence."""
        fleet, record, done = self._fleet, self.record, threading.Event()
        with ThreadPoolExecutor(len(fleet.servers) + 2) as threads, ExitStack() as stack:
            stack.callback(done.set)
            stack.callback(self._calm.set)
            readers = [
                threads.submit(read_until, done, server, self._journal, record.reads, record.wrong)
                for server in fleet.servers
            ]
            others = [threads.submit(chore) for chore in self._chores]
            self._operate(lambda: enough(record) or any(t.done() for t in readers + others))
            self._calm.set()
            for thread in others:
                thread.result()
            self._converge()
        for thread in readers:
            thread.result()
        return record

    def _operate(self, is_over):
        chance, operator = Random(f"operator {self._seed}"), self._fleet.operator
        while not is_over():
            self._journal.delete_oldest()
            previous = self._status().previous
            if previous and chance.random() < 0.2:
                committed = self._switch(previous, lambda: operator.rollback(GRAPH))
                self.record.outcomes["rollbacks among the committed"] += committed
            else:
                self._activate(chance.choice(self._others()))
            time.sleep(chance.uniform(0, 0.08))  # readers get to see each version
            last = max(each.asked for each in self.record.switches if not each.refused)
            assert last == -math.inf or time.monotonic() < last + _MAX_STALL, self._status()

    def _others(self):
        return [version for version in self._journal.rotation[-KEPT:] if version != self._current]

    def _activate(self, version):
        """Random edits pile up until they fail the checks, which are not what is tried here."""
        operator = self._fleet.operator
        return self._switch(version, lambda: operator.activate(GRAPH, version, force=True))

    def _switch_for_sure(self):
        eventually(lambda: self._activate(self._others()[-1]))

    def _switch(self, version, ask):
        """Hold the central to its answer. Only where none came does its status decide."""
        self.record.switches.append(switch := Switch(version, time.monotonic()))
        try:
            ask()
        except (Conflict, RolloutFailed):
            switch.refused = True
        except (Unavailable, Unreachable):
            self.record.outcomes["answers that never came"] += 1
            insisting(lambda: self._fleet.operator.retain(GRAPH, None))  # waits for the lock
            eventually(lambda: not self._status().activation)
            switch.refused = self._status().current != version
        if not switch.refused:
            switch.committed()
            self._current = version
        self.record.outcomes["aborted" if switch.refused else "committed"] += 1
        return not switch.refused

    def _status(self):
        return insisting(lambda: self._fleet.operator.fleet(GRAPH))

    def _await_commits(self, more, seconds=math.inf):
        """Tell whether the run goes on."""
        commits, end = self.record.commits + more, time.monotonic() + seconds
        while self.record.commits < commits and time.monotonic() < end:
            if self._calm.wait(0.02):
                break
        return not self._calm.is_set()

    def _import(self):
        while not self._calm.is_set():
            before = self._journal.acknowledged
            self._journal.import_version()
            self._await_commits(_COMMITS_PER_IMPORT if self._journal.acknowledged > before else 1)

    def _strike(self):
        """Strike up to three servers at once, with every kind of fault in turn."""
        fleet, chance = self._fleet, Random(f"faults {self._seed}")
        kinds = (kind for _ in count() for kind in chance.sample(FAULTS, len(FAULTS)))
        while self._await_commits(chance.randint(1, 16), seconds=20):
            with ExitStack() as faults, ExitStack() as hold:
                moment = chance.choice(["in a hold", "near the commit", "any"])
                if moment != "any":
                    hold.enter_context(fleet.in_a_hold())
                if moment != "in a hold":
                    hold.close()
                    time.sleep(chance.uniform(0, 0.3 if moment == "any" else 0.03))
                for server in chance.sample(fleet.servers, chance.randint(1, 3)):
                    kind = next(kinds)
                    if faults.enter_context(kind(fleet, server, Random(chance.random()))):
                        self.record.faults[kind.__name__, server.role] += 1
                hold.close()
                time.sleep(chance.choice([0.05, 0.3, 0.3, 1.5, 1.5, 3] * 4 + [7]))
            for server in fleet.servers:
                server.wait_until_up()

    def _converge(self):
        """Without help, all must come to hold and serve the same. Then they must switch again."""
        fleet, journal = self._fleet, self._journal

        def all_agree():
            status = self._status()
            (group,) = status.groups
            assert len(group.members) == len(fleet.satellites), status
            assert all(m.up_to_date and m.ready == group.published for m in group.members), status
            assert {server.current(GRAPH) for server in fleet.servers} == {self._current}
            return group.published

        published = eventually(all_agree)
        for server, version in product(fleet.servers, published):
            assert journal.is_served(server.client, version), f"{version} on {server.name}"
        self._switch_for_sure()
        eventually(all_agree)
        for version in journal.kept:
            journal.audit(version)
