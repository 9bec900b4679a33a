"""Running the tag rules over all ways, and reporting what they do not understand."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.spilling import spilled
from graphium.graph.schema import CLOSED, SCHEMA
from graphium.osm.findings import Findings
from graphium.osm.input.tags import Tagged, Tags
from graphium.osm.rules import access, highways, lanes, speeds
from graphium.osm.unknown_tags import report_unknown


@dataclass(frozen=True)
class WayAttributes:
    """What the tags of each way mean. Every array has an entry per way, road or not."""

    ways: Tagged
    is_road: Mask
    street_types: pa.DictionaryArray
    names: pa.DictionaryArray
    refs: pa.DictionaryArray
    numbers: dict[str, NDArray[Any]]
    """The numeric and boolean columns of the graph that follow from tags, by name."""
    ferry_seconds: Ints
    """How long a ferry takes from end to end, or 0: against its way, and along it."""

    def columns(self, rows: Ints) -> dict[str, Any]:
        """Return the columns of the graph that follow from tags, for segments of these ways."""
        names, refs = (texts.take(rows).dictionary_decode() for texts in (self.names, self.refs))
        both = pc.binary_join_element_wise(refs, names, pa.scalar(" - ", pa.large_string()))
        return {
            "way_id": self.ways.ids[rows],
            "name": pc.coalesce(both, names, refs),
            "street_type": self.street_types.take(rows).dictionary_decode(),
            "tags": self.ways.lists(rows),
            **{name: column[rows] for name, column in self.numbers.items()},
        }


def interpret(ways: Tagged, findings: Findings) -> WayAttributes:
    types, type_cases = ways.apply(highways.street_type, highways.TYPE_KEYS)
    street_types = pa.array(types, pa.large_string()).dictionary_encode().take(type_cases)
    is_road = street_types.is_valid().to_numpy(zero_copy_only=False)

    numbers = {
        **_columns(ways, highways.form, highways.FORM_KEYS, highways.Form._fields),
        **_columns(ways, access.way_access, access.KEYS, access.WayAccess._fields),
        **_columns(ways, speeds.speeds, speeds.KEYS, speeds.Speeds._fields),
        **_columns(ways, lanes.lanes, lanes.KEYS, lanes.Lanes._fields),
    }
    for direction in ("tow", "bkw"):
        is_closed = numbers[f"access_{direction}"] == 0
        for column in ("max_speed", "calc_speed", "lanes"):
            numbers[f"{column}_{direction}"][is_closed] = CLOSED
    numbers = {name: spilled(column) for name, column in numbers.items()}

    durations, cases = ways.apply(_ferry_seconds, (*highways.TYPE_KEYS, *speeds.DURATION_KEYS))
    ferry_seconds = spilled(np.array(durations, np.int32).reshape(-1, 2)[cases])
    is_ferry = np.array([kind in highways.FERRIES for kind in types], np.bool_)[type_cases]
    reason = "tag ignored: duration not understood"
    ways.report(findings, reason, speeds.DURATION_KEYS, _is_unknown_duration, is_ferry)

    _report(ways, is_road, findings)
    names, refs = ways.values("name"), ways.values("ref")
    return WayAttributes(ways, is_road, street_types, names, refs, numbers, ferry_seconds)


def _columns(
    ways: Tagged,
    rule: Callable[[Tags], tuple[int, ...]],
    keys: Collection[str],
    names: tuple[str, ...],
) -> dict[str, NDArray[Any]]:
    results, cases = ways.apply(rule, keys)
    table = np.array(results, np.int32).reshape(len(results), len(names))
    return {
        name: pa.array(column).cast(SCHEMA.field(name).type).to_numpy(zero_copy_only=False)[cases]
        for name, column in zip(names, table.T, strict=True)
    }


def _ferry_seconds(tags: Tags) -> tuple[int, int]:
    if highways.street_type(tags) not in highways.FERRIES:
        return 0, 0
    return speeds.crossing_seconds(tags, ":backward"), speeds.crossing_seconds(tags, ":forward")


def _is_unknown_duration(value: str) -> bool:
    return not speeds.duration_seconds(value)


def _report(ways: Tagged, is_road: Mask, findings: Findings) -> None:
    for reason, fits in [
        ("way skipped: not a road in use", lambda value: value in highways.NOT_ROADS),
        ("way skipped: highway type not understood", lambda value: value not in highways.NOT_ROADS),
    ]:
        ways.report(findings, reason, ["highway"], fits, among=~is_road)
    report_unknown(ways, is_road, findings)
