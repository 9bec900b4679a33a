"""Altered servers: `python launchers.py ROLE NAME` applies a function and starts one."""

import importlib
import itertools
import sys
import time


def command(fault, role="satellite"):
    return [sys.executable, "-P", __file__, role, fault.__name__]


def no_hold():
    """Vote in hold as if the gate were closed, but go on serving."""
    from graphium.fleet.messages import Phase
    from satellite_server import serving

    gate = serving.current_version

    def open_in_hold(member_state, start, now):
        return gate(
            member_state.replace(
                plan=member_state.plan and member_state.plan.replace(phase=Phase.IDLE)
            ),
            start,
            now,
        )

    serving.current_version = open_in_hold


def wild_clock():
    """The time of day leaps ten years ahead and back whenever it is read."""
    true_time, errors = time.time, itertools.cycle([3e8, -3e8])
    time.time = lambda: true_time() + next(errors)
    time.time_ns = lambda: int(time.time() * 1e9)


def only_large_parts():
    """Even the work on a small graph runs in child processes."""
    from graphium.server import derived

    derived.LARGE_PART = 0


if __name__ == "__main__":
    globals()[sys.argv.pop()]()
    importlib.import_module(f"{sys.argv.pop()}_server.__main__").main()
