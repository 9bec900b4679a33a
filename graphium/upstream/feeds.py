"""A copy of an extract that an OSM replication feed keeps up to date."""

import shutil
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import osmium
from osmium.replication import ReplicationServer, get_replication_header, newest_change_from_file

from graphium.errors import InvalidInput, Unreachable
from graphium.models.base import Model
from graphium.net.downloads import local_files, redacted, shown, with_secret
from graphium.osm.input.coverage import Coverage
from graphium.osm.input.files import unreadable
from graphium.upstream.files import LocalFile
from graphium.upstream.replication import replication_server
from graphium.upstream.trimming import coverage_of, trim
from graphium.util.atomic import move, write_private
from graphium.util.progress import Progress, silent

_CHANGES_IN_MEMORY_KB = 500_000


class _Position(Model):
    """Names the copy that counts. Any other file in the folder is left from a killed run."""

    sequence: int
    box: str | None = None
    """What the extract says that it covers."""
    coverage: Coverage | None = None
    """What it does cover. A feed may bring roads from all over the world."""
    is_trimmed: bool = False
    """Whether the feed has ever done so."""

    @property
    def file(self) -> str:
        return f"{self.sequence}.osm.pbf"


def follow_feed(
    start: str, feed: str, folder: Path, progress: Progress
) -> tuple[LocalFile, str | None]:
    """Apply every change that is new, and return the copy with the box that it covers."""
    with replication_server(feed) as server:
        newest = _newest_change(server, feed)
        position = _resume(folder) or _begin(server, start, feed, folder, progress)
        if position.sequence > newest:
            raise Unreachable(
                f"{redacted(feed)} is at change {newest}, but its change {position.sequence} "
                f"has been applied already. If it was renumbered, delete {folder}"
            )
        if position.coverage is None:
            position = _confine(position, start, folder, progress)
        while position.sequence < newest:
            progress(f"applying changes {position.sequence + 1} to {newest}", None)
            position = _advance(server, feed, position, newest, folder)
    identity = f"{start} {feed} {position.sequence}" + " trimmed" * position.is_trimmed
    return LocalFile(folder / position.file, identity), position.box


def _newest_change(server: ReplicationServer, feed: str) -> int:
    with suppress(ValueError):
        if state := server.get_state_info():
            return state.sequence
    # Pyosmium hides why it failed. A download of our own names a refusal or a network's fault.
    with local_files([f"{feed}/state.txt"], silent):
        raise Unreachable(f"{redacted(feed)}/state.txt is not the state of a replication feed")


def _resume(folder: Path) -> _Position | None:
    if not (folder / "position.json").exists():
        return None
    position = _Position.model_validate_json((folder / "position.json").read_bytes())
    return position if (folder / position.file).exists() else None


def _move_to(position: _Position, draft: Path, folder: Path) -> _Position:
    move(draft, folder / position.file)
    write_private(folder / "position.json", position.to_json())
    for each in folder.iterdir():
        if each.name not in ("position.json", position.file):
            each.unlink()
    return position


def _begin(
    server: ReplicationServer, start: str, feed: str, folder: Path, progress: Progress
) -> _Position:
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / "draft.osm.pbf"
    with local_files([start], progress) as (file,):
        if not file.name.lower().endswith(".pbf"):
            raise InvalidInput(f"a feed starts from a PBF file, which {file.name} is not")
        shutil.copyfile(file, draft)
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
    position = _Position(sequence=sequence, box=box, coverage=coverage_of(draft))
    return _move_to(position, draft, folder)


def _confine(position: _Position, start: str, folder: Path, progress: Progress) -> _Position:
    """Keep a copy whose area is not on record to that of the file that it started from."""
    with local_files([start], progress) as (file,):
        position = position.replace(coverage=coverage_of(file))
    draft = folder / "draft.osm.pbf"
    shutil.copyfile(folder / position.file, draft)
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
    server: ReplicationServer, feed: str, position: _Position, last: int, folder: Path
) -> _Position:
    draft, first = folder / "draft.osm.pbf", position.sequence + 1
    draft.unlink(missing_ok=True)
    try:
        applied = server.apply_diffs_to_file(
            str(folder / position.file),
            str(draft),
            first,
            _CHANGES_IN_MEMORY_KB,
            end_id=last,
            extra_headers={"osmosis_replication_base_url": ""},  # it may hold a token
        )
    except RuntimeError as error:
        raise unreadable(f"a change from {first} on at {redacted(feed)}", error) from None
    except OSError:  # the errors of requests
        applied = None
    if applied is None:
        raise Unreachable(
            f"cannot get change {first} from {redacted(feed)}. "
            f"If the feed has dropped it, delete {folder} to start afresh"
        )
    return _move_to(_trim(position.replace(sequence=applied[0]), draft), draft, folder)
