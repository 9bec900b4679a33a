"""Requests that concern a graph with all its views, and so cannot be made of one view."""

from collections.abc import Callable
from typing import TypeVar

from central_server.catalog.snapshot import Graph
from central_server.catalog.transaction import Change
from central_server.central import Central
from graphium.errors import Conflict
from graphium.models.accounts import Account

T = TypeVar("T")


async def whole_graph(central: Central, name: str) -> Graph:
    graph = await central.graphs.get(name)
    _require_whole(graph, name)
    return graph


async def change_whole(
    central: Central, name: str, caller: Account, work: Callable[[Change], T], create: bool = False
) -> tuple[T, Graph]:
    def checked(change: Change) -> T:
        _require_whole(change.graph, name)
        return work(change)

    return await central.graphs.change(name, caller.name, checked, create=create)


def _require_whole(graph: Graph, name: str) -> None:
    if graph.name != name:
        raise Conflict(f"{name} is a view and follows its graph: name the graph {graph.name}")
