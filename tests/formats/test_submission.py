import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rose.cases import Case, dataset_digest
from rose.errors import InputError
from rose.formats.submission import Submission, read_dataset, read_submission

DATASET = [
    {"question_id": 7, "db_id": "garden", "question": "First?", "SQL": "G0", "evidence": "hint"},
    {"question_id": 3, "db_id": "garden", "question": "Second?", "SQL": "G1"},
    {"question_id": 9, "db_id": "shop", "question": "Third?", "SQL": "G2"},
]
BIRD = "\t----- bird -----\t"


@pytest.fixture
def file(tmp_path):
    def save(text, name="predictions.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def predictions(submission):
    return [case.prediction for case in submission.cases]


def test_the_dataset_supplies_all_but_the_prediction():
    records = [
        {"question_id": "9", "predicted_sql": "C", "gold_sql": " G2;"},
        {"question_id": 7, "predicted_sql": "A", "gold_sql": "mine", "question": "Easier?", "evidence": "x"},
    ]
    submission = read_submission(records, DATASET)
    assert predictions(submission) == ["A", None, "C"]
    assert [replace(case, prediction=None, error=None) for case in submission.cases] == read_dataset(DATASET).cases
    other_gold, missing = submission.warnings
    assert "gold differs" in other_gold and other_gold.endswith("question_id 7")
    assert "1 of 3" in missing and missing.endswith("question_id 3")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A\nB\nC", ["A", "B", "C"]),
        ("\ufeffA\r\nB\r\nC\r\n\r\n\r\n", ["A", "B", "C"]),
        ("A\n\nC\n", ["A", None, "C"]),
        ("A\nB\n\n", ["A", "B", None]),
        ("A\n\nB\n\nC\n", ["A", "B", "C"]),
        ("A\tgarden\n\tgarden\nC\tshop \n", ["A", None, "C"]),
        ("A\u2028a\nB\nFROM\tshop\n", ["A\u2028a", "B", "FROM\tshop"]),
        (f"A{BIRD}garden\nB{BIRD}garden\nC{BIRD}shop", ["A", "B", "C"]),
        ('["A", null, "C"]', ["A", None, "C"]),
        (json.dumps({"2": f"C\nc{BIRD}shop", "0": "A", "1": 0}), ["A", None, "C\nc"]),
        ('{"1": "B"}', [None, "B", None]),
        ('predicted_sql\nA\n""\nC\n', ["A", None, "C"]),
        ('{"predicted_sql": "A"}\n{}\n{"predicted_sql": "C"}', ["A", None, "C"]),
    ],
)
def test_predictions_by_position(file, text, expected):
    assert predictions(read_submission(file(text), DATASET)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT name\nFROM plant\nB\nC\n", "lines is 4, but of questions 3.*line break"),
        ("A\nB\n", "lines is 2"),
        ("A\tgarden old\nB\tgarden\nC\tshop", "line 1: the database is 'garden old'"),
        ("A\tgarden\nB\tshop\nC\tshop", "line 2: the database is 'shop'"),
        (json.dumps({"2": f"C{BIRD}garden"}), "key '2': the database is 'garden'"),
        ('{"7": "A"}', "key '7': .*not a position"),
        ('{"0": "A", "0": "B"}', "key '0': .*twice"),
        ('{"0": "A", "00": "B"}', "twice"),
        ('{"0": {"sql": "A"}}', "not SQL"),
        ('["A"]', "predictions is 1"),
        ('[{"predicted_sql": "A"}]', "predictions is 1"),
        ('[{"question_id": 8, "predicted_sql": "A"}]', "record 1: question_id 8 is not in the dataset"),
        ('[{"question_id": 7, "predicted_sql": "A"}, {"predicted_sql": "B"}]', "record 2: question_id is"),
        ('[{"question_id": 7, "db_id": "shop", "predicted_sql": "A"}]', "the database is 'shop'"),
        ('[{"question_id": 7, "pred": "A"}]', "'question_id', 'pred'.*predicted_sql"),
        ("question_id,predicted_sql\n7,A\n7,B", "line 3: question_id 7 is also at line 2"),
    ],
)
def test_a_doubtful_pairing_is_refused(file, text, message):
    with pytest.raises(InputError, match=rf"predictions\.txt.*{message}"):
        read_submission(file(text), DATASET)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ('{"0": "A", "0": "A", "1": "B", "2": "C"}', "repeated keys count once: 0"),
        ("question_id,predicted_sql\n7,A\n7,A\n3,B\n9,C", "count once: question_id 7"),
        ("A\n\nB\nC", "blank lines were skipped to fit the questions: 2"),
        ("question,predicted_sql\nFirst one?,A\nNext?,B\nThird?,C", "question_id 7, 3"),
    ],
)
def test_what_was_assumed_is_said(file, text, warning):
    submission = read_submission(file(text), DATASET)
    assert predictions(submission) == ["A", "B", "C"]
    (found,) = submission.warnings
    assert found.endswith(warning)


@pytest.mark.parametrize("text", ["A\nB", '{"0": "A"}', '["A"]', '[{"question_id": 7, "predicted_sql": "A"}]'])
def test_predictions_alone_need_a_dataset(file, text):
    with pytest.raises(InputError, match="--dataset"):
        read_submission(file(text))


def test_whole_cases_without_ids_are_numbered_from_zero():
    question = {"db_id": "garden", "question": "Which?"}
    submission = read_submission(iter([{**question, "predicted_sql": "A"}, question]))
    assert [(case.question_id, case.prediction) for case in submission.cases] == [(0, "A"), (1, None)]


def test_duplicates_among_whole_cases():
    record = {**DATASET[0], "predicted_sql": "A"}
    submission = read_submission([record, {**record, "question_id": "7"}])
    assert len(submission.cases) == 1
    assert submission.warnings == ["predictions: identical duplicates count once: question_id '7'"]
    with pytest.raises(InputError, match="record 2: question_id 7 is also at record 1"):
        read_submission([record, {**record, "predicted_sql": "B"}])


def test_duplicates_in_a_dataset_count_whatever_the_prediction_format():
    twice = [DATASET[0], DATASET[0]]
    by_position = read_submission(["A", "B"], twice)
    assert predictions(by_position) == ["A", "B"]
    assert by_position.warnings == ["dataset: identical duplicates each count as a case: question_id 7"]
    assert predictions(read_submission([{"question_id": 7, "predicted_sql": "A"}], twice)) == ["A", "A"]
    with pytest.raises(InputError, match="question_id 7 is also at record 1"):
        read_dataset([DATASET[0], {**DATASET[0], "SQL": "another edition"}])


def test_a_gold_file_replaces_the_golds(file):
    gold = file("X\tgarden\nY\tgarden\nZ\tshop\n", "gold.sql")
    whole = [{**question, "predicted_sql": "A"} for question in DATASET]
    for submission in (read_submission(["A"] * 3, DATASET, gold=gold), read_submission(whole, gold=gold)):
        assert [case.golds for case in submission.cases] == [("X",), ("Y",), ("Z",)]
        assert dataset_digest(submission.cases) != dataset_digest(read_dataset(DATASET).cases)
    with pytest.raises(InputError, match=r"dev\.json, as the dataset.*--gold"):
        read_dataset(gold)
    with pytest.raises(InputError, match=r"gold\.sql: the number of lines"):
        read_dataset(DATASET[:2], gold=gold)
    with pytest.raises(InputError, match="not a gold line file"):
        read_dataset(DATASET, gold=file(json.dumps(DATASET)))


def test_ready_made_cases_are_kept_whole_but_checked():
    case = Case(question_id=7, db_id="garden", question="Plant!", prediction=("A", "B"), writes=True)
    assert read_submission([case]) == Submission([case], [])
    assert read_dataset([case]).cases == [replace(case, prediction=None)]
    assert predictions(read_submission([case], DATASET)) == [("A", "B"), None, None]
    with pytest.raises(InputError, match="plain name"):
        read_submission([replace(case, db_id="../garden")])


@settings(derandomize=True, database=None, deadline=None, max_examples=20)
@given(st.permutations(range(3)))
def test_the_order_of_keys_and_records_does_not_matter(order):
    expected = read_submission(["P0", "P1", "P2"], DATASET)
    records = [{"question_id": DATASET[at]["question_id"], "predicted_sql": f"P{at}"} for at in order]
    assert read_submission(records, DATASET) == expected
    assert read_submission({at: f"P{at}" for at in order}, DATASET) == expected
