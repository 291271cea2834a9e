"""What a newcomer gets wrong is mended or named, and never gives a score that looks real."""

import pytest

import rose
from support.model_server import Fault, ModelServer
from support.scenes import model_flags, record

NAMES, BEDS = "SELECT name FROM plant", "SELECT bed FROM plant"
QUESTIONS = [
    {"id": 1, "db_id": "garden", "question": "Names?", "SQL": NAMES},
    {"id": 2, "db_id": "garden", "question": "Beds?", "SQL": BEDS},
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("answers.jsonl", f'{{"id": 2, "predicted_sql": "{BEDS}"}}\n{{"id": 1, "predicted_sql": "{NAMES}"}}'),
        ("answers.csv", f"ID,predicted_sql\n2,{BEDS}\n1,{NAMES}"),
        ("answers.csv", f"question_id,predicted_sql\n2.0,{BEDS}\n1.0,{NAMES}"),
    ],
)
def test_records_are_paired_by_a_field_named_id(garden, name, text):
    (garden.folder / name).write_text(text)
    report = garden.score(garden.folder / name, dataset=QUESTIONS)
    assert [(result.question_id, result.score) for result in report.results] == [(1, 1), (2, 1)]


def test_a_gold_under_another_name_is_pointed_out(garden):
    (warning,) = garden.score([record(NAMES, expected_sql=NAMES, author="ada")]).warnings
    assert "If 'expected_sql' holds it, name that field gold_sql" in warning
    assert garden.score([record(NAMES, author="ada")]).warnings == []


@pytest.mark.parametrize("answers", [{"0": NAMES, "1": BEDS}, [NAMES, BEDS], [{"id": 1, "predicted_sql": NAMES}]])
def test_swapped_files_are_recognised(garden, cli, answers):
    run = cli("score", *garden.arguments(QUESTIONS), "--dataset", garden.write(answers, "answers.json"))
    assert (run.code, "answers.json" in run.err, "swapped?" in run.err) == (2, True, True)


def test_a_misspelt_flag_gets_the_nearest(garden, cli):
    run = cli("score", *garden.arguments(QUESTIONS), "--fail-undr", 50)
    assert (run.code, "usage: rose score" in run.err, "Is --fail-under meant?" in run.err) == (2, True, True)


def test_a_dry_run_says_what_it_leaves_out(garden, cli):
    flags = "--judge", "openai/any", "--dry-run", "--fail-under", 99, "--junit", garden.folder / "out.xml"
    run = cli("score", *garden.arguments([record(NAMES, NAMES)]), *flags)
    assert "--fail-under has no effect" in run.err and "--junit has no effect" in run.err
    assert "a full run" in cli("score", *garden.arguments([record(NAMES, NAMES)]), "--dry-run").err


def test_a_rejected_key_names_its_variable(garden, cli):
    with ModelServer(lambda call: Fault(401)) as server:
        run = cli("score", *garden.arguments([record(NAMES, NAMES)]), *model_flags(server), "--json")
    assert "1 case unscored (judge-error; question_id 1)" in run.err and "ROSE_COMPATIBLE_API_KEY" in run.err


def test_a_lone_gold_or_comparison_needs_no_list(garden):
    case = rose.Case(question_id=1, db_id="garden", question="Names?", prediction=NAMES, golds=NAMES)
    summary = garden.score([case], also="soft-f1").summary
    assert (summary.rose, summary.metrics) == (100, {"soft-f1": 100})


@pytest.mark.parametrize("price", ["1,2", (1,), 3, (1, None)])
def test_a_price_that_is_no_pair_is_refused(garden, price):
    with pytest.raises(rose.InputError, match="--price"):
        garden.score([record(NAMES, NAMES)], judge="openai/any", price=price)
