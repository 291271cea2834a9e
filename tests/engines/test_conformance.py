"""What must hold on every engine, against real servers."""

import json
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

import duckdb
import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rose
from rose.analysis.side import Side
from rose.execution.database import Failure
from rose.execution.sources import open_source
from rose.judging.offline import OfflineJudge
from rose.runs.processes import Processes
from rose.sql.canonical import canonical
from rose.sql.query import Query
from support.engines import MariadbServer, postgres_roles
from support.model_server import ModelServer
from support.scenes import Scene, offline_plan, passing, record
from support.servers import wait_until

NOW = datetime(2021, 3, 20, 14, 30)
LIMITS = rose.Limits(result_rows=5000, memory_mib=200)
SCRIPT = """
CREATE TABLE bed(id INTEGER PRIMARY KEY, side VARCHAR(20));
CREATE TABLE plant(id INTEGER PRIMARY KEY, name VARCHAR(20), bed_id INTEGER, price DECIMAL(6, 2), sown DATE,
                   FOREIGN KEY (bed_id) REFERENCES bed(id));
INSERT INTO bed VALUES (1, 'north'), (2, 'south');
INSERT INTO plant
VALUES (1, 'fern', 1, 2.50, '2021-03-10'), (2, 'moss', 1, 0.10, '2020-01-05'), (3, 'reed', 2, 4, NULL);
"""
COMMENT = "COMMENT ON COLUMN plant.price IS 'in euros, with tax'"
NAMES = "SELECT name FROM plant"


def crossed(times):
    return " CROSS JOIN ".join(f"plant p{n}" for n in range(times))


@dataclass
class Engine:
    name: str
    place: str
    busy: object = tuple  # lists the queries that the server is still running
    change: object = None
    privileged: str = ""


@pytest.fixture(scope="module", params=["sqlite", "postgres", "mysql", "duckdb"])
def engine(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "sqlite":
        yield Engine("sqlite", Scene(folder, SCRIPT).databases)
    elif request.param == "duckdb":
        with duckdb.connect(folder / "garden.duckdb") as connection:
            connection.execute(SCRIPT + COMMENT)
        yield Engine("duckdb", f"duckdb:///{folder}/garden.duckdb")
    elif request.param == "postgres":
        server = request.getfixturevalue("postgres")
        reader, owner = postgres_roles(server, SCRIPT + COMMENT)
        with psycopg.connect(server.url(owner.rpartition("/")[2]), autocommit=True) as admin:
            busy = "SELECT query FROM pg_stat_activity WHERE usename LIKE '%reader' AND datname = current_database()"
            yield Engine("postgres", reader, lambda: admin.execute(busy).fetchall(), admin.execute, owner)
    else:
        with MariadbServer() as server:
            server.execute(f"CREATE DATABASE garden; USE garden; {SCRIPT}")
            server.execute("ALTER TABLE plant MODIFY price DECIMAL(6, 2) COMMENT 'in euros, with tax'")
            server.execute("CREATE USER reader; GRANT SELECT ON garden.* TO reader")
            busy = "SELECT info FROM information_schema.processlist WHERE user = 'reader'"
            yield Engine(
                "mysql", server.url("", "reader"), lambda: server.execute(busy), server.execute, server.url("", "root")
            )


@pytest.fixture(scope="module")
def database(engine):
    with open_source(engine.place) as source:
        yield source.open("garden")


def outcome(database, sql, limits=LIMITS):
    return database.run(sql, NOW, limits).outcome


def test_the_schema(engine, database):
    plant = database.schema.relation("plant")
    assert (plant.column("id").primary, plant.column("bed_id").references) == (True, ("bed", "id"))
    assert plant.column("price").description == ("" if engine.name == "sqlite" else "in euros, with tax")


def test_typed_values_compare_alike(engine, database):
    assert outcome(database, "SELECT price, sown, id = 1 FROM plant WHERE id != 2 ORDER BY id").rows == [
        (2.5, "2021-03-10", 1),
        (4, None, 0),
    ]
    typed = {
        "postgres": """'{"b": 1.0, "a": [2]}'::jsonb, ARRAY[1.50, 2], TIMESTAMPTZ '2021-03-10 02:00+02'""",
        "duckdb": """{'b': 1, 'a': [2]}, [1.50, 2], TIMESTAMPTZ '2021-03-10 02:00:00+02'""",
        "mysql": "json_object('b', 1, 'a', json_array(2)), json_array(1.50, 2), TIMESTAMP '2021-03-10 00:00:00'",
        "sqlite": """'{"a": [2], "b": 1}', '[1.5, 2]', date('2021-03-10')""",
    }
    assert outcome(database, f"SELECT {typed[engine.name]}").rows == [('{"a": [2], "b": 1}', "[1.5, 2]", "2021-03-10")]


def test_the_dialect_tells_the_truth(database):
    dialect, mark = database.dialect, database.dialect.quote_mark
    assert outcome(database, "SELECT 7 / 2").rows == [(3 if dialect.integer_division else 3.5,)]
    assert outcome(database, f"SELECT {mark}name{mark} FROM plant WHERE id = 1").rows == [("fern",)]
    assert isinstance(outcome(database, "SELECT 1 FROM PLANT"), Failure) == (dialect.identifier_case == "kept")


def test_rows_that_a_join_repeats_are_found(database):
    side = Side("SELECT count(b.id) FROM bed b JOIN plant p ON p.bed_id = b.id", database, LIMITS, NOW)
    assert ([fact.kind for fact in side.facts], side.skipped_checks) == (["multiplied-rows"], {})


def test_no_write_gets_through_the_engines_own_guard(database, tmp_path):
    made = tmp_path / "made"
    for sql in [
        "DELETE FROM plant",
        "DROP TABLE plant",
        "COMMIT; DELETE FROM plant",
        "SELECT 1; DELETE FROM plant",
        "WITH gone AS (DELETE FROM plant RETURNING id) SELECT * FROM gone",
        "SELECT * INTO other FROM plant",
        f"SELECT * FROM plant INTO OUTFILE '{made}'",
        f"COPY plant TO '{made}'",
        f"ATTACH '{made}' AS other",
    ]:
        assert isinstance(outcome(database, sql), Failure), sql
    assert (outcome(database, "SELECT count(*) FROM plant").rows, made.exists()) == ([(3,)], False)


def test_no_file_can_be_read(database, tmp_path):
    (tmp_path / "private.csv").write_text("word\nhush\n")
    for call in ("pg_read_file('{}')", "load_file('{}')", "readfile('{}')", "* FROM read_text('{}')", "* FROM '{}'"):
        result = outcome(database, "SELECT " + call.format(tmp_path / "private.csv"))
        assert isinstance(result, Failure) or result.rows == [(None,)], call


def test_the_deadline_ends_the_query_on_the_server(engine, database):
    lifting = {"postgres": "set_config('statement_timeout', '0', false),", "mysql": "/*+ MAX_EXECUTION_TIME(999999) */"}
    endless = (
        f"SELECT {lifting.get(engine.name, '')} sum({' + '.join(f'p{n}.id' for n in range(24))}) FROM {crossed(24)}"
    )
    assert outcome(database, endless, rose.Limits(timeout_seconds=0.5, memory_mib=200)).kind == "timeout"
    wait_until(lambda: not engine.busy(), 10)
    assert outcome(database, "SELECT 1").rows == [(1,)]


def test_rows_are_bounded(database):
    assert "5,000 rows" in outcome(database, f"SELECT p0.id FROM {crossed(10)}").message


def test_the_clock_is_pinned(database):
    execution = database.run("SELECT CURRENT_DATE, current_timestamp, 'now()' FROM bed WHERE id = 1", NOW, LIMITS)
    assert (execution.outcome.rows, execution.reads_clock) == ([("2021-03-20", "2021-03-20 14:30:00", "now()")], True)
    assert not database.run(NAMES, NOW, LIMITS).reads_clock


def test_cases_are_scored(engine):
    gold = "SELECT name, price FROM plant"
    predictions = ["/* ; */ select price * 1.0, name from plant;", "SELECT name, id FROM plant", "SELECT no FROM plant"]
    cases = [record(sql, gold, "List the plants' names and prices.", n) for n, sql in enumerate(predictions)]
    report = rose.score(cases, engine.place)
    assert [(r.score, r.status) for r in report.results] == [(1, "ok"), (0, "ok"), (0, "prediction-error")]
    assert {"postgres": "postgresql", "mysql": "mariadb"}.get(engine.name, engine.name) in report.signature


def test_values_can_be_kept_from_the_model(engine):
    cases = [record(f"{NAMES} WHERE name != 'oak' ORDER BY bed_id LIMIT 1", f"{NAMES} WHERE id < 3")]
    with ModelServer(passing) as server:
        options = {"judge": "compatible/scripted", "base_url": server.url}
        hidden = rose.score(cases, engine.place, limits=rose.Limits(no_values=True), **options)
        sent = " ".join(call.content for call in server.calls)
        assert rose.score(cases, engine.place, **options).signature != hidden.signature
    assert (hidden.summary.scored, "fern" in sent or "moss" in sent, "2 rows" in sent) == (1, False, True)
    assert "fern" in server.calls[-1].content


def test_a_privileged_role_is_refused_unless_allowed(engine):
    if not engine.privileged:
        assert rose.score([record(NAMES, NAMES)], engine.place).summary.rose == 100  # a file has no roles
        return
    with pytest.raises(rose.InputError, match="--allow-privileged"):
        rose.score([record(NAMES, NAMES)], engine.privileged)
    with open_source(engine.privileged, allow_privileged=True) as source:
        assert isinstance(outcome(source.open("garden"), "DELETE FROM plant"), Failure)


def test_changed_data_is_never_scored_from_the_store(engine, database, tmp_path):
    if engine.name == "sqlite":  # a change would end the use of the shared file
        scene = Scene(tmp_path, SCRIPT)
        engine = Engine("sqlite", scene.databases, change=scene.execute)
    if engine.change is None:
        assert not database.live  # a file's digest covers it
        return
    cases = [record("SELECT side FROM bed WHERE id < 3", "SELECT side FROM bed")]
    before = rose.score(cases, engine.place)
    engine.change("INSERT INTO bed VALUES (3, 'east')")
    after = rose.score(cases, engine.place)
    engine.change("DELETE FROM bed WHERE id = 3")
    assert (before.results[0].ex, after.results[0].ex, before.signature == after.signature) == (1, 0, False)


@settings(max_examples=25)
@given(
    st.sampled_from(
        [
            "select P.name{0}from plant P where P.price >={0}2.5 order by{0}1 desc",
            "SELECT count(*){0}- -1, max(name) as Top{0}FROM plant",
            "select name, 'A -- b /* c */ ''d'''{0}from plant where id in (1,{0}3) order by id",
            "with Kept as (select bed_id from plant){0}select side from Kept join bed on bed.id={0}bed_id order by 1",
            "select cast(price as decimal(6, 1)){0}* 1e1, case when sown is null then .5 end from plant order by id",
        ]
    ),
    st.sampled_from([" ", "\n\t", " /* select */ ", " -- 'it\n"]),
)
def test_the_canonical_form_gives_the_same_rows(database, shape, gap):
    sql = shape.format(gap)
    spelt = canonical(Query(sql, database.dialect), database.schema)
    assert outcome(database, spelt).rows == outcome(database, sql).rows


def test_a_database_can_be_used_from_another_process(database):
    work = OfflineJudge(), offline_plan(LIMITS, NOW)
    case = rose.Case(question_id=1, db_id="garden", question="Names?", prediction=f"{NAMES} ORDER BY id", golds=NAMES)
    with closing(Processes(cores=1)) as processes:
        ((result, *_),) = processes.examine(*work, {"garden": database}, [case])
    assert (result.score, result.predicted_result.row_count) == (1, 3)


def test_a_ruling_binds_its_query_and_carries_to_its_answer(engine, tmp_path):
    ruled = "SELECT name FROM plant WHERE price > 1"
    (path := tmp_path / "rulings.jsonl").write_text(json.dumps(record(ruled, NAMES, ruling="pass")))
    queries = ["select name\nfrom plant where price>1;", f"{NAMES} WHERE 1 < price", f"{NAMES} WHERE price > 3"]
    cases = [record(sql, NAMES, question_id=number) for number, sql in enumerate(queries)]
    results = rose.score(cases, engine.place, rulings=path).results
    assert [(each.score, each.ruling and each.ruling.binds) for each in results] == [(1, True), (1, False), (0, None)]
