"""The store's current format. A change here needs a migration."""

from sqlalchemy import JSON, Column, DateTime, MetaData, String, Table

metadata = MetaData()

# Text from users and models goes into JSON columns, which also hold NUL and lone surrogates.
replies = Table(
    "replies",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("request", JSON, nullable=False),
    Column("reply", JSON, nullable=False),
)

instructions = Table(
    "instructions",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("text", JSON, nullable=False),
)

results = Table(
    "results",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("question", String(64), nullable=False, index=True),
    Column("result", JSON, nullable=False),
)

clocks = Table(
    "clocks",
    metadata,
    Column("dataset", String(64), primary_key=True),
    Column("now", DateTime, nullable=False),
)
