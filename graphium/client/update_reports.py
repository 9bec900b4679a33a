"""Telling the central of each update, since nobody reads what cron's jobs print."""

import logging
import os
import re
from contextlib import suppress
from urllib.parse import quote

from graphium.client.connection import path
from graphium.client.rollouts import Watch
from graphium.client.updates import Update, Updates
from graphium.errors import GraphiumError, is_bug
from graphium.models.updates import MAX_MESSAGE, UpdateReport
from graphium.net.downloads import SECRET, SECRET_VARIABLE
from graphium.util.paths import Location, server_of
from graphium.util.progress import Progress, silent

log = logging.getLogger(__name__)

_URL = re.compile(r"(?i)https?://\S*[^\s:,;.)'\"]")


class ReportedUpdates(Updates):
    def update(
        self,
        graph: str,
        *,
        activate: bool = False,
        group: str | None = None,
        cache: Location | None = None,
        progress: Progress = silent,
        watch: Watch | None = None,
    ) -> Update:
        """Import the graph's source if it has changed, publish it, and activate it if asked.

        A version that fails its checks raises `Unprocessable`. Downloads are kept under `cache`.
        The central is told of the start and of the outcome.
        """
        route = path("graphs/{}/updates", graph)
        with suppress(GraphiumError):  # the run meets the same obstacle, and names it
            self._http.send("POST", f"{route}/start")
        try:
            done = super().update(
                graph, activate=activate, group=group, cache=cache, progress=progress, watch=watch
            )
        except BaseException as error:
            self._report(route, UpdateReport(failed=True, message=_cause(error)))
            raise
        self._report(route, UpdateReport(failed=False, message=_steps(done), version=done.version))
        return done

    def _report(self, route: str, report: UpdateReport) -> None:
        try:
            self._http.send("POST", route, report.model_dump())
        except GraphiumError as error:
            log.warning("The update's outcome was not reported: %s", error)


def _steps(done: Update) -> str:
    if done.held_back:
        return f"left alone, as {done.held_back}"
    steps = [step for step in ("imported", "published", "activated") if getattr(done, step)]
    return ", ".join(steps) or f"the {'roads are' if done.same_rows else 'source is'} unchanged"


def _cause(error: BaseException) -> str:
    """Readers may not see the source, so a URL is cut down to its server."""
    if not isinstance(error, Exception):
        return "it was interrupted"
    if is_bug(error):
        return f"it met a bug ({type(error).__name__}): its output has the traceback"
    text = _URL.sub(lambda url: server_of(url[0]), str(error))
    if secret := os.environ.get(SECRET_VARIABLE):
        text = text.replace(secret, SECRET).replace(quote(secret, safe=""), SECRET)
    return text.encode(errors="replace").decode()[:MAX_MESSAGE]
