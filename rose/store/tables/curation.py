"""Findings and decisions. A column `question` holds the digest of a question with its golds."""

from sqlalchemy import JSON, Boolean, Column, DateTime, Float, Index, Integer, String, Table, Text

from rose.store.tables.base import metadata

findings = Table(
    "findings",
    metadata,
    Column("audit", String(64), primary_key=True),
    Column("question", String(64), primary_key=True, index=True),
    Column("finding", JSON, nullable=False),
    Column("created", DateTime, nullable=False),
)

# Whose each finding is, with what a queue is sorted and counted by. The highest id is a question's newest.
dataset_findings = Table(
    "dataset_findings",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("dataset", String(100), nullable=False),  # empty for files at the command line
    Column("question", String(64), nullable=False),
    Column("audit", String(64), nullable=False),
    Column("p_gold_wrong", Float, nullable=False),
    Column("p_ambiguous", Float, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Index("ix_dataset_findings_newest", "dataset", "question", "id"),
)

# Decisions on files.
decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("question", String(64), nullable=False, index=True),
    Column("subject", String(64), nullable=False, index=True),  # names the database and the question's id
    Column("decision", JSON, nullable=False),
    Column("file", Text),  # the absolute path. Earlier formats had none, and their decisions hold for any file
    Column("edition", String(64)),  # the digest of the file's questions, by which it is known after a move
)

# Decisions on the service's datasets. Rows are only added, and only to a dataset's newest version.
dataset_decisions = Table(
    "dataset_decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("dataset", String(100), nullable=False),
    Column("version", Integer, nullable=False),  # on which it was made
    Column("identity", String(32), nullable=False),
    Column("question", String(64), nullable=False),
    Column("state", String(20), nullable=False),  # in which it left the question
    Column("doubted", Boolean, nullable=False),  # it left a new gold that has a warning
    Column("published", Integer),  # the version that it went into
    Column("decision", JSON, nullable=False),
    Index("ix_dataset_decisions_question", "dataset", "identity"),
)
