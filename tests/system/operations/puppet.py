"""A member that does only what a test tells it to, so that an activation stays in a phase."""

import secrets

from graphium.fleet.messages import PROTOCOL
from tests.support.servers import eventually


class Puppet:
    """`http` is a client of the central's API root."""

    def __init__(self, http, graph, group="all", name="puppet", protocol=PROTOCOL):
        self.http, self._who = http, {"name": name, "group": group, "protocol": protocol}
        self._route = f"graphs/{graph}/members/{secrets.token_hex(8)}"
        self._number = self._heard = 0
        self.plan = http.put(self._route, json=self._who).raise_for_status().json()

    def sync(self, wait=0, **readiness):
        self._number += 1
        report = {
            "identity": self._who,
            "standing": {"epoch": self.plan["epoch"], "tag": self.plan["tag"]} | readiness,
            "run": "1",
            "number": self._number,
            "heard": self._heard,
            "wait": wait,
        }
        reply = self.http.post(f"{self._route}/sync", json=report)
        if reply.is_success:
            self._heard, self.plan = reply.json()["serial"], reply.json().get("plan", self.plan)
        return reply

    def reach(self, phase):
        eventually(lambda: self.sync(wait=1).is_success and self.plan["phase"] == phase)

    def agree(self, **readiness):
        self.sync(vote=True, ready=list(self.plan["keep"]), **readiness).raise_for_status()

    def switch(self, **readiness):
        """Take part in an activation, and report what has come of it."""
        for phase in ("check", "hold"):
            self.reach(phase)
            self.agree()
        self.reach("idle")
        self.sync(ready=list(self.plan["keep"]), **readiness).raise_for_status()

    def become_a_stranger(self):
        """As every member that joined after a backup is, once that is restored."""
        self.leave()
        self._route += "0"
        assert self.sync().status_code == 409

    def leave(self):
        self.http.post(f"{self._route}/leave").raise_for_status()
