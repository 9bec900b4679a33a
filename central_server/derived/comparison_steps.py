"""The heavy steps of comparing two unpacked versions. Each runs in a process of its own."""

from enum import StrEnum
from pathlib import Path

import orjson
import pyarrow.parquet as pq
from pydantic.alias_generators import to_camel

from graphium.checks.settings import CheckSettings, ReferenceRoute
from graphium.checks.verdicts import Verdict
from graphium.graph.diff import compare
from graphium.graph.schema import BATCH_ROWS
from graphium.models.diff import DiffSummary
from graphium.store.mapped import open_mapped
from graphium.store.unpacked import Unpacked
from graphium.util.progress import Progress

Comparison = tuple[DiffSummary, list[Verdict]]


class DiffFormat(StrEnum):
    SUMMARY = "summary"
    JSON = "json"
    GEOJSON = "geojson"


class LineageFormat(StrEnum):
    JSON = "json"
    PARQUET = "parquet"


def examine(
    settings: CheckSettings, old: Path, new: Path, lineage: Path, progress: Progress
) -> Comparison:
    from graphium.checks.judging import judge  # scipy is slow to import

    before, after = Unpacked(old), Unpacked(new)
    diff = compare(before.table, after.table, open_mapped(lineage))
    progress("checking", None)
    return diff.summary, list(judge(before, after, diff, settings))


def find_routes(routes: list[ReferenceRoute], copy: Path, progress: Progress) -> list[Verdict]:
    from graphium.checks.routes import routes_exist  # numba is slow to import

    return list(routes_exist(Unpacked(copy), routes))


def write_worst_loss(target: Path, old: Path, new: Path, lineage: Path, progress: Progress) -> None:
    from graphium.checks.judging import worst_loss
    from graphium.checks.pair import Pair

    pair = Pair.of(Unpacked(old).table, Unpacked(new).table, open_mapped(lineage))
    target.write_text(worst_loss(pair).model_dump_json(), encoding="utf-8")


def write_diff(
    format: DiffFormat, target: Path, old: Path, new: Path, lineage: Path, progress: Progress
) -> None:
    diff = compare(Unpacked(old).table, Unpacked(new).table, open_mapped(lineage))
    with target.open("wb") as file:
        if format is DiffFormat.SUMMARY:
            file.write(diff.summary.to_json().encode())
        else:
            file.writelines(diff.json() if format is DiffFormat.JSON else diff.geojson())


def export_lineage(
    format: LineageFormat, target: Path, old: Path, new: Path, lineage: Path, progress: Progress
) -> None:
    table = open_mapped(lineage)
    if format is LineageFormat.PARQUET:
        pq.write_table(table, target, compression="zstd")
        return
    table = table.rename_columns([to_camel(name) for name in table.column_names])
    with target.open("wb") as file:
        file.write(b"[")
        for number, batch in enumerate(filter(len, table.to_batches(BATCH_ROWS))):
            file.write(b"," * (number > 0) + orjson.dumps(batch.to_pylist())[1:-1])
        file.write(b"]\n")
