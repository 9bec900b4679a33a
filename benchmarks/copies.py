"""A large map, made of renumbered and shifted copies of a small one."""

import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import osmium
import pyarrow as pa
import pyarrow.compute as pc

DAY = date(2026, 8, 1)
"""The date in the file's header."""
ID_STRIDE = 15_000_000_000
DEGREES_APART = 0.5
_ID_OR_LATITUDE = re.compile(r"(?:(?<=^[nwr])|(?<=[NM,][nwr]))([0-9]+)|(?<= y)([-0-9.]+)", re.M)


def copies_in(folder: Path, source: Path, copies: int) -> Path:
    """Return the file of so many copies, which is made unless an earlier run has left it."""
    target = folder / f"{copies}-{source.name}"
    if not target.exists():
        unfinished = folder / f"unfinished-{target.name}"
        write_copies(source, unfinished, copies)
        unfinished.rename(target)
    return target


def write_copies(source: Path, target: Path, copies: int) -> None:
    """Write a sorted file of copies, each with higher ids and further north than the last."""
    header = osmium.io.Header()
    header.set("sorting", "Type_then_ID")
    header.set("osmosis_replication_timestamp", f"{DAY}T00:00:00Z")
    with (
        TemporaryDirectory() as folder,
        osmium.SimpleWriter(target, header=header, overwrite=True) as writer,
    ):
        text = Path(folder, "objects.opl")
        for entities in (osmium.osm.NODE, osmium.osm.WAY, osmium.osm.RELATION):
            with osmium.SimpleWriter(text, overwrite=True) as opl:
                osmium.apply(osmium.io.Reader(source, entities), opl)
            blocks = list(_taken_apart(text))
            for copy in range(copies):
                for block in blocks:
                    osmium.apply(osmium.io.FileBuffer(_moved(*block, copy), "opl"), writer)


def _taken_apart(opl: Path) -> Iterator[tuple[pa.Array, pa.Array, pa.Array]]:
    """Yield blocks of text as pieces, each followed by an id, a latitude or neither."""
    with opl.open(encoding="utf-8") as file:
        while lines := file.readlines(8 << 20):
            parts = [*_ID_OR_LATITUDE.split("".join(lines)), None, None]
            pieces, ids, lats = (pa.array(parts[first::3], pa.string()) for first in range(3))
            yield pieces, ids.cast(pa.int64()), lats.cast(pa.float64())


def _moved(pieces: pa.Array, ids: pa.Array, lats: pa.Array, copy: int) -> bytes:
    ids = pc.add(ids, copy * ID_STRIDE).cast(pa.string())
    lats = pc.round(pc.add(lats, copy * DEGREES_APART), 7).cast(pa.string())
    joined = pc.binary_join_element_wise(pieces, pc.coalesce(ids, lats, ""), "")
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(joined)], joined), "")
    return bytes(whole[0].as_buffer())
