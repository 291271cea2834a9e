"""Gives each dataset its own findings and decisions: those that it showed until now.

Nothing says where an old decision was made, so each also stays in `decisions`, where it holds for any file.
"""

from collections import defaultdict
from datetime import datetime
from functools import partial
from itertools import accumulate
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_versions = sa.table("dataset_versions", sa.column("name"), sa.column("version"), sa.column("created", sa.DateTime))
_questions = sa.table(
    "questions", *map(sa.column, ("dataset", "version", "identity", "digest")), sa.column("record", sa.JSON)
)
_decisions = sa.table("decisions", sa.column("id"), sa.column("question"), sa.column("decision", sa.JSON))
_findings = sa.table("findings", *map(sa.column, ("audit", "question", "created")), sa.column("finding", sa.JSON))
_Content = tuple[str, str, list[object]]  # a question's words, hint and golds


def upgrade() -> None:
    op.add_column("decisions", sa.Column("file", sa.Text))
    op.add_column("decisions", sa.Column("edition", sa.String(64)))
    findings = op.create_table(
        "dataset_findings",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("dataset", sa.String(100), nullable=False),
        sa.Column("question", sa.String(64), nullable=False),
        sa.Column("audit", sa.String(64), nullable=False),
        sa.Column("p_gold_wrong", sa.Float, nullable=False),
        sa.Column("p_ambiguous", sa.Float, nullable=False),
        sa.Column("flagged", sa.Boolean, nullable=False),
    )
    op.create_index("ix_dataset_findings_newest", "dataset_findings", ["dataset", "question", "id"])
    decisions = op.create_table(
        "dataset_decisions",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("dataset", sa.String(100), nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("identity", sa.String(32), nullable=False),
        sa.Column("question", sa.String(64), nullable=False),
        sa.Column("state", sa.String(20), nullable=False),
        sa.Column("doubted", sa.Boolean, nullable=False),
        sa.Column("published", sa.Integer),
        sa.Column("decision", sa.JSON, nullable=False),
    )
    op.create_index("ix_dataset_decisions_question", "dataset_decisions", ["dataset", "identity"])
    for table, rows in ((findings, _listed_findings(op.get_bind())), (decisions, _scoped_decisions(op.get_bind()))):
        if rows:
            op.get_bind().execute(table.insert(), rows)


def _listed_findings(connection: sa.Connection) -> list[dict[str, Any]]:
    holders = defaultdict(list)
    for name, digest in sorted(connection.execute(sa.select(_questions.c.dataset, _questions.c.digest).distinct())):
        holders[digest].append(name)
    return [
        {"dataset": name, "question": row.question, "audit": row.audit, "flagged": bool(row.finding["tags"])}
        | {key: row.finding[key] or 0 for key in ("p_gold_wrong", "p_ambiguous")}
        for row in connection.execute(sa.select(_findings).order_by(_findings.c.created, _findings.c.audit))
        for name in ["", *holders[row.question]]
    ]


def _scoped_decisions(connection: sa.Connection) -> list[dict[str, Any]]:
    """A version takes the decisions on its questions that were made before the next version was."""
    made = defaultdict(list)
    for row in connection.execute(sa.select(_decisions).order_by(_decisions.c.id)):
        made[row.question].append(row.decision)
    closed = {(row.name, row.version - 1): row.created for row in connection.execute(sa.select(_versions))}
    other = _questions.alias()
    decided = sa.select(other.c.dataset, other.c.identity).where(other.c.digest.in_(sa.select(_decisions.c.question)))
    query = sa.select(_questions).where(sa.tuple_(_questions.c.dataset, _questions.c.identity).in_(decided))
    rows = connection.execute(query.order_by(_questions.c.dataset, _questions.c.version, _questions.c.identity)).all()
    contents = {(row.dataset, row.version, row.identity): _content(row.record) for row in rows}
    scoped: list[dict[str, Any]] = []
    unpublished: dict[tuple[str, str, str], list[dict[str, Any]]] = defaultdict(list)
    for row in rows:
        history, original = made[row.digest], _content(row.record)
        stages = list(accumulate(history, partial(_applied, original), initial=original))
        following = contents.get((row.dataset, row.version + 1, row.identity))
        # Decisions are timed to the second. Of those made in the very second, the next version shows which it took.
        end = closed.get((row.dataset, row.version), datetime.max).isoformat(timespec="seconds") + "Z"
        fewest, most = sum(each["time"] < end for each in history), sum(each["time"] <= end for each in history)
        known = max((count for count in range(fewest, most + 1) if stages[count] == following), default=most)
        holding = unpublished[row.dataset, row.identity, row.digest]
        for count in range(len(holding) + 1, known + 1):
            decision, content = history[count - 1], stages[count]
            state = "corrected" if content != original else "dismissed" if decision["action"] == "dismiss" else "open"
            doubts = {each["sql"]: each.get("doubts") for each in history[:count]}
            holding.append(
                {"dataset": row.dataset, "version": row.version, "identity": row.identity, "question": row.digest}
                | {"state": state, "doubted": any(doubts[gold] for gold in content[2] if gold not in original[2])}
                | {"published": None, "decision": decision}
            )
            scoped.append(holding[-1])
        if original != stages[known] == following:
            for each in unpublished.pop((row.dataset, row.identity, row.digest)):
                each["published"] = row.version + 1
    return scoped


def _content(record: dict[str, Any]) -> _Content:
    queries = record.get("gold_sql", [])
    golds = [*([queries] if isinstance(queries, str) else queries), *record.get("gold_result", [])]
    return " ".join(record["question"].split()), " ".join(record.get("evidence", "").split()), golds


def _applied(original: _Content, content: _Content, decision: dict[str, Any]) -> _Content:
    question, hint, golds = content
    if decision["action"] == "dismiss":
        return original
    if sql := decision["sql"]:
        golds = [*golds, sql] if decision["action"] == "add-gold" else [sql, *golds[1:]]
        distinct = [gold for at, gold in enumerate(golds) if gold not in golds[:at]]
        return question, hint, sorted(distinct, key=lambda gold: not isinstance(gold, str))
    hint = hint if decision["hint"] is None else " ".join(decision["hint"].split())
    return " ".join((decision["question"] or "").split()) or question, hint, golds
