"""Makes each ranking an edition of a lasting leaderboard.

A ranking keeps its id, and a chain of re-scores becomes one board. A board is public or private as a whole, and is
about one dataset, so a chain is split where those differ. Where it branches, the newest branch goes on.
"""

import hashlib
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_JSON = sa.JSON(none_as_null=True)
_boards = sa.table(
    "boards",
    *map(sa.column, ("id", "name", "previous", "dataset")),
    sa.column("public", sa.Boolean),
    sa.column("created", sa.DateTime),
    sa.column("runs", _JSON),
    sa.column("board", _JSON),
)
_runs = sa.table(
    "runs", *map(sa.column, ("id", "dataset", "dataset_version", "judge", "copy_of")), sa.column("plan", sa.JSON)
)


def upgrade() -> None:
    editions = op.create_table(
        "editions",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("board", sa.String(32), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("previous", sa.String(32)),
        sa.Column("state", sa.String(20), nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("judge", sa.Text, nullable=False),
        sa.Column("settings", _JSON),
        sa.Column("author", sa.Text),
        sa.Column("signature", sa.Text),
        *(sa.Column(name, _JSON) for name in ("notes", "ranking", "summary", "changes", "gist")),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.UniqueConstraint("board", "number", name="uq_editions_number"),
    )
    standings = op.create_table(
        "standings",
        sa.Column("edition", sa.String(32), primary_key=True),
        sa.Column("system", sa.Text, primary_key=True),
        sa.Column("run", sa.String(32), index=True),
        sa.Column("upload", sa.String(32), index=True),
        sa.Column("lacking", sa.Integer, nullable=False),
        sa.Column("rank", sa.Integer),
        sa.Column("rose", sa.Float),
        sa.Column("ex", sa.Float),
        sa.Column("interval", _JSON),
    )
    op.create_table(
        "run_marks",
        sa.Column("run_id", sa.String(32), primary_key=True),
        sa.Column("round", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("marks", sa.JSON, nullable=False),
    )
    op.add_column("boards", sa.Column("dataset", sa.String(100)))
    connection = op.get_bind()
    old = {row.id: row for row in connection.execute(_boards.select().order_by(_boards.c.created, _boards.c.id))}
    sources = {row.id: row.copy_of for row in connection.execute(sa.select(_runs.c.id, _runs.c.copy_of))}
    first_runs = {
        row.id: connection.execute(_runs.select().where(_runs.c.id == next(iter(row.runs.values())))).one()
        for row in old.values()
        if row.runs
    }
    kinds = {row.id: (row.public, first_runs[row.id].dataset if row.runs else None) for row in old.values()}
    connection.execute(_boards.delete())
    for chain in _chains({row.id: row.previous for row in old.values()}, kinds):
        board, (public, dataset) = hashlib.sha256(chain[0].encode()).hexdigest()[:32], kinds[chain[0]]
        about = {"name": old[chain[-1]].name, "public": public, "dataset": dataset, "created": old[chain[0]].created}
        connection.execute(_boards.insert().values(id=board, **about))
        for number, row in enumerate(map(old.__getitem__, chain), 1):
            # The service ranks an open edition when it is first asked for.
            edition = {"id": row.id, "board": board, "number": number, "previous": row.previous, "state": "open"}
            made = _settings(first_runs[row.id]) if row.runs else {"judge": row.board["judge"], "ranking": row.board}
            connection.execute(editions.insert().values(**edition, **made, created=row.created))
            for system, run in (row.runs or {}).items():
                upload = run
                while sources.get(upload):
                    upload = sources[upload]
                standing = {"edition": row.id, "system": system, "run": run, "upload": upload, "lacking": 0}
                connection.execute(standings.insert().values(standing))
    with op.batch_alter_table("boards") as table:
        for name in ("previous", "runs", "board"):
            table.drop_column(name)


def _chains(previous: dict[str, str | None], kinds: dict[str, Any]) -> list[list[str]]:
    """`previous` has the oldest first. Each ranking follows the nearest of its kind that it comes from."""
    following: dict[str, str] = {}
    for ranking, earlier in previous.items():
        while earlier in previous and kinds[earlier] != kinds[ranking]:
            earlier = previous[earlier]
        if earlier in previous:
            following[earlier] = ranking
    later = set(following.values())
    chains = [[ranking] for ranking in previous if ranking not in later]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return chains


def _settings(run: Any) -> dict[str, Any]:
    settings = {
        name: run.plan[name] for name in ("now", "glossary", "no_execute", "dialect", "schema") if name in run.plan
    }
    settings |= {"judge": run.judge, "timeout_seconds": run.plan["limits"]["timeout_seconds"]}
    return {"version": run.dataset_version, "judge": run.judge, "settings": settings}
