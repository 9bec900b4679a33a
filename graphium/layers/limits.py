"""How much a graph's layers may hold. At the default, each server stays within 2 GiB."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import TooLarge

MAX_RECORDS = 4_000_000
_FIELD_BYTES, _CELL_BYTES, _UPLOAD_BYTES = 50, 64, 256  # for each record that is allowed
_LINE_METRES = 25  # likewise
_RAISE = "or raise the central's --max-records"


@dataclass(frozen=True)
class Size:
    records: int = 0
    field_bytes: int = 0

    @classmethod
    def of(cls, tables: Iterable[pa.Table]) -> "Size":
        """Count the records in some tables. A row that removes a record does not count."""
        size = cls()
        for table in tables:
            lengths = pc.binary_length(table["data"])
            size += cls(len(lengths) - lengths.null_count, pc.sum(lengths).as_py() or 0)
            if "unplaced" in table.column_names:
                size += cls(0, pc.sum(pc.binary_length(table["unplaced"])).as_py() or 0)
        return size

    def __add__(self, other: "Size") -> "Size":
        return Size(self.records + other.records, self.field_bytes + other.field_bytes)

    def __sub__(self, other: "Size") -> "Size":
        return Size(self.records - other.records, self.field_bytes - other.field_bytes)


@dataclass(frozen=True)
class LayerLimits:
    """All limits are in proportion to the first."""

    records: int = MAX_RECORDS
    """In all layers of a graph."""

    @property
    def write_records(self) -> int:
        return self.records // 2

    @property
    def field_bytes(self) -> int:
        return self.records * _FIELD_BYTES

    def check_upload(self, size: int) -> None:
        if size > (limit := self.records * _UPLOAD_BYTES):
            raise TooLarge(f"a file of records may have {limit:,} bytes: split it, {_RAISE}")

    def check_file(self, rows: int, size: int) -> None:
        """`size` is that of the cells in memory."""
        self.check_write(Size(rows))
        if size > (limit := self.records * _CELL_BYTES):
            raise TooLarge(f"its cells unpack to more than {limit:,} bytes: split it, {_RAISE}")

    def check_write(self, size: Size) -> None:
        if size.records > self.write_records:
            raise TooLarge(f"one write may have {self.write_records:,} records: split it, {_RAISE}")
        if size.field_bytes > self.field_bytes:
            raise TooLarge(self._too_many_bytes)

    def check_lines(self, metres: float) -> None:
        if metres > (limit := self.records * _LINE_METRES):
            raise TooLarge(
                f"the lines of one write may be {limit / 1000:,g} km long: split it, {_RAISE}"
            )

    def allow(self, size: Size) -> bool:
        return size.records <= self.records and size.field_bytes <= self.field_bytes

    def check_graph(self, before: Size, growth: Size) -> None:
        """Layers that are above a limit may change as long as they do not grow."""
        if growth.records > 0 and (total := before.records + growth.records) > self.records:
            raise TooLarge(
                f"the graph's layers would have {total:,} records, and may have "
                f"{self.records:,}: erase some, {_RAISE}"
            )
        if growth.field_bytes > max(0, self.field_bytes - before.field_bytes):
            raise TooLarge(self._too_many_bytes)

    @property
    def _too_many_bytes(self) -> str:
        return (
            f"the fields of a graph's records may take {self.field_bytes:,} bytes as JSON: "
            f"leave some out, {_RAISE}"
        )


DEFAULT = LayerLimits()
