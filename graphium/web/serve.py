"""Starting a server from the command line."""

import logging
import logging.config
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NoReturn, cast

import uvicorn
from fastapi import FastAPI
from pydantic import ValidationError
from pydantic_settings import SettingsError
from pythonjsonlogger.core import RESERVED_ATTRS
from uvicorn.supervisors import Multiprocess

from graphium.catalog.accounts import Accounts
from graphium.catalog.database import Catalog
from graphium.errors import GraphiumError, Unavailable
from graphium.models.base import explain
from graphium.server.exports import SEND_BYTES
from graphium.server.settings import ServerSettings, reveal
from graphium.web.request_metrics import shared_counts
from graphium.web.send_timeout import SendTimeoutProtocol

log = logging.getLogger(__name__)

_OUR_LOGGERS = ("graphium", "central_server", "satellite_server")
_GRACE_SECONDS = 5
"""How long a stopping server waits for transfers. Docker kills it after ten seconds."""

_FORMATS: dict[str, dict[str, Any]] = {
    "text": {"format": "%(asctime)s %(levelname)-7s %(message)s"},
    "json": {
        "()": "pythonjsonlogger.json.JsonFormatter",
        "fmt": ["levelname", "message", "name", "process"],
        "rename_fields": {"levelname": "level", "name": "logger", "exc_info": "traceback"},
        "reserved_attrs": [*RESERVED_ATTRS, "color_message"],
        "timestamp": "time",
    },
}


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the program with one line where the settings or the machine are at fault."""
    try:
        yield
    except ValidationError as error:
        options = [
            {"loc": [f"--{name}".replace("_", "-") for name in each["loc"]], "msg": each["msg"]}
            for each in error.errors()
        ]
        sys.exit(f"Error: {explain(options)}")
    except (GraphiumError, SettingsError, OSError) as error:
        sys.exit(f"Error: {error}")


def prepare(settings: ServerSettings, database_url: str | None = None) -> None:
    """Do what must happen once, before any worker starts."""
    logging.config.dictConfig(_logging(settings))
    signal.signal(signal.SIGTERM, _stop)  # uvicorn passes it on once its requests have ended
    prepare_data(settings, database_url)


def prepare_data(settings: ServerSettings, database_url: str | None = None) -> None:
    """Make or upgrade the data folder, the catalog and the first account."""
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(Catalog.of(settings.data, database_url)) as catalog:
        catalog.migrate()
        accounts = Accounts(catalog, settings.accounts_file)
        accounts.ensure_admin(reveal(settings.admin_password), settings.data)


def serve(
    create_app: Callable[[], FastAPI], settings: ServerSettings, root: str, console: str = ""
) -> None:
    """Serve until a signal ends it. Each worker calls `create_app`, which must be picklable."""
    config = uvicorn.Config(
        create_app,
        factory=True,
        workers=settings.workers,
        log_config=_logging(settings),
        access_log=False,  # it would print query strings, which can hold a password
        server_header=False,
        http=cast(Any, partial(SendTimeoutProtocol, settings.send_timeout)),
        lifespan="on",
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_worker_healthcheck=30,
    )
    with _listen(settings.host, settings.port) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        port = listener.getsockname()[1]
        log.info("Serving http://%s:%d%s", host, port, root)
        if console:
            host = "localhost" if settings.host in ("", "0.0.0.0", "::") else host
            log.info("Open the console at http://%s:%d%s", host, port, console)
        if settings.workers > 1:
            with shared_counts():
                Multiprocess(config, sockets=[listener]).run()
            log.info("Stopped")
            return
        server = uvicorn.Server(config)
        try:
            server.run([listener])
        except KeyboardInterrupt:
            _stop()
        if not server.started:
            sys.exit(1)


def _stop(*signalled: object) -> NoReturn:
    """Wait for no thread: whatever one is writing must survive a crash anyway."""
    log.info("Stopped")
    os._exit(0)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise Unavailable(f"cannot listen on {host} port {port}: {cause}") from None
    # Or the system would hold megabytes for each stalled client, and hide a slow one's progress.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, SEND_BYTES)
    return listener


def _logging(settings: ServerSettings) -> dict[str, Any]:
    """Libraries log warnings only: at lower levels some print whole URLs."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"chosen": dict(_FORMATS[settings.log_format])},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "chosen"}},
        "root": {"level": "WARNING", "handlers": ["stderr"]},
        "loggers": {name: {"level": settings.log_level.upper()} for name in _OUR_LOGGERS},
    }
