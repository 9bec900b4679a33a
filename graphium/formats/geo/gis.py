"""Exports for a GIS: GeoJSON and GeoPackage, with one flat set of attributes."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from graphium.formats.geo.wkb import to_wkb
from graphium.formats.graphium_json import writer
from graphium.graph.columnar import strings
from graphium.graph.columnar.batches import end_nodes, no_rows, rechunked
from graphium.graph.columnar.strings import TEXT, Texts, concatenated, escaped, spelled
from graphium.graph.schema import NUMBERS, OPTIONAL, SCHEMA, TEXTS, Access, Attribute, access_names
from graphium.graph.stream import GraphStream

LAYER = "segments"
_ROWS = 4096
_JSON_COLUMNS = ("tags", "connections", "forbidden_paths", "extra", *OPTIONAL.names)


def write_geojson(stream: GraphStream, path: Path) -> None:
    with path.open("wb") as file:
        file.write(b'{"type":"FeatureCollection","name":"%b","features":[' % LAYER.encode())
        for number, batch in enumerate(filter(len, rechunked(stream.batches, _ROWS))):
            _, features = strings.to_bytes(_features(batch))
            file.write(features if number else features[1:])
        file.write(b"\n]}\n")


def write_geopackage(stream: GraphStream, path: Path) -> None:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    failures: list[BaseException] = []

    def rows() -> Iterator[pa.RecordBatch]:
        # GDAL would turn our own errors into its own, so they wait until it has returned.
        try:
            yield from map(_row_batch, rechunked(stream.batches, _ROWS))
        except GeneratorExit:
            raise
        except BaseException as failure:
            failures.append(failure)

    try:
        pyogrio.write_arrow(
            pa.RecordBatchReader.from_batches(_row_batch(no_rows(SCHEMA)).schema, rows()),
            path,
            layer=LAYER,
            driver="GPKG",
            geometry_name="geometry",
            geometry_type="LineString",
            crs="EPSG:4326",
            dataset_options={"VERSION": "1.2"},
        )
    except (DataSourceError, DataLayerError) as error:
        raise OSError(str(error)) from None
    if failures:
        raise failures[0]


def _row_batch(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch(_attributes(batch) | {"geometry": to_wkb(batch)})


def _attributes(batch: pa.RecordBatch) -> dict[str, pa.Array]:
    starts, ends = end_nodes(batch)
    return {
        "id": batch["id"],
        "way_id": batch["way_id"],
        "start_node_id": pa.array(starts),
        "end_node_id": pa.array(ends),
        "length": pa.array(batch["length_cm"].to_numpy() / 100),
        **{each.name: _flat(each, batch[each.name]) for each in (*TEXTS, *NUMBERS)},
        "tags": concatenated("{", writer.tags(batch).fill_null(""), "}"),
        "connections": concatenated("[", writer.connections(batch), "]"),
        "forbidden_paths": concatenated("[", writer.forbidden_paths(batch), "]"),
        "extra": batch["extra"],
        "node_tags": concatenated("[", writer.node_tags(batch), "]"),
        "turn_restrictions": concatenated("[", writer.turn_restrictions(batch), "]"),
    }


def _flat(attribute: Attribute, column: pa.Array) -> pa.Array:
    if attribute.codes is Access:
        return spelled(lambda access: ",".join(access_names(access)), column)
    return spelled(attribute.shown, column) if attribute.codes else column


def _features(batch: pa.RecordBatch) -> Texts:
    """Return each feature on a line of its own, after a comma."""
    properties = [
        concatenated(f'{"," if number else ""}"{name}":', _as_json(name, column))
        for number, (name, column) in enumerate(_attributes(batch).items())
    ]
    return strings.concatenated_where_set(
        ',\n{"type":"Feature","geometry":{"type":"LineString","coordinates":[[',
        *(strings.points(batch, ",", "],[", "]"), ']},"properties":{', *properties, "}}"),
    )


def _as_json(name: str, column: pa.Array) -> Texts:
    if name in _JSON_COLUMNS:
        return column
    if column.type == TEXT:
        return concatenated('"', escaped(column), '"')
    return strings.numbers(column.to_numpy(zero_copy_only=False))
