"""The changes that an engine finds are those of a plain comparison of every row before and after."""

import random
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import datetime

import psycopg
import pytest

from rose import Limits
from rose.cases import Table
from rose.engines.driver import cell
from rose.execution.changes import _described
from rose.execution.sources import open_source
from support.engines import postgres_roles
from support.scenes import Scene

NOW = datetime(2026, 1, 1)
SQLITE_TABLES = [
    "t(a INTEGER PRIMARY KEY, b TEXT, c)",
    "t(a INTEGER PRIMARY KEY DESC, b TEXT COLLATE NOCASE, c REAL)",
    "t(a INT, b TEXT COLLATE RTRIM, c NUMERIC)",
    "t(a INT, b TEXT UNIQUE, c, rowid TEXT DEFAULT 'same')",
    "t(a, b, c, rowid, oid, _rowid_)",
    "t(a INTEGER PRIMARY KEY, b TEXT, c UNIQUE ON CONFLICT REPLACE, twice AS (a * 2))",
    "t(a INT, b TEXT PRIMARY KEY, c)",
    "t(a INT, b TEXT, c, PRIMARY KEY (b COLLATE NOCASE)) WITHOUT ROWID",
    "t(a INT, b TEXT, c UNIQUE, PRIMARY KEY (b, a DESC)) WITHOUT ROWID",
]
SQLITE_EXTRAS = [
    "",
    "",
    "CREATE TRIGGER own AFTER DELETE ON t BEGIN INSERT INTO other VALUES (old.a, old.b); END",
    "CREATE TRIGGER own AFTER UPDATE ON t BEGIN UPDATE t SET c = 'seen' || a WHERE a = new.a; END",
    "CREATE TRIGGER own BEFORE UPDATE ON t BEGIN DELETE FROM t WHERE a = old.a + 1; END",
    "CREATE TRIGGER own AFTER INSERT ON t BEGIN SELECT RAISE(IGNORE); END",
    "CREATE TRIGGER own AFTER INSERT ON other BEGIN REPLACE INTO t(a, b, c) VALUES (new.x, new.y, 1); END",
]
SQLITE_VALUES = ["1", "1.0", "'1'", "2.5", "'a'", "'A'", "'a '", "NULL", "x'61'", "'[1,2]'", "'[1, 2]'", "'b'"]
SQLITE_WRITES = [
    "INSERT INTO t(a, b, c) VALUES ({n} + 5, {v}, {w})",
    "INSERT OR IGNORE INTO t(a, b, c) VALUES ({n}, {v}, {w})",
    "REPLACE INTO t(a, b, c) VALUES ({n}, {v}, {w})",
    "REPLACE INTO t(a, b, c) VALUES ({n} + 9, {v}, {w})",
    "INSERT INTO t(a, b, c) VALUES ({n}, {v}, {w}) ON CONFLICT DO UPDATE SET c = {v}",
    "UPDATE t SET b = {v} WHERE a = {n}",
    "UPDATE t SET c = {v} WHERE a >= {n}",
    "UPDATE OR REPLACE t SET b = {v}, c = {w} WHERE a = {n}",
    "UPDATE OR REPLACE t SET a = a + 1 WHERE a = {n}",
    "UPDATE t SET b = upper(b)",
    "UPDATE t SET c = c",
    "DELETE FROM t WHERE a = {n} RETURNING *",
    "DELETE FROM t",
    "INSERT INTO other VALUES ({n}, {v})",
    "INSERT INTO other VALUES (last_insert_rowid(), {v})",
    "INSERT INTO other VALUES ({n}, changes())",
    "INSERT INTO other VALUES (total_changes(), (SELECT count(*) FROM sqlite_temp_master))",
    "INSERT INTO other SELECT * FROM other; DELETE FROM other WHERE rowid <= {n}",
    "INSERT INTO box VALUES ({n} + 9, 0, {n}); DELETE FROM box WHERE id = {n}",
    "INSERT INTO notes VALUES ({v}); DELETE FROM notes WHERE rowid = {n}",
]
SQLITE_REDEFINITIONS = [
    "ALTER TABLE t ADD COLUMN d DEFAULT {v}",
    "ALTER TABLE t DROP COLUMN c",
    "ALTER TABLE t RENAME COLUMN c TO e",
    "ALTER TABLE other RENAME TO another",
    "DROP TABLE other; DROP TABLE IF EXISTS other",
    "DROP TABLE other; INSERT INTO t(a, b) SELECT 77, count(*) FROM other",
    "CREATE TABLE u(a TEXT, b, c); INSERT INTO u SELECT a, b, c FROM t; DROP TABLE t; ALTER TABLE u RENAME TO t",
    "CREATE TABLE u AS SELECT * FROM t ORDER BY b; DROP TABLE t; ALTER TABLE u RENAME TO t",
    "CREATE TEMP TABLE u AS SELECT * FROM other; DELETE FROM other; INSERT INTO other SELECT * FROM u ORDER BY y",
    "CREATE VIEW v AS SELECT x, y, x FROM other WHERE x > {n}",
    "CREATE INDEX i ON t(b)",
]
POSTGRES = """
CREATE TYPE mood AS ENUM ('calm', 'wild');
CREATE TABLE t(a int PRIMARY KEY, b text, c numeric, "d %s" timestamptz, e jsonb, f bytea, g int[], h bool, m mood);
CREATE TABLE other(x int REFERENCES t ON DELETE CASCADE, y char(3));
CREATE TABLE parts(x int, y float8) PARTITION BY RANGE (x);
CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (3);
CREATE TABLE high PARTITION OF parts DEFAULT;
CREATE VIEW v AS SELECT x, count(*) FROM other GROUP BY x;
INSERT INTO t SELECT i, nullif(i % 3, 0), i / 2.0, '2020-01-01 12:00Z', '{"k": 1}', '\\x00ff', ARRAY[i], i > 2, 'calm'
              FROM generate_series(1, 5) i;
INSERT INTO other VALUES (1, 'a'), (1, 'a'), (2, NULL), (3, '');
INSERT INTO parts VALUES (1, 0.1), (4, 'NaN');
"""
POSTGRES_WRITES = [
    "INSERT INTO t(a, b) VALUES ({n}, {v}) ON CONFLICT (a) DO UPDATE SET b = {w}",
    "UPDATE t SET c = c * 1.00, h = NOT h WHERE a > {n}",
    "UPDATE t SET c = c * 1.00",
    "UPDATE t SET e = '[1]', f = 'x', g = g || 7, \"d %s\" = '2021-02-03', m = 'wild' WHERE a = {n}",
    "DELETE FROM t WHERE a = {n}",
    "INSERT INTO other SELECT * FROM other WHERE x <= {n}",
    "UPDATE parts SET x = x + {n}",
    "TRUNCATE other",
    "ALTER TABLE t ADD COLUMN n{n} text DEFAULT {v}",
    "ALTER TABLE t DROP COLUMN b",
    "ALTER TABLE t ALTER c TYPE text; UPDATE t SET h = NULL WHERE a = 1",
    "ALTER TABLE t ALTER b TYPE varchar(9); UPDATE t SET h = NULL WHERE a = 1",
    "DROP TYPE mood CASCADE",
    "DROP TABLE other CASCADE",
    "CREATE TABLE u AS SELECT * FROM t WHERE a < {n}",
]


def statements_from(chance, templates, values):
    filled = (
        template.format(n=chance.randint(1, 6), v=chance.choice(values), w=chance.choice(values))
        for template in templates
    )
    return [statement for text in filled for statement in text.split("; ")]


def contents(connection, names):
    cursors = {name: connection.execute(f'SELECT * FROM "{name}"') for (name,) in connection.execute(names).fetchall()}
    return {name: ([column[0] for column in rows.description], rows.fetchall()) for name, rows in cursors.items()}


def compared(connection, names, setup, statements):
    """The changed rows, by loading everything twice."""
    for statement in setup:
        connection.execute(statement)
    before = contents(connection, names)
    for statement in statements:
        connection.execute(statement)
    after, changes = contents(connection, names), []
    for name in sorted(before.keys() | after.keys()):
        columns = (after.get(name) or before[name])[0]
        old, new = (
            Counter(tuple(cell(dict(zip(own, row, strict=True)).get(column)) for column in columns) for row in rows)
            for own, rows in (state.get(name, ((), ())) for state in (before, after))
        )
        described = _described(columns, [*(old - new).elements()], [*(new - old).elements()])
        changes += sorted((change, name, detail) for change, detail in described)
    return changes


def changed_rows(database, setup, statements):
    outcome = database.apply(setup, statements, NOW, Limits(), writes=True).outcome
    if not isinstance(outcome, Table):
        return outcome.kind
    return [row for row in outcome.rows if row[0] in ("inserted", "updated", "deleted")]


def sqlite_scripts(chance, table):
    rows = "; ".join(
        f"INSERT OR IGNORE INTO t(a, b, c) VALUES ({a}, {b}, {c})"
        for a, b, c in zip(
            [1, 2, 3, 5, 5], chance.sample(SQLITE_VALUES, 5), chance.sample(SQLITE_VALUES, 5), strict=True
        )
    )
    yield from (
        f"CREATE TABLE {table}; {rows}; CREATE TABLE other(x, y);"
        "INSERT INTO other VALUES (1, 'p'), (1, 'p'), (4, 'o');"
        "CREATE VIRTUAL TABLE box USING rtree(id, low, high); INSERT INTO box VALUES (1, 0, 1), (2, 0, 2);"
        f"CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('one'), ('two'); {extra};"
        for extra in SQLITE_EXTRAS
    )


def sqlite_tasks(chance, count):
    for _ in range(count):
        templates = chance.choices(SQLITE_WRITES, k=chance.randint(1, 3))
        templates += chance.sample(SQLITE_REDEFINITIONS, chance.random() < 0.3)
        setup = statements_from(chance, ["DELETE FROM t WHERE a = {n}"] * (chance.random() < 0.2), SQLITE_VALUES)
        yield setup, statements_from(chance, templates, SQLITE_VALUES)


@pytest.mark.parametrize("table", SQLITE_TABLES)
@pytest.mark.parametrize("padding", [0, 1_100_000], ids=["small", "logged"])
def test_sqlite_finds_what_a_plain_comparison_does(tmp_path, table, padding):
    chance, tried = random.Random(table), Counter()
    # The full-text index's own tables are filled at a commit, which a copy never reaches.
    names = (
        "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name != 'pad' AND name NOT GLOB 'notes_*'"
    )
    scene = Scene(tmp_path, "CREATE TABLE pad(x)")
    with open_source(scene.databases) as source:
        for number, script in enumerate(sqlite_scripts(chance, table)):
            with closing(sqlite3.connect(scene.databases / f"d{number}.sqlite")) as stored:
                pad = f"CREATE TABLE pad AS SELECT zeroblob({padding}) AS x"
                stored.executescript(f"PRAGMA synchronous = OFF; PRAGMA page_size = {512 << number}; {script} {pad}")
                image = stored.serialize()
            for setup, statements in sqlite_tasks(chance, 15):
                with closing(sqlite3.connect(":memory:")) as plain:
                    plain.deserialize(image)
                    try:
                        expected = compared(plain, names, setup, statements)
                    except sqlite3.Error:
                        expected = "error"
                found = changed_rows(source.open(f"d{number}"), setup, statements)
                found = found if found == "error" else [row for row in found if not row[1].startswith("notes_")]
                assert found == expected, (script, setup, statements)
                tried[expected != "error" and bool(expected)] += 1
    assert tried[True] > 50


def postgres_tasks(chance):
    for first in POSTGRES_WRITES:
        templates = [*chance.sample(POSTGRES_WRITES[:8], chance.randint(0, 2)), first]
        setup = ["UPDATE t SET b = 'set up' WHERE a = 2"] * chance.randint(0, 1)
        yield setup, statements_from(chance, templates, ["'a'", "''", "NULL", "'{1}'", "'NULL'"])


def test_postgresql_finds_what_a_plain_comparison_does(postgres, monkeypatch):
    reader, owner = postgres_roles(postgres, POSTGRES)
    monkeypatch.setenv("ROSE_COPY_URL", owner)
    names = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'v')"
    with open_source(reader) as source:
        database = source.open("any")
        for setup, statements in postgres_tasks(random.Random(0)):
            with closing(psycopg.connect(owner)) as plain:
                expected = compared(plain, names, setup, statements)
            assert changed_rows(database, setup, statements) == expected, (setup, statements)
