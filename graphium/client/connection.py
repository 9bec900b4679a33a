"""The HTTP under the client: requests, uploads, downloads and waiting for jobs."""

import io
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from graphium.errors import InvalidInput, Unauthorized, Unavailable, Unreachable
from graphium.models.api import Job, JobState
from graphium.models.base import Model, check_name, explain
from graphium.net.http import reaching, require_success, uses_environment
from graphium.util.atomic import replacing
from graphium.util.paths import Location
from graphium.util.progress import Progress

T = TypeVar("T")

VERSION = "graphs/{}/versions/{}"

_OUTAGE_SECONDS = 90
"""How long to keep asking about a job while the central does not answer."""


def path(template: str, *names: str) -> str:
    """Fill names into a route. Checking them keeps each within its own part of the URL."""
    return template.format(*map(check_name, names))


def body_of(kind: type[Model], values: object) -> object:
    """Check a request's values before they are sent, and return those that were given as JSON."""
    try:
        return kind.model_validate(values).model_dump(mode="json", exclude_unset=True)
    except ValidationError as error:
        raise InvalidInput(explain(error.errors())) from None


class Connection:
    def __init__(self, root: str, account: tuple[str, str] | None) -> None:
        self.root = root
        self._has_account = account is not None
        self._http = httpx.Client(
            base_url=root,
            auth=account,
            timeout=httpx.Timeout(600, connect=10),
            trust_env=uses_environment(root),
        )

    def close(self) -> None:
        self._http.close()

    def send(self, method: str, route: str, body: Any = None, /, **query: Any) -> httpx.Response:
        """Make a request with a JSON body, leaving out parameters that are None."""
        if body is None:
            return self._request(method, route, params=_given(query))
        try:
            content = json.dumps(
                body, default=_plain, allow_nan=False, ensure_ascii=False, separators=(",", ":")
            ).encode()
        except (TypeError, ValueError) as error:
            raise InvalidInput(f"a value cannot be sent: {error}") from None
        headers = {"Content-Type": "application/json"}
        return self._request(method, route, content=content, headers=headers, params=_given(query))

    def get(self, kind: type[T], route: str, /, **query: Any) -> T:
        return self.parse(kind, self.send("GET", route, **query))

    def parse(self, kind: type[T], response: httpx.Response) -> T:
        with reaching(self.root):
            value: T = _adapter(kind).validate_json(response.content)  # type: ignore[arg-type]
        return value

    def upload(
        self,
        route: str,
        files: Sequence[Path | tuple[str, bytes]],
        fields: dict[str, Any],
        progress: Progress,
        /,
        **query: Any,
    ) -> httpx.Response:
        with ExitStack() as stack:
            parts = [
                (
                    "file",
                    (f.name, stack.enter_context(_ProgressFile(f, progress)))
                    if isinstance(f, Path)
                    else f,
                )
                for f in files
            ]
            return self._request("POST", route, files=parts, data=_given(fields), params=query)

    def put(self, route: str, file: Path, progress: Progress, /, **query: Any) -> httpx.Response:
        """Send a file's bytes as the body."""
        with _ProgressFile(file, progress) as content:
            return self._request("PUT", route, content=content, params=query)

    def download(self, method: str, route: str, target: Path, progress: Progress) -> None:
        with self.stream(method, route) as response, target.open("wb") as file:
            for chunk in response.iter_bytes():
                file.write(chunk)
                progress("downloading", None)

    def save(self, route: str, target: Location, progress: Progress) -> None:
        """Download to a file, which takes its name only once it is complete."""
        with replacing(Path(target)) as draft:
            self.download("GET", route, draft, progress)

    @contextmanager
    def stream(self, method: str, route: str, **options: Any) -> Iterator[httpx.Response]:
        """Give a successful reply whose body has yet to be read."""
        with reaching(self.root), self._http.stream(method, route, **options) as response:
            if not response.is_success:
                response.read()
                self._require_success(response)
            yield response

    def follow(self, response: httpx.Response, look: Callable[[Job], None]) -> Job | None:
        """If a reply is a job, wait for its end and raise its error. `look` sees it meanwhile."""
        if response.status_code != httpx.codes.ACCEPTED:
            return None
        job = self.parse(Job, response)
        route = path("graphs/{}/jobs/{}", job.graph, job.id)

        def poll() -> Job:
            found = self.get(Job, route, wait=0.2)
            look(found)
            return found

        while job.state is JobState.RUNNING:
            job = self.retrying(poll)
        job.raise_if_failed()
        return job

    def retrying(self, ask: Callable[[], T]) -> T:
        """Ride out a restart of the central, whose work goes on without this client."""
        end = time.monotonic() + _OUTAGE_SECONDS
        while True:
            try:
                return ask()
            except (Unreachable, Unavailable) as error:
                if time.monotonic() > end:
                    message = f"{error}; the outcome is unknown, so check the status"
                    raise Unreachable(message) from None
            time.sleep(0.25)

    def _request(self, method: str, route: str, **options: Any) -> httpx.Response:
        with reaching(self.root):
            response = self._http.request(method, route, **options)
        self._require_success(response)
        return response

    def _require_success(self, response: httpx.Response) -> None:
        if response.status_code == httpx.codes.UNAUTHORIZED and not self._has_account:
            raise Unauthorized(
                f"{self.root} needs an account: set GRAPHIUM_USER and GRAPHIUM_PASSWORD. "
                "The first is admin, with the password in the server's data folder (admin-password)"
            )
        require_success(response, self.root)


class Calls:
    """The base of the client's parts, each of which has the methods of one topic."""

    _http: Connection


def show_step(progress: Progress, job: Job) -> None:
    if job.step:
        progress(job.step, job.share)


class _ProgressFile(io.FileIO):
    """A file that tells how much of it has been read."""

    def __init__(self, file: Path, progress: Progress) -> None:
        super().__init__(file)
        self._step, self._size = f"uploading {file.name}", file.stat().st_size
        self._progress = progress

    def read(self, size: int | None = -1, /) -> bytes:
        self._progress(self._step, self.tell() / self._size if self._size else None)
        return super().read(size)


def _plain(value: object) -> str | int | float:
    """Convert the times and numbers that databases and data frames give to those of JSON."""
    if isinstance(value, date) and value == value:  # pandas' missing time is a date, too
        return value.isoformat()
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real | Decimal):
        return float(value)
    raise TypeError(f"JSON has no form for {value!r}")


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


@cache
def _adapter(kind: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
