"""The diff and the lineage of two versions, as files to send."""

from enum import StrEnum
from functools import partial
from pathlib import Path

import orjson
import pyarrow.parquet as pq
from pydantic.alias_generators import to_camel

from graphium.graph.diff import compare
from graphium.graph.lineage import LINEAGE, lineage_of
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
    ids, abridged = Unpacked(old).ids, open_mapped(traced)
    starts = range(0, len(ids), BATCH_ROWS)
    blocks = (lineage_of(ids[start : start + BATCH_ROWS], abridged) for start in starts)
    if format is LineageFormat.PARQUET:
        with pq.ParquetWriter(target, LINEAGE, compression="zstd") as writer:
            for block in blocks:
                writer.write_table(block)
        return
    names = [to_camel(name) for name in LINEAGE.names]
    with target.open("wb") as file:
        file.write(b"[")
        for number, block in enumerate(blocks):
            rows = block.rename_columns(names).to_pylist()
            file.write(b"," * (number > 0) + orjson.dumps(rows)[1:-1])
        file.write(b"]\n")
