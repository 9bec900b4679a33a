"""A road graph as N-Triples, under the names by which a query knows its parts."""

from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import end_nodes, ids_of, rechunked
from graphium.graph.columnar.lists import list_ends, spread, unnest
from graphium.graph.columnar.strings import (
    TEXT,
    Texts,
    concatenated,
    escaped,
    numbers,
    points,
    to_bytes,
)
from graphium.graph.schema import NUMBERS, TEXTS, UNITS_PER_DEGREE, Access, access_names
from graphium.graph.stream import GraphStream
from graphium.rdf import BASE

_ROWS_AT_A_TIME = 8192
_XSD = "http://www.w3.org/2001/XMLSchema#"
_WKT = "http://www.opengis.net/ont/geosparql#wktLiteral"
_LANGUAGE = r"^name:[a-z]{2,3}(-[A-Z][a-z]{3})?(-[A-Z]{2})?$"

Triples = Iterator[tuple[Texts, str | Texts, Texts]]
"""Subjects, their predicate, and objects, of which a null makes no triple."""


def write_ntriples(stream: GraphStream, path: Path) -> None:
    with path.open("wb") as file:
        for batch in filter(len, rechunked(stream.batches, _ROWS_AT_A_TIME)):
            segments = _entities("segment", ids_of(batch))
            for part in (_fields, _tags, _nodes, _turns, _forbidden_paths):
                for subjects, predicate, objects in part(segments, batch):
                    lines = concatenated(subjects, f" <{BASE}", predicate, "> ", objects, " .\n")
                    file.write(to_bytes(lines.drop_null())[1])


def _fields(segments: Texts, batch: pa.RecordBatch) -> Triples:
    yield segments, "segment.id", _literals(batch["id"])
    yield segments, "segment.wayId", _literals(batch["way_id"])
    for each in (*TEXTS, *NUMBERS):
        predicate, column = f"segment.{each.member}", batch[each.name]
        if each.codes is Access:
            yield from _modes(segments, predicate, column)
        else:
            values = _each(column, each.shown) if each.codes else column
            yield segments, predicate, _literals(values)
    yield segments, "segment.length", _literals(pa.array(batch["length_cm"].to_numpy() / 100))
    lines = points(batch, " ", ", ", ")")
    yield segments, "segment.geometry", concatenated('"LINESTRING (', lines, f'"^^<{_WKT}>')


def _tags(segments: Texts, batch: pa.RecordBatch) -> Triples:
    owners, _, tags = _items(batch["tags"])
    subjects, keys, values = (
        segments.take(owners),
        tags.field("key"),
        _literals(tags.field("value")),
    )
    yield subjects, _each(keys, lambda key: f"segment.tag.{_in_iri(key)}"), values
    spoken = pc.match_substring_regex(keys, _LANGUAGE)
    languages = pc.utf8_slice_codeunits(keys.filter(spoken), len("name:"))
    names = concatenated(values.filter(spoken), "@", languages)
    yield subjects.filter(spoken), "segment.name", names


def _nodes(segments: Texts, batch: pa.RecordBatch) -> Triples:
    """What is said of a node is repeated for each of its segments."""
    for end, predicate in enumerate(("segment.startNode", "segment.endNode")):
        ids, lons, lats = (list_ends(batch[name])[end] for name in ("node_ids", "lons", "lats"))
        nodes = _entities("node", ids)
        yield segments, predicate, nodes
        yield nodes, "node.segments", segments
        yield nodes, "node.id", _literals(pa.array(ids))
        yield nodes, "node.lon", _literals(pa.array(lons / UNITS_PER_DEGREE))
        yield nodes, "node.lat", _literals(pa.array(lats / UNITS_PER_DEGREE))


def _turns(segments: Texts, batch: pa.RecordBatch) -> Triples:
    owners, places, items = _items(batch["connections"])
    if not len(items):
        return
    turns = _entities("turn", ids_of(batch)[owners], places)
    along = items.field("from_tow").to_numpy(zero_copy_only=False)
    starts, ends = (nodes[owners] for nodes in end_nodes(batch))
    yield segments.take(owners), "segment.turns", turns
    yield turns, "turn.from", segments.take(owners)
    yield turns, "turn.to", _entities("segment", items.field("to_id").to_numpy())
    yield turns, "turn.node", _entities("node", np.where(along, ends, starts))
    yield turns, "turn.fromTow", _literals(items.field("from_tow"))
    yield turns, "turn.toTow", _literals(items.field("to_tow"))
    yield from _modes(turns, "turn.access", items.field("access"))


def _forbidden_paths(segments: Texts, batch: pa.RecordBatch) -> Triples:
    """The ids are one literal, since triples have no order."""
    owners, places, items = _items(batch["forbidden_paths"])
    if not len(items):
        return
    paths = _entities("path", ids_of(batch)[owners], places)
    ids = [" ".join(map(str, each)) for each in items.field("to_ids").to_pylist()]
    yield segments.take(owners), "segment.forbiddenPaths", paths
    yield paths, "path.toSegmentIds", _literals(pa.array(ids, TEXT))
    yield from _modes(paths, "path.access", items.field("access"))


def _modes(subjects: Texts, predicate: str, access: pa.Array) -> Triples:
    bits = access.to_numpy()
    for name in access_names(int(np.bitwise_or.reduce(bits))):
        allowed = subjects.filter(bits & Access[name].value > 0)
        yield allowed, predicate, pa.repeat(pa.scalar(f'"{name}"', TEXT), len(allowed))


def _entities(kind: str, *ids: Ints) -> Texts:
    return concatenated(f"<{BASE}{kind}", *(numbers(each, ".") for each in ids), ">")


def _literals(column: pa.Array) -> Texts:
    if column.type == TEXT:
        return concatenated('"', escaped(column), '"')
    kind = {"b": "boolean", "i": "integer", "d": "double"}[str(column.type)[0]]
    return concatenated('"', column.cast(TEXT), f'"^^<{_XSD}{kind}>')


def _items(lists: pa.LargeListArray) -> tuple[Ints, Ints, pa.StructArray]:
    """Return the row of each item, its place in that row's list, and the items."""
    offsets, items = unnest(lists)
    return *spread(np.zeros(len(lists), np.int64), np.diff(offsets)), items


def _each(column: pa.Array, spell: Callable[..., str]) -> Texts:
    coded = column.dictionary_encode()
    return pa.array(map(spell, coded.dictionary.to_pylist()), TEXT).take(coded.indices)


def _in_iri(key: str) -> str:
    return quote(key, safe=":")
