"""What every request passes before any route, and before its body is read."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable
from urllib.parse import quote

from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graphium.errors import (
    Forbidden,
    GraphiumError,
    InvalidInput,
    NotFound,
    Unauthorized,
    Unavailable,
)
from graphium.web.authentication import Authenticator
from graphium.web.credentials import is_from_console
from graphium.web.errors import reply
from graphium.web.request_metrics import RequestMetrics

OPEN_PATHS = ("/health", "/ready")
"""Also served without the API root, so that one probe suits both servers."""

_CROSS_SITE = (
    "a page from another site may not change anything here. "
    "If this is the server's own page, its proxy must pass on the header Host, with its port"
)
_PREFIX = re.compile(rb"(/[\w~-][\w.~-]*)*/?")

log = logging.getLogger(__name__)


class RequestMiddleware:
    """Finds the account, refuses writes that another site's page sends, and counts replies."""

    def __init__(
        self,
        app: ASGIApp,
        root: str,
        logins: Authenticator,
        metrics: RequestMetrics,
        pages: ASGIApp | None,
    ) -> None:
        self._app = app
        self._pages = pages
        self._root = root
        self._open = {root + path for path in OPEN_PATHS}
        self._logins = logins
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        watched = _CountedReply(scope, send, self._metrics)
        try:
            try:
                app = await self._admit(scope)
            except GraphiumError as error:
                app = self._refusal(error, scope)
            return await app(scope, receive, watched.send)
        except asyncio.CancelledError:  # a stopping server has waited long enough for this one
            if not watched.has_begun:
                await reply(Unavailable("the server is stopping"))(scope, receive, watched.send)
        except Exception:
            if not watched.has_begun:
                watched.begin(500)  # as the layer around this one is about to
            raise

    async def _admit(self, scope: Scope) -> ASGIApp:
        path = scope["path"] = scope["path"].removesuffix("/")
        scope["root_path"] = self._root
        if path in OPEN_PATHS:
            path = scope["path"] = self._root + path
        if path in self._open:
            return self._app
        if self._pages and not path:
            return RedirectResponse(self._root.removesuffix("api").lstrip("/"))
        app = self._app if (path + "/").startswith(self._root + "/") else self._pages
        if app is None or not (path + "/").startswith(self._root.removesuffix("api")):
            raise NotFound(f"the API is under {self._root}, and described at {self._root}/docs")
        headers = dict(scope["headers"])
        if prefix := headers.get(b"x-forwarded-prefix"):
            _put_under(prefix, scope)
        if scope["method"] not in ("GET", "HEAD") and _is_cross_site(headers):
            raise Forbidden(_CROSS_SITE)
        if app is self._app:  # the pages hold no data, and one of them is for signing in
            scope["user"] = await self._logins.account(scope)
        return app

    def _refusal(self, error: GraphiumError, scope: Scope) -> Response:
        """Where there is a console, people sign in there and not in the browser's dialog."""
        refusal, headers = reply(error), dict(scope["headers"])
        is_api_page = scope["path"] == scope["root_path"] + "/docs"
        is_browser = b"text/html" in headers.get(b"accept", b"")
        if self._pages and isinstance(error, Unauthorized) and is_api_page and is_browser:
            return RedirectResponse("../../?api" if scope["raw_path"].endswith(b"/") else "../?api")
        if is_from_console(headers):
            del refusal.headers["WWW-Authenticate"]
        return refusal


def _is_cross_site(headers: dict[bytes, bytes]) -> bool:
    """Browsers say where a request comes from. Other clients send neither header."""
    if site := headers.get(b"sec-fetch-site"):
        return site not in (b"same-origin", b"none")
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2] != headers.get(b"host")


def _put_under(prefix: bytes, scope: Scope) -> None:
    """Give back what a proxy took off the path, so that links to this server lead through it."""
    if not _PREFIX.fullmatch(prefix):
        raise InvalidInput("X-Forwarded-Prefix must be a plain path, such as /maps")
    for key in ("path", "root_path"):
        scope[key] = prefix.decode().removesuffix("/") + scope[key]


class _CountedReply:
    """A reply on its way out, which is counted and logged."""

    def __init__(self, scope: Scope, send: Send, metrics: RequestMetrics) -> None:
        self.has_begun = False
        self._scope, self._send, self._metrics = scope, send, metrics
        self._asked = time.perf_counter()

    def send(self, message: Message) -> Awaitable[None]:
        if not self.has_begun:
            self.begin(message["status"])
        elif body := message.get("body"):
            self._bytes.inc(len(body))
        return self._send(message)

    def begin(self, status: int) -> None:
        scope, seconds = self._scope, time.perf_counter() - self._asked
        self.has_begun, self._bytes = True, self._metrics.count(scope, status, seconds)
        if log.isEnabledFor(logging.DEBUG):
            fields = {
                "account": scope["user"].name if "user" in scope else "-",
                "method": scope["method"],
                "path": quote(scope["path"], errors="replace"),  # a query can hold a password
                "status": status,
                "milliseconds": round(seconds * 1000),
            }
            log.debug("%s: %s %s %d in %d ms", *fields.values(), extra=fields)
