import sys
from dataclasses import replace
from datetime import datetime

import pytest

from rose.cases import Context, Table
from rose.example import write_example
from rose.execution.sources import open_source
from rose.rewards import Rewarder
from rose.rewards.rollout_inputs import group_of
from rose.training.example_questions import example_questions
from rose.training.options import TrainingOptions
from rose.training.tasks import split, tasks_from
from support.scenes import record


def test_the_example_holds_out_new_fillings_of_trained_templates(tmp_path):
    _, databases = write_example(tmp_path / "example")
    with open_source(databases) as source, Rewarder(databases, judge="offline") as rewarder:
        tasks, warnings = tasks_from(example_questions(), source.open, datetime(2026, 1, 1))
        trained, held_out = split(tasks, TrainingOptions().held_out)
        assert (len(trained), len(held_out), warnings) == (96, 24, [])
        assert len({task.gold for task in tasks}) == len({task.case.question for task in tasks}) == 120
        assert len({task.case.question_id.partition(".")[0] for task in trained}) == 10
        assert split(tasks[::-1], 24) == (trained, held_out)
        for task in held_out:
            environment = task.environment()
            environment.reset(task.case)
            for turn in task.demonstration:
                environment.step(turn)
            assert rewarder.group(task.record(), [environment.transcript])[0].total == 1.35


def test_no_held_out_question_or_gold_is_trained_on(task):
    def variant(question, gold):
        return replace(task, gold=gold, case=replace(task.case, question=question, golds=(gold,)))

    tasks = [variant(question, gold) for question in "abc" for gold in "xyz"]
    trained, (held_out,) = split(tasks, 1)
    assert len(trained) == 4
    assert all(each.gold != held_out.gold and each.case.question != held_out.case.question for each in trained)


def test_questions_that_cannot_be_rewarded_are_left_out_with_a_warning(task, source):
    changes = [
        {"golds": ("SELECT colour FROM plant", task.gold)},
        {"golds": ("SELECT colour FROM plant",)},
        {"golds": (Table(("n",), [(1,)]),)},
        {"golds": ("SELECT 1",)},
        {"writes": True},
    ]
    cases = [replace(task.case, question_id=number, **change) for number, change in enumerate(changes)]
    (kept,), warnings = tasks_from(cases, source.open, task.now)
    assert kept.gold == task.gold
    assert [warning.partition("left out ")[2] for warning in warnings] == ["(2): 1, 2.", "(1): 3.", "(1): 4."]


def test_the_judge_is_given_the_whole_case(task):
    context = Context(dialogue=(("user", "Hello."),), documents=("A manual.",))
    case = replace(task.case, evidence="All.", context=context, now=task.now)
    assert group_of(replace(task, case=case).record(), [""]).case == case


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cases.json --databases databases", "pip install 'rose-sql[train]'"),
        ("cases.json", "a DATASET and --databases"),
        ("--databases databases", "a DATASET and --databases"),
        ("one.json --databases databases", "too few usable questions"),
        ("elsewhere.json --databases databases", "Check --databases"),
        ("--out databases", "is not empty"),
        ("--out cases.json/model", "cannot be written"),
        ("--rollouts 1", "--rollouts: must be from 2"),
        ("--learning-rate nan", "--learning-rate: must be between"),
        ("--judge nobody", "nobody"),
    ],
)
def test_bad_input_is_refused_before_any_training(cli, garden, monkeypatch, arguments, message):
    monkeypatch.chdir(garden.folder)
    monkeypatch.setitem(sys.modules, "trl", None)
    records = [record(None, f"SELECT {name} FROM plant", f"Each {name}?", name) for name in ("name", "bed")]
    garden.write(records)
    garden.write(records[:1], "one.json")
    garden.write([each | {"db_id": "orchard"} for each in records], "elsewhere.json")
    run = cli("train", *arguments.split())
    assert run.code == 2 and message in run.err
    assert not (garden.folder / "rose-model").exists()
