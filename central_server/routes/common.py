"""Requests that concern a graph with all its views, and so cannot be made of one view."""

from collections.abc import Callable
from typing import TypeVar

from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from graphium.errors import Conflict
from graphium.models.accounts import Account

T = TypeVar("T")


async def base_graph(central: Central, name: str) -> GraphSnapshot:
    graph = await central.graphs.get(name)
    _require_base(graph, name)
    return graph


async def change_base_graph(
    central: Central,
    name: str,
    caller: Account,
    work: Callable[[Transaction], T],
    create: bool = False,
) -> tuple[T, GraphSnapshot]:
    def checked(tx: Transaction) -> T:
        _require_base(tx.graph, name)
        return work(tx)

    return await central.graphs.change(name, caller.name, checked, create=create)


def _require_base(graph: GraphSnapshot, name: str) -> None:
    if graph.name != name:
        raise Conflict(f"{name} is a view and follows its graph: name the graph {graph.name}")
