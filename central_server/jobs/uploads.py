"""Receiving an upload straight into a job's folder."""

import asyncio
import re
from contextlib import ExitStack
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import Request

from central_server.jobs.runner import RunningJob
from graphium.errors import InvalidInput, TooLarge

MAX_PARTS = 1000
MAX_FIELDS_BYTES = 16 << 20

_FORM = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}
ONE_FILE = {
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}
}
"""Describes such an upload in OpenAPI."""

_HOW = "send multipart/form-data with each file in a part named file, as curl -F file=@PATH does"


@dataclass
class Upload:
    files: list[Path] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)


async def receive(request: Request, job: RunningJob, limit: int) -> Upload:
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise InvalidInput(_HOW)
    declared, size = int(request.headers.get("content-length", 0)), 0
    try:
        with ExitStack() as open_files:
            parts = _Parts(job.folder, open_files)
            parser = parts.parser(options[b"boundary"])
            _require_within(declared, limit)
            async for chunk in request.stream():
                size += len(chunk)
                _require_within(size, limit)
                await asyncio.to_thread(parser.write, chunk)
                job.progress("receiving", size / declared if declared else None)
    except (FormParserError, UnicodeDecodeError) as error:
        raise InvalidInput(f"the upload is malformed: {error}") from None
    if not parts.complete:
        raise InvalidInput("the upload is cut short: its closing boundary is missing")
    if not parts.upload.files:
        raise InvalidInput(f"the upload has no file: {_HOW}")
    return parts.upload


async def receive_body(request: Request, job: RunningJob, limit: int) -> Path:
    """Save a body that is one file's bytes."""
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise InvalidInput("send the file's bytes as the body, as curl -T PATH does")
    declared, path = int(request.headers.get("content-length", 0)), job.folder / "upload"
    _require_within(declared, limit)
    with path.open("wb") as file:
        async for chunk in request.stream():
            _require_within(file.tell() + len(chunk), limit)
            await asyncio.to_thread(file.write, chunk)
            job.progress("receiving", file.tell() / declared if declared else None)
    return path


def _require_within(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"the upload is larger than the central's --max-upload of {limit:,} bytes")


class _Parts:
    """Takes the parser's events. Files go to disk and fields to memory."""

    def __init__(self, folder: Path, open_files: ExitStack) -> None:
        self.upload = Upload()
        self.complete = False
        self._folder = folder
        self._open_files = open_files
        self._count = 0
        self._field_bytes = 0
        self._headers: list[list[bytes]] = []
        self._name = ""
        self._sink: BinaryIO = BytesIO()

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_begin": lambda: self._headers.append([b"", b""]),
                "on_header_field": lambda data, start, end: self._header(0, data[start:end]),
                "on_header_value": lambda data, start, end: self._header(1, data[start:end]),
                "on_headers_finished": self._begin,
                "on_part_data": lambda data, start, end: self._write(data[start:end]),
                "on_part_end": self._end,
                "on_end": lambda: setattr(self, "complete", True),
            },
        )

    def _header(self, half: int, data: bytes) -> None:
        self._headers[-1][half] += data

    def _begin(self) -> None:
        self._count += 1
        if self._count > MAX_PARTS:
            raise TooLarge(f"an upload may have at most {MAX_PARTS} parts")
        headers = {name.lower(): value for name, value in self._headers}
        self._headers.clear()
        _, options = parse_options_header(headers.get(b"content-disposition"))
        self._name, self._sink = options.get(b"name", b"").decode(), BytesIO()
        if self._name == "file":
            if not options.get(b"filename"):
                raise InvalidInput(f"a file needs a name, whose suffix tells its format: {_HOW}")
            given = Path(options[b"filename"].decode(errors="replace")).name
            name = re.sub(r"[^\w.+-]", "_", given)
            path = self._folder / f"upload-{self._count}" / (name[-60:].lstrip(".") or "file")
            path.parent.mkdir()
            self._sink = self._open_files.enter_context(path.open("wb"))
            self.upload.files.append(path)

    def _write(self, data: bytes) -> None:
        if isinstance(self._sink, BytesIO):
            self._field_bytes += len(data)
            if self._field_bytes > MAX_FIELDS_BYTES:
                raise TooLarge(f"parts not named file may have {MAX_FIELDS_BYTES >> 20} MiB in all")
        self._sink.write(data)

    def _end(self) -> None:
        if isinstance(self._sink, BytesIO):
            self.upload.fields[self._name] = self._sink.getvalue().decode()
        self._sink.close()
