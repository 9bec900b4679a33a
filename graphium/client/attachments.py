"""Files that travel with a version."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from graphium.client.connection import VERSION, Calls, path
from graphium.errors import Corrupt, InvalidInput, NotFound, TooLarge
from graphium.models.base import check_name
from graphium.models.versions import CURRENT, MAX_ATTACHMENTS, Attachment
from graphium.util.atomic import replacing, sha256_of
from graphium.util.paths import Location, require_readable
from graphium.util.progress import Progress, silent

_LIST = "attachments/" + VERSION
_FILE = _LIST + "/{}"


class Attachments(Calls):
    def attach(
        self,
        graph: str,
        version: str,
        files: Location | Sequence[Location],
        *,
        name: str | None = None,
        progress: Progress = silent,
    ) -> list[Attachment]:
        """Add files, or the files of a folder, to an unpublished version. `name` renames one.

        A file that any version of the graph has already is not sent again.
        """
        named = _by_name([files] if isinstance(files, str | os.PathLike) else files, name)
        held = {each.name for each in self.attachments(graph, version)}
        if len(held | named.keys()) > MAX_ATTACHMENTS:
            raise TooLarge(f"a version can have at most {MAX_ATTACHMENTS} attachments: pack them")
        return [
            self._attach(path(_FILE, graph, version, each), file, progress)
            for each, file in named.items()
        ]

    def attachments(self, graph: str, version: str = CURRENT) -> list[Attachment]:
        return self._http.get(list[Attachment], path(_LIST, graph, version))

    def detach(self, graph: str, version: str, name: str) -> None:
        self._http.send("DELETE", path(_FILE, graph, version, name))

    def save_attachment(
        self, graph: str, version: str, name: str, target: Location, progress: Progress = silent
    ) -> None:
        """Download an attachment from the central, and verify it."""
        with replacing(Path(target)) as draft:
            with self._http.stream("GET", path(_FILE, graph, version, name)) as response:
                size = int(response.headers.get("content-length", 0))
                with draft.open("wb") as file:
                    for chunk in response.iter_bytes():
                        file.write(chunk)
                        progress(f"downloading {name}", file.tell() / size if size else None)
            if sha256_of(draft) not in response.headers.get("etag", ""):
                raise Corrupt(f"the downloaded {name} does not have the hash in its manifest")

    def _attach(self, route: str, file: Path, progress: Progress) -> Attachment:
        progress(f"reading {file.name}", None)
        sha256 = sha256_of(file)
        with suppress(NotFound):
            return self._http.parse(Attachment, self._http.send("POST", route, sha256=sha256))
        return self._http.parse(Attachment, self._http.put(route, file, progress, sha256=sha256))


def _by_name(locations: Sequence[Location], name: str | None) -> dict[str, Path]:
    """Find every fault before the first file is sent."""
    files = [
        file
        for each in map(Path, locations)
        for file in (sorted(each.glob("[!.]*")) if each.is_dir() else [each])
    ]
    if not files:
        raise InvalidInput("there is no file to attach")
    if name is not None and len(files) > 1:
        raise InvalidInput("a name can be given for one file only")
    named: dict[str, Path] = {}
    for file in files:
        if file.exists() and not file.is_file():
            raise InvalidInput(f"{file} is not a plain file; pack a tree of folders with tar")
        require_readable(file)
        if named.setdefault(check_name(file.name if name is None else name), file) != file:
            raise InvalidInput(f"two of the files are named {file.name}")
    return named
