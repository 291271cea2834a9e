"""Predictions that are the golds, or that were made for another version, do not pass in silence."""

import json

import pytest

from rose.errors import InputError
from rose.formats.mismatches import COPIED_GOLDS, OTHER_QUESTIONS, OUT_OF_STEP, grave
from rose.formats.submission import read_submission
from support.model_server import ModelServer
from support.scenes import model_flags, passing

NAMES = ["fern", "moss", "reed", "oak", "ash", "elm", "yew", "ivy", "rue", "fig", "box", "bay"]
GOLDS = [f"SELECT height FROM plant WHERE name = '{name}'" for name in NAMES]
ANSWERS = [gold.replace("height", "p.height").replace("plant", "plant p") for gold in GOLDS]
DATASET = [
    {"db_id": "garden", "question": f"How tall is the {name}?", "SQL": gold}
    for name, gold in zip(NAMES, GOLDS, strict=True)
]


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{gold}\tgarden\n" for gold in GOLDS),
        json.dumps([gold.lower().replace(" ", "\n ") + ";" for gold in GOLDS]),
        json.dumps({n: f"{gold}\t----- bird -----\tgarden" for n, gold in enumerate(GOLDS)}),
        json.dumps([{"id": n, "predicted_sql": gold} for n, gold in enumerate(GOLDS[:7])]),
        json.dumps([*GOLDS[:-1], "SELECT 1"]),
    ],
)
def test_the_golds_as_predictions_get_a_warning(tmp_path, text):
    (tmp_path / "mine.txt").write_text(text)
    assert read_submission(tmp_path / "mine.txt", DATASET).warnings[0].endswith(f"mine.txt: {COPIED_GOLDS}")


def test_the_dataset_itself_is_no_file_of_predictions():
    with pytest.raises(InputError, match="If this is the dataset itself"):
        read_submission(DATASET, DATASET)


@pytest.mark.parametrize("predictions", [ANSWERS, GOLDS[:8] + ANSWERS[8:], [ANSWERS[0]] * len(GOLDS)])
def test_a_perfect_system_or_a_poor_one_gets_no_warning(predictions):
    assert read_submission(predictions, DATASET).warnings == []


@pytest.mark.parametrize("form", [list, lambda queries: [{"id": n, "predicted_sql": q} for n, q in enumerate(queries)]])
def test_predictions_that_a_dropped_question_has_shifted_get_a_warning(form):
    (warning,) = read_submission(form(ANSWERS[:-1]), DATASET[:2] + DATASET[3:]).warnings
    assert f"{OUT_OF_STEP}, from about question_id 3 on" in warning


@pytest.mark.parametrize("ids", [False, True])
def test_a_record_that_asks_another_of_the_questions_is_refused(ids):
    records = [{"question": DATASET[n]["question"], "predicted_sql": "A"} | ({"id": n} if ids else {}) for n in (0, 1)]
    with pytest.raises(InputError, match=r"record 1.*asks question 1 of the dataset.*that of question 0"):
        read_submission(records, DATASET[1::-1])


def test_an_id_that_now_names_another_question_gets_a_warning():
    (warning,) = read_submission([{"id": 0, "question": "Who digs?", "predicted_sql": "A"}], DATASET[:1]).warnings
    assert "paired by id, but the question differs" in warning


@pytest.mark.parametrize(
    ("asked", "count", "more", "is_grave"),
    [
        ("Who digs?", 7, {}, True),
        ("Who digs?", 12, {"gold_sql": "SELECT 1"}, True),
        ("Who digs?", 6, {}, False),
        ("Answer this: HOW TALL IS THE {} ? In cm.", 12, {}, False),
    ],
)
def test_a_file_that_mostly_asks_other_questions_gets_a_grave_warning(asked, count, more, is_grave):
    records = [{"id": n, "predicted_sql": "A"} | more for n in range(len(NAMES))]
    for record, name in zip(records[:count], NAMES, strict=False):
        record["question"] = asked.format(name)
    warnings = read_submission(records, DATASET).warnings
    assert warnings and [OTHER_QUESTIONS in each for each in grave(warnings)] == [True] * is_grave


def test_a_leaderboard_shows_that_a_system_is_the_gold_file(cli, garden):
    (folder := garden.folder / "systems").mkdir()
    (folder / "dev_gold.sql").write_text("".join(f"{gold}\tgarden\n" for gold in GOLDS))
    (folder / "honest.json").write_text(json.dumps(ANSWERS))
    ran = cli("leaderboard", folder, "--dataset", garden.write(DATASET), "--databases", garden.databases, "--json")
    (warning,) = (each for each in ran.json["warnings"] if COPIED_GOLDS in each)
    assert "dev_gold" in warning


def test_the_warning_comes_before_a_model_is_paid_as_well_as_after(cli, garden):
    files = garden.write(GOLDS[:6], "mine.json"), "--dataset", garden.write(DATASET[:6])
    with ModelServer(passing) as server:
        assert cli("score", *files, "--databases", garden.databases, *model_flags(server)).err.count("own gold") == 2
