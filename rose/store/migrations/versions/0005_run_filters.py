"""Adds what the lists of runs and cases are filtered by, and fills it in for the runs so far."""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_runs = sa.table("runs", sa.column("id"), sa.column("plan", sa.JSON), sa.column("kind"), sa.column("copy_of"))
_boards = sa.table("boards", sa.column("id"), sa.column("previous"), sa.column("runs", sa.JSON))
_cases = sa.table(
    "run_cases",
    *map(sa.column, ("run_id", "position", "judge_score", "mistake", "words", "flaw")),
    sa.column("case", sa.JSON),
    sa.column("result", sa.JSON),
)
_AT_A_TIME = 1000


def upgrade() -> None:
    op.add_column("runs", sa.Column("kind", sa.String(20), nullable=False, server_default="score"))
    op.add_column("runs", sa.Column("copy_of", sa.String(32)))
    op.add_column("runs", sa.Column("by_id", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("ix_runs_system", "runs", ["dataset", "name"])
    op.add_column("run_cases", sa.Column("judge_score", sa.Integer))
    op.add_column("run_cases", sa.Column("mistake", sa.String(30)))
    op.add_column("run_cases", sa.Column("words", sa.Text, nullable=False, server_default=""))
    op.add_column("run_cases", sa.Column("flaw", sa.String(20)))
    op.add_column("run_cases", sa.Column("question", sa.String(64)))
    op.create_index("ix_run_cases_flaw", "run_cases", ["run_id", "flaw", "position"])
    connection = op.get_bind()
    # Each run of a board that re-scores another was made from that board's run of the same system.
    boards = {row.id: row for row in connection.execute(_boards.select())}
    sources = {
        run_id: (boards[board.previous].runs or {}).get(system)
        for board in boards.values()
        if board.previous in boards
        for system, run_id in (board.runs or {}).items()
    }
    for run_id, plan in connection.execute(sa.select(_runs.c.id, _runs.c.plan)).all():
        kind = plan.get("kind") or (
            "audit" if plan.get("audit") else "validation" if plan.get("validates") else "score"
        )
        connection.execute(_runs.update().where(_runs.c.id == run_id).values(kind=kind, copy_of=sources.get(run_id)))
        _fill_cases(connection, run_id)


def _fill_cases(connection: sa.Connection, run_id: str) -> None:
    here, position = _cases.c.run_id == run_id, _cases.c.position
    query = sa.select(position, _cases.c.case, _cases.c.result).where(here).order_by(position).limit(_AT_A_TIME)
    last = -1
    while rows := connection.execute(query.where(position > last)).all():
        filled = [
            {"at": at, "words": _words(case), "flaw": _flaw(case, result), **_verdict(result or {})}
            for at, case, result in rows
        ]
        connection.execute(_cases.update().where(here, position == sa.bindparam("at")), filled)
        last = rows[-1].position


def _words(case: dict[str, Any]) -> str:
    texts = (case.get(name) for name in ("question_id", "db_id", "question", "evidence"))
    words = re.findall(r"\w+", " ".join(str(text) for text in texts if text is not None).casefold())
    return f" {' '.join(words)} "


def _flaw(case: dict[str, Any], result: dict[str, Any] | None) -> str | None:
    given = case.get("predicted_sql") or case.get("predicted_result")
    if not given or (isinstance(given, str) and not given.strip()):
        return None if case.get("response") else "missing"  # the first release did not tell an empty one apart
    was_run = result and result["status"] not in ("database-missing", "database-changed", "worker-error")
    return "failing" if result and was_run and not result["predicted_result"] else None


def _verdict(result: dict[str, Any]) -> dict[str, Any]:
    score, mistake = result.get("score"), result.get("mistake")
    if score == 0 and "sure" not in result:  # the first release named no mistakes
        mistake = "invalid-sql" if result["stage"] == "syntax" else "other"
    return {"judge_score": result["ruling"]["judge_score"] if result.get("ruling") else score, "mistake": mistake}
