"""What the store knows of a run without reading its results."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from rose.formats.writing import case_of
from rose.store.store import Store
from rose_api.service.datasets import Datasets
from rose_api.service.runs import Runs
from support.scenes import record

RELEASED = Path(__file__).parents[1] / "promises" / "store-0001-full.sql"
GOLD = "SELECT name, bed FROM plant"


def test_a_copy_of_old_predictions_is_never_a_systems_newest_run(api, unique):
    api.publish(unique, [record(None, GOLD, f"Which plants? ({unique})", 1)])
    old, new = (api.run(dataset=unique, name="alpha", predictions=[sql])["id"] for sql in ("SELECT 1", GOLD))
    rival = api.run(api.new_client("submitter"), dataset=unique, name="alpha", predictions=[GOLD])
    with api.store() as store:
        runs = Runs(store)
        source = runs.get(old)
        cases = [case_of(result["case"]) for result in api.results(old)]
        about = {"key_id": "first", "name": "alpha", "warnings": [], "copy_of": old}
        runs.create(unique, cases, source.plan, dataset=Datasets(store).find(unique), **about)
        assert api.finished(unique)["copy_of"] == old
        assert runs.by_system(unique) == {"alpha": new, f"alpha (key {rival['key_id'][:6]})": rival["id"]}
        assert [runs.scores(runs.get(each)) for each in (old, new)] == [[(0, 0, 0)], [(1, 1, 1)]]


def test_the_runs_of_a_released_store_get_their_kinds_scores_and_sources(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.sqlite")) as old:
        old.executescript(RELEASED.read_text())
        board, systems = old.execute("SELECT id, runs FROM boards").fetchone()
        careful, careless = (json.loads(systems)[name] for name in ("careful", "careless"))
        later = board, json.dumps({"careful": careless})
        old.execute("INSERT INTO boards VALUES ('later', 'plants', 0, ?, ?, NULL, '2026-12-26 00:00:00.0')", later)
        old.commit()
    with Store(f"sqlite:///{tmp_path}/old.sqlite") as store:
        runs = Runs(store)
        every = runs.page(0, 100)[0]
        assert {run.id: run.copy_of for run in every if run.copy_of} == {careless: careful}
        assert runs.by_system("plants") == {"careful": careful}
        kinds = {run.name: run.kind for run in every if run.kind != "score"}
        assert kinds == {"Audit of plants@1": "audit", "labels": "validation"}
        for run in (run for run in every if run.kind == "score"):
            results = [entry.result for entry in runs.entries(run)[0]]
            assert runs.scores(run) == [(result.score, result.judge_score, result.ex) for result in results]
            assert runs.entries(run, mistake="other")[1] == sum(result.mistake == "other" for result in results)
            assert bool(runs.trouble(run)) == (run.name == "unscored")
