"""EX agrees with BIRD's script, which compares sets of the driver's own rows."""

import json
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import psycopg
from hypothesis import given, settings
from hypothesis import strategies as st

import rose
from rose.analysis.comparison import bird_ex
from rose.cases import MarkedTable
from rose.engines.driver import cell
from rose.engines.values import Converter
from support.bird import copy_to_postgres
from support.scenes import PLANTS, record


def script_ex(predicted, gold):
    """What the script makes of two functions that fetch rows. Any exception is a 0."""
    try:
        return int(set(predicted()) == set(gold()))
    except (TypeError, psycopg.Error):
        return 0


def converted(rows):
    converter = Converter()
    cells = [row for start in range(0, len(rows), 2) for row in converter.rows(rows[start : start + 2])]
    return MarkedTable(("a", "b"), cells, converter.marks, converter.comparable)


# The values of a group look alike once they are cells.
ALIKE = [
    [1, 1.0, True, Decimal("1.00"), None],
    [0, -0.0, False, Decimal("0.0"), "", None],
    [0.1, Decimal("0.1"), Decimal("0.10"), Decimal("0.1000000000000000000001"), Decimal.from_float(0.1)],
    [0.5, Decimal("0.50"), Decimal("-0.5"), 10**30, Decimal(10**30), 1e30],
    [date(2020, 1, 2), datetime(2020, 1, 2), datetime(2020, 1, 2, tzinfo=UTC), "2020-01-02", None],
    [float("inf"), Decimal("Infinity"), "inf", timedelta(0), "0:00:00", b"inf"],
    ["[1]", "[1.0]", "[ 1]", [1], "[x", {"a": 1}, '{"a": 1}'],
]


@settings(max_examples=400)
@given(st.data(), st.sampled_from(ALIKE), st.sampled_from(ALIKE))
def test_marks_keep_all_that_the_script_tells_apart(data, first, second):
    results = st.lists(st.tuples(st.sampled_from(first), st.sampled_from(second)), max_size=4)
    gold = data.draw(results)
    changed = [(data.draw(st.sampled_from(first)), row[1]) for row in gold[:1]] + gold[1:]
    predicted = data.draw(results | st.permutations(gold + gold[:1]) | st.permutations(changed))
    assert bird_ex(converted(predicted), converted(gold)) == script_ex(lambda: predicted, lambda: gold)
    assert repr(converted(gold).rows) == repr([tuple(map(cell, row)) for row in gold])


def test_usual_types_take_no_python_call_for_each_value():
    def calls(count):
        row = (7, "fern", 0.25, Decimal("2.10"), date(2020, 1, 2), datetime(2020, 1, 2, 3), True, b"x")
        batch, events = [row, (None,) * len(row)] * count, []
        sys.setprofile(lambda frame, event, argument: events.append(event))
        try:
            Converter().rows(batch)
        finally:
            sys.setprofile(None)
        return events.count("call")

    assert calls(500) == calls(1)


# The prediction, the gold, and BIRD's EX.
PAIRS = [
    ("0.1::numeric", "0.1::float", 0),
    ("0.5::numeric", "0.5::float", 1),
    ("0.10::numeric", "0.1::numeric", 1),
    ("2.00::numeric", "2", 1),
    ("1 / 3.0", "1 / 3.000000000000000000000000", 0),
    ("DATE '2020-01-02'", "TIMESTAMP '2020-01-02'", 0),
    ("DATE '2020-01-02'", "'2020-01-02'", 0),
    ("TIMESTAMPTZ '2020-01-02 02:00+02'", "TIMESTAMPTZ '2020-01-02 00:00Z'", 1),
    ("TIMESTAMPTZ '2020-01-02 00:00Z'", "TIMESTAMP '2020-01-02'", 0),
    ("true", "1", 1),
    ("ARRAY[1]", "ARRAY[1]", 0),
    ("'NaN'::float", "'NaN'::float", 0),
]


def test_ex_is_strict_where_rose_is_tolerant(postgres):
    url = postgres.new_database()
    queries = [[f"SELECT name, {value} FROM plant" for value in pair[:2]] for pair in PAIRS]
    with psycopg.connect(url) as connection:
        connection.execute(PLANTS)
        official = [script_ex(*(connection.execute(sql).fetchall for sql in pair)) for pair in queries]
    cases = [record(*pair, question_id=number) for number, pair in enumerate(queries)]
    results = rose.score(cases, url, allow_privileged=True).results
    assert [result.ex for result in results] == official == [ex for *_, ex in PAIRS]
    assert [result.score for result in results] == [1] * len(PAIRS)
    assert "another type or precision" in results[0].notes[0].text and "an array" in results[-1].notes[0].text


def test_a_bare_table_has_no_types_to_differ_in():
    assert bird_ex(converted([(Decimal("0.1"), date(2020, 1, 2))]), rose.Table(("a", "b"), [(0.1, "2020-01-02")]))


def test_gpt_4_on_mini_dev_for_postgresql(real_data, postgres):
    folder, url = real_data / "formats" / "bird", postgres.new_database()
    questions = json.loads((folder / "mini_dev_postgresql.json").read_text())
    predictions = json.loads((folder / "predict_mini_dev_gpt-4_postgresql.json").read_text())
    cases = [
        question | {"predicted_sql": predictions[str(position)].partition("\t----- bird")[0]}
        for position, question in enumerate(questions)
        if (real_data / "databases" / question["db_id"]).exists()
    ]
    with psycopg.connect(url, autocommit=True) as connection:
        for db_id in {case["db_id"] for case in cases}:
            copy_to_postgres(real_data / "databases" / db_id / f"{db_id}.sqlite", connection)

        def fetch(db_id, sql):
            connection.execute(f"SET search_path = {db_id}")
            return lambda: connection.execute(sql.encode()).fetchall()

        official = [script_ex(*(fetch(case["db_id"], case[key]) for key in ("predicted_sql", "SQL"))) for case in cases]
    results = rose.score(cases, url, allow_privileged=True, now=datetime.now(UTC).date().isoformat()).results
    assert [result.ex for result in results] == official
    # These give a percentage as a decimal where the gold has a float.
    assert [(result.ex, result.score) for result in results if result.question_id in (760, 775, 800)] == [(0, 1)] * 3
