import json

import pytest

from rose.errors import InputError
from rose.formats.submission import read_dataset, read_submission


def lay_out(folder, required=(), **files):
    task = {"instance_id": "t1", "db": "garden", "question": "Which plant is the tallest?", "external_knowledge": None}
    files = {
        "tasks.jsonl": json.dumps(task),
        "gold/x_eval.jsonl": json.dumps({"instance_id": "t1", "condition_cols": required}),
        "gold/exec_result/t1_a.csv": "name,code,height\nreed,007,90\n",
        "gold/exec_result/t1_b.csv": "id,share\n3,\n",
    } | files
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "tasks.jsonl"


@pytest.mark.parametrize(
    ("required", "rows"),
    [
        ([], [("reed", "007", 90), (3, None)]),
        ([0], [("reed",), (3,)]),
        ([[2], []], [(90,), (3, None)]),
        ([[0]], [("reed",)]),
        ([-1], [(90,), (None,)]),
    ],
)
def test_golds_are_cut_to_their_required_columns(tmp_path, required, rows):
    (case,) = read_dataset(lay_out(tmp_path, required)).cases
    assert [gold.rows[0] for gold in case.golds] == rows


@pytest.mark.parametrize("required", ["0", [0, [1]]])
def test_columns_that_are_no_numbers_are_refused(tmp_path, required):
    with pytest.raises(InputError, match=r"x_eval\.jsonl.*condition_cols"):
        read_dataset(lay_out(tmp_path, required))


@pytest.mark.parametrize("text", ["", "a,b\n1,2\n1,2,3\n", 'a\n"open'])
def test_a_broken_answer_fails_alone(tmp_path, text):
    submission = read_submission(tmp_path / "out", lay_out(tmp_path, **{"out/t1.csv": text, "out/t9.sql": "x"}))
    assert submission.cases[0].prediction is None
    assert all(name in " ".join(submission.warnings) for name in ("t1.csv", "t9.sql"))


@pytest.mark.parametrize("text", ["a,b\n1,2\n", "", 'a,b,c\n1,2,"open', "a,b,c\n1,2,3\n1,2,3,4\n"])
def test_a_bad_gold_costs_that_alternative_only(tmp_path, text):
    dataset = read_dataset(lay_out(tmp_path, [2], **{"gold/exec_result/t1_b.csv": text}))
    assert [gold.rows for gold in dataset.cases[0].golds] == [[(90,)]]
    (warning,) = dataset.warnings
    assert "t1_b.csv" in warning and "left out" in warning


def test_a_task_with_only_bad_golds_is_unscored(garden, tmp_path):
    tasks = lay_out(tmp_path, [7], **{"out/t1.sql": "SELECT 1"})
    (result,) = garden.score(tmp_path / "out", dataset=tasks).results
    assert (result.score, result.status) == (None, "no-gold")


@pytest.mark.parametrize(
    ("name", "answer"),
    [("t1.sql", "VALUES (1, 'a' || char(13) || 'b'), (2, 'c')"), ("t1.csv", "id,note\n1,a\rb\n2,c\n")],
)
def test_a_gold_that_a_carriage_return_breaks_passes_the_right_answer(garden, tmp_path, name, answer):
    tasks = lay_out(tmp_path, **{"gold/exec_result/t1.csv": "id,note\n1,a\rb\n2,c\n", f"out/{name}": answer})
    (result,) = garden.score(tmp_path / "out", dataset=tasks).results
    assert (result.score, result.metrics["spider2"]) == (1, 1)


def test_the_benchmarks_irregular_golds(real_data):
    dataset = read_dataset(real_data / "formats/spider2-irregular/spider2-lite.jsonl")
    short, narrow = dataset.cases
    assert (len(short.golds), len(narrow.golds)) == (4, 3)
    assert sum("left out" in warning for warning in dataset.warnings) == 4


def test_sql_wins_over_csv(tmp_path):
    tasks = lay_out(tmp_path, **{"out/t1.csv": "a\n1", "out/t1.sql": "SELECT 1"})
    assert read_submission(tmp_path / "out", tasks).cases[0].prediction == "SELECT 1"


def test_a_folder_needs_its_dataset(tmp_path):
    tasks = lay_out(tmp_path, **{"out/t9.sql": "SELECT 1"})
    with pytest.raises(InputError, match="--dataset"):
        read_submission(tmp_path / "out")
    with pytest.raises(InputError, match="whose ids are 't1'"):
        read_submission(tmp_path / "out", tasks)
