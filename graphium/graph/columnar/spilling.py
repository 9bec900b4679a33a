"""Moving large arrays out of private memory, into temporary files that are then mapped.

The system keeps a mapped file in memory while there is room, and can drop its pages when there is
none. The files have no names, so each goes when its last array does, or when the process is killed.
"""

import tempfile
from collections.abc import Callable
from dataclasses import fields, replace
from typing import IO, TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.errors import Unavailable

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

SMALL_BYTES = 2 << 20
"""Up to this size, an array or table stays in memory."""
_SMALL_TABLES_PER_FILE = 4

Array = TypeVar("Array", bound=NDArray[Any])
Record = TypeVar("Record", bound="DataclassInstance")


def spilled(array: Array) -> Array:
    """Return the same numbers, which are not to be changed any more."""
    if array.nbytes <= SMALL_BYTES or _is_mapped(array):
        return array
    content = _mapped(lambda file: file.write(np.ascontiguousarray(array).data))
    mapped: Array = np.ndarray(array.shape, array.dtype, content)  # type: ignore[assignment]
    return mapped


def with_spilled_arrays(record: Record) -> Record:
    """Return a dataclass with those of its fields spilled that are numpy arrays."""
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    arrays = {name: each for name, each in values.items() if isinstance(each, np.ndarray)}
    return replace(record, **{name: spilled(array) for name, array in arrays.items()})


def spilled_table(table: pa.Table) -> pa.Table:
    if table.nbytes <= SMALL_BYTES:
        return table

    def write(file: IO[bytes]) -> None:
        with pa.ipc.new_stream(file, table.schema) as writer:
            writer.write_table(table)

    options = pa.ipc.IpcReadOptions(use_threads=False)
    return pa.ipc.open_stream(_mapped(write), options=options).read_all()


class GrowingTable:
    """Joins small tables, and spills them as they come."""

    def __init__(self) -> None:
        self.parts: list[pa.Table] = []
        self._first_waiting = 0

    def append(self, table: pa.Table) -> None:
        self.parts.append(table)
        waiting = self.parts[self._first_waiting :]
        if sum(each.nbytes for each in waiting) > _SMALL_TABLES_PER_FILE * SMALL_BYTES:
            self.parts[self._first_waiting :] = [spilled_table(pa.concat_tables(waiting))]
            self._first_waiting += 1

    def whole(self) -> pa.Table:
        return pa.concat_tables(self.parts)


def _is_mapped(array: NDArray[Any]) -> bool:
    return isinstance(array.base, pa.Buffer)


def _mapped(write: Callable[[IO[bytes]], object]) -> pa.Buffer:
    # A full disk makes a write fail, where it would kill a process that fills a mapping.
    try:
        with tempfile.TemporaryFile() as file:
            write(file)
            file.flush()
            # Unlike Python's mappings, Arrow's do not keep a file descriptor each.
            with pa.memory_map(f"/dev/fd/{file.fileno()}") as mapping:
                return mapping.read_buffer()
    except OSError as error:
        raise Unavailable(
            f"cannot use temporary files in {tempfile.gettempdir()}: {error.strerror or error}. "
            "Make room or set TMPDIR"
        ) from None
