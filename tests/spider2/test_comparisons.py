import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose.analysis.metrics import same_result, soft_f1, spider2_match
from rose.cases import Table
from rose.formats.result_tables import read_table
from support.scenes import record

COLUMNS = st.sampled_from([st.integers(-99, 10**18), st.floats(allow_nan=False, allow_infinity=False)])
WORDS = st.text('xy ,"\né', min_size=1)
ROWS = COLUMNS.flatmap(lambda numbers: st.lists(st.tuples(st.none() | numbers, st.none() | WORDS), min_size=1))


def table(*rows):
    return Table(tuple("abcdef"[: len(rows[0]) if rows else 1]), list(rows))


@pytest.mark.parametrize(
    ("predicted", "gold", "passes"),
    [
        ([("007",)], [(7,)], True),
        ([(None,)], [(0,)], True),
        ([("NA",), ("x",)], [(None,), ("x",)], True),
        ([(1.009, "extra")], [(1,)], True),
        ([(1.02,)], [(1,)], False),
        ([(1,)], [(1, 1)], True),  # one column serves twice
        ([(1, "y"), (2, "x")], [(1, "x"), (2, "y")], True),
        ([(9.999,), (5.0,)], [(10.0,), (5.0,)], False),  # sorted as text, so misaligned
        ([("X",)], [("x",)], False),
        ([(1,), (1,)], [(1,)], False),
    ],
)
def test_the_official_comparison_keeps_its_faults(predicted, gold, passes):
    assert spider2_match(table(*predicted), table(*gold)) is passes


@pytest.mark.parametrize(
    ("predicted", "gold", "score"),
    [
        ([], [], 1),
        ([], [(1,)], 0),
        ([("x", 1), ("x", 1)], [(1, "x")], 1),
        ([(2,), (1,)], [(1,), (2,)], 0),
        ([(1, "y")], [(1, "x")], 0.5),
        ([(1,)], [(1,), (2,)], 2 / 3),
    ],
)
def test_soft_f1(predicted, gold, score):
    assert soft_f1(table(*predicted), table(*gold)) == pytest.approx(score)


@pytest.mark.parametrize(
    ("predicted", "gold", "spider"),
    [
        ("SELECT bed, name FROM plant ORDER BY id DESC", "SELECT name, bed FROM plant", 1),
        ("SELECT name FROM plant ORDER BY id DESC", "SELECT name FROM plant ORDER BY id", 0),
        ("SELECT count(bed) FROM plant", "SELECT count(DISTINCT bed) FROM plant", 1),
        ("SELECT bed FROM plant GROUP BY bed", "SELECT DISTINCT bed FROM plant", 0),
        ("SELECT 'distinct'", "SELECT ''", 0),
        ("SELECT 0.1 + 0.2", "SELECT 0.3", 0),
        ("SELECT id FROM plant WHERE id > 1", "SELECT id FROM plant WHERE id > = 2", 1),
        ("SELECT id FROM plant WHERE id > = 2", "SELECT id FROM plant WHERE id > 1", 1),
        ("SELECT id FROM plant WHERE id < = 2 AND id ! = 1", "SELECT 2", 1),
        ("SELECT year( curdate() ) - 20", "SELECT 2000", 1),
        ("SELECT id FROM plant WHERE id = value", "SELECT 1", 1),
        ("SELECT 'value'", "SELECT 'value'", 0),  # only the prediction's is replaced
        ("SELECT 1; SELECT 2", "SELECT 1", 1),
        ("SELECT id, DISTINCT bed FROM plant", "SELECT id, bed FROM plant", 1),
        ("SELECT CAST(x'61ff' AS TEXT)", "SELECT 'a'", 1),
        ("SELECT 1.0, 2", "SELECT 1, 2", 1),
        ("SELECT 1.0, 1.5", "SELECT 1, 1.5", 0),
    ],
)
def test_spiders_match(garden, predicted, gold, spider):
    assert garden.offline(predicted, gold, also=["spider"]).metrics == {"spider": spider}


def test_a_failed_prediction_gives_0(garden):
    names = ["spider", "spider2", "soft-f1"]
    report = garden.score([record("SELECT nothing_here", "SELECT id FROM plant WHERE 0")], also=names)
    assert report.summary.metrics == dict.fromkeys(names, 0)


@given(ROWS, st.randoms())
def test_the_order_of_rows_and_columns_is_free(rows, random):
    moved = table(*(row[::-1] for row in random.sample(rows, len(rows))))
    assert spider2_match(moved, table(*rows))
    assert same_result(moved, table(*rows), ordered=False)


def test_null_is_spelt_out_only_among_numbers(tmp_path):
    (tmp_path / "result.csv").write_text("a,b,c\n1,None,None\nNaN,x,None\n")
    assert read_table(tmp_path / "result.csv").rows == [(1, "None", "None"), (None, "x", "None")]


@given(ROWS)
def test_a_result_survives_csv(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "result.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("a", "b"), *rows])
    assert read_table(path) == table(*rows)
