"""The diff and the lineage of two versions, as files to send."""

from enum import StrEnum
from functools import partial
from pathlib import Path

import orjson
import pyarrow.parquet as pq
from pydantic.alias_generators import to_camel

from graphium.graph.diff import compare
from graphium.graph.schema import BATCH_ROWS
from graphium.models.versions import Part
from graphium.server.lineages import lineage
from graphium.server.recipes import Recipe
from graphium.store.mapped import open_mapped
from graphium.store.unpacked import Unpacked


class DiffFormat(StrEnum):
    SUMMARY = "summary"
    JSON = "json"
    GEOJSON = "geojson"


class LineageFormat(StrEnum):
    JSON = "json"
    PARQUET = "parquet"


def diff_file(format: DiffFormat, old: Part, new: Part) -> Recipe[Path]:
    write = partial(_write_diff, format)
    return Recipe(f"diff-{format}", (old, new, lineage(old, new)), write, Path)


def lineage_file(format: LineageFormat, old: Part, new: Part) -> Recipe[Path]:
    write = partial(_write_lineage, format)
    return Recipe(f"lineage-{format}", (old, new, lineage(old, new)), write, Path)


def _write_diff(format: DiffFormat, old: Path, new: Path, traced: Path, target: Path) -> None:
    diff = compare(Unpacked(old).table, Unpacked(new).table, open_mapped(traced))
    with target.open("wb") as file:
        if format is DiffFormat.SUMMARY:
            file.write(diff.summary.to_json().encode())
        else:
            file.writelines(diff.json() if format is DiffFormat.JSON else diff.geojson())


def _write_lineage(format: LineageFormat, old: Path, new: Path, traced: Path, target: Path) -> None:
    table = open_mapped(traced)
    if format is LineageFormat.PARQUET:
        pq.write_table(table, target, compression="zstd")
        return
    table = table.rename_columns([to_camel(name) for name in table.column_names])
    with target.open("wb") as file:
        file.write(b"[")
        for number, batch in enumerate(filter(len, table.to_batches(BATCH_ROWS))):
            file.write(b"," * (number > 0) + orjson.dumps(batch.to_pylist())[1:-1])
        file.write(b"]\n")
