"""A schema is described from the catalog, and only as far as the cases need it."""

import pickle
from datetime import datetime

import duckdb
import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rose
from rose.analysis.side import Side
from rose.engines.driver import Listed
from rose.execution.database import DatabaseUnavailable
from rose.execution.sources import open_source
from rose.sql.schema import Column, Relation, Schema
from support.engines import postgres_roles
from support.model_server import ModelServer
from support.scenes import passing, record
from support.servers import wait_until

SALES = """
CREATE SCHEMA sales;
CREATE TABLE sales.customers(id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE sales.orders(id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES sales.customers(id),
                          net DECIMAL(8, 2), state TEXT);
INSERT INTO sales.customers VALUES (1, 'Ada'), (2, 'Bo');
INSERT INTO sales.orders VALUES (1, 1, 10, 'Paid'), (2, 2, 5, 'Open');
COMMENT ON TABLE sales.orders IS 'One row for each basket';
COMMENT ON COLUMN sales.orders.net IS 'in euros, before tax';
"""
GOLD = "SELECT sum(net) FROM sales.orders WHERE state = 'Paid'"
CASE = record(GOLD.replace("Paid", "paid"), GOLD, "How much has been paid?")


def fillers(count):
    return "".join(f"CREATE TABLE filler_{n}(id INTEGER, amount INTEGER);" for n in range(count))


def side(database, sql):
    return Side(sql, database, rose.Limits(), datetime(2026, 1, 1))


def check_one_case(url, jobs):
    """Scores a case, with the offline judge and with a model. Returns the tables that were described."""
    assert rose.score([CASE], url).results[0].score == 0
    with open_source(url) as source:
        (orders,) = side(source.open("garden"), GOLD).tables
    net = orders.column("net")
    assert (orders.name, orders.description) == ("sales.orders", "One row for each basket")
    assert (net.type[-5:], net.description) == ("(8,2)", "in euros, before tax")
    with ModelServer(passing) as server:
        assert rose.score([CASE], url, judge="compatible/scripted", base_url=server.url).summary.scored == 1
    assert [call.stage for call in server.calls] == ["prover", "refuter"]
    for call in server.calls:
        for text in ("sales.orders", "One row for each basket", "in euros, before tax", '"paid" is nowhere'):
            assert text in call.content
        assert "net decimal" in call.content.lower() or "net numeric" in call.content.lower()
    assert not [job for job in jobs if "filler" in job.get("sql", "")]
    return {path[-1] for job in jobs for path in job.get("paths", ())}


def test_a_case_reads_one_of_5000_tables_on_postgres(postgres, jobs):
    reader, _ = postgres_roles(postgres, SALES + fillers(5000))
    with psycopg.connect(postgres.url(reader.rpartition("/")[2]), autocommit=True) as admin:
        admin.execute("SELECT pg_stat_reset()")
        assert check_one_case(reader, jobs) <= {"orders", "customers"}
        sessions = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND usename LIKE '%reader'"
        wait_until(lambda: not admin.execute(sessions).fetchall())  # a session reports its scans as it ends
        scanned = "SELECT relname FROM pg_stat_user_tables WHERE seq_scan + coalesce(idx_scan, 0) > 0"
        assert admin.execute(scanned).fetchall() == [("orders",)]


@pytest.mark.parametrize("count", [80, 5000])
def test_a_case_reads_one_of_many_tables_on_duckdb(tmp_path, jobs, count):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute(f"BEGIN; {SALES} {fillers(count)} COMMIT")
    described = check_one_case(f"duckdb:///{tmp_path}/shop.duckdb", jobs)
    assert count == 80 or described <= {"orders", "customers"}


def test_each_way_to_write_a_name_finds_its_table_on_duckdb(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute(f"{SALES} CREATE TABLE orders(old INTEGER)")
    meant = {"sales.orders": ("shop.sales.orders", 'SALES."Orders"'), "orders": ("main.orders", "shop.orders")}
    with open_source(f"duckdb:///{tmp_path}/shop.duckdb") as source:
        database = source.open("shop")
        for name, spellings in meant.items():
            for found in (side(database, f"SELECT 1 FROM {written}") for written in (name, *spellings)):
                assert (found.failure, [table.name for table in found.tables]) == (None, [name])
        orders = database.schema.relation("sales.orders")
        assert database.schema.target(orders, orders.column("customer_id")) == "sales.customers"
        unparsed = side(database, "SELECT net FROM sales.orders WHERE (")
        assert (unparsed.tree, unparsed.tables) == (None, [orders])
        both = side(database, "SELECT main.orders.old FROM sales.orders, main.orders")
        assert "only their schemas tell apart" in both.skipped_checks["ranking"]


def test_letter_case_and_partitions_on_postgres(postgres):
    script = """CREATE TABLE item(small int); CREATE TABLE "Item"(big int);
        CREATE SCHEMA "My Shop"; CREATE TABLE "My Shop"."Line.Item"(odd int);
        CREATE TABLE sale(year int) PARTITION BY LIST (year);
        CREATE TABLE sale_25 PARTITION OF sale FOR VALUES IN (25)"""
    meant = {"ITEM": ("item",), '"Item"': ("Item",), '"My Shop"."Line.Item"': ("My Shop", "Line.Item")}
    with open_source(postgres_roles(postgres, script)[0]) as source:
        database = source.open("garden")
        for written, parts in (meant | {"sale_25": ("sale_25",), "public.sale_25": ("sale_25",)}).items():
            assert [table.parts for table in side(database, f"SELECT * FROM {written}").tables] == [parts]
        assert "sale_25" not in database.schema.names


def test_the_signature_follows_postgres_without_reading_it(postgres):
    reader, owner = postgres_roles(postgres, f"{SALES} CREATE VIEW paid AS {GOLD}")
    changes = [
        "UPDATE sales.orders SET net = net + 1",
        "TRUNCATE sales.orders",
        "COMMENT ON TABLE sales.orders IS 'One row for each line'",
        f"CREATE OR REPLACE VIEW paid AS {GOLD} AND id > 1",
    ]
    with open_source(reader) as source:
        for change in changes:
            before = source.open("garden")
            assert side(before, GOLD).table.rows and source.open("garden").digest == before.digest
            with psycopg.connect(owner) as connection:
                connection.execute(change)
            wait_until(before.rows_changed)
            assert source.open("garden").digest != before.digest


def test_an_id_that_names_no_schema_leaves_its_cases_unscored(postgres):
    reader, _ = postgres_roles(postgres, SALES)
    cases = [record("SELECT net FROM orders", "SELECT net FROM orders", db_id=name) for name in ("sales", "stock")]
    found, absent = rose.score([case | {"question_id": n} for n, case in enumerate(cases)], reader).results
    assert (found.score, absent.score, "one of its schemas" in absent.reason) == (1, None, True)


PATHS = [("db", "main", "a"), ("db", "main", "b"), ("db", "other", "a"), ("db", "other", "C"), ("far", "main", "a")]
NAMES = st.lists(st.sampled_from(["a", "A", "b", "c", "db", "far", "main", "other"]), min_size=1, max_size=3).map(tuple)


def describe(tables):
    return {each.path: Relation(each.name, (Column(".".join(each.path), ""),)) for each in tables if each.path in PATHS}


def lazy_schema(describe=describe):
    listed = [Listed(path, 1 if path[1] == "main" else 2) for path in PATHS[:-1]]
    return Schema.of_catalog(listed, describe, complete=False)


@given(st.lists(NAMES), st.lists(NAMES))
def test_no_answer_depends_on_what_was_asked_before(earlier, asked):
    fresh, used = lazy_schema(), lazy_schema()
    used.find([*earlier, ("far", "main", "a")])
    used = pickle.loads(pickle.dumps(used))
    assert used.find(asked) == fresh.find(asked)
    assert (used.names, used.relations, used.complete) == (fresh.names, fresh.relations, False)


def test_a_catalog_that_fails_is_not_taken_for_an_empty_one():
    failures = [DatabaseUnavailable("The server is down.")]

    def flaky(tables):
        if failures:
            raise failures.pop()
        return describe(tables)

    schema = lazy_schema(flaky)
    with pytest.raises(DatabaseUnavailable):
        schema.relation("other.c")
    assert schema.relation("other.c").name == "other.C"
