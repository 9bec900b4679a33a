"""The names and words that say where a record is, in JSON, in tables and for `remap`."""

from collections.abc import Mapping
from functools import lru_cache

import pyarrow as pa

from graphium.formats.user_tables.cells import parsed
from graphium.formats.user_tables.csv import bare_name
from graphium.formats.user_tables.files import ID_COLUMNS
from graphium.graph.columnar.strings import TEXT

GEOMETRY_NOTE, ID_NOTE = "graphiumGeometry", "graphiumRecord"
_ORPHAN_NOTES = ("graphiumOrphan", "graphiumReason", "graphiumVersion")
NOTES = ("graphiumStreet", GEOMETRY_NOTE, ID_NOTE, *_ORPHAN_NOTES)
"""What an export says about a record. These are never its fields."""

SPELLINGS: Mapping[str, tuple[str, ...]] = {
    "segmentId": ID_COLUMNS,
    "directionTow": ("direction_tow", "link_direction_forward", "from_tow", "direction", "dir"),
    "startShare": ("start_share", "start"),
    "endShare": ("end_share", "end"),
    "toSegmentId": ("to_segment_id", "to_id"),
    "toTow": ("to_tow",),
    "nodeId": ("node_id",),
    "ownFields": ("own_fields",),
    "validFrom": ("valid_from", "valid_since", "since"),
    "validTo": ("valid_to", "valid_until", "until"),
    "speed": ("speed", "speed_kmh", "speed_kph"),
    "modes": ("modes", "mode"),
    "hours": ("hours",),
    **{name: (name,) for name in NOTES},
}
"""By the name that we write. The first that a record has counts, and the others are its own."""

STRETCH = ("directionTow", "startShare", "endShare")
TURN = ("toSegmentId", "toTow", "nodeId")
OWN_FIELDS = "ownFields"
"""A JSON object of the fields that cannot stand beside the others under their own names."""
RESERVED = ("segmentId", *STRETCH, *TURN, OWN_FIELDS, *NOTES)
"""The names that have a meaning in every layer."""
DEFAULTS = {"startShare": 0.0, "endShare": 1.0}

DIRECTION_WORDS = [("tow", "bkw"), ("forward", "backward"), ("forwards", "backwards")]
_SIGNS = [("+", "-"), ("true", "false"), ("wahr", "falsch"), ("vrai", "faux")]
_FLAGS = [("1", "0"), ("yes", "no"), ("t", "f"), ("y", "n")]
"""Clear only under a name such as `direction_tow`. Elsewhere 0 often means both directions."""
_RENAME = "(rename a field that is something else)"
A_DIRECTION = f"tow or forward, bkw or backward, or both {_RENAME}"
A_SHARE = f"a share of the segment's length, from 0 to 1 {_RENAME}"


@lru_cache(maxsize=1024)
def spelled(names: tuple[str, ...], wanted: tuple[str, ...]) -> Mapping[str, str]:
    """Return which of a record's or table's names stands for each wanted one that it has.

    Letter case and marks between words do not matter. Only a turn has a node and a `toTow`.
    """
    known = {bare_name(name): name for name in reversed(names)}
    found = {}
    for ours in wanted:
        theirs = (known[bare] for bare in map(bare_name, SPELLINGS[ours]) if bare in known)
        name = ours if ours in names else next(theirs, None)
        if name is not None and (ours not in TURN[1:] or TURN[0] in found):
            found[ours] = name
    return found


def direction(text: str, name: str) -> bool | None:
    """Return true for along the segment's line, false for against it, and None for both."""
    word = text.strip().lower()
    for pair in _pairs(name):
        if word in pair:
            return word == pair[0]
    if word not in ("", "both"):
        raise ValueError(text)
    return None


def share(text: str) -> float:
    """Return a share of a segment's length, which may be written in percent."""
    number = float(text.removesuffix("%").replace(",", "."))
    if not 0 <= (result := number / 100 if text.endswith("%") else number) <= 1:
        raise ValueError(text)
    return result


def directions(table: pa.Table, column: str) -> pa.BooleanArray:
    return parsed(table, column, lambda text: direction(text, column), pa.bool_(), A_DIRECTION)


def shares(table: pa.Table, column: str, empty: float) -> pa.DoubleArray:
    return parsed(table, column, lambda text: share(text) if text else empty, pa.float64(), A_SHARE)


def opposite_directions(table: pa.Table, column: str) -> pa.LargeStringArray:
    """Return the other direction for each of a column's, in the same words and letter case."""
    others = {a: b for pair in _pairs(column) for a, b in (pair, pair[::-1])}

    def opposite(text: str) -> str | None:
        other = others.get(text.lower())
        return other and (
            other.upper() if text.isupper() else other.title() if text.istitle() else other
        )

    return parsed(table, column, opposite, TEXT, "a direction")


def is_long_direction(name: str) -> bool:
    """Tell a long name such as `directionTow`, which says what true means, from `direction`."""
    return bare_name(name).endswith(("tow", "forward"))


@lru_cache(maxsize=1024)
def _pairs(name: str) -> list[tuple[str, str]]:
    return DIRECTION_WORDS + _SIGNS + (_FLAGS if is_long_direction(name) else [])
