"""Small databases that tell two queries apart, and the scratch databases that they are tried on."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime
from random import Random

import pytest

from rose.analysis.comparison import same_rows
from rose.analysis.side import Side
from rose.audit.counterexamples import separate
from rose.cases import Table
from rose.execution.sources import DatabaseFolder
from rose.limits import Limits
from support.scenes import ENDLESS, Scene

NOW = datetime(2020, 3, 1)
GARDEN = """
CREATE TABLE soil(code TEXT PRIMARY KEY, note TEXT NOT NULL);
CREATE TABLE bed(id INTEGER PRIMARY KEY AUTOINCREMENT, side TEXT NOT NULL, soil TEXT NOT NULL REFERENCES soil);
CREATE TABLE plant(id INTEGER PRIMARY KEY, name TEXT, tag TEXT UNIQUE, bed INT REFERENCES bed, sown TEXT,
                   height INT CHECK (height < 500), "price (£)" REAL, parent INT REFERENCES plant);
CREATE TABLE visit(plant INT REFERENCES plant, week INT, PRIMARY KEY (plant, week));
CREATE TABLE remark(plant INT, week INT, body TEXT, FOREIGN KEY (plant, week) REFERENCES visit);
CREATE VIEW tall AS SELECT * FROM plant WHERE height > 50;
INSERT INTO soil VALUES ('c', 'clay'), ('p', 'it''s peat');
INSERT INTO bed VALUES (1, 'north', 'c'), (2, 'south', 'p'), (3, 'north', 'p');
INSERT INTO plant VALUES (1, 'fern', 'A', 1, '2015-04-02 08:00:00', 30, 1.5, NULL),
  (2, 'moss', 'B', 1, '2015-04-02 08:00:00', 2, NULL, 1), (3, 'reed', 'C', 2, '2018-06-20 09:30:00', 90, 1.5, 1),
  (4, 'fern', 'D', 3, '2011-01-05 10:00:00', 30, 4.25, NULL);
INSERT INTO visit VALUES (1, 1), (1, 2), (2, 1), (3, 5);
INSERT INTO remark VALUES (1, 1, 'dry'), (1, 1, 'wet'), (3, 5, 'dry');
"""
JOINED = "FROM plant p JOIN bed b ON p.bed = b.id"


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    with DatabaseFolder(Scene(tmp_path_factory.mktemp("garden"), GARDEN).databases) as folder:
        yield folder.open("garden")


@pytest.fixture
def search(database):
    return lambda *queries: separate(*(Side(sql, database, Limits(), NOW) for sql in queries))


def check_script(found, one, other):
    """Pastes the script into a plain SQLite, as a curator would."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(found.setup_sql)
        assert connection.total_changes == found.rows <= 20
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
        assert [connection.execute(sql).fetchall() for sql in (one, other)] == [found.one.rows, found.other.rows]
        assert found.one.rows != found.other.rows and not same_rows(found.one, found.other)
        for name, sown, height in connection.execute("SELECT name, sown, height FROM plant"):
            assert name and isinstance(height, int) and str(datetime.fromisoformat(sown)) == sown


@pytest.mark.parametrize(
    ("template", "one", "other", "rows"),
    [
        ("SELECT name FROM plant WHERE height {} 50", ">", ">=", 3),
        ('SELECT name FROM plant WHERE "price (£)" {} 2.75', "<", "<=", 3),
        ("SELECT name FROM plant WHERE strftime('%Y', sown) {} '2016'", ">", ">=", 3),
        ("SELECT name FROM plant WHERE name LIKE {}", "'re%'", "'reed'", 3),
        ("SELECT {} name FROM plant WHERE height > 50", "DISTINCT", "", 4),
        ('SELECT count({}) FROM plant WHERE name = "reed"', "*", '"price (£)"', 3),
        (f"SELECT name {JOINED} WHERE side = 'south' {{}}", "AND height > 80", "", 3),
        ("SELECT DISTINCT b.id FROM bed b {} JOIN plant p ON p.bed = b.id", "", "LEFT", 2),
        ("SELECT plant FROM visit GROUP BY plant HAVING count(*) {} 6", ">", ">=", 9),
        (f"SELECT name {JOINED} {{}}", "WHERE side IN ('north', 'south')", "", 3),
        ("SELECT name FROM plant p {} JOIN bed b ON p.bed = b.id", "", "LEFT", 3),  # the schema allows a NULL
        ("SELECT body FROM remark {}", "JOIN visit USING (plant, week)", "", 1),
        ("SELECT body FROM remark WHERE week {} 3", ">", ">=", 5),
        ("SELECT name FROM plant ORDER BY {} DESC LIMIT 1", "height", "sown", 4),
    ],
)
def test_a_difference_in_logic_gets_a_small_valid_database(search, template, one, other, rows):
    one, other = template.format(one), template.format(other)
    found = search(one, other)
    check_script(found, one, other)
    assert found.rows <= rows + 1  # two plants may lie in different beds


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("SELECT name, height FROM plant ORDER BY name", "SELECT height, name FROM plant ORDER BY height"),
        ("SELECT name FROM plant WHERE height > 50", "SELECT name FROM plant WHERE height >= 51"),
        ("SELECT DISTINCT tag FROM plant", "SELECT tag FROM plant"),
        ("SELECT DISTINCT note FROM soil", "SELECT note FROM soil"),  # never repeats in the real data
        ("SELECT count(name) FROM plant", "SELECT count(*) FROM plant"),  # is never NULL there
        ("SELECT side FROM bed JOIN soil ON soil = code", "SELECT side FROM bed"),  # a reference that is NOT NULL
        ("SELECT id FROM plant WHERE height < 500", "SELECT id FROM plant"),
        ("SELECT tag FROM plant ORDER BY height LIMIT 1", "SELECT tag FROM plant ORDER BY height, tag DESC LIMIT 1"),
        ("SELECT tag FROM plant LIMIT 1", "SELECT max(tag) FROM plant HAVING count(*)"),
        (
            "SELECT name FROM plant GROUP BY bed",
            "SELECT (SELECT max(name) FROM plant WHERE bed IS p.bed) FROM plant p GROUP BY bed",
        ),
    ],
)
def test_keys_habits_order_and_ties_make_no_counterexample(database, search, one, other):
    assert all(Side(sql, database, Limits(), NOW).subject for sql in (one, other))
    assert search(one, other) is None


def test_random_filters_part_from_their_mutants_and_never_from_their_rewrites(search):
    chance = Random(5)
    for _ in range(10):
        day = date.fromordinal(chance.randrange(730_000, 737_000))
        parts = [f"side = '{chance.choice(('east', 'north'))}'", f"height > {chance.randrange(400)}", f"sown < '{day}'"]
        chance.shuffle(parts)
        query, mutant = (f"SELECT name {JOINED} WHERE {' AND '.join(kept)}" for kept in (parts, parts[1:]))
        check_script(search(query, mutant), query, mutant)
        assert search(query, f"SELECT name {JOINED} WHERE NOT ({' OR '.join(f'NOT {p}' for p in parts)})") is None


def test_the_answer_is_the_same_from_any_thread(search):
    queries = f"SELECT name {JOINED} WHERE side = 'south'", "SELECT name FROM plant WHERE height > 50"
    with ThreadPoolExecutor(4) as threads:
        (found,) = {repr(each) for each in threads.map(lambda _: search(*queries), range(4))}
    assert found == repr(search(*queries)) != "None"


@pytest.mark.parametrize("other", [None, Table(("name",), [("reed",)]), "SELECT nothing", "SELECT name FROM tall"])
def test_what_cannot_be_searched_gives_nothing(search, other):
    assert search("SELECT name FROM plant", other) is None


def test_an_engine_without_scratch_databases_gives_nothing(database, search, monkeypatch):
    monkeypatch.setattr(database, "scratch", lambda *_: None)
    assert search("SELECT name FROM plant", "SELECT tag FROM plant") is None


def test_scratch_queries_only_read_under_the_limits_and_the_clock(database, tmp_path):
    attach = f"ATTACH '{tmp_path / 'other.db'}' AS other"
    queries = ["DELETE FROM t", attach, ENDLESS, "SELECT 1 FROM t, t, t", "SELECT sum(n), date('now') FROM t"]
    fillings = ["INSERT INTO t VALUES (1), (2);", "INSERT INTO t VALUES (3), (3);", attach, "INSERT INTO t VALUES (5);"]
    results = database.scratch("CREATE TABLE t(n UNIQUE);", fillings, queries, NOW, Limits(result_rows=7))
    assert [[table and table.rows for table in tables] for tables in results] == [
        [None, None, None, None, [(3, "2020-03-01")]],
        [None] * 5,
        [None] * 5,
        [None, None, None, [(1,)], [(5, "2020-03-01")]],
    ]
    assert database.scratch(attach, [""], ["SELECT 1"], NOW, Limits()) is None
    assert not (tmp_path / "other.db").exists()
