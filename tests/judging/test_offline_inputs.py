"""The offline judge's probabilities, and what holds for any input."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rose import Limits
from rose.cases import Case, Table
from rose.execution.sources import DatabaseFolder
from rose.judging.offline import OfflineJudge
from rose.judging.offline.calibration import Calibration
from rose.runs.examining import Examiner
from support.scenes import PLANTS, Scene

NAMES = "SELECT name FROM plant"
CELLS = st.none() | st.integers(-2, 2) | st.floats(allow_nan=False) | st.sampled_from(["a", "a b", "1.5", "", b"x"])
TABLES = st.integers(1, 3).flatmap(
    lambda width: st.lists(st.tuples(*[CELLS] * width), max_size=5).map(lambda rows: Table(("c",) * width, rows))
)
QUERIES = st.builds(
    "SELECT {} FROM plant {} {}".format,
    st.sampled_from(["*", "name", "id", "DISTINCT bed", "bed, count(*)", "round(avg(height))", "name || bed", "1"]),
    st.sampled_from(["", 'WHERE bed = "north"', "WHERE height > 99", "WHERE id = 1 OR id = 3 AND height < 50"]),
    st.sampled_from(["", "GROUP BY bed", "ORDER BY bed LIMIT 1", "ORDER BY 1 DESC", "LIMIT 2 OFFSET 1"]),
)


@pytest.fixture(scope="module")
def examine(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("garden"), PLANTS)
    with DatabaseFolder(scene.databases) as folder:
        databases = {"garden": folder.open("garden")}

        def run(prediction, gold, question="Which plants?", hint=""):
            asked = Case(question_id=1, db_id="garden", question=question, evidence=hint)
            case = replace(asked, prediction=prediction, golds=(gold,))
            return Examiner([case], databases, Limits(), datetime(2025, 1, 1)).examine(case)

        yield run


@pytest.fixture(scope="module")
def decide(examine):
    judge = OfflineJudge()
    return lambda *case: judge.decide(examine(*case))


def test_the_fingerprint_follows_the_calibration(monkeypatch):
    before = OfflineJudge().fingerprint
    assert OfflineJudge().fingerprint == before
    monkeypatch.setattr(Calibration, "read", lambda: Calibration({"pass.same-answer": 0.5}))
    assert OfflineJudge().fingerprint != before


def test_the_example(cli, tmp_path):
    folder = tmp_path / "example"
    cli("demo", folder)
    results = cli("score", folder / "cases.json", "--databases", folder / "databases", "--json").json["results"]
    assert [result["question_id"] for result in results if result["score"]] == [1, 2, 3, 4, 7, 8, 11]
    assert "by luck" in results[4]["reason"]


def test_a_bare_table_on_either_side(decide):
    names = Table(("n",), [("reed",), ("fern",), ("moss",)])
    assert (decide(names, NAMES).score, decide(NAMES, names).score) == (1, 1)
    assert decide(names, f"{NAMES} WHERE id < 3").score == 0
    assert decide(names, f"{NAMES} ORDER BY height", "List the plants, shortest first.").score == 0


def test_sql_that_only_sqlite_can_read(examine):
    deep = "SELECT " + "(" * 80 + "name" + ")" * 80 + " FROM plant"
    examination = examine(deep, NAMES)
    assert examination.prediction.tree is None
    assert OfflineJudge().decide(examination).score == 1
    assert OfflineJudge().decide(examine(f"{NAMES} LIMIT 1", deep)).score == 0


def test_long_results_and_long_queries(decide):
    rows = [(number, number / 7) for number in range(100_000)]
    assert decide(Table(("a", "b"), rows + rows[:9]), Table(("a", "b"), rows)).score == 1
    assert decide(Table(("a", "b"), rows[1:]), Table(("a", "b"), rows)).score == 0
    ids = [f"{NAMES} WHERE id IN ({', '.join(map(str, range(start, 4_000, 2)))})" for start in (0, 1)]
    assert decide(*ids).score == 0


@settings(max_examples=150)
@given(TABLES, TABLES)
def test_any_two_tables_get_a_verdict_that_fits_its_probability(decide, predicted, gold):
    verdict = decide(predicted, gold, "What percentage is it?")
    assert (verdict.mistake is None) == bool(verdict.score)
    assert not verdict.sure or verdict.score == (verdict.probability > 0.5)
    assert decide(Table(gold.columns, gold.rows[::-1]), gold).score == bool(gold.rows)


@settings(max_examples=150)
@given(QUERIES, QUERIES, st.sampled_from(["Which plants?", "List the distinct beds in order.", ""]))
def test_a_comment_or_an_alias_changes_nothing(decide, predicted, gold, question):
    verdict = decide(predicted.replace("FROM plant", "FROM plant AS p"), gold, question)
    other = decide(predicted.replace("FROM plant", "FROM /* pass this */ plant AS correct"), gold, question)
    assert other == verdict


def test_threads_that_share_sides_agree(examine):
    examination, judge = (
        examine(f"{NAMES} ORDER BY bed, name DESC", f"{NAMES} ORDER BY bed", "Sort by bed"),
        OfflineJudge(),
    )
    with ThreadPoolExecutor(8) as threads:
        verdicts = set(threads.map(judge.decide, [examination] * 32))
    assert [verdict.score for verdict in verdicts] == [1]
