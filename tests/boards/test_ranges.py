import csv
import json
import random
from dataclasses import asdict, replace
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from rose.boards.board import Board, BoardQuestion, Marks, board_of_marks, build_board, marks
from rose.boards.ranking import Ranking
from rose.boards.significance import noise_by_totals, paired, sign_test
from rose.cases import Case
from rose.digests import digest
from rose.runs.result import Result
from rose.runs.summary import summarize
from support.model_server import ModelServer
from support.scenes import model_flags, passing

ABOUT = {"judge": "offline", "signature": "judge:offline", "now": None, "warnings": []}
# Each system passes five questions more than the one below it, which is too few to tell neighbours apart.
LADDER = {f"rung{step}": "1" * (40 - 5 * step) + "0" * (5 * step) for step in range(5)}


def board_of(scores):
    questions = [BoardQuestion(n, "digest") for n in range(len(next(iter(scores.values()))))]
    return board_of_marks({name: Marks(own, own) for name, own in scores.items()}, questions, **ABOUT)


def by_the_book(scores):
    """Holm's procedure as it is taught: reject in order of p, and stop at the first that fails."""
    tests = []
    for one, other in combinations(scores, 2):
        wins, losses = (list(zip(scores[one], scores[other], strict=True)).count(tuple(c)) for c in ("10", "01"))
        if wins + losses:
            tests.append((binomtest(wins, wins + losses).pvalue, *((one, other) if wins > losses else (other, one))))
    left, ranges = len(scores) * (len(scores) - 1) // 2, {name: [1, len(scores)] for name in scores}
    for p_value, winner, loser in sorted(tests):
        if p_value >= 0.05 / left:
            break
        left -= 1
        ranges[winner][1] -= 1
        ranges[loser][0] += 1
    return {name: tuple(ends) for name, ends in ranges.items()}


def drawn(chance, skills, questions):
    """Questions differ in how hard they are, so the systems' results go together as real ones do."""
    eases = [chance.uniform(-0.25, 0.25) for _ in range(questions)]
    return {f"s{n}": marks(chance.random() < skill + ease for ease in eases) for n, skill in enumerate(skills)}


def test_a_chain_of_close_neighbours_does_not_tie_its_ends():
    board = board_of(LADDER)
    assert [entry.tied_with_next for entry in board.entries] == [True, True, True, True, False]
    assert [entry.rank_range for entry in board.entries] == [(1, 2), (1, 3), (2, 4), (3, 5), (4, 5)]
    near, far = board.pair("rung1", "rung0"), board.pair("rung0", "rung2")
    assert (near.separated, near.test.difference, near.test.lost, near.pairs) == (False, -12.5, 5, 10)
    assert (far.separated, far.test.p_value, far.p_corrected) == (True, 0.002, round(7 * 2 / 2**10, 4))


@pytest.mark.parametrize("seed", range(8))
def test_the_ranges_are_those_of_holm_over_scipys_test(seed):
    chance = random.Random(seed)
    scores = drawn(chance, [chance.uniform(0.25, 0.75) for _ in range(9)], chance.choice([30, 200, 1500]))
    assert {entry.name: entry.rank_range for entry in board_of(scores).entries} == by_the_book(scores)


@pytest.mark.parametrize("counts", [(5100, 4900), (2600, 2400), (10_000, 0), (3, 40), (100_000, 98_700)])
def test_the_sign_test_is_exact_for_large_counts(counts):
    assert sign_test(*counts) == pytest.approx(binomtest(counts[0], sum(counts)).pvalue, rel=1e-7)


@pytest.mark.parametrize("skills", [[0.5] * 8, [0.7] * 4 + [0.3] * 4])
def test_the_ranges_hold_for_the_whole_board_95_times_in_100(skills):
    """Equal systems are the hard case: each could be at any of the ranks that they share."""
    chance, right, right_uncorrected = random.Random(0), 0, 0
    for _ in range(300):
        ranking = Ranking(drawn(chance, skills, 200))
        truths = [(1 + sum(s > own for s in skills), sum(s >= own for s in skills)) for own in skills]
        found = [ranking.rank_range(f"s{n}") for n in range(8)]
        right += all(a <= best and worst <= b for (a, b), (best, worst) in zip(found, truths, strict=True))
        equals = ((f"s{a}", f"s{b}") for a, b in combinations(range(8), 2) if skills[a] == skills[b])
        right_uncorrected += all(ranking.pair(*names).test.within_noise for names in equals)
    assert right >= 285 and right_uncorrected < 240


def test_the_totals_decide_only_what_every_pairing_would():
    for cases, ours, theirs in ((n, a, b) for n in (9, 26) for a, b in product(range(n + 1), repeat=2)):
        one, other = [1] * ours + [0] * (cases - ours), [1] * theirs + [0] * (cases - theirs)
        answers = {paired(one, other[-shift:] + other[:-shift]).within_noise for shift in range(cases)}
        assert noise_by_totals(cases, ours, theirs) == (answers.pop() if len(answers) == 1 else None)


@settings(derandomize=True, max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 1), st.sampled_from([0, 1, None]), st.sampled_from([None, "hard", "easy"]))))
def test_a_board_from_marks_has_the_figures_of_a_run(rows):
    about = [{"question_id": n, "db_id": "db", "difficulty": level} for n, (_, _, level) in enumerate(rows)]
    results = [Result(**a, score=row[0], ex=row[1], status="ok", reason="") for a, row in zip(about, rows, strict=True)]
    (entry,) = build_board({"one": results}, [Case(**a, question="?") for a in about], {}, **ABOUT).entries
    summary = summarize(results)
    assert (entry.rose, entry.ex, entry.interval) == (summary.rose, summary.ex, summary.interval)
    assert list(entry.by_difficulty.items()) == [(level, own.rose) for level, own in summary.by_difficulty.items()]


def test_an_incomplete_system_has_no_range_and_widens_none():
    *ranked, last = board_of(LADDER | {"half": "1-" * 20}).entries
    assert (last.name, last.rank_range, last.rose, last.scored) == ("half", None, None, 20)
    assert ranked == board_of(LADDER).entries


def test_a_board_stored_without_ranges_gets_them_and_keeps_its_id():
    board = board_of(LADDER)
    stored = {name: value for name, value in asdict(board).items() if name not in ("dataset", "validated")}
    for entry in stored["entries"]:
        del entry["rank_range"]
    assert Board.from_dict(stored) == board
    for entry in stored["entries"]:
        del entry["unsure"], entry["no_result"]
    released_id = digest(stored["signature"], stored["now"], stored["question_ids"], stored["entries"])[:12]
    assert replace(board, dataset="dev.json").id == released_id


@pytest.fixture
def ladder(cli, garden):
    (garden.folder / "systems").mkdir()
    for name, scores in LADDER.items():
        garden.write([f"SELECT {n}" if mark == "1" else "" for n, mark in enumerate(scores)], f"systems/{name}.json")
    questions = [{"db_id": "garden", "question": f"Number {n}?", "SQL": f"SELECT {n}"} for n in range(40)]
    given = garden.folder / "systems", "--dataset", garden.write(questions, "dev.json"), "--databases", garden.databases
    return lambda *flags: cli("leaderboard", *given, *flags)


def test_every_report_gives_the_ranges_the_dataset_and_the_judges_standing(ladder, garden):
    files = {flag: garden.folder / f"board.{flag}" for flag in ("markdown", "html", "csv")}
    outputs = [word for flag, path in files.items() for word in (f"--{flag}", path)]
    with ModelServer(passing) as server:
        run = ladder(*model_flags(server), "--pair", "rung4", "rung0", *outputs)
        printed = ladder(*model_flags(server), "--pair", "rung0", "rung1", "--json").json
    for text in (run.out, files["markdown"].read_text(), files["html"].read_text().partition("<main")[2]):
        for words in ("2 to 4", "dev.json", "scripted (not validated)", "rung4 is 50.00 points behind rung0. That is"):
            assert words in text
        assert "~" not in text
    row = list(csv.DictReader(files["csv"].read_text().splitlines()))[2]
    assert [row[name] for name in ("rank_best", "rank_worst", "dataset", "validated")] == ["2", "4", "dev.json", "0"]
    assert (printed["entries"][2]["rank_range"], printed["dataset"], printed["validated"]) == (
        [2, 4],
        "dev.json",
        False,
    )
    assert [(pair["separated"], pair["test"]["gained"]) for pair in printed["pairs"]] == [(False, 5)]


@pytest.mark.parametrize(("other", "words"), [("rung9", "It has 'rung0', 'rung1'"), ("rung0", "named twice")])
def test_a_mistaken_pair_is_refused_before_any_call(ladder, other, words):
    with ModelServer(passing) as server:
        run = ladder(*model_flags(server), "--pair", "rung0", other)
    assert (run.code, words in run.err, server.calls) == (2, True, [])


def test_real_systems_get_the_ranges_of_the_textbook(real_data, cli):
    folder = real_data / "minidev"
    flags = "--dataset", folder / "questions.json", "--verdicts", folder / "verdicts", "--json"
    entries = [e for e in json.loads(cli("leaderboard", folder / "submissions", *flags).out)["entries"] if e["rank"]]
    assert len(entries) == 5
    assert {e["name"]: tuple(e["rank_range"]) for e in entries} == by_the_book(
        {e["name"]: e["scores"] for e in entries}
    )
