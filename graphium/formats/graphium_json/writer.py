"""Writing Graphium JSON in bulk. `row_writer` gives the same bytes for a few segments."""

import zipfile
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.formats.field_names import complete, opening, restriction_members, road_members
from graphium.graph.columnar import strings
from graphium.graph.columnar.arrays import Mask, run_starts
from graphium.graph.columnar.batches import end_nodes, has_optional, optional_lists
from graphium.graph.columnar.lists import offsets_of, rows_of, unnest
from graphium.graph.columnar.strings import Texts, concatenated, escaped, joined, numbers, spelled
from graphium.graph.schema import NUMBERS, TEXTS, access_names
from graphium.graph.stream import GraphStream
from graphium.models.versions import Metadata

_PIECE_ROWS = 8192


def document(metadata: Metadata, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """Yield a graph document in pieces of up to some ten megabytes."""
    metadata_json = metadata.to_json().encode()
    started = False
    for batch in batches:
        for start in range(0, len(batch), _PIECE_ROWS):
            piece = _piece(batch.slice(start, _PIECE_ROWS))
            yield piece if started else opening(metadata_json, metadata.type) + b"[" + piece[1:]
            started = True
    yield b"]}" if started else opening(metadata_json, None) + b"}"


def write_json(stream: GraphStream, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(document(stream.metadata, stream.batches))


def write_zip(stream: GraphStream, path: Path, entry_name: str) -> None:
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
        archive.open(entry_name, "w", force_zip64=True) as entry,
    ):
        entry.writelines(document(stream.metadata, stream.batches))


def tags(batch: pa.RecordBatch) -> Texts:
    """Return the members of each segment's "tags", or null where it has none."""
    offsets, items = unnest(batch["tags"])
    return joined(offsets, _tag_members(items), fewest=1)


def connections(batch: pa.RecordBatch) -> Texts:
    """Return the items of each segment's "connection", one for each turn."""
    offsets, turns = unnest(batch["connections"])
    to_ids, from_tow, to_tow, access = turns.flatten()
    rows, (starts, ends) = rows_of(offsets), end_nodes(batch)
    nodes = np.where(from_tow.to_numpy(zero_copy_only=False), ends[rows], starts[rows])
    items = concatenated(
        numbers(nodes, '{"nodeId":'),
        numbers(to_ids, ',"toSegmentId":'),
        spelled(_end_of_turn, access, from_tow, to_tow),
    )
    return joined(offsets, items)


def forbidden_paths(batch: pa.RecordBatch) -> Texts:
    """Return the items of each segment's "forbiddenPaths", or null where it has none."""
    offsets, paths = unnest(batch["forbidden_paths"])
    to_ids, access = paths.flatten()
    id_offsets, ids = unnest(to_ids)
    items = concatenated(
        *('{"toSegmentIds":[', joined(id_offsets, numbers(ids))),
        *('],"access":', spelled(lambda modes: orjson.dumps(access_names(modes)), access), "}"),
    )
    return joined(offsets, items, fewest=1)


def node_tags(batch: pa.RecordBatch) -> Texts:
    """Return the items of each segment's "nodeTags", or null where the graph lacks the column."""
    if not has_optional(batch, "node_tags"):
        return pa.nulls(len(batch), strings.TEXT)
    offsets, items = unnest(batch["node_tags"])
    points = items.field("point").to_numpy()
    is_first = run_starts(rows_of(offsets)) | run_starts(points)
    members = joined(np.append(np.flatnonzero(is_first), len(items)), _tag_members(items))
    nodes = concatenated(numbers(points[is_first], '{"nodeIndex":'), ',"tags":{', members, "}}")
    return joined(offsets_of(is_first)[offsets], nodes)


def turn_restrictions(batch: pa.RecordBatch) -> Texts:
    """Return the items of each segment's "turnRestrictions", or null where it has none."""
    offsets, bans = unnest(optional_lists(batch, "turn_restrictions"))
    items = [orjson.dumps(restriction_members(**ban)) for ban in bans.to_pylist()]
    return joined(offsets, pa.array(items, strings.TEXT), fewest=1)


def _tag_members(tags: pa.StructArray) -> Texts:
    return concatenated('"', escaped(tags.field("key")), '":"', escaped(tags.field("value")), '"')


def _piece(batch: pa.RecordBatch) -> bytes:
    """Return the segments, each after a comma, passing the few that need it through `complete`."""
    offsets, drafts = strings.to_bytes(_drafts(batch))
    rows = np.flatnonzero(_incomplete(batch))
    starts, ends = (offsets[rows] + 1).tolist(), offsets[rows + 1].tolist()
    parts: list[bytes | memoryview] = []
    done = 0
    for start, end, extra in zip(starts, ends, batch["extra"].take(rows).to_pylist(), strict=True):
        parts += drafts[done:start], orjson.dumps(complete(orjson.loads(drafts[start:end]), extra))
        done = end
    return b"".join([*parts, drafts[done:]])


def _drafts(batch: pa.RecordBatch) -> Texts:
    node_offsets, nodes = unnest(batch["node_ids"])
    node_lists = strings.number_lists(node_offsets, nodes.to_numpy())
    starts, ends = end_nodes(batch)
    return strings.concatenated_where_set(
        numbers(batch["id"], ',{"id":'),
        *(',"connection":[', connections(batch)),
        *('],"geometry":"LINESTRING (', strings.points(batch, " ", ", ", ")")),
        *(concatenated(f'","{each.member}":"', escaped(batch[each.name])) for each in TEXTS),
        numbers(batch["way_id"], '","wayId":'),
        numbers(starts, ',"startNodeIndex":0,"startNodeId":'),
        numbers(np.diff(batch["lons"].offsets) - 1, ',"endNodeIndex":'),
        numbers(ends, ',"endNodeId":'),
        concatenated(',"tags":{', tags(batch), "}"),
        spelled(_road, *(batch[each.name] for each in NUMBERS)),
        numbers(batch["length_cm"].to_numpy() / 100, ',"length":'),
        concatenated(',"nodeIds":[', pc.if_else(np.diff(node_offsets) > 2, node_lists, None)),
        concatenated(',"forbiddenPaths":[', forbidden_paths(batch), "]"),
        concatenated(',"nodeTags":[', node_tags(batch), "]"),
        concatenated(',"turnRestrictions":[', turn_restrictions(batch), "]"),
        "}",
    )


def _incomplete(batch: pa.RecordBatch) -> Mask:
    """Mark the loops, the segments with two turns onto one, and those with an `extra`."""
    marked: Mask = np.equal(*end_nodes(batch)) | np.asarray(batch["extra"].is_valid())
    offsets, turns = unnest(batch["connections"])
    rows = rows_of(offsets)
    keys = rows, *(np.asarray(turns.field(name)) for name in ("to_id", "from_tow"))
    marked[rows[1:][np.all([key[1:] == key[:-1] for key in keys], axis=0)]] = True
    return marked


@lru_cache(maxsize=4096)
def _end_of_turn(access: int, from_tow: int, to_tow: int) -> bytes:
    members = {"access": access_names(access), "fromTow": bool(from_tow), "toTow": bool(to_tow)}
    return b"," + orjson.dumps(members)[1:]


@lru_cache(maxsize=4096)
def _road(*values: int) -> bytes:
    return b"," + orjson.dumps(road_members(*values))[1:-1]
