"""Checksums of source code, by which what was made from other code is told apart."""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path

PACKAGE = Path(__file__).parents[1]

_IMPORT = re.compile(r"^from graphium\.([\w.]+) import", re.MULTILINE)


def source_digest(files: Iterable[Path]) -> str:
    """Return a checksum of some modules, and of the package's modules that they import from."""
    own = sorted(files)
    names = {name for path in own for name in _IMPORT.findall(path.read_text("utf-8"))}
    imported = (PACKAGE / f"{name.replace('.', '/')}.py" for name in sorted(names))
    sources = (path.read_bytes() for path in (*own, *imported) if path.is_file())
    return f"{zlib.crc32(b''.join(sources)):08x}"
