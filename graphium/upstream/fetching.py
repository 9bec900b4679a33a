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
from graphium.osm import SUFFIXES
from graphium.upstream.copies import Upstream, time_of
from graphium.upstream.feeds import follow_feed
from graphium.upstream.files import fetch_file, folder_name
from graphium.upstream.map_store import MapStore
from graphium.upstream.source import Source
from graphium.util.progress import Progress


@dataclass(frozen=True)
class Fetched:
    upstream: Upstream
    edits: list[Path]
    bounds: str | None
    highway_types: list[str] | None
    fingerprint: str
    """Of all that decides what an import makes."""
    store: MapStore

    @property
    def inputs(self) -> list[Path]:
        """The files. They lack a feed's latest changes, unless the source is to be kept."""
        return [self.upstream.file.path, *self.edits]

    @property
    def is_osm(self) -> bool:
        """The other kinds of file are finished graphs, which the central reads."""
        return all(path.name.lower().endswith(SUFFIXES) for path in self.inputs)

    @property
    def time(self) -> datetime | None:
        return self.upstream.time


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
    store = MapStore(folder / "map", progress)
    for each in folder.glob("*/"):
        if each.is_dir() and each not in (home, store.folder, *edit_homes.values()):
            shutil.rmtree(each)

    edits = [fetch_file(edit, edit_homes[edit], progress) for edit in source.edits]
    if source.feed:
        upstream, box = follow_feed(source, home, store, progress)
    else:
        file = fetch_file(source.file, home, progress)
        upstream, box = Upstream(file, None, file.identity, time_of(file.path)), None
    options = [source.bounds, source.highway_types, source.keep_source]
    recipe = [[upstream.identity, *(each.identity for each in edits)], options]
    return Fetched(
        upstream=upstream,
        edits=[each.path for each in edits],
        bounds=source.bounds or box,
        highway_types=source.highway_types,
        fingerprint=hashlib.sha256(json.dumps(recipe).encode()).hexdigest(),
        store=store,
    )
