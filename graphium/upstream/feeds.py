"""A copy of an extract that an OSM replication feed keeps up to date.

The copy is a PBF file and a log of the changes since. The file is written anew only when the log
has grown long, or if it is to be attached to a version.
"""

import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import osmium
from osmium.replication import ReplicationServer, get_replication_header, newest_change_from_file

from graphium.errors import GraphiumError, InvalidInput, Unreachable
from graphium.models.base import Model
from graphium.net.downloads import local_files, redacted, shown, with_secret
from graphium.osm.input.coverage import Coverage
from graphium.osm.input.files import OsmFile, unreadable
from graphium.osm.input.osmium_io import box_of
from graphium.upstream.accepting import accepted
from graphium.upstream.change_log import ChangeLog, checksum_of
from graphium.upstream.copies import Upstream, time_of
from graphium.upstream.files import LocalFile
from graphium.upstream.map_store import MapStore
from graphium.upstream.replication import download_changes, replication_server
from graphium.upstream.source import Source
from graphium.upstream.trimming import coverage_of, trim
from graphium.util.atomic import move, write_private
from graphium.util.progress import Progress, silent

_CHANGES_IN_MEMORY_KB = 100_000
_POSITION, _LOG, _DRAFT = "position.json", "changes.opl", "draft.osm.pbf"

LOG_SHARE, SMALL_LOG_BYTES = 0.25, 1 << 18
"""The log is merged into the PBF file once it is larger than both this share of it and this."""


class _Logged(Model):
    """How far the log goes."""

    sequence: int
    time: datetime | None
    size: int
    checksum: str


class _Position(Model):
    """Names the files that count. Any other in the folder is left from a killed run."""

    sequence: int
    """The last change that the PBF file holds."""
    checksum: str | None = None
    logged: _Logged | None = None
    box: str | None = None
    """What the extract says that it covers."""
    coverage: Coverage | None = None
    """What it does cover. A feed may bring roads from all over the world."""
    is_trimmed: bool = False
    """Whether the feed has ever done so."""

    @property
    def last_change(self) -> int:
        return self.logged.sequence if self.logged else self.sequence

    def path(self, folder: Path) -> Path:
        return folder / f"{self.sequence}.osm.pbf"

    def file(self, folder: Path) -> LocalFile:
        assert self.checksum
        return LocalFile(self.path(folder), self.checksum)

    def log(self, folder: Path) -> ChangeLog:
        return ChangeLog(folder / _LOG, self.logged.size if self.logged else 0)


def follow_feed(
    source: Source, folder: Path, store: MapStore, progress: Progress
) -> tuple[Upstream, str | None]:
    """Take every change that is new, and return the copy with the box that it covers."""
    start, feed = source.file, source.feed
    assert feed
    with replication_server(feed) as server:
        newest = _newest_change(server, feed)
        position = _resume(folder) or _begin(server, start, feed, folder, store, progress)
        if position.last_change > newest:
            raise Unreachable(
                f"{redacted(feed)} is at change {newest}, but its change {position.last_change} "
                f"has been applied already. If it was renumbered, delete {folder}"
            )
        if position.coverage is None:
            position = _confine(position, start, folder, progress)
        while position.last_change < newest:
            progress(f"applying changes {position.last_change + 1} to {newest}", None)
            position = _advance(server, feed, position, newest, folder, store)
            if _is_log_long(position, folder):
                position = _merge_log(position, folder, progress)
    if position.logged and (source.keep_source or _is_log_long(position, folder)):
        position = _merge_log(position, folder, progress)
    identity = f"{start} {feed} {position.last_change}" + " trimmed" * position.is_trimmed
    file = position.file(folder)
    time = position.logged.time if position.logged else time_of(file.path)
    return Upstream(file, position.log(folder), identity, time), position.box


def _newest_change(server: ReplicationServer, feed: str) -> int:
    with suppress(ValueError):
        if state := server.get_state_info():
            return state.sequence
    # Pyosmium hides why it failed. A download of our own names a refusal or a network's fault.
    with local_files([f"{feed}/state.txt"], silent):
        raise Unreachable(f"{redacted(feed)}/state.txt is not the state of a replication feed")


def _resume(folder: Path) -> _Position | None:
    """Go on from as much of the copy as is sound."""
    try:
        position = _Position.model_validate_json((folder / _POSITION).read_bytes())
        checksum = checksum_of(position.path(folder))
    except (FileNotFoundError, ValueError):
        return None
    if position.checksum not in (None, checksum):
        return None
    if position.logged and position.logged.checksum != position.log(folder).checksum():
        position = position.replace(logged=None)
    return position.replace(checksum=checksum)


def _move_to(position: _Position, draft: Path, folder: Path) -> _Position:
    position = position.replace(checksum=checksum_of(draft), logged=None)
    move(draft, position.path(folder))
    write_private(folder / _POSITION, position.to_json())
    for each in folder.iterdir():
        if each not in (folder / _POSITION, position.path(folder)):
            each.unlink()
    return position


def _begin(
    server: ReplicationServer,
    start: str,
    feed: str,
    folder: Path,
    store: MapStore,
    progress: Progress,
) -> _Position:
    folder.mkdir(parents=True, exist_ok=True)
    with local_files([start], progress, folder.parent) as (file,):
        if not file.name.lower().endswith(".pbf"):
            raise InvalidInput(f"a feed starts from a PBF file, which {file.name} is not")
        draft = shutil.copyfile(file, folder / file.name)
    try:
        with osmium.io.Reader(draft, osmium.osm.NOTHING) as reader:
            header = reader.header()
        if header.get("sorting") != "Type_then_ID" and not _is_sorted(draft):
            raise InvalidInput(f"changes apply only to a sorted file: `osmium sort` {file.name}")
        info = get_replication_header(str(draft))
        if info.sequence is not None and (info.url or "").rstrip("/") == shown(with_secret(feed)):
            sequence = info.sequence
        else:
            moment = info.timestamp or newest_change_from_file(str(draft))
            sequence = _last_change_before(server, feed, moment, file.name)
    except RuntimeError as error:
        raise unreadable(file.name, error) from None
    low, high = header.box().bottom_left, header.box().top_right
    box = f"{low.lon},{low.lat},{high.lon},{high.lat}" if header.box().valid() else None
    (tables,) = store.upstream(LocalFile(draft, checksum_of(draft))).stack
    coverage = Coverage.of([replace(tables.extract(file.name), header_box=box_of(header))])
    return _move_to(_Position(sequence=sequence, box=box, coverage=coverage), draft, folder)


def _confine(position: _Position, start: str, folder: Path, progress: Progress) -> _Position:
    """Keep a copy whose area is not on record to that of the file that it started from."""
    with local_files([start], progress, folder.parent) as (file,):
        position = position.replace(coverage=coverage_of(file))
    draft = folder / _DRAFT
    shutil.copyfile(position.path(folder), draft)
    return _move_to(_trim(position, draft), draft, folder)


def _trim(position: _Position, draft: Path) -> _Position:
    assert position.coverage
    return position.replace(is_trimmed=trim(draft, position.coverage) or position.is_trimmed)


def _is_sorted(path: Path) -> bool:
    keys = (
        ("nwr".index(each.type_str()), each.id > 0, abs(each.id))
        for each in osmium.FileProcessor(path)
    )
    return all(before < after for before, after in pairwise(keys))


def _last_change_before(server: ReplicationServer, feed: str, moment: datetime, name: str) -> int:
    sequence = server.timestamp_to_sequence(moment)
    state = None if sequence is None else server.get_state_info(sequence)
    if state is None or state.timestamp > moment:
        raise InvalidInput(
            f"{redacted(feed)} does not reach back to {moment:%Y-%m-%d %H:%M}, the time of {name}: "
            "start from a newer file"
        )
    return state.sequence


def _advance(
    server: ReplicationServer,
    feed: str,
    position: _Position,
    last: int,
    folder: Path,
    store: MapStore,
) -> _Position:
    """Log as many changes as fit in memory."""
    assert position.coverage
    first, log = position.last_change + 1, position.log(folder)
    with tempfile.TemporaryFile() as text:
        sequence = download_changes(server, feed, first, last, _CHANGES_IN_MEMORY_KB, text)
        stored = store.upstream(position.file(folder), log)
        changes = OsmFile(Path(f"change {sequence}"), "opl", text)
        news = accepted(changes, stored, position.coverage, position.is_trimmed)
        log = log.extended(news.lines)
    state = server.get_state_info(sequence)
    time = state.timestamp if state else None
    position = position.replace(
        logged=_Logged(sequence=sequence, time=time, size=log.size, checksum=log.checksum()),
        is_trimmed=position.is_trimmed or news.is_trimmed,
    )
    write_private(folder / _POSITION, position.to_json())
    return position


def _is_log_long(position: _Position, folder: Path) -> bool:
    most = max(position.path(folder).stat().st_size * LOG_SHARE, SMALL_LOG_BYTES)
    return position.log(folder).size > most


def _merge_log(position: _Position, folder: Path, progress: Progress) -> _Position:
    assert position.logged
    progress("merging the changes into the file", None)
    header, draft = osmium.io.Header(), folder / _DRAFT
    header.set("sorting", "Type_then_ID")
    if position.box:
        header.add_box(osmium.osm.Box(*map(float, position.box.split(","))))
    header.set("osmosis_replication_sequence_number", str(position.last_change))
    if position.logged.time:
        header.set("osmosis_replication_timestamp", f"{position.logged.time:%Y-%m-%dT%H:%M:%SZ}")
    draft.unlink(missing_ok=True)
    try:
        position.log(folder).apply(position.path(folder), draft, header)
    except RuntimeError as error:
        raise GraphiumError(f"cannot write {draft}: {error}") from None
    return _move_to(_trim(position.replace(sequence=position.last_change), draft), draft, folder)
