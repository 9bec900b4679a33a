"""Rewriting a user's table from the segments of one version to those of another."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.comparison import Source, as_table, lineage
from graphium.errors import InvalidInput
from graphium.formats.user_tables import aliases, cells, files
from graphium.formats.user_tables.aliases import DIRECTION_WORDS, STRETCH, spelled
from graphium.formats.user_tables.files import UserFile, find_column
from graphium.graph.columnar.arrays import Floats, Ints, Mask, is_among
from graphium.graph.columnar.batches import array
from graphium.graph.columnar.strings import TEXT
from graphium.graph.lineage import carry
from graphium.models.diff import RemapReport
from graphium.util.atomic import replacing
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent

REASON = "orphan_reason"
_DECIMALS = 7
_ROWS_AT_A_TIME = 2**17


@dataclass(frozen=True)
class _Records:
    """A user's file, and where on the old version each of its rows is."""

    file: UserFile
    id_column: str
    direction_columns: list[str]
    share_columns: tuple[str, str]
    """Of the start and the end, whether or not the file has them."""
    ids: Ints
    start: Floats
    end: Floats

    @classmethod
    def of(cls, file: UserFile, keys: Iterable[str], known: Ints) -> Self:
        table = file.table
        names = spelled(tuple(table.column_names), (*STRETCH, "toSegmentId"))
        if turns := names.get("toSegmentId"):
            raise InvalidInput(f"its column {turns} makes it a table of turns: load it as a layer")
        id_column = files.need_column(table, *keys)
        ids = files.segment_ids(table, id_column, lambda ids: is_among(ids, known))
        if direction := names.get("directionTow"):
            aliases.directions(table, direction)
        worded = (name for name in table.column_names if _holds_directions(table[name]))
        directions = [direction] if direction else list(worded)
        first, last = names.get("startShare", "start"), names.get("endShare", "end")
        start, end = (
            np.asarray(aliases.shares(table, name, empty))
            if name in table.column_names
            else np.full(len(ids), empty)
            for name, empty in ((first, 0.0), (last, 1.0))
        )
        for row in np.flatnonzero(start > end)[:1]:
            files.refuse(table, first, row, "which lies after its end")
        return cls(file, id_column, directions, (first, last), ids, start, end)

    @property
    def sided(self) -> dict[str, str | None]:
        """Columns such as `speed_tow`, each with its twin for the other direction if it has one."""
        table = self.file.table
        return {
            name: find_column(table, twin)
            for name in table.column_names
            if name not in self.direction_columns and (twin := cells.other_side(name))
        }


def remap(
    old: Source,
    new: Source,
    data: Location,
    output: Location | None = None,
    orphans: Location | None = None,
    *,
    id_column: str | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> RemapReport:
    """Write a CSV or Parquet table for the new version, and the rows that have no place there.

    For `speeds.csv` these are by default `speeds.remapped.csv` and `speeds.orphans.csv`.
    """
    data = Path(data)
    keys = [id_column] if id_column else files.ID_COLUMNS
    file = files.read_file(data, keys, encoding=encoding)
    output = Path(output or data.with_stem(f"{data.stem}.remapped"))
    orphans = Path(orphans or output.with_stem(f"{output.stem.removesuffix('.remapped')}.orphans"))
    check_targets(
        [output, orphans], [data, *(s for s in (old, new) if not isinstance(s, pa.Table))]
    )
    for target in (output, orphans):
        if (target.suffix.lower() == ".parquet") != (
            not file.style
        ) and target.suffix != data.suffix:
            raise InvalidInput(f"{target.name} gets the format of {data.name}: name it likewise")

    old = as_table(old, progress)
    try:
        records = _Records.of(file, keys, array(old, "id"))
    except InvalidInput as error:
        raise InvalidInput(f"cannot remap {data.name}: {error}") from None
    places, lost = _carried(records, lineage(old, new, progress))
    with replacing(output) as output_draft, replacing(orphans) as orphans_draft:
        file.write(_moved_rows(records, places), output_draft)
        left = _rows_at(records, lost)
        file.write(_with_column(file, left, REASON, lost["reason"]), orphans_draft)

    has_place, has_lost = (len(np.unique(array(each, "row"))) for each in (places, lost))
    count = len(records.ids)
    return RemapReport(
        rows=count,
        carried=count - has_lost,
        partly_carried=has_place + has_lost - count,
        orphaned=count - has_place,
        rows_written=len(places),
        output=str(output),
        orphans=str(orphans),
        encoding=file.encoding,
    )


def check_targets(targets: list[Path], inputs: list[Location]) -> None:
    """Refuse to write where it cannot be done, or where it would cost an input or a result."""
    taken = [Path(path) for path in inputs]
    for target in targets:
        if target.is_dir() or not target.parent.is_dir():
            raise InvalidInput(f"cannot write {target}: name a file in a folder that exists")
        for other in taken:
            both_exist = target.exists() and other.exists()
            if target.samefile(other) if both_exist else target.resolve() == other.resolve():
                raise InvalidInput(f"writing {target} would overwrite {other}: choose another name")
        taken.append(target)


def _holds_directions(column: pa.ChunkedArray) -> bool:
    """Tell whether a column, whatever its name, has only words such as forward and backward."""
    if column.type not in (TEXT, pa.string()):
        return False
    words = "|".join(word for pair in DIRECTION_WORDS for word in pair)
    fits = pc.match_substring_regex(column, f"^({words}|both|)$", ignore_case=True)
    return bool(pc.all(fits).as_py())


def _carried(records: _Records, links: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Return the new places, whose `direction_tow` is false if flipped, and the lost stretches."""
    along = np.ones(len(records.ids), bool)
    asked = {"segment_id": records.ids, "start": records.start, "end": records.end}
    whole, placed, unplaced = pa.table(asked | {"direction_tow": along}), [], []
    for start in range(0, len(whole) or 1, _ROWS_AT_A_TIME):
        carried = carry(whole.slice(start, _ROWS_AT_A_TIME), links)
        placed.append(_numbered_from(start, carried.places))
        unplaced.append(_numbered_from(start, carried.lost))
    places, lost = pa.concat_tables(placed), pa.concat_tables(unplaced)

    rows = array(lost, "row")
    reasons = {
        "not in the old version": ~is_among(records.ids[rows], array(links, "old_id")),
        "this part is gone": is_among(rows, array(places, "row")),
        "gone": np.ones(len(rows), bool),
    }
    first = np.argmax(list(reasons.values()), axis=0)
    lost = lost.append_column("reason", pa.array(list(reasons), TEXT).take(first))
    lone = [records.file.table[name] for name, twin in records.sided.items() if twin is None]
    if lone:
        is_set = np.any([np.asarray(column.is_valid()) for column in lone], axis=0)
        stuck = np.unique(array(places, "row")[~array(places, "direction_tow")])
        stuck = stuck[is_set[stuck]]
        reason = pa.repeat(pa.scalar("reversed but no column for the other way", TEXT), len(stuck))
        whole = pa.table([stuck, records.start[stuck], records.end[stuck], reason], lost.schema)
        places, lost = (
            each.filter(~is_among(array(each, "row"), stuck)) for each in (places, lost)
        )
        lost = pa.concat_tables([lost, whole]).sort_by("row")
    return places, lost


def _numbered_from(start: int, stretches: pa.Table) -> pa.Table:
    at = stretches.column_names.index("row")
    return stretches.set_column(at, "row", pa.array(array(stretches, "row") + start))


def _moved_rows(records: _Records, places: pa.Table) -> pa.Table:
    file, rows, ids = records.file, array(places, "row"), array(places, "segment_id")
    flipped, number = ~array(places, "direction_tow"), file.table.column_names.index
    moved = _rows_at(records, places)
    moved = _with_column(file, moved, records.id_column, pa.array(ids), ids != records.ids[rows])
    for name in records.direction_columns:
        opposite = aliases.opposite_directions(file.table, name).take(rows)
        turned = flipped & np.asarray(opposite.is_valid())
        kind = moved[number(name)].type
        moved = (
            _with_column(file, moved, name, opposite.cast(kind), turned) if turned.any() else moved
        )
    for name, twin in records.sided.items():
        if twin is not None and flipped.any():
            own, other = (file.stored[number(each)].take(rows) for each in (name, twin))
            try:
                moved = _with_column(file, moved, name, pc.if_else(flipped, other, own))
            except pa.ArrowException:
                raise InvalidInput(
                    f"{name} and {twin} change places on a reversed road: give them the same type"
                ) from None
    return moved


def _rows_at(records: _Records, stretches: pa.Table) -> pa.Table:
    """Return the user's row for each stretch, with start and end if any needs them."""
    file, rows = records.file, array(stretches, "row")
    result = file.stored.take(rows)
    start, end = array(stretches, "start"), array(stretches, "end")
    if (start == records.start[rows]).all() and (end == records.end[rows]).all():
        return result
    mark = "," if _has_decimal_commas(file) else "."
    first, last = records.share_columns
    for name, shares, before in ((first, start, records.start), (last, end, records.end)):
        values = pa.array(shares)
        if file.style:
            coded = pa.array(shares.round(_DECIMALS)).dictionary_encode()
            texts = pc.replace_substring(coded.dictionary.cast(TEXT), ".", mark)
            values = pa.array(map(file.style.quoted, texts.to_pylist()), TEXT).take(coded.indices)
        result = _with_column(file, result, name, values, shares != before[rows])
    return result


def _with_column(
    file: UserFile, rows: pa.Table, name: str, values: pa.Array, changed: Mask | None = None
) -> pa.Table:
    """Put values into the changed cells of a column, or add the column if the file lacks it."""
    if (found := find_column(file.table, name)) is None:
        return rows.append_column(name, values)
    number = file.table.column_names.index(found)
    kept = rows[number]
    if changed is not None:
        kind = TEXT if kept.type == TEXT else values.type
        values = pc.if_else(changed, values.cast(kind), kept.cast(kind))
    return rows.set_column(number, rows.column_names[number], values)


def _has_decimal_commas(file: UserFile) -> bool:
    """Follow the file's own numbers, or else the habit of those who separate with semicolons."""
    if file.style is None:
        return False
    sample = pa.concat_arrays([column.combine_chunks() for column in file.table.slice(0, 1000)])
    commas, points = (
        pc.match_substring_regex(sample, rf"^-?\d+[{mark}]\d+$").true_count for mark in ",."
    )
    return commas > points if commas or points else file.style.separator == ";"
