"""Reading N-Triples, N-Quads and Turtle, plain or gzipped, in blocks that can be parsed anywhere.

Names may be relative, as in <m.06pj8>. The graph of a quad is ignored.
"""

import gzip
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import RawIOBase
from pathlib import Path
from typing import IO, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput, TooLarge
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.strings import TEXT, Texts, concatenated
from graphium.rdf import BASE, TURTLE_SUFFIXES
from graphium.rdf.schema import XID
from graphium.rdf.turtle import as_lines
from graphium.util.file_limits import check_unpacked
from graphium.util.paths import require_readable
from graphium.util.progress import Progress

BLOCK_BYTES = 8 << 20
"""Also the length that a line may have."""

_IRI = r'<[^<>"\x00-\x1f]+>'
_ENTITY = rf'(?:{_IRI}|_:[^\s<>"#/]*[^\s<>"#/.])'
_LITERAL = r'"(?:[^"\\]|\\.)*"'
_NOTE = rf"@[a-zA-Z]+(?:-[a-zA-Z0-9]+)*|\^\^{_IRI}"
_STATEMENT = (
    rf"^\s*(?P<subject>{_ENTITY})\s*(?P<predicate>{_IRI})\s*"
    rf"(?P<object>{_ENTITY}|{_LITERAL}(?:{_NOTE})?)\s*(?:{_ENTITY}\s*)?\.\s*(?:#.*)?$"
)
_NOTHING = r"^\s*(?:#.*)?$"
_STRING = "^^<http://www.w3.org/2001/XMLSchema#string>"
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.?)")
_ESCAPED = dict(zip("tbnrf\"'\\", "\t\b\n\r\f\"'\\", strict=True))
_FORM = (
    'expected <subject> <predicate> <object> . or <subject> <predicate> "value" . '
    "(the name of a Turtle file must end in .ttl, and RDF/XML must be converted first)"
)


@dataclass(frozen=True)
class Block:
    """Whole lines of one file."""

    text: bytes
    file: str
    first_line: int | None
    """None for Turtle, whose lines these are not."""
    scope: str
    """Keeps the blank nodes of this file apart from those of others."""

    def error(self, lines_before: int, problem: str) -> InvalidInput:
        line = f", line {self.first_line + lines_before}" if self.first_line else ""
        return InvalidInput(f"cannot read {self.file}{line}: {problem}")


@dataclass(frozen=True)
class Statements:
    """The triples of a block. Entities are positions in `xids`, and a value's object is -1."""

    xids: Texts
    predicates: pa.DictionaryArray
    subjects: Ints
    objects: Ints
    values: Texts


def read_blocks(paths: Sequence[Path], progress: Progress) -> Iterator[Block]:
    for number, path in enumerate(paths, 1):
        require_readable(path)
        size, line = path.stat().st_size, 1
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            is_turtle = path.name.lower().endswith(TURTLE_SUFFIXES)
            try:
                for text in (_turtle_lines if is_turtle else _whole_lines)(file, size):
                    progress(f"reading {path.name}", raw.tell() / size if size else None)
                    scope = f"{number}/" if number > 1 else ""
                    yield Block(text, path.name, None if is_turtle else line, scope)
                    line += text.count(b"\n")
            except (EOFError, zlib.error, gzip.BadGzipFile):
                raise InvalidInput(f"cannot read {path.name}: it is damaged or cut short") from None
            except (TooLarge, InvalidInput) as error:
                raise type(error)(f"cannot read {path.name}: {error}") from None


class _Unpacked(RawIOBase):
    """A file without its byte order mark, which refuses to unpack without end."""

    def __init__(self, file: IO[bytes] | gzip.GzipFile, file_size: int) -> None:
        self._file, self._file_size, self._done = file, file_size, 0

    def read(self, size: int = -1) -> bytes:
        text = self._file.read(size)
        text = text if self._done else text.removeprefix(BOM_UTF8)
        self._done += len(text)
        check_unpacked(self._done, self._file_size)
        return text


def _turtle_lines(file: IO[bytes] | gzip.GzipFile, file_size: int) -> Iterator[bytes]:
    block, done = bytearray(), 0
    for line in as_lines(cast(IO[bytes], _Unpacked(file, file_size))):
        block += line.encode()
        if len(block) >= BLOCK_BYTES:
            check_unpacked(done := done + len(block), file_size)
            yield bytes(block)
            block.clear()
    yield bytes(block)


def _whole_lines(file: IO[bytes] | gzip.GzipFile, file_size: int) -> Iterator[bytes]:
    done = 0
    while text := file.read(BLOCK_BYTES):
        if len(rest := file.readline(BLOCK_BYTES)) == BLOCK_BYTES:
            raise TooLarge(f"a line may have at most {BLOCK_BYTES >> 20} MiB")
        text = (text if done else text.removeprefix(BOM_UTF8)) + rest
        check_unpacked(done := done + len(text), file_size)
        yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def parse(block: Block) -> Statements:
    try:
        return _statements(_terms(block), block.scope)
    except _BadTerm as error:
        term, problem = error.args
        raise block.error(block.text.count(b"\n", 0, block.text.find(term)), problem) from None


class _BadTerm(Exception):
    """Takes its bytes, by which to find its line, and what is wrong with it."""


def _terms(block: Block) -> pa.StructArray:
    """Return the subject, predicate and object of each statement, as they are written."""
    try:
        text = block.text.decode()
    except UnicodeDecodeError as error:
        raise block.error(block.text.count(b"\n", 0, error.start), "it is not UTF-8 text") from None
    lines = pc.split_pattern(pa.array([text], TEXT), "\n").values
    terms = pc.extract_regex(lines, _STATEMENT)
    others = pc.indices_nonzero(terms.is_null())
    wrong = others.filter(pc.invert(pc.match_substring_regex(lines.take(others), _NOTHING)))
    if len(wrong):
        number = wrong[0].as_py()
        raise block.error(number, f"{_FORM}, but found {lines[number].as_py()[:80]!r}")
    return terms.drop_null()


def _statements(terms: pa.StructArray, scope: str) -> Statements:
    subjects, predicates, objects = terms.flatten()
    is_value = pc.starts_with(objects, '"')
    is_link = ~is_value.to_numpy(zero_copy_only=False)
    entities = pa.concat_arrays([subjects, objects.filter(is_link)]).dictionary_encode()
    positions, targets = entities.indices.to_numpy(), np.full(len(terms), -1, np.int32)
    targets[is_link] = positions[len(terms) :]
    values, languages = _values(objects.filter(is_value))
    places = pa.array(np.cumsum(~is_link) - 1, mask=is_link)
    named = predicates.dictionary_encode()
    names = _names(named.dictionary, scope)
    for reserved in {XID, "_uid_"} & set(names.to_pylist()):
        raise _BadTerm(f"{reserved}>".encode(), f"the predicate {reserved} is reserved")
    spoken = concatenated(names.take(named.indices), languages.take(places).fill_null(""))
    return Statements(
        xids=_names(entities.dictionary, scope),
        predicates=spoken.dictionary_encode(),
        subjects=positions[: len(terms)],
        objects=targets,
        values=values.take(places),
    )


def _names(terms: Texts, scope: str) -> Texts:
    names = pc.ascii_trim(terms, "<>")
    if pc.any(pc.starts_with(names, BASE)).as_py():
        names = pc.replace_substring_regex(names, f"^{BASE}", "")
    if scope:
        names = pc.replace_substring_regex(names, "^_:", f"_:{scope}")
    return _unescaped(names)


def _values(literals: Texts) -> tuple[Texts, Texts]:
    """Return each literal's text with its type, and what its language adds to the predicate."""
    halves = pc.split_pattern(literals, '"', max_splits=1, reverse=True)
    texts = pc.utf8_slice_codeunits(pc.list_element(halves, 0), 1)
    notes = pc.list_element(halves, 1).dictionary_encode()
    distinct = notes.dictionary.to_pylist()
    types = [f"@@{note[3:-1]}" if note[:1] == "^" and note != _STRING else "" for note in distinct]
    languages = [f".{note[1:]}" if note[:1] == "@" else "" for note in distinct]
    return (
        concatenated(_unescaped(texts), pa.array(types, TEXT).take(notes.indices)),
        pa.array(languages, TEXT).take(notes.indices),
    )


def _unescaped(texts: Texts) -> Texts:
    affected = pc.match_substring(texts, "\\")
    plain = [_unescape(text) for text in texts.filter(affected).to_pylist()]
    return pc.replace_with_mask(texts, affected, pa.array(plain, TEXT)) if plain else texts


def _unescape(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPED[escape[1]]

    try:  # Java's writers spell a character as two surrogates
        return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16")
    except (KeyError, ValueError, OverflowError):
        raise _BadTerm(text.encode(), f"{text[:80]!r} has an escape that is not valid") from None
