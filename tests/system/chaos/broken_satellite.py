"""A satellite with one rule broken on purpose, which the variable BROKEN_RULE names."""

import os

from graphium.fleet.messages import Phase
from satellite_server import __main__, serving


def serve_through_the_hold():
    gate = serving.current_version

    def open_gate(holding, start, now):
        plan = holding.plan and holding.plan.but(phase=Phase.IDLE)
        return gate(holding.but(plan=plan), start, now)

    serving.current_version = open_gate


def keep_the_first_segments():
    find, found = serving.SatelliteLibrary.segments, []

    async def segments(self, version):
        found[:] = found or [await find(self, version)]
        return found[0]

    serving.SatelliteLibrary.segments = segments


if __name__ == "__main__":
    globals()[os.environ["BROKEN_RULE"]]()
    __main__.main()
