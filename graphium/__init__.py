"""Graphium keeps a fleet of servers on one road graph.

The names here are the supported Python API. They load on first use, so commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphium import errors
from graphium.errors import GraphiumError

if TYPE_CHECKING:
    from graphium.client import Client
    from graphium.comparison import diff, lineage
    from graphium.conversion import convert, read
    from graphium.graph.geometry.area import parse_area
    from graphium.remapping import remap

__all__ = [
    "Client",
    "GraphiumError",
    "convert",
    "diff",
    "errors",
    "lineage",
    "parse_area",
    "read",
    "remap",
]

_HOMES = {
    "Client": "client",
    "convert": "conversion",
    "diff": "comparison",
    "lineage": "comparison",
    "parse_area": "graph.geometry.area",
    "read": "conversion",
    "remap": "remapping",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"graphium.{_HOMES[name]}"), name)
