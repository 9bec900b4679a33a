"""From a user's file or records to a draft, in which each record has its roads or a reason."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from graphium.errors import InvalidInput
from graphium.formats.geo.features import FeatureReader, Features
from graphium.formats.user_tables import files
from graphium.formats.user_tables.csv import bare_name
from graphium.formats.user_tables.json_records import JsonFile, Record, table_of_records
from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.batches import array
from graphium.graph.columnar.strings import TEXT
from graphium.layers.drafts import UNPLACED, Draft
from graphium.layers.fields import ROUTING_FIELDS
from graphium.layers.from_tables import draft_of_table, header_of, optional_ids, own_values
from graphium.layers.limits import Size
from graphium.layers.placing import has_segments
from graphium.layers.records import DRAFT, blocks_of, with_columns
from graphium.layers.scopes import scopes_as_written, scopes_of
from graphium.layers.unplaced import none_placed
from graphium.locating.columns import (
    Locations,
    can_locate,
    read_locations,
)
from graphium.locating.locator import ROADS, check_coordinates, locate
from graphium.locating.names import HEADER_KEYS, MEMBERS, WAYS
from graphium.locating.options import LoadOptions, Located
from graphium.locating.outcomes import BOTH, PIECES, TOW, Outcome
from graphium.locating.previews import landings
from graphium.locating.roads import RoadMap
from graphium.locating.segment_column import key_column, links_in, names_in
from graphium.models.layers import WriteMode
from graphium.models.locating import Roads


def locate_file(path: Path, options: LoadOptions, road_map: RoadMap) -> Located:
    keys = (options.key, *HEADER_KEYS) if options.key else HEADER_KEYS
    check_size, choices = options.limits.check_file, (options.key, options.table, options.encoding)
    features = FeatureReader(keys, _members(options), check_size, *choices).read(path)
    return _located(features, options, road_map)


def locate_records(records: Iterable[Record], options: LoadOptions, road_map: RoadMap) -> Located:
    file = table_of_records(records, _members(options), options.limits.check_file)
    return _located(Features(file), options, road_map)


def locate_again(unplaced: pa.Table, options: LoadOptions, road_map: RoadMap) -> Located:
    """Look once more for the roads of unplaced records. It is no fault if none is found."""
    places = map(_place_of, unplaced.select(["geometry", "place", "data"]).to_pylist())
    shapes = (shape and shape.hex() for shape in unplaced["geometry"].to_pylist())
    records = (place | {"geometry": shape} for place, shape in zip(places, shapes, strict=True))
    rows = np.ones(len(unplaced), bool)
    locations = read_locations(Features(table_of_records(records, MEMBERS)), rows, None)
    given = with_columns(unplaced, DRAFT)
    outcome = locate(road_map, locations, rows, _roads(given, options), options)
    return Located(_draft(given, outcome, locations, options.key, options))


def _place_of(row: Mapping[str, str]) -> dict[str, object]:
    """A way that was named beside a position is among the record's own fields."""
    fields = {bare_name(name): value for name, value in orjson.loads(row["data"]).items()}
    ways = (fields[name] for name in map(bare_name, WAYS) if row["geometry"] and name in fields)
    return {"way_id": next(ways, None), **orjson.loads(row["place"] or "{}")}


def _members(options: LoadOptions) -> frozenset[str]:
    return MEMBERS | {bare_name(options.key)} if options.key else MEMBERS


def _located(features: Features, options: LoadOptions, road_map: RoadMap) -> Located:
    file, graph = features.file, road_map.graph
    table, where = file.table, partial(files.where, file.table)
    if isinstance(file, JsonFile) and not len(table):
        return Located(Draft(key=options.key))
    key = key_column(table, options)
    field = key and header_of(file, key)
    if key and field and options.erasing:
        values = own_values(file, key, is_key=True).to_pylist()
        if isinstance(file, JsonFile):
            values = [value and orjson.loads(value) for value in values]
        return Located(Draft.of_keys(field, values), features.encoding)

    names = names_in(features, graph, key, options)
    rows = np.ones(len(table), bool)
    if name := names.get("segmentId"):
        rows = np.asarray(optional_ids(table, name, partial(has_segments, graph.table)).is_null())
        for row in () if can_locate(features) else np.flatnonzero(rows)[:1]:
            files.refuse(table, name, row, f"but must be {files.AN_ID}")
    locations = None
    if rows.any():
        locations = read_locations(features, rows, options.crs, links_in(features, graph, rows))
    given = draft_of_table(
        *(file, names, options.layer, partial(has_segments, graph.table), options.erasing),
        *(options.time_unit, options.limits, key, locations.used if locations else None),
    )
    outcome = Outcome(with_columns(given, PIECES, record=np.arange(len(given))))
    draft = Draft(given, key=field)
    if locations:
        _check_whole(given, rows, table)
        check_coordinates(graph, locations.shapes, where)
        found = locate(road_map, locations, rows, _roads(given, options), options)
        outcome = Outcome.joined([found, Outcome(outcome.pieces.filter(~rows))])
        may_mean_orphans = not key and options.mode in (WriteMode.UPDATE, WriteMode.ERASE)
        if not (len(outcome.pieces) or options.dry_run or may_mean_orphans):
            raise none_placed(outcome.failures, bool(options.crs or features.crs))
        draft = _draft(given, outcome, locations, field, options)
    if not options.dry_run:
        return Located(draft, features.encoding)
    if not has_segments(graph.table, array(draft.rows, "segment_id")).all():
        return Located(draft, features.encoding)  # which is refused
    taken = {*names.values(), *(locations.used if locations else ())}
    sources = _sources(table, key or next((n for n in table.column_names if n not in taken), None))
    return Located(draft, features.encoding, landings(graph, outcome, len(table), sources))


def _sources(table: pa.Table, label: str | None) -> Callable[[int], str]:
    """Name each row by where it stands, and by one of its own fields."""

    def source(row: int) -> str:
        value = table[label][row].as_py() if label else None
        is_plain = isinstance(value, str | int) and value != ""
        return files.where(table, row) + f", {label} {str(value)[:40]}" * is_plain

    return source


def _check_whole(given: pa.Table, rows: Mask, table: pa.Table) -> None:
    is_narrowed = (array(given, "start") != 0) | (array(given, "end") != 1)
    for row in np.flatnonzero(rows & (is_narrowed | np.asarray(given["to_id"].is_valid())))[:1]:
        raise InvalidInput(f"{files.where(table, row)}: shares and turns need a segment_id")


def _roads(given: pa.Table, options: LoadOptions) -> Ints:
    """Return for each record a position in `ROADS`. The first of its modes counts."""
    if options.roads:
        return np.full(len(given), ROADS.index(options.roads), np.int8)
    scopes, codes = (scopes_of if options.layer in ROUTING_FIELDS else scopes_as_written)(given)
    positions = [ROADS.index(Roads(each.modes[0]) if each.modes else Roads.CAR) for each in scopes]
    return np.array(positions, np.int8)[codes]


def _draft(
    given: pa.Table, outcome: Outcome, locations: Locations, key: str | None, options: LoadOptions
) -> Draft:
    pieces, failures = outcome
    records, failed = array(pieces, "record"), array(failures, "record")
    lengths = np.asarray(pc.binary_length(given["data"]))
    options.limits.check_write(Size(len(records) + len(failed), int(lengths[records].sum())))
    place = {name: pieces[name] for name in ("segment_id", "direction_tow", "start", "end")}
    unplaced = with_columns(
        given.take(failed),
        UNPLACED,
        geometry=pa.array(shapely.to_wkb(locations.shapes[failed], output_dimension=2)),
        place=_places(locations, failed),
        roads=options.roads and options.roads.value,
        max_distance=float(options.max_distance),
        reason=failures["reason"],
        candidates=failures["candidates"],
    )
    return Draft(with_columns(given.take(records), DRAFT, **place), unplaced, key)


def _places(locations: Locations, records: Ints) -> pa.ChunkedArray:
    """Return as JSON what names each record's road, besides its geometry."""
    directions, are_pairs = locations.directions[records], locations.from_nodes.is_valid()
    words = np.array(["backward", "forward", "both"])[directions]
    is_default = np.where(np.asarray(are_pairs, bool)[records], TOW, BOTH) == directions
    columns = {
        "heading": locations.heading_texts.take(records),
        "direction": pa.array(words, mask=is_default),
        "way_id": locations.ways.take(records),
        "from_node_id": locations.from_nodes.take(records),
        "to_node_id": locations.to_nodes.take(records),
    }

    def text(row: Mapping[str, object]) -> bytes | None:
        members = {name: value for name, value in row.items() if value is not None}
        return orjson.dumps(members) if members else None

    blocks = blocks_of(pa.table(columns))
    return pa.chunked_array(pa.array(map(text, each.to_pylist()), TEXT) for each in blocks)
