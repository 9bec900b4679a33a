"""Copies of remote files, downloaded again only when the server has another."""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

from graphium.models.base import Model
from graphium.net.downloads import download_if_changed
from graphium.util.atomic import flush, sha256_of, write_private
from graphium.util.paths import is_url, require_readable
from graphium.util.progress import Progress


@dataclass(frozen=True)
class LocalFile:
    path: Path
    identity: str
    """Changes whenever the content does."""


class _Note(Model):
    """Is written after its file, so a folder without one holds a part at most."""

    name: str
    sha256: str
    conditions: dict[str, str]


def folder_name(*locations: str) -> str:
    return hashlib.sha256("\n".join(locations).encode()).hexdigest()[:16]


def fetch_file(location: str, folder: Path, progress: Progress) -> LocalFile:
    """Return a path's file, or a URL's, which is kept in `folder`."""
    if not is_url(location):
        require_readable(Path(location))
        return LocalFile(Path(location), sha256_of(Path(location)))
    kept, arriving = folder / "kept", folder / "arriving"
    shutil.rmtree(arriving, ignore_errors=True)
    note = _read_note(kept)
    conditions = note.conditions if note else {}
    if news := download_if_changed(location, arriving / "file", conditions, progress):
        path, conditions = news
        flush(path)
        note = _Note(name=path.name, sha256=sha256_of(path), conditions=conditions)
        write_private(arriving / "note.json", note.to_json())
        shutil.rmtree(kept, ignore_errors=True)
        arriving.rename(kept)
    assert note
    return LocalFile(kept / "file" / note.name, note.sha256)


def _read_note(folder: Path) -> _Note | None:
    """Return None if the note or its file is missing or damaged."""
    try:
        note = _Note.model_validate_json((folder / "note.json").read_bytes())
        return note if sha256_of(folder / "file" / note.name) == note.sha256 else None
    except (FileNotFoundError, ValueError):
        return None
