"""A graph's log of writes to its layers, in the catalog.

A layer is its last base and the changes after that. What lies before the base that came before the
last is forgotten, which keeps the log in proportion to the layers. An entry that a member may hold
keeps its token, by which a forgotten write is told from a lost one.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from central_server.catalog import cleanup
from central_server.catalog.snapshot import log_head
from central_server.catalog.transaction import Transaction
from graphium.catalog.tables import layer_log as log
from graphium.catalog.tables import origins
from graphium.errors import Corrupt, TooLarge
from graphium.layers import records
from graphium.models.layers import LogHead, Origin
from graphium.store.files import Files

Row = sa.Row[*tuple[Any, ...]]

MAX_BYTES_IN_CATALOG = 1 << 20
MAX_LAYERS = 100

_HAS_ROWS = log.c.content.is_not(None) | log.c.sha256.is_not(None)


class EntryKind(StrEnum):
    CHANGE = "change"
    """Adds and removes records."""
    RESET = "reset"
    """A base: the layer has these records and no others."""
    SUMMARY = "summary"
    """A base that only repeats what the layer has, so those who are up to date can skip it."""


@dataclass(frozen=True)
class LogEntry:
    layer: str
    kind: EntryKind
    count: int
    content: bytes
    sha256: str

    @classmethod
    def of(cls, layer: str, kind: EntryKind, rows: pa.Table) -> "LogEntry":
        content = records.to_bytes(rows)
        return cls(layer, kind, len(rows), content, hashlib.sha256(content).hexdigest())

    @property
    def is_file(self) -> bool:
        return len(self.content) > MAX_BYTES_IN_CATALOG


def append(tx: Transaction, entry: LogEntry) -> None:
    """Add an entry. If it is a file, that must be in the store."""
    connection, graph = tx.connection, tx.graph
    own = _of(graph.name, entry.layer)
    is_base = log.c.kind != EntryKind.CHANGE
    base = connection.scalar(sa.select(sa.func.max(log.c.seq)).where(own, is_base))
    if base is None:
        _require_room(connection, graph.name)
        entry = replace(entry, kind=EntryKind.RESET)
    elif entry.kind is not EntryKind.CHANGE:
        superseded = own if entry.kind is EntryKind.RESET else own & (log.c.seq < base)
        files = sa.select(log.c.sha256).where(superseded, log.c.sha256.is_not(None))
        cleanup.mark_for_cleanup(connection, connection.scalars(files).all())
        held = min((member.log.seq for member in tx.members()), default=base)
        connection.execute(log.delete().where(own, log.c.seq < min(base, held)))
        connection.execute(
            log.update().where(superseded, _HAS_ROWS).values(content=None, sha256=None)
        )
    head = graph.log.following(tx.now)
    stored = {"sha256": entry.sha256} if entry.is_file else {"content": entry.content}
    row = {"graph": graph.name, "layer": entry.layer, "kind": entry.kind, "count": entry.count}
    connection.execute(log.insert().values(row | stored | head.model_dump()))
    tx.graph = replace(graph, log=head)


def set_origin(tx: Transaction, number: int, origin: Origin) -> None:
    graph = tx.graph
    if graph.origins.get(number) != origin:
        this = (origins.c.graph == graph.name) & (origins.c.number == number)
        tx.connection.execute(origins.delete().where(this))
        row = {"graph": graph.name, "number": number, "origin": origin.to_json()}
        tx.connection.execute(origins.insert().values(row))
        tx.graph = replace(graph, origins=graph.origins | {number: origin})


def last_write(connection: sa.Connection, graph: str, layer: str) -> int:
    return connection.scalar(sa.select(sa.func.max(log.c.seq)).where(_of(graph, layer))) or 0


def last_writes(connection: sa.Connection, graph: str) -> dict[str, int]:
    """Return the place of each layer's last write. A layer whose last is an empty reset is gone."""
    written = (log.c.graph == graph) & (log.c.kind != EntryKind.SUMMARY)
    lasts = sa.select(sa.func.max(log.c.seq)).where(written).group_by(log.c.layer).correlate(None)
    exists = (log.c.kind != EntryKind.RESET) | (log.c["count"] > 0)
    query = sa.select(log.c.layer, log.c.seq).where(written, log.c.seq.in_(lasts), exists)
    return {entry.layer: entry.seq for entry in connection.execute(query)}


def rows_after(connection: sa.Connection, graph: str, seq: int) -> int:
    """Return no less than the number of records that were added after a place."""
    later = (log.c.graph == graph) & (log.c.seq > seq) & (log.c.kind != EntryKind.SUMMARY)
    return int(connection.scalar(sa.select(sa.func.sum(log.c["count"])).where(later)) or 0)


def has(connection: sa.Connection, graph: str, head: LogHead) -> bool:
    """Tell whether a place is in this log, and not in a forgotten or a lost part."""
    return _token_at(connection, graph, head.seq) == head.token


def has_lost(
    connection: sa.Connection, graph: str, head: LogHead, of_stranger: bool = False
) -> bool:
    """Tell whether a satellite's place is that of a write which this log has never had.

    Tokens are kept for the sake of known members only, so a stranger's may be one that is missing.
    """
    if token := _token_at(connection, graph, head.seq):
        return token != head.token
    return head.seq > (0 if of_stranger else log_head(connection, graph).seq)


def changes_after(
    connection: sa.Connection, graph: str, layer: str, write: LogHead
) -> list[Row] | None:
    """Return a layer's changes since a lost write, or None if it was replaced since then."""
    query = sa.select(log.c.seq, log.c.token, log.c.kind, log.c.content, log.c.sha256)
    entries = connection.execute(query.where(_of(graph, layer)).order_by(log.c.seq))
    changes = []
    for at, entry in enumerate(entries):
        if LogHead(token=entry.token).time > write.time:
            if entry.kind == EntryKind.RESET and at:  # the first entry only begins the layer
                return None
            if entry.kind != EntryKind.SUMMARY and (entry.content or entry.sha256):
                changes.append(entry)
    return changes


def outline(connection: sa.Connection, graph: str, after: int) -> dict[str, list[Row]]:
    """Return the entries after a place by layer, without their rows."""
    query = sa.select(log.c.layer, log.c.seq, log.c.kind, log.c["count"].label("size"))
    query = query.where(log.c.graph == graph, log.c.seq > after).order_by(log.c.seq)
    layers: dict[str, list[Row]] = {}
    for entry in connection.execute(query):
        layers.setdefault(entry.layer, []).append(entry)
    return layers


def stored_entries(
    connection: sa.Connection, graph: str, layer: str, start: int, bases: bool
) -> Sequence[Row]:
    query = sa.select(log.c.content, log.c.sha256).where(_of(graph, layer), log.c.seq >= start)
    query = query if bases else query.where(log.c.kind == EntryKind.CHANGE)
    return connection.execute(query.order_by(log.c.seq)).all()


def rows_of(stored: Row, files: Files) -> pa.Table:
    """A column that an entry was written without is null."""
    content = stored.content if stored.sha256 is None else files.fetch(stored.sha256).read_bytes()
    if stored.sha256 and hashlib.sha256(content).hexdigest() != stored.sha256:
        raise Corrupt(f"the stored file {stored.sha256} is damaged: restore it from a backup")
    return records.with_columns(records.from_bytes(content), records.LOGGED)


def _token_at(connection: sa.Connection, graph: str, seq: int) -> str | None:
    query = sa.select(log.c.token).where(log.c.graph == graph, log.c.seq == seq)
    token: str | None = connection.scalar(query)
    return token


def _of(graph: str, layer: str) -> sa.ColumnElement[bool]:
    return (log.c.graph == graph) & (log.c.layer == layer)


def require_room_for(connection: sa.Connection, graph: str, layer: str) -> None:
    """Refuse a new layer as `append` would."""
    if connection.scalar(sa.select(log.c.seq).where(_of(graph, layer)).limit(1)) is None:
        _require_room(connection, graph)


def _require_room(connection: sa.Connection, graph: str) -> None:
    """A deleted layer has no entry with rows, so it does not count."""
    filled = (log.c["count"] > 0) & _HAS_ROWS
    layers = sa.select(sa.func.count(log.c.layer.distinct())).where(log.c.graph == graph, filled)
    if (connection.scalar(layers) or 0) >= MAX_LAYERS:
        raise TooLarge(f"a graph can have at most {MAX_LAYERS} layers")
