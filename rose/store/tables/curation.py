"""Findings and decisions."""

from sqlalchemy import JSON, Column, DateTime, Integer, String, Table

from rose.store.tables.base import metadata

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
