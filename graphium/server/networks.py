"""A version's routing network for one mode, as a derived file."""

import zlib
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from graphium.errors import Corrupt
from graphium.models.versions import Part
from graphium.routing.request import Mode
from graphium.server.recipes import Recipe
from graphium.util.sources import PACKAGE, source_digest

if TYPE_CHECKING:
    from graphium.routing.network import Network

_PACKAGES_WITH_BORDERS = ("tzfpy", "opening-hours-py")


def network(part: Part, mode: Mode) -> "Recipe[Network]":
    return Recipe(network_suffix(mode), (part,), partial(_write, mode), _read, reuses_files=True)


@cache
def network_suffix(mode: Mode) -> str:
    """A network serves only the code that built it, since other code may have other rules."""
    files = [path for name in ("routing", "osm/rules") for path in (PACKAGE / name).rglob("*.py")]
    release = version("graphium-server").replace(".", "_")
    packages = zlib.crc32(" ".join(map(version, _PACKAGES_WITH_BORDERS)).encode())
    return f"network-{mode}-{release}_{source_digest(files)}{packages:08x}"


def _write(mode: Mode, graph: Path, target: Path, folder: Path) -> None:
    from graphium.routing.building.files import build_file

    networks = folder.glob(f"*.{network_suffix(mode)}")
    try:
        build_file(graph, mode, target, [(graph.with_stem(each.stem), each) for each in networks])
    except Corrupt:
        from graphium.server.copies import verify_or_remove

        verify_or_remove(graph)  # so that it is unpacked again before the next try
        raise


def _read(path: Path) -> "Network":
    from graphium.routing.network_file import open_network

    return open_network(path)
