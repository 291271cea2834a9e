import csv
import json
from statistics import fmean

import pytest

from support.model_server import Fault, ModelServer
from support.scenes import failing, model_flags, passing, record

QUESTIONS = [record(None, f"SELECT {n}", f"What is number {n}?", n, difficulty="simple") for n in range(12)]
SYSTEMS = {"best": 12, "close": 11, "twin": 11, "poor": 2}


@pytest.fixture
def board(cli, garden):
    (garden.folder / "systems").mkdir()
    for name, right in SYSTEMS.items():
        garden.write(
            [record(f"SELECT {n + 100 * (n >= right)}", question_id=n) for n in range(12)], f"systems/{name}.json"
        )

    def run(*flags, questions=QUESTIONS):
        dataset = garden.write(questions, "dev.json")
        return cli(
            "leaderboard", garden.folder / "systems", "--dataset", dataset, "--databases", garden.databases, *flags
        )

    return run


def by_comparison(call):
    return passing(call) if "the same rows" in call.content else failing(call)


def test_ranks_ties_and_neighbours(board, garden, cli):
    run = board("--json")
    rows = [(e["name"], e["rank"], e["rose"], e["tied_with_next"]) for e in run.json["entries"]]
    assert rows == [
        ("best", 1, 100, True),
        ("close", 2, 91.67, True),
        ("twin", 2, 91.67, False),
        ("poor", 4, 16.67, False),
    ]
    alone = cli(
        "score",
        garden.folder / "systems/poor.json",
        "--dataset",
        garden.folder / "dev.json",
        "--databases",
        garden.databases,
        "--json",
    )
    assert run.json["signature"] == alone.json["signature"]


def test_a_missing_prediction_counts_and_another_edition_is_warned_of(board, garden):
    garden.write([record("SELECT 0", "SELECT 'old'", question_id=0)], "systems/=few.json")
    run = board("--json", "--csv", garden.folder / "board.csv")
    assert (run.json["entries"][-1]["scored"], run.json["entries"][-1]["rose"]) == (12, 8.33)
    assert "=few.json: the gold differs" in run.err
    assert ",'=few," in (garden.folder / "board.csv").read_text()


def test_an_entry_with_an_unscored_case_is_not_ranked(board):
    with ModelServer(lambda call: Fault(400) if "SELECT 102" in call.content else by_comparison(call)) as server:
        run = board("--json", *model_flags(server))
    assert (run.code, [entry["rank"] for entry in run.json["entries"]]) == (3, [1, 2, 2, None])
    assert len(server.calls) == 12 + 10


def test_a_rescore_shows_its_cost_and_who_moved(board, garden):
    corrected = [*QUESTIONS[:11], QUESTIONS[11] | {"gold_sql": "SELECT 111"}]
    with ModelServer(by_comparison) as server:
        old = board("--json", *model_flags(server))
        new = board("--json", *model_flags(server), "--baseline", old.json["id"], questions=corrected)
        (garden.folder / "old.json").write_text(old.out)
        text = board(*model_flags(server), "--baseline", garden.folder / "old.json", questions=corrected).out
    assert ("2 to 3 calls" in new.err, new.json["usage"]["calls"]) == (True, 2)
    moved = {
        move["name"]: (move["rank_before"], move["rank"], move["gained"], move["lost"]) for move in new.json["moves"]
    }
    assert (moved["best"], moved["close"]) == ((1, 3, [], [11]), (2, 1, [11], []))
    assert "1 → 3" in text
    assert board("--baseline", "absent").code == 2


def test_the_gap_is_traced_to_tagged_questions(board):
    def lenient(call):
        return passing(call) | {"gold_wrong": "number 11?" in call.content}

    with ModelServer(lenient) as server:
        gap = board("--json", *model_flags(server)).json["gap"]
    assert gap["GoldX"] == {"questions": 1, "disagreement_rate": 75, "share": 25, "points": 6.25}
    assert gap["neither"]["points"] == 18.75


def test_imported_verdicts_reproduce_each_recorded_mean(real_data, cli):
    folder = real_data / "minidev"
    flags = "--dataset", folder / "questions.json", "--verdicts", folder / "verdicts", "--json"
    entries = cli("leaderboard", folder / "submissions", *flags).json["entries"]
    assert len(entries) == 19
    for entry in entries:
        scores = [row["score"] for row in json.loads((folder / f"verdicts/{entry['name']}.json").read_text())]
        assert (entry["scored"], entry["rose"]) == (len(scores), round(100 * fmean(scores), 2))
        assert (entry["rank"] is None) == (len(scores) < 190)


def test_correcting_22_golds_touches_only_those_questions(real_data, cli, tmp_path):
    questions = json.loads((real_data / "minidev/questions.json").read_text())
    labelled = json.loads((real_data / "labelled/gold-errors-dev.json").read_text())
    fixes = {row["question_id"]: row["corrected_sql"] for row in labelled if row["gold_wrong"]}
    (tmp_path / "fixed.json").write_text(
        json.dumps([q | {"SQL": fixes.get(q["question_id"], q["SQL"])} for q in questions])
    )
    (tmp_path / "systems").mkdir()
    for name in ("csc", "dail", "ta"):
        (tmp_path / f"systems/{name}.json").symlink_to(real_data / f"minidev/submissions/{name}.json")
    with ModelServer(passing) as server:
        flags = tmp_path / "systems", "--databases", real_data / "databases", *model_flags(server), "--json"
        old = cli("leaderboard", *flags, "--dataset", real_data / "minidev/questions.json").json
        server.calls.clear()
        cli("leaderboard", *flags, "--dataset", tmp_path / "fixed.json", "--baseline", old["id"])
    asked = {call.content.partition("\nQuestion: ")[2].partition("\n")[0] for call in server.calls}
    assert len(fixes) == 22
    assert asked == {q["question"].strip() for q in questions if q["question_id"] in fixes}


@pytest.mark.parametrize("name", ["a", "z"])
def test_the_mark_of_a_close_neighbour_does_not_depend_on_names(cli, garden, name):
    """Two systems share second place. The test separates the first from one of them, and not from the other."""
    (garden.folder / "systems").mkdir()
    questions = [{"db_id": "garden", "question": f"Number {n}?", "SQL": f"SELECT {n}"} for n in range(24)]
    for system, right in (("top", range(16)), ("within", range(10)), (name, range(14, 24))):
        garden.write([f"SELECT {n if n in right else 99}" for n in range(24)], f"systems/{system}.json")
    flags = "--dataset", garden.write(questions, "systems/dev.json"), "--databases", garden.databases, "--json"
    top, *others = cli("leaderboard", garden.folder / "systems", *flags).json["entries"]
    assert (top["name"], top["tied_with_next"], [entry["rank"] for entry in others]) == ("top", True, [2, 2])


def test_a_rescore_keeps_the_judge_and_the_time_limit(board):
    with ModelServer(by_comparison) as server:
        old = board("--json", *model_flags(server), "--timeout", 7).json
        again = board("--json", "--base-url", server.url, "--baseline", old["id"]).json
    assert (again["signature"], again["causes"], again["usage"]["calls"]) == (old["signature"], [], 0)
    causes = board("--json", "--baseline", old["id"], "--judge", "offline", "--timeout", 30).json["causes"]
    assert causes == ["Judge changed: compatible/scripted → offline.", "Timeout changed: 7 → 30."]


def test_a_rescore_says_what_changed_in_every_report(board, garden):
    old = board("--json").json["id"]
    systems = garden.folder / "systems"
    (systems / "twin.json").rename(systems / "heir.json")
    (systems / "poor.json").write_text((systems / "best.json").read_text())
    files = {flag: garden.folder / f"board.{flag}" for flag in ("markdown", "html", "csv")}
    outputs = [word for flag, path in files.items() for word in (f"--{flag}", path)]
    run = board("--baseline", old, *outputs, questions=[*QUESTIONS[:11], QUESTIONS[11] | {"gold_sql": "SELECT 111"}])
    for text in (run.out, files["markdown"].read_text(), files["html"].read_text().replace("&#39;", "'")):
        for cause in ("golds changed: 11.", "added: 'heir'", "removed: 'twin'", "Predictions changed: 'poor'"):
            assert cause in text
    assert "The gold has 111 and the prediction 11" in run.out
    best = next(row for row in csv.DictReader(files["csv"].read_text().splitlines()) if row["system"] == "best")
    assert [best[name] for name in ("rank", "rank_before", "scored", "low")] == ["3", "1", "12", "64.61"]
    assert old in board("--baseline", "absent").err
