"""The service's runs."""

from sqlalchemy import JSON, Boolean, Column, DateTime, Index, Integer, String, Table, Text, false

from rose.store.tables.base import metadata

runs = Table(
    "runs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("key_id", String(32), nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("state", String(20), nullable=False, index=True),
    Column("round", Integer, nullable=False),  # goes up when the unscored cases are retried
    Column("judge", String(200), nullable=False),
    Column("dataset", String(100)),
    Column("dataset_version", Integer),
    Column("plan", JSON, nullable=False),
    Column("cases", Integer, nullable=False),
    Column("finished_cases", Integer, nullable=False),
    Column("usage", JSON, nullable=False),
    Column("warnings", JSON, nullable=False),
    Column("summary", JSON(none_as_null=True)),
    Column("signature", Text),
    Column("created", DateTime, nullable=False),
    Column("finished", DateTime),
    Column("kind", String(20), nullable=False, server_default="score"),
    Column("copy_of", String(32)),  # the run whose predictions this one re-scores, which may since have been removed
    Column("by_id", Boolean, nullable=False, server_default=false()),  # the predictions named their questions' ids
    Index("ix_runs_system", "dataset", "name"),
)

run_cases = Table(
    "run_cases",
    metadata,
    Column("run_id", String(32), primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("chunk", Integer, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("case", JSON, nullable=False),
    Column("label", Integer),
    Column("db_id", Text, nullable=False),
    Column("status", String(30), nullable=False),
    Column("score", Integer),
    Column("ex", Integer),
    Column("tags", Text, nullable=False),
    Column("result", JSON(none_as_null=True)),
    Column("sure", Boolean),
    Column("judge_score", Integer),  # the score with no rulings
    Column("mistake", String(30)),
    Column("words", Text, nullable=False, server_default=""),  # what a search looks through
    Column("flaw", String(20)),  # of the prediction itself, whatever the gold
    Column("question", String(64)),  # its digest, which runs of the first two formats lack
    Index("ix_run_cases_waiting", "run_id", "status", "chunk"),
    Index("ix_run_cases_flaw", "run_id", "flaw", "position"),
)

# The rulings that a run is scored under, which later ones do not change.
run_rulings = Table(
    "run_rulings",
    metadata,
    Column("run_id", String(32), primary_key=True),
    Column("question", String(64), primary_key=True),
    Column("rulings", JSON, nullable=False),
)
