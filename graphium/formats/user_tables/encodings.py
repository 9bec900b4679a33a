"""Turning the bytes of a user's table into text."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from graphium.errors import InvalidInput

_CANDIDATES = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("cp932", "cp949", "gb18030", "big5"),
)
"""What spreadsheets save. With rarer ones among them, short files are often taken wrongly."""
_SAMPLE_BYTES = 2**16


def decoded(file: BinaryIO, encoding: str | None, size: int) -> tuple[str, Iterator[str]]:
    """Return the encoding, given or detected, and the text in pieces, with any byte-order mark."""
    encoding = known_encoding(encoding or _detected(file, size)).removesuffix("-sig")
    file.seek(0)
    if encoding in ("utf-16", "utf-32"):
        encoding += "-be" if b"\xfe\xff" in file.read(4) else "-le"
        file.seek(0)
    return encoding, _texts(file, encoding, size)


def known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise InvalidInput(
            f"there is no encoding {name[:40]!r}: name one such as utf-8 or windows-1250"
        ) from None
    return codecs.lookup(name).name


def unless_unicode(encoding: str) -> str | None:
    """Return the name by which to tell users of an encoding that may have been taken wrongly."""
    return None if encoding.startswith("utf") else re.sub("^cp(?=125)", "windows-", encoding)


def _detected(file: BinaryIO, size: int) -> str:
    """Only cells beyond ASCII are shown to the detector, since ids and numbers mislead it."""
    sample, rest = b"", b""
    while len(sample) < _SAMPLE_BYTES and (data := rest + (more := file.read(size))):
        if b"\0" in data:  # wide characters, which must not be cut
            sample += data
            break
        cells = [] if data.isascii() else re.split(rb"[,;|\t\r\n]", data)
        rest = cells.pop() if more and len(cells) > 1 else b""
        sample += b"".join(cell + b"\n" for cell in cells if not cell.isascii())
    return guessed_encoding(sample)


def guessed_encoding(sample: bytes) -> str:
    import chardet

    found = chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)
    return found["encoding"] or "utf-8"


def _texts(file: BinaryIO, encoding: str, size: int) -> Iterator[str]:
    no_table = "it is neither CSV nor Parquet: in a spreadsheet, save it as CSV UTF-8"
    try:
        for text in codecs.iterdecode(iter(partial(file.read, size), b""), encoding):
            if "\0" in text:
                raise InvalidInput(no_table)
            yield text
    except UnicodeError as error:
        if b"\0" in getattr(error, "object", b"") and not encoding.startswith(("utf-16", "utf-32")):
            raise InvalidInput(no_table) from None
        raise InvalidInput(
            f"not all of it is text in {unless_unicode(encoding) or encoding}: "
            "name its encoding with --encoding, or save it as CSV UTF-8"
        ) from None
