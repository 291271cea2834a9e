"""A case's `answerable`, `response` and `now`."""

import json
from datetime import date, datetime

import pytest

from rose.cases import Case, dataset_digest
from rose.errors import InputError
from rose.formats.submission import read_dataset, read_submission
from rose.formats.writing import case_of, dataset_json, record_of

ASKED = {"question_id": 1, "db_id": "garden", "question": "Which plant is the happiest?"}
DECLINED = ASKED | {"answerable": False, "response": "The data does not say.", "now": "2025-06-30T16:00:00+02:00"}


def test_a_refusal_needs_neither_sql_nor_a_gold():
    (case,) = read_submission([DECLINED]).cases
    assert (case.answerable, case.response, case.prediction, case.golds) == (False, "The data does not say.", None, ())
    assert case.now == datetime(2025, 6, 30, 14)
    assert case_of(json.loads(json.dumps(record_of(case)))) == case


def test_a_csv_file_gives_the_same_case(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(
        "Question ID,DB ID,Question,Answerable,Response,Now\n"
        "1,garden,Which plant is the happiest?,FALSE,The data does not say.,2025-06-30 14:00:00\n"
    )
    assert read_submission(path).cases == read_submission([DECLINED]).cases


def test_a_case_built_in_python_takes_a_date():
    assert Case(**ASKED, now=date(2025, 6, 30)) == Case(**ASKED, now=datetime(2025, 6, 30))


def test_the_dataset_gives_the_clock_and_answerability_and_the_system_gives_the_response():
    dataset = [DECLINED, ASKED | {"question_id": 2, "response": "The reference answer."}]
    submitted = [{"question_id": 1, "predicted_sql": None, "response": "No.", "answerable": True, "now": "2001-01-01"}]
    submission = read_submission(submitted, dataset)
    first, second = submission.cases
    assert (first.answerable, first.now, first.response) == (False, datetime(2025, 6, 30, 14), "No.")
    assert (first.error, second.error, second.response) == (None, "is missing", None)
    assert case_of(record_of(second)) == second
    assert submission.warnings == ["predictions: no prediction for 1 of 2 questions, each scoring 0: question_id 2"]


def test_one_question_cannot_have_two_responses():
    submitted = [{"question_id": 1, "predicted_sql": "SELECT 1", "response": text} for text in ("One.", "Two.")]
    with pytest.raises(InputError, match="with a different response"):
        read_submission(submitted, [ASKED])


def test_other_meanings_of_these_names_are_passed_over_with_a_warning_and_published_again():
    theirs = {"response": {"choices": []}, "now": "after lunch", "answerable": "partly"}
    plain = ASKED | {"predicted_sql": "SELECT 1"}
    submission = read_submission([plain | theirs])
    assert submission.cases == read_submission([plain]).cases
    assert sorted(text.split()[1] for text in submission.warnings) == sorted(theirs)
    dataset = read_dataset([ASKED | theirs, ASKED | {"question_id": 2, "response": "Fern."}])
    first, second = json.loads(dataset_json(dataset.cases, "bird", dataset.others))
    assert theirs.items() <= first.items() and second["response"] == "Fern."
    assert dataset_digest(dataset.cases) == dataset_digest(read_dataset([ASKED, ASKED | {"question_id": 2}]).cases)


@pytest.mark.parametrize(
    "fields",
    [{"response": "Here it is:\n```sql\nselect 1\n```"}, {"response": "The fern.", "generated": "SELECT 1"}],
)
def test_sql_under_another_name_is_not_taken_for_a_refusal(fields):
    with pytest.raises(InputError, match="no record has a prediction"):
        read_submission([ASKED | fields])
