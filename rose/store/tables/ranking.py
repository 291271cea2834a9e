"""Leaderboards, their editions, and each system's standing in an edition."""

from sqlalchemy import JSON, Boolean, Column, DateTime, Float, Integer, String, Table, Text, UniqueConstraint

from rose.store.tables.base import metadata

boards = Table(
    "boards",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("name", Text, nullable=False),
    Column("public", Boolean, nullable=False),
    Column("dataset", String(100)),  # none for a board from the command line
    Column("created", DateTime, nullable=False),
)

editions = Table(
    "editions",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("board", String(32), nullable=False),
    Column("number", Integer, nullable=False),
    Column("previous", String(32)),  # the edition that it is compared with, which may be another board's
    Column("state", String(20), nullable=False),  # open, failed, cancelled or done. Once done, it never changes
    Column("version", Integer),
    Column("judge", Text, nullable=False),
    Column("settings", JSON(none_as_null=True)),  # none if it was ranked elsewhere, and has no runs
    Column("author", Text),  # none if it is from the command line, or from before there were editions
    Column("signature", Text),
    Column("notes", JSON(none_as_null=True)),
    Column("ranking", JSON(none_as_null=True)),  # the whole board, with each system's score on each question
    Column("summary", JSON(none_as_null=True)),  # the same without the questions, which is all that a page shows
    Column("changes", JSON(none_as_null=True)),  # since the previous edition
    Column("gist", JSON(none_as_null=True)),  # those changes in a few words that anyone may read
    Column("created", DateTime, nullable=False),
    UniqueConstraint("board", "number", name="uq_editions_number"),
)

standings = Table(
    "standings",
    metadata,
    Column("edition", String(32), primary_key=True),
    Column("system", Text, primary_key=True),
    Column("run", String(32), index=True),  # an earlier edition outlives its runs
    Column("upload", String(32), index=True),  # the run that the system sent, of which `run` may be a copy
    Column("lacking", Integer, nullable=False),  # the cases on which the run has a ruling and no verdict
    Column("rank", Integer),
    Column("rose", Float),
    Column("ex", Float),
    Column("interval", JSON(none_as_null=True)),
)

# An ended run's scores by position. They can be made again from its cases.
run_marks = Table(
    "run_marks",
    metadata,
    Column("run_id", String(32), primary_key=True),
    Column("round", Integer, primary_key=True, autoincrement=False),
    Column("marks", JSON, nullable=False),
)
