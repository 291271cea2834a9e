import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rose.errors import InputError
from rose.formats.records import read_records
from rose.formats.submission import read_submission

ROWS = [{"question_id": 12, "question": "a, b\u2028c"}, {"question_id": "007", "question": 'say "é"\nnow'}]
LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)
CSV = 'question_id,question\n12,"a, b\u2028c"\n007,"say ""é""\nnow"\n'
quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(ROWS, indent=1)),
        ("a.json", json.dumps({"name": "run", "cases": ROWS})),
        ("a.json", LINES),
        ("a.JSONL", "\ufeff\n" + LINES.replace("\n", "\r\n\r\n")),
        ("a", LINES),
        ("a.csv", CSV),
        ("a.csv", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("a.csv", "[draft] Results, May\n\n" + CSV + ",\n\n"),
        ("a.csv", CSV.replace("question_id,question", " Question ID , QUESTION ")),
        ("a.csv", 'sep=;\nquestion_id;question\n12;a, b\u2028c\n007;"say ""é""\nnow"'),
        ("a.txt", 'question_id\tquestion\n12\ta, b\u2028c\n007\t"say ""é""\nnow"'),
    ],
)
def test_every_way_of_saving_gives_the_same_records(tmp_path, name, content):
    assert [record.fields for record in read_records(saved(tmp_path, name, content))] == ROWS


@pytest.mark.parametrize(
    ("name", "content", "places"),
    [
        ("a.json", json.dumps(ROWS), ["record 1", "record 2"]),
        ("a.jsonl", "\n" + LINES.replace("\n", "\n\n"), ["line 2", "line 4"]),
        ("a.csv", "Title\n" + CSV + "3,x", ["line 3", "line 4", "line 6"]),
    ],
)
def test_records_know_their_place(tmp_path, name, content, places):
    assert [record.place for record in read_records(saved(tmp_path, name, content))] == places


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", " \n", "empty"),
        ("a.json", "[]", "no records"),
        ("a.json", "{}", "no records"),
        ("a.csv", "question_id,question\n", "no records"),
        ("a.json", "```json\n[]\n```", "Markdown fence"),
        ("a.json", "7", "expected a list"),
        ("a.json", '{"data": []}', "'data'.*\"cases\""),
        ("a.json", "[{}, 3]", "record 2: expected an object"),
        ("a.json", '[{"a": 1},\n]', "line 2: not valid JSON.*Remove the comma"),
        ("a.json", "[{'a': 1}]", "double quotes"),
        ("a.jsonl", '{"a": 1}\n{"a": "b', "line 2: .*written in full"),
        ("a.json", '[{"a": 1, "a": 2}]', "record 1: the key 'a' occurs twice"),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="deep"),
        pytest.param("a.json", f"[{'9' * 5000}]", "too long a number", id="long"),
        ("a.csv", b"question\nok\ncaf\xe9", "line 3: the file is not UTF-8.*Save it as UTF-8"),
        ("a.json", "[]".encode("utf-16"), "not UTF-8"),
        ("a.csv", "question_id,predicted_sql\n1,SELECT a, b", "line 2: .*more cells"),
        ("a.csv", 'question_id,predicted_sql\n1,"SELECT\n2,b', "line 2: .*quotes"),
        ("a.csv", "question,Question\na,b", "two columns"),
        ("a.txt", "SELECT 1", "lines of text"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_a_mend(tmp_path, name, content, message):
    path = saved(tmp_path, name, content)
    with pytest.raises(InputError, match=message) as refusal:
        read_records(path)
    assert refusal.value.source == str(path)
    assert refusal.value.mend


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"absent\.json: no such file"):
        read_records(tmp_path / "absent.json")
    with pytest.raises(InputError, match="folder"):
        read_records(tmp_path)


def test_a_huge_cell_is_read(tmp_path):
    (record,) = read_records(saved(tmp_path, "a.csv", "question_id,predicted_sql\n1," + "x" * 500_000))
    assert len(record.fields["predicted_sql"]) == 500_000


def test_columns_that_are_not_a_cases_are_kept(tmp_path):
    (record,) = read_records(saved(tmp_path, "a.csv", "Title\nID;Gold Wrong\n4;yes"))
    assert record.fields == {"id": 4, "question_id": 4, "gold_wrong": "yes"}


@quick
@given(st.lists(st.text("ab ,;|\t\n\"'é\u2028"), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_text_survives_csv(tmp_path_factory, texts, delimiter):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows([("question_id", "question"), *enumerate(texts)])
    records = read_records(saved(tmp_path_factory.getbasetemp(), "any.csv", table.getvalue()))
    assert [record.fields["question"] for record in records] == [text.strip() for text in texts]


PIECES = [
    *'[]{},:"\t\n\r\0 0',
    '"0"',
    '"cases"',
    "question_id",
    "predicted_sql",
    "null",
    "\ufeff",
    "SELECT 1",
]


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=12), st.sampled_from(["any.json", "any.csv", "any.txt"]))
def test_any_file_is_read_or_refused(tmp_path_factory, pieces, name):
    path = saved(tmp_path_factory.getbasetemp(), name, "".join(pieces))
    try:
        submission = read_submission(path, [{"db_id": "garden", "question": "Which?"}])
    except InputError as refusal:
        assert refusal.source == str(path)
    else:
        assert len(submission.cases) == 1


@pytest.mark.parametrize("name", ["a.txt", "a.sql", "a"])
@pytest.mark.parametrize(
    "lines",
    [
        ["SELECT id, question, difficulty, topic FROM q", "SELECT 1"],
        ["SELECT 1", "select id, question, difficulty, topic from q"],
        ["", "SELECT id, question, topic FROM q"],
        ["Here it is: SELECT id, question, evidence, 1", "SELECT 1"],
        ["SELECT a || query || b FROM q", "SELECT 1"],
        ["SELECT 1", "id, question, difficulty, topic FROM q"],
    ],
)
def test_queries_whose_columns_are_named_like_fields_are_no_header(tmp_path, name, lines):
    questions = [{"db_id": "garden", "question": question} for question in ("Which?", "How many?")]
    cases = read_submission(saved(tmp_path, name, "\n".join(lines)), questions).cases
    assert [case.prediction or "" for case in cases] == lines


def test_a_query_in_a_cell_does_not_displace_the_header(tmp_path):
    sql = "SELECT id, question, difficulty, topic FROM q"
    (record,) = read_records(saved(tmp_path, "a.csv", f"id;predicted_sql\n1;{sql}\n"))
    assert record.fields["predicted_sql"] == sql
