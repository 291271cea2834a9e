import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rose.cases import Case, Context, Table, question_digest
from rose.errors import InputError
from rose.formats.fields import case_from_record
from rose.formats.records import Record

TABLE = {"columns": ["name", "height"], "rows": [["fern", 30], [None, 1.5]]}


def case(**fields):
    return case_from_record(Record("a.json", "record 3", {"db_id": "garden", "question": "Which?", **fields}))


def test_a_case_takes_its_own_fields_and_no_others():
    fenced = "```sql\nSELECT 2\n```\n"
    found = case(questionId=4, Evidence="hint", SQL="SELECT 1", predicted_sql=fenced, difficulty="hard", label=1)
    assert found == Case(
        question_id=4,
        db_id="garden",
        question="Which?",
        evidence="hint",
        golds=("SELECT 1",),
        prediction=fenced,
        difficulty="hard",
    )


@pytest.mark.parametrize(
    ("fields", "golds"),
    [
        ({"query": "A", "sql": {"select": []}}, ("A",)),
        ({"SQL": "A", "sql": {"select": []}}, ("A",)),
        ({"sql": "A"}, ("A",)),
        ({"gold_sql": "A", "query": "B"}, ("A",)),
        ({"gold_sql": ["A", "", "B"]}, ("A", "B")),
        ({"gold_sql": '["A", "B"]'}, ("A", "B")),
        ({"gold_sql": " "}, ()),
        ({"gold_sql": float("nan")}, ()),
    ],
)
def test_golds(fields, golds):
    assert case(**fields).golds == golds


@pytest.mark.parametrize("value", [None, float("nan"), 0, True, ["SELECT 1", 2], {}, "", "SELECT '\ud800'"])
def test_a_prediction_that_is_not_text_is_missing(value):
    assert case(predicted_sql=value).prediction is None


@pytest.mark.parametrize(("given_id", "kept"), [(12, 12), ("12", "12"), (12.0, 12), (None, 0)])
def test_ids_keep_their_type(given_id, kept):
    assert repr(case(question_id=given_id).question_id) == repr(kept)


@pytest.mark.parametrize("write", [lambda value: value, json.dumps])
def test_tables_and_context_as_values_or_as_csv_cells(write):
    found = case(
        predicted_result=write(TABLE),
        gold_result=write(TABLE),
        dialogue=write([{"role": "user", "content": "Hello"}]),
        documents=write(["Heights are in cm."]),
    )
    table = Table(("name", "height"), (("fern", 30), (None, 1.5)))
    assert (found.prediction, found.golds) == (table, (table,))
    assert found.context == Context(dialogue=(("user", "Hello"),), documents=("Heights are in cm.",))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        *[({"db_id": name}, "not a plain name") for name in ("../a", "a/b", "a\\b", "..", ".", "a\0", "C:a")],
        ({"db_id": None}, "db_id is missing"),
        ({"question": " "}, "question is missing"),
        ({"question": 3}, "question must be text"),
        ({"question": "\ud800"}, "surrogate"),
        ({"Question": "Other?"}, "given twice"),
        ({"question_id": True}, "question_id is True"),
        ({"question_id": 1.5}, "whole number"),
        ({"gold_sql": 0}, "gold_sql must be text"),
        ({"gold_result": {"columns": ["a"], "rows": [[1, 2]]}}, "row 1 of gold_result"),
        ({"gold_result": {"columns": ["a"], "rows": [[object()]]}}, "a cell of gold_result"),
        ({"predicted_result": [[1]]}, "list of columns"),
        ({"dialogue": ["Hello"]}, "turn 1"),
        ({"documents": [1]}, "document must be text"),
    ],
)
def test_a_wrong_field_is_refused(fields, message):
    with pytest.raises(InputError, match=rf"a\.json, record 3: .*{message}"):
        case(**fields)


NAMES = "question_id db_id question evidence SQL difficulty predicted_result gold_result dialogue documents"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["columns", "rows", "role", "content"]), inner)
    ),
    max_leaves=5,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.sampled_from(NAMES.split()), VALUES)
def test_any_value_gives_a_usable_case_or_a_refusal(name, value):
    try:
        found = case(**{name: value})
    except InputError as refusal:
        assert refusal.record == "record 3"
    else:
        assert question_digest(found)
