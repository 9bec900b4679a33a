"""The OSM XML of JOSM and Overpass, where osmium would misread or refuse it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import IO
from xml.parsers import expat

_SIGNS = re.compile(rb"""action\s*=\s*["']delete|<remark|<center|</member""")
_EDITOR_SIGNS = re.compile(rb"""\s(action|upload)\s*=|generator\s*=\s*["']JOSM|\sid\s*=\s*["']-""")
_MAX_SIGN = 100
_ESCAPES = {ord(character): f"&#{ord(character)};" for character in '&<"\t\r\n'}


def may_be_dialect(chunks: Iterable[bytes]) -> bool:
    """Say whether XML may need `standardise`. Searching it is far faster than parsing it."""
    return _contains(_SIGNS, chunks)


def may_be_from_editor(chunks: Iterable[bytes]) -> bool:
    return _contains(_EDITOR_SIGNS, chunks)


def _contains(signs: re.Pattern[bytes], chunks: Iterable[bytes]) -> bool:
    tail = b""
    for chunk in chunks:
        text = tail + chunk.replace(b"\0", b"")  # without them UTF-16 can be searched as ASCII
        if signs.search(text):
            return True
        tail = text[-_MAX_SIGN:]
    return False


@dataclass
class Marks:
    """What an editor's XML says and osmium does not pass on."""

    by_josm: bool = False
    has_new_ids: bool = False
    actions: dict[tuple[str, int], str] = field(default_factory=dict)
    """For each kind and id: "create", "modify" or "delete"."""


def read_marks(chunks: Iterable[bytes]) -> Marks:
    """Read XML that osmium has accepted."""
    marks, section, parser = Marks(), None, expat.ParserCreate()

    def start(element: str, attributes: dict[str, str]) -> None:
        nonlocal section
        if element in ("osm", "osmChange"):
            generator = attributes.get("generator", "")
            marks.by_josm = generator.startswith("JOSM") or "upload" in attributes
        elif element in ("create", "modify", "delete"):
            section = element
        elif element in ("node", "way", "relation"):
            id = int(attributes.get("id", 0))
            marks.has_new_ids |= id < 0
            if action := attributes.get("action", section):
                marks.actions[element, id] = action

    parser.StartElementHandler = start
    for chunk in chunks:
        parser.Parse(chunk)
    return marks


def standardise(chunks: Iterable[bytes], target: IO[bytes]) -> str:
    """Copy XML in the form that osmium understands, and return any remarks by Overpass.

    JOSM's `action="delete"` becomes `visible="false"`. The centres and the shapes of members
    that Overpass adds are dropped. Bad XML raises `ExpatError`.
    """
    remarks: list[str] = []
    open_elements: list[str] = []
    parser = expat.ParserCreate()

    def is_dropped(element: str) -> bool:
        return element == "center" or open_elements[-1:] == ["member"]

    def start(element: str, attributes: dict[str, str]) -> None:
        parser.CharacterDataHandler = remarks.append if element == "remark" else None
        if attributes.get("action") == "delete":
            attributes["visible"] = "false"
        if not is_dropped(element):
            pairs = (f' {key}="{value.translate(_ESCAPES)}"' for key, value in attributes.items())
            target.write(f"<{element}{''.join(pairs)}>".encode())
        open_elements.append(element)

    def end(element: str) -> None:
        open_elements.pop()
        if not is_dropped(element):
            target.write(f"</{element}>".encode())

    def refuse_entity(*_: object) -> None:
        raise ValueError("XML entities are not supported")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.EntityDeclHandler = refuse_entity
    try:
        for chunk in chunks:
            parser.Parse(chunk)
        parser.Parse(b"", True)
    except (ValueError, LookupError) as error:  # also raised for an unknown encoding
        raise expat.ExpatError(str(error)) from None
    return " ".join("".join(remarks).split())
