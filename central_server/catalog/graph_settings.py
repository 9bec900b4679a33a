"""A graph's own settings in the catalog: one value for each topic."""

from typing import TypeVar

import sqlalchemy as sa

from central_server.catalog.snapshot import parse
from graphium.catalog.tables import settings
from graphium.models.base import Model

M = TypeVar("M", bound=Model)


def read_setting(connection: sa.Connection, graph: str, topic: str, kind: type[M]) -> M | None:
    text = connection.scalar(sa.select(settings.c.value).where(_row(graph, topic)))
    return None if text is None else parse(kind, text)


def write_setting(connection: sa.Connection, graph: str, topic: str, value: Model | None) -> None:
    """Replace a value, or with None remove it. The caller holds the graph's lock."""
    connection.execute(settings.delete().where(_row(graph, topic)))
    if value is not None:
        text = value.model_dump_json()  # with its nulls, which may stand in place of a default
        connection.execute(settings.insert().values(graph=graph, topic=topic, value=text))


def _row(graph: str, topic: str) -> sa.ColumnElement[bool]:
    return (settings.c.graph == graph) & (settings.c.topic == topic)
