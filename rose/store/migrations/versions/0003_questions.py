"""Gives each question of a dataset an identity and a row, which takes the place of a version's list of records."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Row = dict[str, Any]
_versions = sa.table("dataset_versions", sa.column("name"), sa.column("version"), sa.column("cases", sa.JSON))
_decisions = sa.table("decisions", sa.column("question"), sa.column("decision", sa.JSON))


def upgrade() -> None:
    questions = op.create_table(
        "questions",
        sa.Column("dataset", sa.String(100), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("identity", sa.String(32), nullable=False),
        sa.Column("question_id", sa.Text, nullable=False),
        sa.Column("db_id", sa.Text, nullable=False),
        sa.Column("asked", sa.String(64), nullable=False, index=True),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("search", sa.Text, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
    )
    op.create_index("ix_questions_identity", "questions", ["dataset", "identity", "version"], unique=True)
    store, c = op.get_bind(), _versions.c
    rewrites = {(key, (made.get("question") or "").strip()) for key, made in store.execute(_decisions.select())}
    known: dict[str, Row] = {}
    for name, version in store.execute(sa.select(c.name, c.version).order_by(c.name, c.version)).all():
        records = store.execute(sa.select(c.cases).where(c.name == name, c.version == version)).scalar_one()
        rows = [_row(name, version, position, record) for position, record in enumerate(records)]
        known = {identity: row for identity, row in known.items() if row["dataset"] == name}
        _identify(list(known.values()), rows, rewrites)
        known |= {row["identity"]: row for row in rows}
        op.bulk_insert(questions, rows)
    with op.batch_alter_table("dataset_versions") as versions:
        versions.add_column(sa.Column("layout", sa.JSON))
        versions.add_column(sa.Column("warnings", sa.JSON))
        versions.drop_column("cases")


def _row(name: str, version: int, position: int, record: Row) -> Row:
    db_id, question, hint = record["db_id"], record["question"], record.get("evidence", "")
    queries = record.get("gold_sql", [])
    queries = [queries] if isinstance(queries, str) else queries
    dialogue = [[turn["role"], turn["content"]] for turn in record.get("dialogue", [])]
    documents, setup, writes = record.get("documents", []), record.get("setup_sql", []), record.get("writes", False)
    try:
        clock = [datetime.fromisoformat(record["now"]).isoformat()]
    except (KeyError, TypeError, ValueError):  # what could not be read was kept as it came
        clock = []
    optional: list[Any] = [["answerable", record["answerable"]]] if isinstance(record.get("answerable"), bool) else []
    optional += [["now", now] for now in clock]
    context = {"dialogue": dialogue, "documents": documents, "setup_sql": setup}
    texts = [question, hint], [text for turn in dialogue for text in turn], documents, setup
    question_id = str(record["question_id"]).replace("\0", "")
    return {
        "dataset": name,
        "version": version,
        "position": position,
        "identity": f"{version}-{position}",
        "question_id": question_id,
        "db_id": db_id,
        "asked": _digest(db_id, writes, [[text.split() for text in each] for each in texts], *clock),
        "digest": _digest(db_id, question, hint, queries + record.get("gold_result", []), context, writes, *optional),
        "search": "\n".join([question_id, db_id, question, hint, *queries]).replace("\0", "").casefold(),
        "record": record,
    }


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _identify(known: list[Row], new: list[Row], rewrites: set[tuple[str, str]]) -> None:
    """Hands on the identities of earlier questions, where the content or a curator's rewrite shows them."""
    old = sorted(known, key=lambda row: (-row["version"], row["position"]))
    uses = Counter((row["version"], _text(row)) for row in old + new)

    def pair(key: Callable[[Row], Hashable], fits: Callable[[Row, Row], bool] = lambda *_: True) -> None:
        waiting, taken = defaultdict(list), set()
        for row in reversed(old):
            waiting[key(row)].append(row)
        for row in new:
            if (group := waiting[key(row)]) and fits(group[-1], row):
                row["identity"] = group.pop()["identity"]
                taken.add(row["identity"])
        for side in (old, new):
            side[:] = [row for row in side if row["identity"] not in taken]

    def is_rewritten(was: Row, now: Row) -> bool:
        gold = was["record"].get("gold_sql")
        is_decided = (was["digest"], now["record"]["question"]) in rewrites
        return is_decided or (gold is not None and gold == now["record"].get("gold_sql"))

    version, new = new[0]["version"] if new else 0, list(new)
    pair(lambda row: (row["digest"], row["question_id"]))
    pair(lambda row: row["digest"])
    pair(lambda row: (row["asked"], row["question_id"]))
    pair(lambda row: row["asked"])
    old = [row for row in old if row["version"] == version - 1]
    pair(_text, lambda was, now: uses[version - 1, _text(was)] == uses[version, _text(now)] == 1)
    pair(lambda row: (row["db_id"], row["question_id"]), is_rewritten)


def _text(row: Row) -> str:
    return _digest(row["db_id"], row["record"]["question"].split(), row["record"].get("dialogue"))
