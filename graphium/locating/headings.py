"""Headings in degrees and in the words of the compass."""

import re
from collections.abc import Collection
from typing import NamedTuple

_POINTS = (
    *("n", "nne", "ne", "ene", "e", "ese", "se", "sse"),
    *("s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"),
)
_WORDS = [
    (r"[\s_-]|bound$|wards?$|(?<=^[nesw])b$|(?<=[a-zü]{3})en$", ""),
    ("north|nord", "n"),
    ("east|ost", "e"),
    ("south|s(ü|ue)d", "s"),
    ("west", "w"),
]
A_HEADING = "degrees from 0 to 360, clockwise from north, or a word such as N, SW or eastbound"


class Heading(NamedTuple):
    degrees: float
    spread: float
    """By how many degrees a road may differ and still be just what was meant."""


def parse_heading(text: str, column: Collection[str] = ()) -> Heading:
    """O is east in German and west in French, so it counts only in a column that has a W."""
    word = text.strip().lower().removeprefix("'")  # as an export marks text
    if number := re.fullmatch(r"(\d{1,3}(?:[.,]\d*)?) ?(?:°|deg|degrees)?", word):
        if (degrees := float(number[1].replace(",", "."))) > 360:
            raise ValueError(text)
        return Heading(degrees, 10)
    for pattern, letters in _WORDS:
        word = re.sub(pattern, letters, word)
    if "o" in word and any(re.fullmatch("[ns]*w|w[ns]w", each.lower()) for each in column):
        word = word.replace("o", "e")
    return Heading(22.5 * _POINTS.index(word), 45 if len(word) == 1 else 22.5)
