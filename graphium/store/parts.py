"""A graph at rest: one Parquet file, which names its own digest."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from graphium.errors import Corrupt, InvalidInput
from graphium.graph.columnar.batches import ids_of, no_rows, rechunked
from graphium.graph.columnar.plain import as_plain, plain_schema
from graphium.graph.digest import SCHEME, Digester
from graphium.graph.schema import BATCH_ROWS, NULLABLE, SCHEMA
from graphium.models.versions import Part
from graphium.rdf.schema import holds_triples
from graphium.util.atomic import replacing, sha256_of

_DIGEST_KEY = b"graphium.digest"

# What packs each column of mostly distinct values best on OSM data. The others get a dictionary.
_ENCODINGS = {
    "id": "DELTA_BINARY_PACKED",
    "way_id": "DELTA_BINARY_PACKED",
    "node_ids.list.element": "PLAIN",
    "lons.list.element": "BYTE_STREAM_SPLIT",
    "lats.list.element": "BYTE_STREAM_SPLIT",
    "length_cm": "BYTE_STREAM_SPLIT",
    "connections.list.element.to_id": "PLAIN",
}


def write_part(
    batches: Iterable[pa.RecordBatch],
    path: Path,
    digest: str | None = None,
    also: Callable[[pa.RecordBatch], None] = lambda batch: None,
) -> Part:
    """Store a graph, whole or not at all. If `digest` is given, the graph must have it.

    `also` is shown each batch as it is stored, while another thread compresses it.
    """
    batches = as_stored(batches)
    first = next(batches)
    digester = Digester(first.schema)
    with replacing(path) as draft:
        with parquet_writer(draft, first.schema) as writer, ThreadPoolExecutor(1) as thread:
            writing = thread.submit(lambda: None)
            for batch in chain([first], batches):
                writing.result()
                writing = thread.submit(writer.write_batch, batch)
                digester.add(batch)
                also(batch)
            writing.result()
            writer.add_key_value_metadata({_DIGEST_KEY: digester.digest()})
        if digest is not None:
            require_digest(digester, digest)
        return part_at(draft, digester.digest())


def part_at(path: Path, digest: str, base: Part | None = None) -> Part:
    return Part(size=path.stat().st_size, sha256=sha256_of(path), digest=digest, base=base)


def as_stored(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yield a graph as it is stored: plain, checked, and in one batch or more, evenly cut."""
    batches = iter(batches)
    first = next(batches, no_rows(SCHEMA))
    schema = plain_schema(first.schema)
    plain = rechunked(as_plain(batch, schema) for batch in chain([first], batches))
    return plain if holds_triples(schema) else _checked(plain)


def read_part(path: Path, digest: str | None = None) -> Iterator[pa.RecordBatch]:
    """Yield a graph in one batch or more, of `BATCH_ROWS` each but for the last.

    Raises `Corrupt`, at the latest in place of the end, unless the batches have `digest`, which
    defaults to the one that the file names.
    """
    with reading(path), parquet_reader(path) as file:
        yield from verified(batches_in(file), digest or named_digest(file))


def verified(batches: Iterator[pa.RecordBatch], digest: str) -> Iterator[pa.RecordBatch]:
    """Pass on one batch or more, and raise `Corrupt` at their end unless they have `digest`."""
    first = next(batches)
    digester = Digester(first.schema)
    for batch in chain([first], batches):
        digester.add(batch)
        yield batch
    require_digest(digester, digest)


def named_digest(file: pq.ParquetFile) -> str:
    """Return the digest that a part's footer names. It is empty in any other Parquet file."""
    return str((file.metadata.metadata or {}).get(_DIGEST_KEY, b"").decode())


def parquet_writer(path: Path, schema: pa.Schema, prefix: str = "") -> pq.ParquetWriter:
    """Open a file for a graph's columns, which stand under `prefix` if they are nested."""
    encodings = {prefix + column: encoding for column, encoding in _ENCODINGS.items()}
    probe = pa.BufferOutputStream()
    pq.write_metadata(schema, probe)
    leaves = [leaf.path for leaf in pq.ParquetFile(probe.getvalue()).schema]
    return pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        compression_level=3,
        use_dictionary=[leaf for leaf in leaves if leaf not in encodings],
        column_encoding=encodings,
        write_statistics=["id"],
        write_page_checksum=True,
    )


def parquet_reader(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False)


def batches_in(file: pq.ParquetFile) -> Iterator[pa.RecordBatch]:
    """Yield a file's rows in their plain form, holding one row group at a time."""
    schema = plain_schema(file.schema_arrow)
    batches = (
        pa.RecordBatch.from_arrays(batch.columns, schema=schema)
        for group in range(file.num_row_groups)
        for batch in file.iter_batches(BATCH_ROWS, [group], use_threads=False)
    )
    return rechunked(chain([no_rows(schema)], batches))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report any failure to read a stored file as `Corrupt`, with the file's name."""
    try:
        yield
    except FileNotFoundError as error:
        raise Corrupt(f"the stored file {path.name} is missing") from error
    except (Corrupt, InvalidInput, OSError, LookupError, ValueError, pa.ArrowException) as error:
        if isinstance(error, MemoryError):
            raise
        cause = getattr(error, "strerror", None) or str(error).replace(str(path), path.name)
        raise Corrupt(f"the stored file {path.name} cannot be used: {cause}") from error


def require_digest(digester: Digester, digest: str) -> None:
    scheme = digest.partition("-")[0]
    if scheme.isdigit() and scheme != str(SCHEME):
        raise Corrupt(f"digests of scheme {scheme} are unknown to this release: upgrade Graphium")
    if digester.digest() != digest:
        raise Corrupt(f"the content has the digest {digester.digest()}, not {digest!r}")


def _checked(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Pass batches on while they keep the promises that look-ups and deltas rely on."""
    ids = np.empty(0, np.int64)
    for batch in batches:
        for field in SCHEMA:
            if field not in list(batch.schema):
                raise InvalidInput(f"a graph needs the column {field.name!r}, of type {field.type}")
            if batch.column(field.name).null_count and field.name not in NULLABLE:
                raise InvalidInput(f"every segment needs a value in the column {field.name!r}")
        ids = np.append(ids[-1:], ids_of(batch))
        for at in np.flatnonzero(ids[1:] <= ids[:-1]):
            raise InvalidInput(f"segment ids must rise, but {ids[at + 1]} follows {ids[at]}")
        yield batch
