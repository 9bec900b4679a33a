"""The immutable files of all versions, named by their SHA-256: in a folder, or in S3."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

from graphium.errors import Corrupt, InvalidInput, Unavailable, Unreachable
from graphium.store.folders import Stamp, stamp
from graphium.util.atomic import replacing, sha256_of
from graphium.util.extras import needing
from graphium.util.paths import secret_from_file

MAX_SILENCE_SECONDS = 60
"""How long a request to S3 may go without an answer, or a download without more data."""

_S3_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


class Files(Protocol):
    def put(self, source: Path, sha256: str) -> None:
        """Take a file away and store it durably."""

    def fetch(self, sha256: str) -> Path:
        """Return a path on this machine, for reading."""

    def delete(self, sha256: str) -> None:
        """Remove a file if it is there. Raise `Unreachable` if that may yet happen later."""


def open_files(data: Path, url: str | None) -> Files:
    """Open the store at a path, a file: URL or an s3: URL, by default in the data folder."""
    if not url:
        return Folder(data / "files")
    parts = urlsplit(url)
    if parts.scheme == "s3" and "@" not in parts.netloc:
        return Bucket(url, data / "cache")
    if parts.scheme == "file" and parts.netloc in ("", "localhost"):
        return Folder(Path(unquote(parts.path)))
    if not parts.scheme:
        return Folder(Path(url))
    raise InvalidInput("the storage URL must be a path, file:///PATH or s3://BUCKET/PREFIX")


class Folder:
    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self._path = path.absolute()

    def put(self, source: Path, sha256: str) -> None:
        with replacing(self._path / sha256) as draft:
            shutil.move(source, draft)

    def fetch(self, sha256: str) -> Path:
        if not (self._path / sha256).exists():
            raise _missing(sha256)
        return self._path / sha256

    def delete(self, sha256: str) -> None:
        for path in self._path.glob(f"*{sha256}"):  # with the drafts of a killed `put`
            path.unlink(missing_ok=True)


class Bucket:
    """S3, set up by the usual AWS_* variables. Files that were used stay in a local cache."""

    def __init__(self, url: str, cache: Path, timeout: float = MAX_SILENCE_SECONDS) -> None:
        with needing("s3", "S3"):
            from obstore.store import S3Store
        keys: Any = {name: key for name in _S3_KEYS if (key := secret_from_file(name))}
        silence = timedelta(seconds=timeout)

        def connect(retries: int) -> S3Store:
            return S3Store.from_url(
                url,
                config=keys,
                # HTTP is used only if the endpoint says so.
                client_options={"timeout": "1h", "read_timeout": silence, "allow_http": True},
                retry_config={"max_retries": retries, "retry_timeout": 2 * silence},
            )

        with _translating():
            # If a deletion were repeated, the second answer would say nothing of the first try.
            self._store, self._deleting = connect(retries=5), connect(retries=0)
        cache.mkdir(parents=True, exist_ok=True)
        self._cache = cache.absolute()
        self._verified: dict[str, Stamp | None] = {}

    def put(self, source: Path, sha256: str) -> None:
        with _translating():
            self._store.put(sha256, source, max_concurrency=4)  # so each part is soon answered
        shutil.move(source, self._cache / sha256)

    def fetch(self, sha256: str) -> Path:
        path = self._cache / sha256
        found = stamp(path)
        if found and (found == self._verified.get(sha256) or sha256_of(path) == sha256):
            self._verified[sha256] = found
            return path
        with replacing(path) as draft:
            with _translating(sha256), draft.open("wb") as file:
                file.writelines(self._store.get(sha256))
            if sha256_of(draft) != sha256:
                raise Corrupt(f"the stored file {sha256} is damaged: restore it from a backup")
        self._verified[sha256] = stamp(path)
        return path

    def delete(self, sha256: str) -> None:
        from obstore.exceptions import GenericError

        with _translating(), suppress(FileNotFoundError):
            self._deleting.head(sha256)  # a store that is down fails here, where no doubt is left
            try:
                self._deleting.delete(sha256)
            except GenericError as error:
                raise Unreachable(f"S3 did not confirm a deletion: {_cause(error)}") from error


def _missing(sha256: str) -> Corrupt:
    return Corrupt(f"the file {sha256} is missing from the store: restore it from a backup")


@contextmanager
def _translating(wanted: str | None = None) -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        if wanted and isinstance(error, FileNotFoundError):
            raise _missing(wanted) from error
        raise Unavailable(f"the S3 store cannot be used: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0]
