"""The page `docs`: Swagger UI, with a script of ours that keeps it usable."""

from functools import cache
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse

from graphium.web.api_page.description import complete

STATIC = "/static-offline-docs"

_OPTIONS = {"validatorUrl": None, "defaultModelsExpandDepth": 0, "filter": True}
_WAY_BACK = b'<nav style="margin: 20px; font-family: sans-serif"><a href="../">Console</a></nav>'


def add_api_page(app: FastAPI, has_console: bool) -> None:
    generate = app.openapi

    @cache
    def openapi() -> dict[str, Any]:
        return complete(generate())

    async def page(request: Request) -> HTMLResponse:
        root = request.scope["root_path"]
        html = get_swagger_ui_html(
            openapi_url=f"{root}{app.openapi_url}",
            title=f"API · {app.title}",
            swagger_js_url=f"{root}{STATIC}/swagger-ui-bundle.js",
            swagger_css_url=f"{root}{STATIC}/swagger-ui.css",
            swagger_favicon_url=f"{root}{STATIC}/favicon.png",
            swagger_ui_parameters=_OPTIONS,
        ).body
        script = b"<script>%s</script>" % files(__package__).joinpath("page.js").read_bytes()
        html = bytes(html).replace(b"<body>", b"<body>" + _WAY_BACK * has_console)
        return HTMLResponse(html.replace(b"</head>", script + b"</head>"))

    app.openapi = openapi  # type: ignore[method-assign]
    app.add_route("/docs", page, include_in_schema=False)
