"""What scoring keeps: replies, results, clocks and judges."""

from sqlalchemy import JSON, Boolean, Column, DateTime, Integer, String, Table, Text

from rose.store.tables.base import metadata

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

# Who uses each result and reply. It is removed with its last holder.
holds = Table(
    "holds",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("holder", String(32), primary_key=True, index=True),
    Column("db_id", Text),
    Column("day", DateTime, nullable=False),  # of the last use
)

clocks = Table(
    "clocks",
    metadata,
    Column("dataset", String(64), primary_key=True),
    Column("now", DateTime, nullable=False),
)

judges = Table(
    "judges",
    metadata,
    Column("name", String(200), primary_key=True),
    Column("fingerprint", String(64), nullable=False, unique=True),
    Column("definition", JSON, nullable=False),
    Column("base_url", Text),
    Column("price", JSON(none_as_null=True)),
    Column("created", DateTime, nullable=False),
)

validations = Table(
    "validations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("judge", String(200), nullable=False),
    Column("fingerprint", String(64), nullable=False, index=True),
    Column("complete", Boolean, nullable=False),
    Column("models", JSON, nullable=False),
    Column("validation", JSON, nullable=False),
    Column("created", DateTime, nullable=False),
)

promotions = Table(
    "promotions",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("action", String(20), nullable=False),
    Column("judge", String(200), nullable=False),
    Column("previous", String(200), nullable=False),
    Column("details", JSON, nullable=False),
    Column("created", DateTime, nullable=False),
)
