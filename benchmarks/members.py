"""What do 500 members cost the central, in an activation and when idle?

A member is a task with a connection. It speaks the real protocol and votes by the real rule, but
claims to hold every version. Like a satellite, it reports each new plan at once and its vote in
`check` a little later. Name a PostgreSQL database's URL to use that catalog.
"""

import asyncio
import random
import secrets
import sys
import time
from itertools import count
from statistics import median
from typing import NamedTuple

import uvloop

from benchmarks.measures import at_most
from benchmarks.rig import GRAPH, authorization, cpu_seconds, temporary_site
from graphium.conversion import write_graph
from graphium.errors import RolloutFailed
from graphium.fleet.member_state import vote
from graphium.fleet.messages import (
    MAX_WAIT,
    Answer,
    Identity,
    Joining,
    Phase,
    Plan,
    Readiness,
    Report,
)
from graphium.models.base import Model
from tests.support.random_graphs import random_graph, stream_of
from tests.support.servers import ROOTS, SUBSCRIBER, Server, eventually

SIZES, ACTIVATIONS = (125, 250, 500), 5
MAX_CHECK = 1.0
"""Members take up to so many seconds to verify a version, so their votes do not come at once."""

MAX_GROWTH_PER_MEMBER = 1.25
MAX_IDLE_PERCENT = 5

_LOGIN = authorization(SUBSCRIBER)


class Cost(NamedTuple):
    activation_cpu: float
    activation_wall: float
    idle_percent: float


class Member:
    def __init__(self, port: int, name: str) -> None:
        self._port, self._who = port, Joining(name=name, group="all")
        self._path = f"{ROOTS['central']}/graphs/{GRAPH}/members/{secrets.token_hex(16)}"
        self._random = random.Random(name)

    async def run(self) -> None:
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        try:
            await self._follow(Plan.model_validate_json(await self._ask("PUT", "", self._who)))
        finally:
            self._writer.close()

    async def _follow(self, plan: Plan) -> None:
        run, heard, checked = secrets.token_hex(8), 0, None
        for number in count(1):
            checking = plan.phase is Phase.CHECK and checked != plan.activation
            readiness = Readiness(
                epoch=plan.epoch,
                tag=plan.tag,
                vote=vote(plan, plan.keep, (), checked),
                ready=list(plan.keep),
            )
            wait = self._random.uniform(0, MAX_CHECK) if checking else MAX_WAIT
            report = Report(
                identity=Identity(name=self._who.name, group=self._who.group),
                readiness=readiness,
                run=run,
                number=number,
                heard=heard,
                wait=wait,
            )
            answer = Answer.model_validate_json(await self._ask("POST", "/sync", report))
            heard, checked, plan = answer.serial, plan.activation, answer.plan or plan

    async def _ask(self, method: str, suffix: str, message: Model) -> bytes:
        """HTTP by hand: a client library would cost more than the central does."""
        body = message.to_json().encode()
        head = (
            f"{method} {self._path}{suffix} HTTP/1.1\r\nHost: central\r\n"
            f"Authorization: {_LOGIN}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n"
        )
        self._writer.write(head.encode() + body)
        status, *lines = (await self._reader.readuntil(b"\r\n\r\n")).decode().strip().splitlines()
        headers = dict(line.lower().split(": ", 1) for line in lines)
        reply = await self._reader.readexactly(int(headers["content-length"]))
        if status.split()[1] != "200":
            raise RuntimeError(f"{status}: {reply.decode()}")
        return reply


def measure(central: Server, size: int) -> Cost:
    def settled() -> bool:
        members = [each for group in central.client.fleet(GRAPH).groups for each in group.members]
        return sum(member.up_to_date for member in members) == size

    eventually(settled)
    cpu, wall = [], []
    for _ in range(ACTIVATIONS):
        version = "v2" if central.current(GRAPH) == "v1" else "v1"
        used, start = cpu_seconds(central), time.perf_counter()
        central.client.activate(GRAPH, version, force=True)
        wall.append(time.perf_counter() - start)
        time.sleep(2)  # the members' reports of the commit belong to its cost
        cpu.append(cpu_seconds(central) - used)
        eventually(settled)
    return Cost(median(cpu), median(wall), idle_percent(central))


def idle_percent(central: Server) -> float:
    """Watch for as long as a sync is kept open, so that every member renews once."""
    used = cpu_seconds(central)
    time.sleep(MAX_WAIT)
    return 100 * (cpu_seconds(central) - used) / MAX_WAIT


async def grow(central: Server) -> dict[int, Cost]:
    costs: dict[int, Cost] = {}
    members: list[asyncio.Task[None]] = []
    async with asyncio.TaskGroup() as tasks:
        for size in SIZES:
            names = (f"m{number}" for number in range(len(members), size))
            members += [tasks.create_task(Member(central.port, name).run()) for name in names]
            cost = costs[size] = await asyncio.to_thread(measure, central, size)
            print(
                f"{size} members: an activation commits in {cost.activation_wall:.2f} s and takes "
                f"{cost.activation_cpu:.2f} s of CPU; idle, {cost.idle_percent:.1f}% of a core"
            )
        for member in members:
            member.cancel()
    return costs


def main(database_url: str | None = None) -> bool:
    with temporary_site() as site:
        central, path = site.central(database_url=database_url), site.folder / "graph.parquet"
        for seed, version in enumerate(("v1", "v2")):
            write_graph(stream_of(random_graph(100, seed)), path)
            central.client.import_version(path, GRAPH, version)
            central.client.activate(GRAPH, version, force=True)
        print(f"No members: idle, {idle_percent(central):.1f}% of a core")
        try:
            costs = uvloop.run(grow(central))
        except* RolloutFailed as failures:
            sys.exit(f"MISSED: {failures.exceptions[0]}")
    few, many = SIZES[0], SIZES[-1]
    growth = (costs[many].activation_cpu / many) / (costs[few].activation_cpu / few)
    verdicts = [
        at_most(f"CPU per member, {many} over {few}", growth, MAX_GROWTH_PER_MEMBER, "×"),
        at_most(f"Idle with {many}, of a core", costs[many].idle_percent, MAX_IDLE_PERCENT, "%"),
    ]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
