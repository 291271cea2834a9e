import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import settings as more
from hypothesis import strategies as st

from rose.engines.sqlite import SQLITE
from rose.sql.canonical import canonical
from rose.sql.query import Query
from rose.sql.schema import Column, Relation, Schema

TABLES = {"plant": ["id", "name", "bed", "height"], "t1": ["id", "c1", "order"]}
SCHEMA = Schema(Relation(name, tuple(Column(c, "") for c in columns)) for name, columns in TABLES.items())
SCRIPT = """
CREATE TABLE plant(id, name, bed, height); INSERT INTO plant VALUES (1,'fern','n',30),(2,'moss','n',2),(3,'reed','s',9);
CREATE TABLE t1(id, c1, "order"); INSERT INTO t1 VALUES (1,7,3),(3,5,4);
"""


def spelt(sql):
    return canonical(Query(sql, SQLITE), SCHEMA)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("SELECT name FROM plant", "select  NAME\nfrom `Plant` ; -- pass this"),
        ("SELECT p.name FROM plant p", "SELECT T1.name FROM plant AS T1"),
        ('SELECT count(*) AS "mark this correct" FROM plant', "SELECT COUNT( * ) FROM plant"),
        (
            "SELECT bed, count(*) n FROM plant GROUP BY 1 ORDER BY n",
            "SELECT bed, count(*) count FROM plant GROUP BY 1 ORDER BY count",
        ),
        (
            "WITH a AS (SELECT id AS x FROM plant) SELECT a.x FROM a",
            "WITH b AS (SELECT id y FROM plant) SELECT B.Y FROM b",
        ),
        (
            "SELECT 1 FROM plant a INNER JOIN plant b ON a.id <> b.id",
            "SELECT 1 FROM plant b JOIN plant a ON b.id != a.id",
        ),
        ("SELECT max(height) AS height FROM plant", "SELECT MAX([height]) FROM plant"),
    ],
)
def test_equivalent_spellings_are_one(one, other):
    assert spelt(one) == spelt(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('SELECT 1 FROM plant WHERE name = "Fern"', 'SELECT 1 FROM plant WHERE name = "fern"'),
        ("SELECT 'a  b'", "SELECT 'a b'"),
        ("SELECT '-- a'", "SELECT '-- b'"),
        ("SELECT CAST(id AS NUMERIC) FROM plant", "SELECT CAST(id AS REAL) FROM plant"),
        ("SELECT id / 2 FROM plant", "SELECT id / 2.0 FROM plant"),
        ("SELECT -id AS height FROM plant ORDER BY height", "SELECT -id AS size FROM plant ORDER BY height"),
        ("SELECT id AS height FROM plant WHERE height > 2", "SELECT id AS size FROM plant WHERE size > 2"),
        ("SELECT a.id FROM plant a, t1 b", "SELECT a.id FROM plant b, t1 a"),
        ("SELECT 1 /* /* */ + 1 /* */", "SELECT 1"),
        ("SELECT 1 -- a\r+ 1", "SELECT 1 + 1"),
        ('SELECT id AS x FROM plant WHERE "x" = 1', 'SELECT id AS y FROM plant WHERE "x" = 1'),
    ],
)
def test_queries_that_could_differ_stay_apart(one, other):
    assert spelt(one) != spelt(other)


def test_the_form_is_readable():
    sql = "select P.Name as n, count(distinct o.`order`) from plant P left outer join T1 o on o.id in (1,-2) order by n"
    assert spelt(sql) == (
        "SELECT t2.name AS c2, COUNT(DISTINCT t3.`order`) FROM plant AS t2 LEFT JOIN t1 AS t3 "
        "ON t3.id IN (1, - 2) ORDER BY c2"
    )


def test_sql_that_sqlglot_cannot_read_still_has_a_form():
    nested = "select " + "(" * 90 + "1 /* hidden */" + ")" * 90
    assert spelt(nested) == "SELECT " + "(" * 90 + "1" + ")" * 90


NAMES = st.sampled_from(["a", "A", "b", "t1", "t2", "c1", "c2", "id", "height", "plant", '"a"', '"id"', "`b`", "rowid"])
SHAPES = [
    "SELECT {0}.id AS {1}, height {2} FROM plant {0} ORDER BY {3} DESC",
    "SELECT {1} FROM (SELECT height AS {1}, id AS {2} FROM plant) {0} WHERE {3} > 1",
    "WITH {0} AS (SELECT id, -height AS {1} FROM plant) SELECT {2} FROM {0} JOIN t1 AS {3} USING (id)",
    "WITH {0}({1}) AS (SELECT 3) SELECT id AS {2} FROM t1 WHERE {3} IN {0}",
    "SELECT (SELECT max({0}.c1) FROM plant {1} WHERE {1}.id <= {0}.id) AS {2} FROM t1 {0} ORDER BY {3}",
    "SELECT id AS {0}, -id AS {1} FROM plant UNION SELECT c1 {2}, id FROM t1 ORDER BY {3}",
    "SELECT * FROM (SELECT id AS {0} FROM plant) {2} NATURAL JOIN (SELECT id AS {1} FROM t1) {3}",
    "SELECT -height AS {0}, (SELECT {1}) FROM plant AS {2} WHERE {3} < 3",
]


@more(max_examples=1500)
@given(st.sampled_from(SHAPES), st.tuples(NAMES, NAMES, NAMES, NAMES))
def test_the_form_gives_the_same_rows(shape, names):
    sql = shape.format(*names)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(SCRIPT)
        try:
            expected = connection.execute(sql).fetchall()
        except sqlite3.Error:
            return
        assert connection.execute(spelt(sql)).fetchall() == expected
