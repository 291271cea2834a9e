"""The service's keys, their spending, stored responses, uploaded databases, and what outlasts a renaming."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Float, Integer, LargeBinary, String, Table, Text

from rose.store.tables.base import metadata

keys = Table(
    "keys",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("hash", String(64), nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("role", String(20), nullable=False),
    Column("requests_per_minute", Integer),
    Column("cap_usd", Float),
    Column("spent_usd", Float, nullable=False),
    Column("revoked", Boolean, nullable=False),
    Column("created", DateTime, nullable=False),
)

reservations = Table(
    "reservations",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("key_id", String(32), nullable=False, index=True),
    Column("usd", Float, nullable=False),
    Column("expires", DateTime, nullable=False),
)

responses = Table(
    "responses",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("request", String(64), nullable=False),
    Column("status", Integer, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("expires", DateTime, nullable=False, index=True),
    Column("path", Text),  # of the request, so that a response is removed with what it is about
)

former_names = Table(
    "former_names",
    metadata,
    Column("name", String(100), primary_key=True),
    Column("dataset", String(100), nullable=False),
)

# A system's name belongs to the key of its first run. That is written here once such a run is renamed or removed.
system_owners = Table(
    "system_owners",
    metadata,
    Column("dataset", String(100), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("key_id", String(32), nullable=False),
)

blobs = Table(
    "blobs",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("part", Integer, primary_key=True, autoincrement=False),
    Column("content", LargeBinary, nullable=False),
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("db_id", String(200), nullable=False, index=True),
    Column("digest", String(64), nullable=False),  # of the files, or the variable that holds a server's URL
    Column("files", JSON, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("created", DateTime, nullable=False),
)
