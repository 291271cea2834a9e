"""At the command line, questions with no ids are followed from one version of a dataset to the next."""

import json

import pytest

QUERIES = [f"SELECT name FROM plant WHERE height > {n} OR id = 2" for n in (10, 40, 95)] + [
    "SELECT count(*) FROM plant"
]
FIRST = [
    {"db_id": "garden", "question": f"Question {word}?", "query": sql}
    for word, sql in zip("abcd", QUERIES, strict=True)
]
ANSWERS = [QUERIES[0], "SELECT 'none'", QUERIES[2], "SELECT 1"]


@pytest.fixture
def rank(cli, garden):
    (folder := garden.folder / "systems").mkdir()

    def run(dataset, answers, *flags):
        (folder / "ours.txt").write_text("\n".join(answers))
        path = garden.write(dataset, "dev.json")
        return cli("leaderboard", folder, "--dataset", path, "--databases", garden.databases, "--json", *flags)

    return run


def test_a_dropped_question_shifts_no_prediction(rank, garden):
    old = rank(FIRST, ANSWERS).json
    second = [FIRST[0], FIRST[2], FIRST[3] | {"query": "SELECT 1"}]
    assert rank(second, ANSWERS).code == 2
    ran = rank(second, ANSWERS, "--baseline", old["id"], "--made-for", garden.write(FIRST, "first.json"))
    assert "2 questions unchanged, 1 with only the gold changed, 1 dropped" in ran.err
    (move,) = ran.json["moves"]
    assert (move["rose_before"], move["rose"], move["gained"], move["lost"]) == (50, 100, [2], [])
    assert ran.json["causes"] == ["Questions or golds changed: 2.", "Questions removed: 1."]


def test_a_board_of_an_earlier_release_trusts_ids_only_while_they_stay(rank, garden):
    saved = rank(FIRST, ANSWERS).json
    del saved["question_prints"]
    baseline, corrected = garden.write(saved, "board.json"), FIRST[3] | {"query": "SELECT 1"}
    assert rank([*FIRST[:3], corrected], ANSWERS, "--baseline", baseline).json["moves"][0]["gained"] == [3]
    moved = rank([FIRST[2], corrected], ANSWERS[2:], "--baseline", baseline).json
    assert (moved["moves"][0]["gained"], moved["causes"][0]) == ([], "Questions added: 1.")


def test_two_runs_on_a_reordered_dataset_are_compared_by_question(cli, garden):
    reports = []
    for step in (1, -1):
        files = garden.write(ANSWERS[::step], "ours.json"), "--dataset", garden.write(FIRST[::step], "dev.json")
        report = cli("score", *files, "--databases", garden.databases, "--json").out
        reports.append(garden.write(json.loads(report), f"run{step}.json"))
    compared = cli("compare", reports[0], "--baseline", reports[1], "--json").json
    assert (compared["broken"], compared["fixed"], compared["rose"]) == ([], [], 50)


def test_unmoved_predictions_for_moved_questions_are_refused(rank):
    old = rank(FIRST, ANSWERS).json
    ran = rank([FIRST[0], *FIRST[2:], FIRST[0] | {"question": "Another?"}], ANSWERS, "--baseline", old["id"])
    assert (ran.code, "question_id 1, 2 moved" in ran.err, "--made-for" in ran.err) == (2, True, True)
