"""A satellite with one rule broken on purpose, which the variable BROKEN_RULE names."""

import os

from graphium.fleet.messages import Phase
from satellite_server import __main__, serving


def serve_through_the_hold():
    gate = serving.current_version

    def open_gate(member_state, start, now):
        plan = member_state.plan and member_state.plan.replace(phase=Phase.IDLE)
        return gate(member_state.replace(plan=plan), start, now)

    serving.current_version = open_gate


def keep_the_first_segments():
    find, found = serving.ServedVersions.segments, []

    async def segments(self, version):
        found[:] = found or [await find(self, version)]
        return found[0]

    serving.ServedVersions.segments = segments


if __name__ == "__main__":
    globals()[os.environ["BROKEN_RULE"]]()
    __main__.main()
