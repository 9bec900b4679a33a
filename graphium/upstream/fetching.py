"""Bringing all of a source to this machine."""

import fcntl
import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from graphium.errors import Conflict
from graphium.osm.input.files import OsmFile
from graphium.osm.input.osmium_io import read_header
from graphium.upstream.feeds import follow_feed
from graphium.upstream.files import fetch_file, folder_name
from graphium.upstream.source import Source
from graphium.util.progress import Progress


@dataclass(frozen=True)
class Fetched:
    inputs: list[Path]
    bounds: str | None
    fingerprint: str
    """Of all that decides what an import makes."""
    time: datetime | None
    """The moment of the map that the data shows, if it says."""


@contextmanager
def fetching(source: Source, folder: Path, progress: Progress) -> Iterator[Fetched]:
    """Yield a source's files. `folder` keeps them for the next time, and is locked meanwhile."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict("another update of this graph is still running") from None
        yield _fetch(source, folder, progress)


def _fetch(source: Source, folder: Path, progress: Progress) -> Fetched:
    home = folder / folder_name(source.file, source.feed or "")
    edit_homes = {edit: folder / folder_name(edit) for edit in source.edits}
    for each in folder.glob("*/"):
        if each.is_dir() and each not in (home, *edit_homes.values()):
            shutil.rmtree(each)

    edits = [fetch_file(edit, edit_homes[edit], progress) for edit in source.edits]
    if source.feed:
        data, box = follow_feed(source.file, source.feed, home, progress)
    else:
        data, box = fetch_file(source.file, home, progress), None
    copies = [data, *edits]
    options = [source.bounds, source.highway_types, source.keep_source]
    recipe = [[each.identity for each in copies], options]
    return Fetched(
        inputs=[each.path for each in copies],
        bounds=source.bounds or box,
        fingerprint=hashlib.sha256(json.dumps(recipe).encode()).hexdigest(),
        time=_time_of(data.path),
    )


def _time_of(path: Path) -> datetime | None:
    if path.suffix.lower() != ".pbf":
        return None
    timestamp = read_header(OsmFile(path, "pbf"))[0].get("osmosis_replication_timestamp")
    return datetime.fromisoformat(timestamp) if timestamp else None
