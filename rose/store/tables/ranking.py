"""Leaderboards."""

from sqlalchemy import JSON, Boolean, Column, DateTime, String, Table, Text

from rose.store.tables.base import metadata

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
