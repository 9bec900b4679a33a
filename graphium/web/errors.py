"""Errors as HTTP replies: a status, and JSON with `exception` and `message`."""

import logging
from http import HTTPStatus

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from graphium import errors
from graphium.models.api import Problem
from graphium.models.base import explain

log = logging.getLogger(__name__)

STATUSES: dict[type[Exception], int] = {
    errors.InvalidInput: 400,
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Gone: 410,
    errors.TooLarge: 413,
    errors.Unprocessable: 422,
    errors.TooManyRequests: 429,
    errors.RolloutFailed: 502,
    errors.Unreachable: 502,
    errors.Unavailable: 503,
}
_NO_ROUTE = (
    ": this server has no such route. It may be one of a central or of a satellite alone, "
    "or a name in it may hold a '/'"
)
_HEADERS = {
    401: {"WWW-Authenticate": 'Basic realm="Graphium", charset="UTF-8"'},
    429: {"Retry-After": "60"},
    503: {"Retry-After": "1"},
}


def known(error: BaseException) -> errors.GraphiumError:
    """Return what a user may be told of an error. A bug's own text stays in the log."""
    match error:
        case errors.GraphiumError():
            return error
        case RequestValidationError():
            fields = [each | {"loc": each["loc"][1:] or each["loc"]} for each in error.errors()]
            return errors.InvalidInput(explain(fields))
        case ClientDisconnect():
            return errors.InvalidInput("the request ended before its declared length")
        case OSError(strerror=str(cause)):
            return errors.Unavailable(f"the server's storage failed: {cause}")
    return errors.GraphiumError("the server has a bug; its log has the details")


def problem(error: BaseException) -> Problem:
    error = known(error)
    return Problem(exception=type(error).__name__, message=str(error))


def reply(error: BaseException) -> Response:
    if isinstance(error, HTTPException):
        status, headers = error.status_code, error.headers
        name = HTTPStatus(status).phrase.replace(" ", "")
        body = Problem(exception=name, message=error.detail + (_NO_ROUTE if status == 404 else ""))
    else:
        kinds = type(known(error)).__mro__
        status = next((STATUSES[kind] for kind in kinds if kind in STATUSES), 500)
        body, headers = problem(error), _HEADERS.get(status)
    return Response(body.model_dump_json(), status, headers, "application/json")


def answer_errors(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        if isinstance(error, OSError):
            log.error("%s", error)
        return reply(error)

    expected = errors.GraphiumError, HTTPException, RequestValidationError, ClientDisconnect
    for kind in (*expected, OSError, Exception):
        app.add_exception_handler(kind, handle)
