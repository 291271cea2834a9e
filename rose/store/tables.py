"""The store's current format. A change here needs a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
)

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

# The service's tables.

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

datasets = Table(
    "datasets",
    metadata,
    Column("name", String(100), primary_key=True),
    Column("hidden", Boolean, nullable=False),
)

dataset_versions = Table(
    "dataset_versions",
    metadata,
    Column("name", String(100), primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("digest", String(64), nullable=False),
    Column("size", Integer, nullable=False),
    Column("cases", JSON, nullable=False),
    Column("author", Text, nullable=False),
    Column("created", DateTime, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("key_id", String(32), nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("state", String(20), nullable=False, index=True),
    Column("round", Integer, nullable=False),  # goes up when the unscored cases are retried
    Column("judge", String(200), nullable=False),
    Column("dataset", String(100)),
    Column("dataset_version", Integer),
    Column("plan", JSON, nullable=False),
    Column("cases", Integer, nullable=False),
    Column("finished_cases", Integer, nullable=False),
    Column("usage", JSON, nullable=False),
    Column("warnings", JSON, nullable=False),
    Column("summary", JSON(none_as_null=True)),
    Column("signature", Text),
    Column("created", DateTime, nullable=False),
    Column("finished", DateTime),
)

run_cases = Table(
    "run_cases",
    metadata,
    Column("run_id", String(32), primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("chunk", Integer, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("case", JSON, nullable=False),
    Column("label", Integer),
    Column("db_id", Text, nullable=False),
    Column("status", String(30), nullable=False),
    Column("score", Integer),
    Column("ex", Integer),
    Column("tags", Text, nullable=False),
    Column("result", JSON(none_as_null=True)),
    Column("sure", Boolean),
    Index("ix_run_cases_waiting", "run_id", "status", "chunk"),
)

rulings = Table(
    "rulings",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("dataset", String(100), nullable=False, index=True),  # empty for cases that are sent whole
    Column("asked", String(64), nullable=False, index=True),  # names the question, without its golds
    Column("subject", String(64), nullable=False, index=True),  # names the database and the question's id
    Column("slot", String(64), nullable=False, index=True),
    Column("ruling", JSON, nullable=False),
)

# The rulings that a run is scored under, which later ones do not change.
run_rulings = Table(
    "run_rulings",
    metadata,
    Column("run_id", String(32), primary_key=True),
    Column("question", String(64), primary_key=True),
    Column("rulings", JSON, nullable=False),
)

# The audit's tables. Both are keyed by a question's content, so they outlast any one audit or file.

findings = Table(
    "findings",
    metadata,
    Column("audit", String(64), primary_key=True),
    Column("question", String(64), primary_key=True, index=True),
    Column("finding", JSON, nullable=False),
    Column("created", DateTime, nullable=False),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("question", String(64), nullable=False, index=True),
    Column("subject", String(64), nullable=False, index=True),  # names the database and the question's id
    Column("decision", JSON, nullable=False),
)

boards = Table(
    "boards",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("name", Text, nullable=False),
    Column("public", Boolean, nullable=False),
    Column("previous", String(32)),  # the board that this one re-scores
    Column("runs", JSON(none_as_null=True)),  # in the service: each system's run, which the board follows
    Column("board", JSON(none_as_null=True)),  # otherwise: the finished board
    Column("created", DateTime, nullable=False),
)
