"""What can be shown of the warehouses with no driver and no server."""

import sys
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rose
from rose.analysis.checks.blind_spots import blind_spot
from rose.engines import dialects
from rose.engines.warehouse import text
from rose.execution.sources import open_source
from rose.sql.canonical import canonical
from rose.sql.clock import pin_clock
from rose.sql.query import Query
from rose.sql.schema import Schema

LIBRARIES = {
    "clickhouse": "clickhouse_connect",
    "trino": "trino",
    "snowflake": "snowflake",
    "bigquery": "google",
    "databricks": "databricks",
    "sqlserver": "pymssql",
}
DIALECTS = {dialect.name: dialect for dialect in dialects() if dialect.name in LIBRARIES}
PERMITTED = {
    "clickhouse": [
        r"SELECT 'a\';', `b\`;`, $x$;$x$ // ;",
        "SELECT 1 /* /* ; */ ; */ # ;\n #! ;",
        "SELECT \u2018;\u2019 AS \u201c;\u201d",
        "FROM t SELECT a",
    ],
    "trino": [r"SELECT 'a\', ';'", "WITH session AS (SELECT 1) TABLE session", "VALUES 1 /* ; /* */"],
    "snowflake": [
        r"SELECT 'a\';', $$;'$$, $1 // ;",
        "SELECT system$typeof(1), 'a ->> b', v:a.b::INT FROM t",
        "SELECT kind AS procedure FROM t",
    ],
    "bigquery": [
        r"""SELECT 'a\';', ";", '''it's;''', r'\';' FROM `a-b.c.d` # ;""",
        'SELECT """a";\n"""',
        "FROM t |> WHERE a > 1",
    ],
    "databricks": [
        r"""SELECT 'a\';', r'\', ";", `a``;` /* /* ; */ ; */""",
        "SELECT 1 -- goes on \\\n ; DELETE FROM t",
        "SELECT max(a) update, 'insert into' FROM t",
    ],
    "sqlserver": [
        r"SELECT TOP 1 N'a\', [b]];delete], 'drop;' FROM t /* /* ; */ delete */",
        "SELECT update_time, @@version FROM a INNER MERGE JOIN b ON 1 = 1 OPTION (USE HINT ('x'))",
        ";WITH c AS (SELECT 1 a) SELECT a FROM c ORDER BY a OFFSET 0 ROWS FETCH NEXT 1 ROWS ONLY",
    ],
}
REFUSED = {
    "clickhouse": [r"SELECT 'a\\'; DROP TABLE t", "SELECT 1 /* /* */ */; DROP TABLE t", "SYSTEM SHUTDOWN"],
    "trino": [
        r"SELECT 'a\'; DELETE FROM t -- '",
        "SELECT 1 /* /* */; DELETE FROM t -- */",
        "SELECT 1 --\r; DELETE FROM t",
        "WITH SESSION query_max_run_time = '1h' SELECT 1",
        "CALL system.runtime.kill_query('a', 'b')",
    ],
    "snowflake": [
        "SELECT 1 ->> DELETE FROM t",
        "SELECT $$'$$; DELETE FROM t -- '",
        "WITH p AS PROCEDURE () RETURNS INT LANGUAGE SQL AS $$ BEGIN DELETE FROM t; END $$ CALL p()",
        "SELECT * FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()))",
        "SELECT SYSTEM$ABORT_SESSION(1)",
        "EXECUTE IMMEDIATE 'SELECT 1'",
    ],
    "bigquery": [
        "SELECT '''a'b'''; DELETE t WHERE true -- '",
        "SELECT 1 # '\n; DROP TABLE t",
        "EXPORT DATA AS SELECT 1",
    ],
    "databricks": [
        r"SELECT r'\'; DELETE FROM t -- '",
        "WITH c AS (SELECT 1) INSERT INTO t TABLE c",
        "SELECT /*+ HINT('*/ --') */ 1; DELETE FROM t",
        "FROM s INSERT OVERWRITE t SELECT a",
        "WITH c AS (SELECT 1) DELETE FROM t",
        "WITH c AS (SELECT 1), d (a) AS (SELECT (1)) UPDATE `a`.t x SET a = 1",
        "WITH c AS (SELECT 1) MERGE INTO t USING c ON true WHEN MATCHED THEN DELETE",
    ],
    "sqlserver": [
        "SELECT 1 DELETE FROM t",
        "SELECT 1DELETE FROM t",
        "SELECT 1eCOMMIT",
        "SELECT 0xUPDATE t SET a = 1",
        "SELECT 1\u00a0DROP\u00a0TABLE t",
        r"SELECT 'a\' EXEC p -- '",
        "SELECT * INTO other FROM t",
        "WITH c AS (SELECT * FROM t) DELETE c",
        "SELECT NEXT VALUE FOR numbers",
        "SELECT 1 DISABLE TRIGGER ALL ON t",
        "SELECT 1 USE other",
        "SELECT * FROM OPENQUERY(other, 'SELECT 1')",
    ],
}


def each(queries):
    return [
        pytest.param(DIALECTS[name], sql, id=f"{name}-{n}") for name in queries for n, sql in enumerate(queries[name])
    ]


@pytest.mark.parametrize(("dialect", "sql"), each(PERMITTED))
def test_one_query_is_permitted_whatever_its_strings_and_comments_hold(dialect, sql):
    assert Query(sql, dialect).refusal is None


@pytest.mark.parametrize(("dialect", "sql"), each(REFUSED))
def test_anything_else_is_refused(dialect, sql):
    assert "permitted" in Query(sql, dialect).refusal


@pytest.mark.parametrize("name", ["snowflake", "databricks"])
def test_paths_that_differ_in_letter_case_are_different_queries(name):
    def spelt(sql):
        query = Query(f"SELECT {sql} FROM t", DIALECTS[name])
        assert query.tree
        return canonical(query, Schema(()))

    assert spelt("V:Place.City::STRING") == spelt("v:Place.City::string")
    paths = ("v:Place.City", "v:Place.city", "v:place.City", "v:a[0].B", "v:a[0].b", "v['a'].B", "v['a'].b")
    assert len(set(map(spelt, paths))) == len(paths)


def test_a_projects_name_keeps_its_hyphens():
    sql = "SELECT a - b.c FROM acme-data-1.shop.sale"
    assert canonical(Query(sql.replace(" - ", "-"), DIALECTS["bigquery"]), Schema(())) == sql


@pytest.mark.parametrize(
    ("name", "sql", "followed"),
    [
        ("snowflake", "SELECT a FROM IDENTIFIER('t')", False),
        ("snowflake", "SELECT a FROM TABLE('t')", False),
        ("snowflake", "SELECT $1 FROM t", False),
        ("snowflake", "SELECT f.value FROM t, TABLE(FLATTEN(input => t.a)) f", True),
        ("databricks", "SELECT IDENTIFIER('a') FROM t", False),
        ("trino", "SELECT a FROM TABLE(exclude_columns(input => TABLE(t), columns => DESCRIPTOR(b)))", False),
    ],
)
def test_the_checks_say_nothing_of_a_query_whose_names_they_cannot_see(name, sql, followed):
    assert (blind_spot(Query(sql, DIALECTS[name]), Schema(())) is None) == followed


@settings(max_examples=200)
@given(st.sampled_from(list(DIALECTS)), st.text("'\"`\\;-/*#$[] a"))
def test_a_name_in_a_catalog_query_stays_one_string(name, value):
    literal = text(value, backslashes=name not in ("trino", "sqlserver"))
    assert [token.text for token in Query(f"SELECT {literal}, 1", DIALECTS[name]).tokens] == [
        "SELECT",
        literal,
        ",",
        "1",
    ]


@pytest.mark.parametrize("name", DIALECTS)
def test_every_reading_of_the_clock_becomes_sql_that_reads_none(name):
    dialect, now = DIALECTS[name], datetime(2021, 3, 20, 14, 30)
    for form in dialect.clock:
        pinned, reads = pin_clock(
            f"SELECT {form.replace('(_', '(3').replace(' _)', ' 3)').upper()} FROM t", dialect, now
        )
        assert reads and ("2021-03" in pinned or "14:30" in pinned), form
        assert Query(pinned, dialect).tree and not pin_clock(pinned, dialect, now)[1], form


@pytest.mark.parametrize("name", DIALECTS)
def test_a_missing_library_names_the_extra(name, tmp_path, monkeypatch):
    (tmp_path / f"{LIBRARIES[name]}.py").write_text(f"raise ModuleNotFoundError(name={LIBRARIES[name]!r})")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    url = f"{DIALECTS[name].schemes[0]}://reader:word@127.0.0.1:1/shop" + "?http_path=/sql" * (name == "databricks")
    with open_source(url) as source, pytest.raises(rose.RoseError, match=rf'pip install "rose-sql\[{name}\]"'):
        source.open("shop")
