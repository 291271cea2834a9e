"""Finds the readings of the clock in SQL. The conformance tests run them on each engine."""

from dataclasses import replace
from datetime import datetime

import duckdb
import psycopg
import pytest

from rose.engines import REGISTRY, dialects
from rose.sql.clock import pin_clock

NOW = datetime(2021, 3, 20, 14, 30)
DIALECTS = {dialect.name: dialect for dialect in dialects()}


@pytest.mark.parametrize(
    ("sql", "pinned"),
    [
        ("SELECT tick, TICK ( )", "SELECT D(2021-03-20), T(14:30:00)"),
        ("SELECT tick(f(a, b), tick()) + 1", "SELECT Z(f(a, b), T(14:30:00), 2021-03-20 14:30:00) + 1"),
        ("SELECT t.tick, 1 AS tick, 'tick', mine.tick(), tick(1) -- tick", None),
        ("CREATE VIEW v AS SELECT tick()", None),
    ],
)
def test_a_dialect_spells_its_own_clock(monkeypatch, sql, pinned):
    monkeypatch.setitem(REGISTRY, "mysql", DIALECTS["mysql"])  # so that it is put back
    clock = {"tick": "D({date})", "tick()": "T({time})", "tick(_, _)": "Z({0}, {1}, {now})"}
    found, reads = pin_clock(sql, replace(DIALECTS["mysql"], clock=clock), NOW)
    assert (found.split(), reads) == ((pinned or sql).split(), bool(pinned))


def test_a_word_for_a_day_is_text_unless_it_is_used_as_a_time():
    sql = "SELECT 'now' AS at FROM task WHERE due = 'today' OR label::text IN ('tomorrow')"
    assert pin_clock(sql, DIALECTS["postgres"], NOW) == (sql, False)


def test_every_function_that_tells_duckdb_the_time_is_pinned():
    names = duckdb.sql(
        """SELECT DISTINCT function_name FROM duckdb_functions()
           WHERE parameters = [] AND regexp_matches(return_type, '^(DATE|TIME)')
              OR regexp_matches(macro_definition, 'current_(date|time)|now\\(|today\\(')"""
    ).fetchall()
    known = {form.partition("(")[0] for form in DIALECTS["duckdb"].clock}
    assert {name for (name,) in names if not name.startswith("pg_")} <= known  # those mimic a server's start
    assert ("current_localtimestamp",) in names


def test_every_function_that_tells_postgres_the_time_is_pinned(postgres):
    query = """SELECT proname || '()' FROM pg_proc WHERE pronargs = 0 AND proname !~ '^pg_'
               AND prorettype::regtype::text ~ '^(date$|time)'"""
    with psycopg.connect(postgres.url("postgres")) as connection:
        forms = {form for (form,) in connection.execute(query)}
    assert "clock_timestamp()" in forms and forms <= DIALECTS["postgres"].clock.keys()
