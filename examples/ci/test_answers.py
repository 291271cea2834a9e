"""One pytest test for each question. Copy it to where `rose demo example` has been run."""

import json
from pathlib import Path

import pytest

import rose

QUESTIONS = json.loads(Path("example/cases.json").read_text())[:4]


def predict(question):
    return question["predicted_sql"]  # call your system here


@pytest.fixture(scope="module")
def results():
    report = rose.score([predict(question) for question in QUESTIONS], "example/databases", dataset=QUESTIONS)
    return {result.question_id: result for result in report.results}


@pytest.mark.parametrize("question_id", [question["question_id"] for question in QUESTIONS])
def test_the_question_is_answered(results, question_id):
    assert results[question_id].score == 1, results[question_id].reason
