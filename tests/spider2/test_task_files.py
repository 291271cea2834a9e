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
    ],
)
def test_golds_are_cut_to_their_required_columns(tmp_path, required, rows):
    (case,) = read_dataset(lay_out(tmp_path, required)).cases
    assert [gold.rows[0] for gold in case.golds] == rows


@pytest.mark.parametrize("required", [[2], [-1], "0", [0, [1]]])
def test_columns_that_do_not_fit_are_refused(tmp_path, required):
    with pytest.raises(InputError, match=r"x_eval\.jsonl.*condition_cols"):
        read_dataset(lay_out(tmp_path, required))


@pytest.mark.parametrize("text", ["", "a,b\n1\n", 'a\n"open'])
def test_a_broken_answer_fails_alone(tmp_path, text):
    submission = read_submission(tmp_path / "out", lay_out(tmp_path, **{"out/t1.csv": text, "out/t9.sql": "x"}))
    assert submission.cases[0].prediction is None
    assert all(name in " ".join(submission.warnings) for name in ("t1.csv", "t9.sql"))


def test_sql_wins_over_csv(tmp_path):
    tasks = lay_out(tmp_path, **{"out/t1.csv": "a\n1", "out/t1.sql": "SELECT 1"})
    assert read_submission(tmp_path / "out", tasks).cases[0].prediction == "SELECT 1"


def test_a_folder_needs_its_dataset(tmp_path):
    tasks = lay_out(tmp_path, **{"out/t9.sql": "SELECT 1"})
    with pytest.raises(InputError, match="--dataset"):
        read_submission(tmp_path / "out")
    with pytest.raises(InputError, match="whose ids are 't1'"):
        read_submission(tmp_path / "out", tasks)
