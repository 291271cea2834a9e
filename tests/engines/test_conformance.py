"""The conformance tests, on the engines that need no heavy install."""

import duckdb
import psycopg
import pytest

from support.conformance import *  # noqa: F403
from support.conformance import DAY, MOMENT, SCRIPT, SHED, TIME, TOOLS, Engine, endless_join
from support.engines import MariadbServer, MysqlServer, postgres_roles, write_and_count
from support.scenes import Scene

COMMENTS = "COMMENT ON COLUMN plant.price IS 'in euros, with tax'; COMMENT ON TABLE plant IS 'What grows here'"
STANDARD_CLOCKS = {
    **dict.fromkeys(("current_timestamp", "now()", "localtimestamp", "CURRENT_TIMESTAMP(3)"), MOMENT),
    "CURRENT_DATE": DAY,
}


def sqlite_engine(folder, request):
    yield Engine(
        "sqlite",
        Scene(folder, SCRIPT + TOOLS.replace("shed.", "")).databases,
        tool="main.tool",
        comments=False,
        typed="""'{"a": [2], "b": 1}', '[1.5, 2]', date('2021-03-10')""",
        clocks={"CURRENT_DATE": DAY, "current_timestamp": MOMENT, "time('now')": TIME},
    )


def duckdb_engine(folder, request):
    with duckdb.connect(folder / "garden.duckdb") as connection:
        connection.execute(SCRIPT + SHED + COMMENTS)
    clocks = ("current_localtimestamp()", "get_current_timestamp()", "transaction_timestamp()", "main.now()")
    yield Engine(
        "duckdb",
        f"duckdb:///{folder}/garden.duckdb",
        typed="""{'b': 1, 'a': [2]}, [1.50, 2], TIMESTAMPTZ '2021-03-10 02:00:00+02'""",
        clocks={
            **STANDARD_CLOCKS,
            **dict.fromkeys(clocks, MOMENT),
            **dict.fromkeys(("current_localtime()", "get_current_time()", "localtime"), TIME),
            **dict.fromkeys(("today()", "current_date()"), DAY),
            "ago(INTERVAL 1 HOUR)": "2021-03-20 13:30:00",
            "extract(day FROM age(DATE '2021-03-01'))": 19,
        },
    )


def postgres_engine(folder, request):
    server = request.getfixturevalue("postgres")
    reader, owner = postgres_roles(server, SCRIPT + SHED + COMMENTS)
    busy = "SELECT query FROM pg_stat_activity WHERE usename LIKE '%reader' AND datname = current_database()"
    clocks = ("clock_timestamp()", "statement_timestamp()", "pg_catalog.now()", "'now'::timestamp", "TIMESTAMP 'NOW'")
    with psycopg.connect(server.url(owner.rpartition("/")[2]), autocommit=True) as admin:
        yield Engine(
            "postgresql",
            reader,
            busy=lambda: admin.execute(busy).fetchall(),
            change=lambda sql: write_and_count(admin, sql),
            privileged=owner,
            typed="""'{"b": 1.0, "a": [2]}'::jsonb, ARRAY[1.50, 2], TIMESTAMPTZ '2021-03-10 02:00+02'""",
            endless=endless_join("set_config('statement_timeout', '0', false),"),
            clocks={
                **STANDARD_CLOCKS,
                **dict.fromkeys(clocks, MOMENT),
                "timeofday()": "Sat Mar 20 14:30:00.000000 2021 UTC",
                "CAST('yesterday' AS date)": "2021-03-19",
                "DATE '2021-03-22' > 'tomorrow'": 1,
                "extract(day FROM age(now() - INTERVAL '5 days'))": 4,
            },
        )


def mysql_engine(folder, request):
    with {"mysql": MysqlServer, "mariadb": MariadbServer}[request.param]() as server:
        server.execute(f"CREATE DATABASE garden; USE garden; {SCRIPT} {SHED}")
        server.execute(
            "ALTER TABLE plant COMMENT 'What grows here', MODIFY price DECIMAL(6, 2) COMMENT 'in euros, with tax'"
        )
        server.execute(
            "CREATE USER reader; GRANT SELECT, SHOW VIEW ON garden.* TO reader; GRANT SELECT ON shed.* TO reader"
        )
        yield Engine(
            request.param,
            server.url("", "reader") + "?ssl_disabled=true",  # or each query would load the system's certificates
            busy=lambda: server.execute("SELECT info FROM information_schema.processlist WHERE user = 'reader'"),
            change=server.execute,
            privileged=server.url("", "root"),
            typed="json_object('b', 1, 'a', json_array(2)), json_array(1.50, 2), TIMESTAMP '2021-03-10 00:00:00'",
            endless=endless_join("/*+ MAX_EXECUTION_TIME(999999) */"),
            clocks={
                **STANDARD_CLOCKS,
                **dict.fromkeys(
                    ("SYSDATE()", "sysdate(6)", "utc_timestamp", "from_unixtime(unix_timestamp())"), MOMENT
                ),
                **dict.fromkeys(("curdate()", "utc_date()"), DAY),
                "hour(curtime())": 14,
            },
        )


ENGINES = {"sqlite": sqlite_engine, "duckdb": duckdb_engine, "postgres": postgres_engine}
ENGINES |= dict.fromkeys(("mysql", "mariadb"), mysql_engine)


@pytest.fixture(scope="module", params=ENGINES)
def engine(request, tmp_path_factory):
    yield from ENGINES[request.param](tmp_path_factory.mktemp(request.param), request)
