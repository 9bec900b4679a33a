"""A version's routing network for one mode, as a derived file."""

from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from graphium.models.versions import Part
from graphium.routing.request import Mode
from graphium.server.recipes import Recipe

if TYPE_CHECKING:
    from graphium.routing.network import Network


def network(part: Part, mode: Mode) -> "Recipe[Network]":
    return Recipe(network_suffix(mode), (part,), partial(_write, mode), _read)


@cache
def network_suffix(mode: Mode) -> str:
    """Each release builds its own networks, since its rules may differ."""
    return f"network-{mode}-{version('graphium-server').replace('.', '_')}"


def _write(mode: Mode, graph: Path, target: Path) -> None:
    from graphium.routing.network_file import write_network

    write_network(graph, mode, target)


def _read(path: Path) -> "Network":
    from graphium.routing.network_file import open_network

    return open_network(path)
