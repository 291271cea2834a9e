"""Adds who holds each result and reply, what a stored response is about, and what outlasts a renaming."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_LABELS = ("question_id", "difficulty", "rulings_digest")  # all that a run changes in a result that it reuses
_results = sa.table("results", sa.column("key"), sa.column("result", sa.JSON))
_replies = sa.table("replies", sa.column("key"))
_cases = sa.table("run_cases", sa.column("run_id"), sa.column("result", sa.JSON))


def upgrade() -> None:
    op.add_column("responses", sa.Column("path", sa.Text))
    op.create_table(
        "former_names",
        sa.Column("name", sa.String(100), primary_key=True),
        sa.Column("dataset", sa.String(100), nullable=False),
    )
    op.create_table(
        "system_owners",
        sa.Column("dataset", sa.String(100), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("key_id", sa.String(32), nullable=False),
    )
    holds = op.create_table(
        "holds",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("holder", sa.String(32), primary_key=True, index=True),
        sa.Column("db_id", sa.Text),
        sa.Column("day", sa.DateTime, nullable=False),
    )
    connection = op.get_bind()
    day = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
    for rows in _holds_of_runs(connection):
        connection.execute(holds.insert().values(day=day), rows)
    # Whatever no run shows is taken for the command line's.
    for table in (_results, _replies):
        rest = sa.select(table.c.key, sa.literal("local"), sa.literal(day))
        rest = rest.where(~sa.exists().where(holds.c.key == table.c.key))
        connection.execute(holds.insert().from_select(["key", "holder", "day"], rest))


def _holds_of_runs(connection: sa.Connection) -> Iterator[list[dict[str, str]]]:
    """A run names its replies. It does not name its cached results, so they are known by their content."""
    run_ids = connection.scalars(sa.select(_cases.c.run_id).distinct()).all()
    cached = defaultdict(list)
    for key, result in connection.execute(_results.select().execution_options(yield_per=1000)) if run_ids else ():
        cached[_content(result)].append(key)
    for run_id in run_ids:
        held: dict[str, str] = {}
        for result in filter(None, connection.scalars(sa.select(_cases.c.result).where(_cases.c.run_id == run_id))):
            keys = [*cached.get(_content(result), ()), *(step["request"] for step in result["steps"])]
            held |= dict.fromkeys(keys, result["db_id"])
        if held:
            yield [{"key": key, "holder": run_id, "db_id": db_id} for key, db_id in held.items()]


def _content(result: dict[str, Any]) -> bytes:
    unlabelled = {name: value for name, value in result.items() if name not in _LABELS}
    return hashlib.sha256(json.dumps(unlabelled, sort_keys=True).encode()).digest()
