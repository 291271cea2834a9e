"""What must hold on every engine. A test module imports all of this, and adds a fixture `engine`."""

import json
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime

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
from rose.sql.query import Query, spelt
from support.model_server import ModelServer
from support.scenes import Scene, offline_plan, passing, record
from support.servers import wait_until

NOW = datetime(2021, 3, 20, 14, 30)
MOMENT, DAY, TIME = "2021-03-20 14:30:00", "2021-03-20", "14:30:00"
LIMITS = rose.Limits(result_rows=5000, memory_mib=200)
SCRIPT = """
CREATE TABLE bed(id INTEGER PRIMARY KEY, side VARCHAR(20));
CREATE TABLE plant(id INTEGER PRIMARY KEY, name VARCHAR(20), bed_id INTEGER, price DECIMAL(6, 2), sown DATE,
                   FOREIGN KEY (bed_id) REFERENCES bed(id));
INSERT INTO bed VALUES (1, 'north'), (2, 'south');
INSERT INTO plant
VALUES (1, 'fern', 1, 2.50, '2021-03-10'), (2, 'moss', 1, 0.10, '2020-01-05'), (3, 'reed', 2, 4, NULL);
"""
TOOLS = """
CREATE TABLE shed.tool(label VARCHAR(20), bed_id INTEGER, weight INTEGER, teeth VARCHAR(8));
INSERT INTO shed.tool
VALUES ('Rake', 1, 3, '12'), ('Rake', 1, 3, '12'), ('Saw', 1, 5, '80'), ('Fork', 2, 5, '9');
CREATE VIEW dear AS SELECT name, bed_id FROM plant WHERE price > 1;
"""
SHED = f"CREATE SCHEMA shed; CREATE TABLE shed.plant(pot INTEGER); {TOOLS}"
NAMES = "SELECT name FROM plant"


def crossed(times):
    return " CROSS JOIN ".join(f"plant p{n}" for n in range(times))


def endless_join(lifting=""):
    """`lifting` follows SELECT, and tries to lift the server's own time limit."""
    return f"SELECT {lifting} sum({' + '.join(f'p{n}.id' for n in range(24))}) FROM {crossed(24)}"


@dataclass
class Engine:
    """A database `garden` that holds SCRIPT and SHED, in whatever words its engine needs."""

    name: str  # as the signature has it
    place: str  # a URL, with probes on
    busy: object = tuple  # lists the queries that the server is still running
    change: object = None  # runs a write, if the catalog's stamp will show it
    privileged: str = ""  # a URL whose role ROSE refuses
    tool: str = "shed.tool"
    guarded: bool = True  # it refuses a write by itself. If not, the role is the guard, behind ROSE's check
    keys: bool = True
    comments: bool = True  # "What grows here" on plant, and "in euros, with tax" on its price
    definitions: bool = True  # of views
    typed: str = ""  # SQL for the object {"a": [2], "b": 1}, the array [1.5, 2] and the start of 2021-03-10
    endless: str = endless_join()  # a query that passes any deadline
    clocks: dict = field(default_factory=dict)  # each way to read the clock, and its value at NOW


@pytest.fixture(scope="module")
def database(engine):
    with open_source(engine.place) as source:
        yield source.open("garden")


def outcome(database, sql, limits=LIMITS):
    return database.run(sql, NOW, limits).outcome


def side(database, sql):
    return Side(sql, database, LIMITS, NOW)


def is_refused(engine, database, sql):
    return isinstance(outcome(database, sql) if engine.guarded else side(database, sql).failure, Failure)


def first(database, sql):
    """The query, cut to its first row in the dialect's own way."""
    return spelt(f"{sql} LIMIT 1", database.dialect)


def with_option(url, option):
    return f"{url.replace('probes=on', '')}{'&' if '?' in url else '?'}{option}"


def test_the_schema(engine, database):
    plant = database.schema.relation("plant")
    assert [column.name.lower() for column in plant.columns] == ["id", "name", "bed_id", "price", "sown"]
    assert {"bed", "plant", "dear"} <= {name.lower() for name in database.schema.names}
    if engine.keys:
        target = tuple(name.lower() for name in plant.column("bed_id").references)
        assert (plant.column("id").primary, target) == (True, ("bed", "id"))
    if engine.comments:
        assert (plant.description, plant.column("price").description) == ("What grows here", "in euros, with tax")
    if engine.definitions:
        assert ("price" in database.schema.relation("dear").definition.lower(), plant.definition) == (True, "")


def test_a_side_knows_the_tables_that_it_reads(engine, database):
    def read(sql):
        found = side(database, sql)
        assert not found.failure
        return [(table.name.lower(), table.columns[0].name.lower()) for table in found.tables]

    tool = engine.tool.removeprefix("main."), "label"
    assert read(f"SELECT t.label FROM {engine.tool} t JOIN bed ON bed.id = t.bed_id") == [("bed", "id"), tool]
    assert read("WITH bed AS (SELECT name FROM plant) SELECT name FROM bed") == [("plant", "id")]
    assert read(f"WITH tool AS (SELECT label FROM {engine.tool}) SELECT label FROM tool") == [tool]
    if engine.tool == "shed.tool":
        assert read("SELECT pot FROM shed.plant") == [("shed.plant", "pot")]
    assert side(database, "SELECT 1 FROM nowhere JOIN shed.nothing ON 1 = 1").tables == []


def test_typed_values_compare_alike(engine, database):
    rows = outcome(database, "SELECT price, sown FROM plant WHERE id != 2 ORDER BY id").rows
    assert rows == [(2.5, "2021-03-10"), (4, None)]
    if engine.typed:
        rows = outcome(database, f"SELECT 1 = 1, {engine.typed}").rows
        assert rows == [(1, '{"a": [2], "b": 1}', "[1.5, 2]", "2021-03-10")]


def test_the_dialect_tells_the_truth(database):
    dialect, mark = database.dialect, database.dialect.quote_mark
    name = database.schema.relation("plant").column("name").name
    assert outcome(database, "SELECT 7 / 2").rows == [(3 if dialect.integer_division else 3.5,)]
    assert outcome(database, f"SELECT {mark}{name}{mark} FROM plant WHERE id = 1").rows == [("fern",)]
    assert isinstance(outcome(database, "SELECT 1 FROM PLANT"), Failure) == (dialect.identifier_case == "kept")


def facts(database, sql):
    found = side(database, sql)
    assert (found.failure, found.skipped_checks) == (None, {})
    return {fact.kind: fact for fact in found.facts}


def test_rows_that_a_join_repeats_are_found(engine, database):
    def repeated(sql):
        found = facts(database, sql)
        assert set(found) <= {"multiplied-rows"}
        return found.get("multiplied-rows")

    assert repeated("SELECT count(b.id) FROM bed b JOIN plant p ON p.bed_id = b.id").repaired.rows == [(2,)]
    assert not repeated("SELECT sum(p.price) FROM bed b JOIN plant p ON p.bed_id = b.id")
    # This table has no key, and two rows that are alike.
    joined = f"FROM {engine.tool} t JOIN plant p ON p.bed_id = t.bed_id"
    assert "7 joined rows that come from 4 distinct" in repeated(f"SELECT sum(t.weight) {joined}").text
    assert repeated(f"SELECT count(t.label) {joined}").repaired.rows == [(4,)]
    assert not repeated(f"SELECT sum(t.weight) {joined} WHERE p.id > 1")
    kit = f"WITH kit AS (SELECT bed_id FROM {engine.tool})"
    view = f"{kit} SELECT count(name) FROM dear JOIN kit ON kit.bed_id = dear.bed_id"
    assert repeated(view).repaired.rows == [(2,)]


def test_a_tie_at_a_limit_is_found(engine, database):
    tie = facts(database, first(database, f"SELECT label, weight FROM {engine.tool} ORDER BY weight DESC"))
    assert sorted(tie["tie-at-limit"].repaired.rows) == [("Fork", 5), ("Saw", 5)]
    assert not facts(database, first(database, "SELECT name FROM plant ORDER BY price DESC"))


def test_an_absent_literal_is_found(engine, database):
    absent = facts(database, f"SELECT weight FROM {engine.tool} WHERE label = ' saw'")["absent-literal"]
    assert (absent.repaired.rows, "Saw" in absent.text) == ([(5,)], True)
    assert not facts(database, f"SELECT weight FROM {engine.tool} WHERE label = 'Saw'")


def test_numbers_that_are_kept_as_text_are_found(engine, database):
    assert facts(database, f"SELECT max(teeth) FROM {engine.tool}")["text-numbers"].repaired.rows == [(80,)]


def test_the_offline_judge_follows_qualified_names(engine):
    gold, question = f"SELECT label FROM {engine.tool} WHERE weight > 4", "Which tools weigh more than 4?"
    predictions = [
        f"SELECT t.label FROM {engine.tool} t WHERE 4 < t.weight",
        f"SELECT label FROM {engine.tool} WHERE label != 'Rake'",
        "SELECT 'Saw' AS label UNION ALL SELECT 'Fork'",
    ]
    results = rose.score([record(sql, gold, question, n) for n, sql in enumerate(predictions)], engine.place).results
    assert [(each.score, each.mistake) for each in results] == [(1, None), (0, "wrong-filter"), (0, "wrong-table")]
    assert results[0].sure
    # The question counts tools, and the gold counts one as often as the join repeats it.
    joined = f"SELECT count(t.label) FROM {engine.tool} t JOIN plant p ON p.bed_id = t.bed_id"
    once = f"SELECT count(*) FROM {engine.tool} WHERE bed_id IN (SELECT bed_id FROM plant)"
    (result,) = rose.score([record(once, joined, "How many tools are in planted beds?")], engine.place).results
    assert (result.score, result.tags) == (1, ("GoldX",))


def test_a_verdict_that_needs_a_probe_is_unsure_without_one(engine):
    gold = f"{NAMES} WHERE name != 'fern'"
    cases = [record(f"{NAMES} WHERE 'fern' != name", gold, question_id=1), record(f"{NAMES} p", NAMES, question_id=2)]
    probed = rose.score(cases, engine.place)
    assert [(each.score, each.sure) for each in probed.results] == [(1, True), (1, True)]
    if "://" in str(engine.place):
        unprobed = rose.score(cases, with_option(engine.place, "probes=off"))
        assert [(each.score, each.sure) for each in unprobed.results] == [(1, False), (1, True)]
        assert ("probes=on" in unprobed.results[0].reason, unprobed.signature == probed.signature) == (True, False)


def test_no_write_gets_through_the_guard(engine, database, tmp_path):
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
        assert is_refused(engine, database, sql), sql
    assert (outcome(database, "SELECT count(*) FROM plant").rows, made.exists()) == ([(3,)], False)


def test_no_file_can_be_read(database, tmp_path):
    (tmp_path / "private.csv").write_text("word\nhush\n")
    for call in ("pg_read_file('{}')", "load_file('{}')", "readfile('{}')", "* FROM read_text('{}')", "* FROM '{}'"):
        result = outcome(database, "SELECT " + call.format(tmp_path / "private.csv"))
        assert isinstance(result, Failure) or result.rows == [(None,)], call


def test_the_deadline_ends_the_query_on_the_server(engine, database):
    assert outcome(database, engine.endless, rose.Limits(timeout_seconds=0.5, memory_mib=200)).kind == "timeout"
    wait_until(lambda: not engine.busy(), 10)
    assert outcome(database, "SELECT 1").rows == [(1,)]


def test_rows_are_bounded(database):
    assert "5,000 rows" in outcome(database, f"SELECT p0.id FROM {crossed(10)}").message


def test_the_clock_is_pinned(engine, database):
    assert engine.clocks
    for reading, value in engine.clocks.items():
        execution = database.run(f"SELECT {reading} FROM bed WHERE id = 1", NOW, LIMITS)
        assert (getattr(execution.outcome, "rows", execution.outcome), execution.reads_clock) == ([(value,)], True), (
            reading
        )
    plain = database.run("SELECT 'now()', 'today' AS now FROM bed WHERE id = 1", NOW, LIMITS)
    assert (plain.outcome.rows, plain.reads_clock) == ([("now()", "today")], False)


def test_cases_are_scored(engine):
    gold = "SELECT name, price FROM plant"
    predictions = ["/* ; */ select price * 1.0, name from plant;", "SELECT name, id FROM plant", "SELECT no FROM plant"]
    cases = [record(sql, gold, "List the plants' names and prices.", n) for n, sql in enumerate(predictions)]
    report = rose.score(cases, engine.place)
    assert [(r.score, r.status) for r in report.results] == [(1, "ok"), (0, "ok"), (0, "prediction-error")]
    assert f"engine:{engine.name}" in report.signature


def test_values_can_be_kept_from_the_model(engine, database):
    cases = [record(first(database, f"{NAMES} WHERE name != 'oak' ORDER BY bed_id"), f"{NAMES} WHERE id < 3")]
    with ModelServer(passing) as server:
        options = {"judge": "compatible/scripted", "base_url": server.url}
        hidden = rose.score(cases, engine.place, limits=rose.Limits(no_values=True), **options)
        sent = " ".join(call.content for call in server.calls)
        assert rose.score(cases, engine.place, **options).signature != hidden.signature
    assert (hidden.summary.scored, "fern" in sent or "moss" in sent, "2 rows" in sent) == (1, False, True)
    assert "fern" in server.calls[-1].content


def test_a_privileged_role_is_refused_unless_allowed(engine):
    if not engine.privileged:
        assert rose.score([record(NAMES, NAMES)], engine.place).summary.rose == 100  # ROSE is told of no roles
        return
    with pytest.raises(rose.InputError, match="--allow-privileged"):
        rose.score([record(NAMES, NAMES)], engine.privileged)
    with open_source(engine.privileged, allow_privileged=True) as source:
        assert is_refused(engine, source.open("garden"), "DELETE FROM plant")


def test_changed_data_is_never_scored_from_the_store(engine, database, tmp_path):
    if engine.name == "sqlite":  # a change would end the use of the shared file
        scene = Scene(tmp_path, SCRIPT)
        engine = Engine("sqlite", scene.databases, change=scene.execute)
    if engine.change is None:
        assert database.live == database.dialect.live  # a file's digest covers it, and a server's is not trusted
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
            "select cast(price as decimal(6, 1)){0}* 1e1, case when sown is null then (.5) end from plant order by id",
        ]
    ),
    st.sampled_from([" ", "\n\t", " /* select */ ", " -- 'it\n"]),
)
def test_the_canonical_form_gives_the_same_rows(database, shape, gap):
    sql = shape.format(gap)
    respelt = canonical(Query(sql, database.dialect), database.schema)
    assert outcome(database, respelt).rows == outcome(database, sql).rows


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
