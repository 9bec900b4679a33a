"""Other ways in which the Java Graphium's clients say the same thing."""

import re
from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Paths below the API root, and ours for each.
_PATHS = {
    r"/(?:hd)?waysegments(/graphs/.*)": r"/segments\1",
    r"(/graphs/[^/]+(?:/versions/current)?/matchtrack)/?": r"/matching\1",
    r"(/routing/.*/route)\.do/?": r"\1",
    r"(/metadata/graphs/[^/]+)/checkUpdate/?": r"\1/checkupdate",
}
_LOGIN_AS_BYTES = re.compile(rb"^Basic b'(.*)'$")  # the QGIS plugin's, on PUT and DELETE
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


class JavaAliases:
    """Respells a request before anything else sees it."""

    def __init__(self, app: ASGIApp, root: str) -> None:
        self._app = app
        self._root = root
        self._any_path = re.compile(f"{re.escape(root)}(?:{'|'.join(_PATHS)})")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            if self._any_path.fullmatch(scope["path"]):
                scope["path"] = self._root + _our_path(scope["path"].removeprefix(self._root))
            if scope["method"] in ("PUT", "DELETE"):
                scope["headers"] = [_our_header(*each) for each in scope["headers"]]
        await self._app(scope, receive, send)


class FormRoute(APIRoute):
    """Takes its query parameters from a form's fields too."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def no_body() -> Message:
            return {"type": "http.request"}

        async def handle_form(request: Request) -> Response:
            is_form = request.headers.get("content-type", "").startswith(_FORMS)
            if request.method == "POST" and is_form:
                fields = await request.form(max_files=0, max_fields=20)
                query = urlencode({**request.query_params, **fields}).encode()
                request = Request({**request.scope, "query_string": query}, no_body)
            return await handle(request)

        return handle_form


def _our_path(path: str) -> str:
    return next(
        match.expand(ours) for java, ours in _PATHS.items() if (match := re.fullmatch(java, path))
    )


def _our_header(name: bytes, value: bytes) -> tuple[bytes, bytes]:
    return name, _LOGIN_AS_BYTES.sub(rb"Basic \1", value) if name == b"authorization" else value
