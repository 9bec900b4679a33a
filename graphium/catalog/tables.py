"""The catalog's tables. A change here needs a migration.

A value is stored whole, as JSON. It gets columns of its own only for what queries select by.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

schema = MetaData()


def _key(name: str) -> Column[str]:
    return Column(name, Text, primary_key=True)


def _text(name: str) -> Column[str]:
    return Column(name, Text, nullable=False)


def _graph(**options: Any) -> Column[str]:
    return Column("graph", ForeignKey("graphs.name"), **options)


graphs = Table(
    "graphs",
    schema,
    _key("name"),
    # Drawn at random by every change to the graph, its views or its versions.
    _text("revision"),
    _text("fleet"),
    Column("keep", Integer),
)

# Every graph has a view of its own name, so one key keeps all names apart.
views = Table("views", schema, _key("name"), _graph(nullable=False, index=True), _text("view"))

versions = Table(
    "versions",
    schema,
    _graph(primary_key=True),
    _key("name"),
    _text("metadata"),
    # Set when a published version is deleted: its name is never used again.
    Column("retired", Boolean, nullable=False),
    # A deleted version that readers no longer see. Its row keeps its name and number taken.
    Column("hidden", Boolean, nullable=False, default=False),
)

contents = Table(
    "contents",
    schema,
    _graph(primary_key=True),
    _key("view"),
    _key("version"),
    _text("content"),
    _text("report"),
)

# A graph's own settings, by topic.
settings = Table("settings", schema, _graph(primary_key=True), _key("topic"), _text("value"))

# How a version compared with the one that was current.
assessments = Table(
    "assessments", schema, _graph(primary_key=True), _key("version"), _text("assessment")
)

# Users' records. A small entry holds its rows, and a large one names a file in the store.
layer_log = Table(
    "layer_log",
    schema,
    _graph(primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    _text("token"),
    _text("layer"),
    _text("kind"),
    Column("count", BigInteger, nullable=False),
    Column("content", LargeBinary),
    Column("sha256", Text),
    Index("ix_layer_log_layer", "graph", "layer", "kind", "seq"),
)

# The versions that records were written against, whose files stay for as long as that matters.
origins = Table(
    "origins",
    schema,
    _graph(primary_key=True),
    Column("number", Integer, primary_key=True),
    _text("origin"),
)

epochs = Table(
    "epochs",
    schema,
    _graph(primary_key=True),
    Column("epoch", BigInteger, primary_key=True),
    _text("tag"),
)

members = Table(
    "members",
    schema,
    _key("id"),
    _graph(nullable=False, index=True),
    _text("member"),
    Column("expires", Double, index=True),
)

removed_members = Table("removed_members", schema, _key("id"))

jobs = Table(
    "jobs",
    schema,
    _key("id"),
    _text("kind"),
    Column("state", Text, nullable=False, index=True),
    Column("heartbeat", Double, nullable=False),
    _text("job"),
)

# Files that may be in the store without a manifest that names them. Clean-up looks at no others.
loose_files = Table(
    "loose_files",
    schema,
    Column("id", Integer, primary_key=True),
    _text("sha256"),
    Column("job", Text),
)

# Running totals, for metrics.
tallies = Table(
    "tallies", schema, _key("graph"), _key("name"), Column("value", Double, nullable=False)
)

accounts = Table("accounts", schema, _key("name"), _text("account"))

sessions = Table(
    "sessions",
    schema,
    _key("sha256"),
    _text("account"),
    _text("credential"),
    Column("expires", Double, nullable=False),
)

audit = Table(
    "audit",
    schema,
    Column("id", Integer, primary_key=True),
    Column("graph", Text, index=True),
    _text("entry"),
)
