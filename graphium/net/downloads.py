"""Downloading the inputs that are URLs."""

import gzip
import hashlib
import logging
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from email.message import Message
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import httpx

from graphium.errors import InvalidInput, Unreachable
from graphium.net.http import reaching, uses_environment
from graphium.util.paths import Location, is_url, require_readable, server_of
from graphium.util.progress import Progress

SECRET = "{secret}"
"""Stands in a URL for a password or token, which is then never stored."""
SECRET_VARIABLE = "GRAPHIUM_SOURCE_SECRET"

GZIP_MAGIC = b"\x1f\x8b"
MAX_CHECKSUM_BYTES = 4096

_FILE_NAME = re.compile(r".+\.[A-Za-z][A-Za-z0-9]{1,7}")
_MD5_LINE = re.compile(rb"\s*(?:MD5 ?\(.*\) ?= )?([0-9a-fA-F]{32})(?:[ \t].*)?\s*")
_LOGGERS_OF_URLS = ("httpx", "pyosmium", "urllib3.connectionpool", "urllib3.util.retry")

Conditions = dict[str, str]
"""The headers that make a server answer 304 for a file that has not changed."""


@contextmanager
def local_files(
    inputs: Sequence[Location], progress: Progress, within: Path | None = None
) -> Iterator[list[Path]]:
    """Yield a readable file for each input. Downloads go `within`, and are deleted afterwards."""
    for each in inputs:
        if not is_url(each):
            require_readable(each)
    if not any(map(is_url, inputs)):  # make no folder that a killed process would leave
        yield list(map(Path, inputs))
        return
    with tempfile.TemporaryDirectory(prefix="graphium-", dir=within) as folder:
        yield [
            download(str(each), Path(folder, str(number)), progress) if is_url(each) else Path(each)
            for number, each in enumerate(inputs)
        ]


def shown(location: str) -> str:
    """Return a location without a URL's account and query."""
    if not is_url(location):
        return location
    return str(httpx.URL(location).copy_with(userinfo=b"", query=None, fragment=None))


def redacted(location: str) -> str:
    """Name a download by its server and its file, since the folders between may be a token."""
    if not is_url(location):
        return location
    folders, _, name = httpx.URL(location).path.rpartition("/")
    tail = f"{'/…' if folders else ''}/{name}" if _FILE_NAME.fullmatch(name) else "/…"
    return server_of(location) + tail


def with_secret(location: str) -> str:
    if SECRET not in location or not is_url(location):
        return location
    if not (secret := os.environ.get(SECRET_VARIABLE)):
        raise InvalidInput(f"the source needs a secret: set {SECRET_VARIABLE}")
    return location.replace(SECRET, quote(secret, safe=""))


@contextmanager
def urls_unlogged() -> Iterator[None]:
    """Silence the libraries that log whole URLs."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    with ExitStack() as stack:
        for logger in map(logging.getLogger, _LOGGERS_OF_URLS):
            logger.addFilter(drop)
            stack.callback(logger.removeFilter, drop)
        yield


def split_credentials(url: str) -> tuple[str, tuple[str, str] | None]:
    """Take the user and password out of a URL, since HTTP libraries log the URLs that they get."""
    parsed = httpx.URL(url)
    account = (parsed.username, parsed.password) if parsed.userinfo else None
    return str(parsed.copy_with(userinfo=b"")), account


def download(url: str, folder: Path, progress: Progress) -> Path:
    """Save a file under its own name, whose suffix tells its format."""
    saved = download_if_changed(url, folder, {}, progress)
    assert saved
    return saved[0]


def download_if_changed(
    location: str, folder: Path, conditions: Conditions, progress: Progress
) -> tuple[Path, Conditions] | None:
    """Return the file with the conditions for the next time, or None if it is as it was."""
    try:
        (url, account), name = split_credentials(with_secret(location)), redacted(location)
    except httpx.InvalidURL as error:
        raise InvalidInput(f"an input's URL is not valid: {error}") from None
    # Some stores unpack a .gz file for a client that does not accept gzip.
    accepted = "gzip" if httpx.URL(url).path.lower().endswith(".gz") else "identity"
    headers = {"Accept-Encoding": accepted} | conditions
    with (
        reaching(name),
        urls_unlogged(),
        httpx.Client(timeout=180, follow_redirects=True, trust_env=uses_environment(url)) as http,
    ):
        with http.stream("GET", url, headers=headers, auth=account) as response:
            if conditions and response.status_code == httpx.codes.NOT_MODIFIED:
                return None
            if not response.is_success:
                raise _refusal(name, response)
            path = folder / _file_name(location, response)
            folder.mkdir(parents=True, exist_ok=True)
            _save(response, path, progress)
        _verify(path, http, response, name)
    asked = {"If-None-Match": "etag", "If-Modified-Since": "last-modified"}
    return path, {ask: value for ask, of in asked.items() if (value := response.headers.get(of))}


def _refusal(name: str, response: httpx.Response) -> Unreachable:
    return Unreachable(f"{name} answered {response.status_code} {response.reason_phrase}")


def _file_name(location: str, response: httpx.Response) -> str:
    asked, header = httpx.URL(location).path, Message()
    header["content-disposition"] = response.headers.get("content-disposition", "")
    offers = [header.get_filename() or "", asked, response.url.path]
    if SECRET in asked:
        secret = os.environ.get(SECRET_VARIABLE, SECRET)
        offers = [offer.replace(secret, SECRET).replace(SECRET, "secret") for offer in offers]
    paths = [PurePosixPath(offer.replace("\0", "")) for offer in offers]
    return next((path.name[-60:] for path in paths if path.suffix), "download")


def _save(response: httpx.Response, path: Path, progress: Progress) -> None:
    """`Content-Encoding: gzip` on a .gz file names either its own packing or a second one."""
    encoding = response.headers.get("content-encoding", "").lower()
    stays_packed = path.suffix.lower() == ".gz" and encoding == "gzip"
    size = int(response.headers.get("content-length", 0))
    with path.open("wb") as file:
        for chunk in response.iter_raw() if stays_packed else response.iter_bytes():
            file.write(chunk)
            share = response.num_bytes_downloaded / size if size else None
            progress(f"downloading {path.name}", share)
    if stays_packed:
        _remove_second_packing(path)


def _remove_second_packing(path: Path) -> None:
    try:
        with gzip.GzipFile(path) as outer:
            if outer.peek(2).startswith(GZIP_MAGIC):
                path.unlink()
                with path.open("wb") as file:
                    shutil.copyfileobj(outer, file)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise Unreachable(f"{path.name} arrived damaged: download it again") from None


def _verify(path: Path, http: httpx.Client, response: httpx.Response, name: str) -> None:
    """Look where a redirect led first, since the file behind "latest" may change meanwhile."""
    requests = [each.request for each in (response, *response.history[:1])]
    sums = (_published_md5(http, request, name) for request in requests)
    if expected := next(filter(None, sums), None):
        with path.open("rb") as file:
            found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
        if found.hexdigest() != expected:
            raise Unreachable(
                f"{name} does not match the .md5 file beside it: it is damaged, cut short, "
                "or being replaced. Try again"
            )


def _published_md5(http: httpx.Client, request: httpx.Request, name: str) -> str | None:
    """Return the sum in the .md5 file beside a file, if there is one."""
    if not _FILE_NAME.fullmatch(request.url.path.rpartition("/")[2]):
        return None
    path, mark, query = request.url.raw_path.partition(b"?")
    url = request.url.copy_with(raw_path=path + b".md5" + mark + query)
    headers = {key: value for key, value in request.headers.items() if key == "authorization"}
    with http.stream("GET", url, headers=headers) as response:
        if response.is_server_error:
            raise _refusal(f"{name}.md5", response)
        text = next(response.iter_bytes(MAX_CHECKSUM_BYTES), b"") if response.is_success else b""
    line = _MD5_LINE.fullmatch(text)
    return line[1].decode().lower() if line else None
