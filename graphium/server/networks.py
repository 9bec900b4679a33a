"""A version's routing network for one mode, as a derived file."""

from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from graphium.models.versions import Part
from graphium.routing.request import Mode
from graphium.server.recipes import Recipe
from graphium.util.sources import PACKAGE, source_digest

if TYPE_CHECKING:
    from graphium.routing.network import Network


def network(part: Part, mode: Mode) -> "Recipe[Network]":
    return Recipe(network_suffix(mode), (part,), partial(_write, mode), _read, reuses_files=True)


@cache
def network_suffix(mode: Mode) -> str:
    """A network serves only the code that built it, since other code may have other rules."""
    files = [path for name in ("routing", "osm/rules") for path in (PACKAGE / name).rglob("*.py")]
    return f"network-{mode}-{version('graphium-server').replace('.', '_')}_{source_digest(files)}"


def _write(mode: Mode, graph: Path, target: Path, folder: Path) -> None:
    from graphium.routing.building.files import build_file

    networks = folder.glob(f"*.{network_suffix(mode)}")
    build_file(graph, mode, target, [(graph.with_stem(each.stem), each) for each in networks])


def _read(path: Path) -> "Network":
    from graphium.routing.network_file import open_network

    return open_network(path)
