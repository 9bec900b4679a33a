"""Turtle, rewritten as the lines of N-Triples."""

from collections.abc import Iterator
from functools import lru_cache
from typing import IO

import pyoxigraph as ox

from graphium.errors import InvalidInput


def as_lines(file: IO[bytes]) -> Iterator[str]:
    """Names stay relative unless the file gives a base."""
    # The parser names a node without a label at random, so that no two readings would be alike.
    blank_nodes: dict[ox.BlankNode, int] = {}

    def written(term: object) -> str:
        if isinstance(term, ox.BlankNode):
            return f"_:b{blank_nodes.setdefault(term, len(blank_nodes))}"
        if isinstance(term, ox.Literal) and term.language:
            return f"{ox.Literal(term.value)}@{_in_usual_case(term.language)}"
        if isinstance(term, ox.Triple):
            raise InvalidInput("it has a triple within a triple, which queries cannot follow")
        return str(term)

    try:
        for subject, predicate, value, _ in ox.parse(file, ox.RdfFormat.TURTLE, lenient=True):
            yield f"{written(subject)} {predicate} {written(value)} .\n"
    except SyntaxError as error:
        raise InvalidInput(error.msg) from None
    except MemoryError:
        raise InvalidInput("it has a name or a value that is too long") from None


@lru_cache(maxsize=1024)
def _in_usual_case(language: str) -> str:
    """Turn the parser's `zh-hant-tw` into `zh-Hant-TW`, as RFC 5646 writes it."""
    first, *others = language.split("-")
    for at, subtag in enumerate(others):
        if len(subtag) == 1:  # what follows is an extension
            break
        others[at] = {2: subtag.upper(), 4: subtag.capitalize()}.get(len(subtag), subtag)
    return "-".join([first, *others])
