"""Datasets, their versions, their questions and their rulings."""

from sqlalchemy import JSON, Boolean, Column, DateTime, Index, Integer, String, Table, Text

from rose.store.tables.base import metadata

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
    Column("author", Text, nullable=False),
    Column("created", DateTime, nullable=False),
    Column("layout", JSON),  # of the uploaded file, if it is known
    Column("warnings", JSON),  # that its upload got
)

questions = Table(
    "questions",
    metadata,
    Column("dataset", String(100), primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("identity", String(32), nullable=False),  # the version and position at which the dataset first had it
    Column("question_id", Text, nullable=False),
    Column("db_id", Text, nullable=False),
    Column("asked", String(64), nullable=False, index=True),  # names the question, without its golds
    Column("digest", String(64), nullable=False),  # and with them
    Column("search", Text, nullable=False),  # its id, database, words, hint and golds, case-folded
    Column("record", JSON, nullable=False),
    Index("ix_questions_identity", "dataset", "identity", "version", unique=True),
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
