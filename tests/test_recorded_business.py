"""The business cases get the same verdicts from their recorded rows as from PostgreSQL itself."""

import json
from decimal import Decimal

import psycopg
import pytest

import rose
from rose.runs.options import read_now
from rose.sql.clock import pin_clock
from rose.sql.dialects import dialect_named

NOW = "2026-06-17"


def recorded(connection, sql):
    cursor = connection.execute(pin_clock(sql, dialect_named("postgres"), read_now(NOW))[0])
    return {"columns": [column.name for column in cursor.description], "rows": cursor.fetchall()}


def as_json(value):
    return float(value) if isinstance(value, Decimal) else str(value)


@pytest.fixture(scope="module")
def business(real_data, postgres, tmp_path_factory):
    """The results from PostgreSQL, and a file of the same cases with their rows."""
    folder, scratch = real_data / "business", tmp_path_factory.mktemp("business")
    records = json.loads((folder / "cases.json").read_text("utf-8"))
    for script in (folder / "databases").glob("*.sql"):
        with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {script.stem}")
        with psycopg.connect(postgres.url(script.stem), autocommit=True, options="-c TimeZone=UTC") as connection:
            connection.execute(script.read_text("utf-8"))
            for record in (record for record in records if record["db_id"] == script.stem):
                record["gold_result"] = [recorded(connection, sql) for sql in record["gold_sql"]]
                try:
                    record["predicted_result"] = recorded(connection, record["predicted_sql"])
                except psycopg.Error as error:
                    record["predicted_error"] = str(error)
    (scratch / "recorded.json").write_text(json.dumps(records, default=as_json))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("ROSE_STORE_URL", raising=False)
        patch.setenv("ROSE_HOME", str(scratch / "home"))
        live = rose.score(folder / "cases.json", postgres.url(""), now=NOW, allow_privileged=True)
    return live.results, scratch / "recorded.json"


@pytest.mark.parametrize("with_schema", [True, False])
def test_recorded_rows_give_the_verdicts_of_postgres(business, real_data, with_schema):
    live, file = business
    schema = real_data / "business" / "databases" if with_schema else None
    report = rose.score(file, no_execute=True, dialect="postgres", schema=schema, now=NOW)
    assert (report.summary.scored, len(report.warnings)) == (len(live), not with_schema)
    pairs = list(zip(live, report.results, strict=True))
    differing = [ours for theirs, ours in pairs if (ours.score, ours.sure) != (theirs.score, theirs.sure)]
    assert [result.question_id for result in differing if result.sure] == []
    # Calling everything unsure would pass that too.
    assert sum(ours.score == theirs.score for theirs, ours in pairs) >= (0.98 if with_schema else 0.9) * len(pairs)
    if with_schema:
        assert sum(result.sure for result in report.results) >= 0.4 * sum(result.sure for result in live)
