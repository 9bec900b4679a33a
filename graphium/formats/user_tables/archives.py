"""Zip files from users: workbooks, and GIS files with their side files."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from graphium.errors import InvalidInput
from graphium.util.file_limits import check_unpacked

ZIP_MAGIC = b"PK\x03\x04"


@contextmanager
def opened_zip(path: Path) -> Iterator[ZipFile]:
    """No member yields more than the size that it states, so checking those sizes is enough."""
    try:
        with ZipFile(path) as archive:
            check_unpacked(sum(each.file_size for each in archive.infolist()), path.stat().st_size)
            if any(each.flag_bits & 1 for each in archive.infolist()):
                raise InvalidInput("it needs a password: save it without one")
            yield archive
    except (BadZipFile, EOFError, NotImplementedError, zlib.error) as error:
        raise InvalidInput(f"it is damaged ({error})") from None


def is_workbook(archive: ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def chosen(names: Sequence[str], wanted: str | None, kind: str) -> str:
    """Return the one sheet or table of a file that is meant."""
    listed = ", ".join(names)[:300]
    if not names:
        raise InvalidInput(f"it has no {kind}")
    if wanted is None and len(names) > 1:
        raise InvalidInput(f"it has more than one {kind}: name one of {listed} with --table")
    fitting = [name for name in names if wanted is None or name.casefold() == wanted.casefold()]
    if not fitting:
        raise InvalidInput(f"it has no {kind} {str(wanted)[:60]!r}, but only {listed}")
    return wanted if wanted in fitting else fitting[0]
