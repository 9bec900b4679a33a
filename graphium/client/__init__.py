"""The Python client of a central or a satellite. The commands are a thin layer over it."""

import os
from typing import Self

from graphium.client.checks import Checks
from graphium.client.connection import Connection
from graphium.client.connectivity import Connectivity
from graphium.client.events import Events
from graphium.client.history import Histories
from graphium.client.layers import Layers
from graphium.client.matches import Matches
from graphium.client.queries import Queries
from graphium.client.rollouts import Watch
from graphium.client.routes import Routes
from graphium.client.subscriptions import Subscriptions
from graphium.client.update_reports import ReportedUpdates
from graphium.client.views import Views
from graphium.models.accounts import ADMIN
from graphium.net.http import api_root
from graphium.util.paths import secret_from_file

__all__ = ["Client", "Watch"]

DEFAULT_URL = "http://127.0.0.1:8080/graphium/api"


class Client(
    ReportedUpdates,
    Checks,
    Views,
    Layers,
    Histories,
    Routes,
    Matches,
    Connectivity,
    Subscriptions,
    Events,
    Queries,
):
    """What is left out comes from GRAPHIUM_URL, GRAPHIUM_USER and GRAPHIUM_PASSWORD.

    Every failure is a `GraphiumError`. Methods that start long work wait for its end.
    """

    def __init__(
        self, url: str | None = None, user: str | None = None, password: str | None = None
    ):
        self.url = api_root(url or os.environ.get("GRAPHIUM_URL") or DEFAULT_URL)
        self._http = Connection(self.url, account(user, password))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()


def account(user: str | None = None, password: str | None = None) -> tuple[str, str] | None:
    """Take what is left out from the environment. Without a password there is no account."""
    user = user or os.environ.get("GRAPHIUM_USER") or ADMIN
    password = password or secret_from_file("GRAPHIUM_PASSWORD")
    password = password or os.environ.get("GRAPHIUM_PASSWORD")
    return (user, password) if password else None
