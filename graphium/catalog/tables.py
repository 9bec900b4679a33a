"""The catalog's tables. A change here needs a migration.

A value is stored whole, as JSON. It gets columns of its own only for what queries select by.
"""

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

graphs = Table(
    "graphs",
    schema,
    Column("name", Text, primary_key=True),
    # Drawn at random by every change to the graph, its views or its versions.
    Column("revision", Text, nullable=False),
    Column("fleet", Text, nullable=False),
    Column("keep", Integer),
)

# Every graph has a view of its own name, so one key keeps all names apart.
views = Table(
    "views",
    schema,
    Column("name", Text, primary_key=True),
    Column("graph", ForeignKey("graphs.name"), nullable=False, index=True),
    Column("view", Text, nullable=False),
)

versions = Table(
    "versions",
    schema,
    Column("graph", ForeignKey("graphs.name"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("metadata", Text, nullable=False),
    # Set when a published version is deleted: its name is never used again.
    Column("retired", Boolean, nullable=False),
    # A deleted version that readers no longer see. Its row keeps its name and number taken.
    Column("hidden", Boolean, nullable=False, default=False),
)

contents = Table(
    "contents",
    schema,
    Column("graph", ForeignKey("graphs.name"), primary_key=True),
    Column("view", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("content", Text, nullable=False),
    Column("report", Text, nullable=False),
)

# A graph's own settings, by topic.
settings = Table(
    "settings",
    schema,
    Column("graph", ForeignKey("graphs.name"), primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# How a version compared with the one that was current.
assessments = Table(
    "assessments",
    schema,
    Column("graph", ForeignKey("graphs.name"), primary_key=True),
    Column("version", Text, primary_key=True),
    Column("assessment", Text, nullable=False),
)

# Users' records. A small entry holds its rows, and a large one names a file in the store.
layer_log = Table(
    "layer_log",
    schema,
    Column("graph", ForeignKey("graphs.name"), primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("token", Text, nullable=False),
    Column("layer", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("count", BigInteger, nullable=False),
    Column("content", LargeBinary),
    Column("sha256", Text),
    Index("ix_layer_log_layer", "graph", "layer", "kind", "seq"),
)

# The versions that records were written against, whose files stay for as long as that matters.
origins = Table(
    "origins",
    schema,
    Column("graph", ForeignKey("graphs.name"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("origin", Text, nullable=False),
)

epochs = Table(
    "epochs",
    schema,
    Column("graph", ForeignKey("graphs.name"), primary_key=True),
    Column("epoch", BigInteger, primary_key=True),
    Column("tag", Text, nullable=False),
)

members = Table(
    "members",
    schema,
    Column("id", Text, primary_key=True),
    Column("graph", ForeignKey("graphs.name"), nullable=False, index=True),
    Column("member", Text, nullable=False),
    Column("expires", Double, index=True),
)

removed_members = Table("removed_members", schema, Column("id", Text, primary_key=True))

jobs = Table(
    "jobs",
    schema,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("heartbeat", Double, nullable=False),
    Column("job", Text, nullable=False),
)

# Files that may be in the store without a manifest that names them. Clean-up looks at no others.
loose_files = Table(
    "loose_files",
    schema,
    Column("id", Integer, primary_key=True),
    Column("sha256", Text, nullable=False),
    Column("job", Text),
)

# Running totals, for metrics.
tallies = Table(
    "tallies",
    schema,
    Column("graph", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Double, nullable=False),
)

accounts = Table(
    "accounts",
    schema,
    Column("name", Text, primary_key=True),
    Column("account", Text, nullable=False),
)

audit = Table(
    "audit",
    schema,
    Column("id", Integer, primary_key=True),
    Column("graph", Text, index=True),
    Column("entry", Text, nullable=False),
)
