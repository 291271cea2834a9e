"""The benchmarks' published episodes."""

import pytest

from rose.conversations.scoring import read_conversations
from support.engines import postgres_roles
from support.model_server import ModelServer
from support.scenes import model_flags, passing

# Each run's submissions on `alien`, and its official rewards, worked out from its verdicts by the published table.
RUNS = {
    "bird-interact/runs/c_interact_samples.json": (22, [1, 0.7, 1, 1, 0.8, 0, 0, 0, 0, 0]),
    "bird-interact/runs/a_interact_samples.json": (5, [0.7, 1, 0.7, 1, 1, 0, 0, 0, 0, 0]),
    "livesqlbench/single_turn_samples.json": (3, [0, 1, 0]),
}


@pytest.fixture(scope="module")
def alien(postgres, real_data):
    return postgres_roles(postgres, (real_data / "formats/bird-interact/alien/alien_full.sql").read_text())


@pytest.mark.parametrize("name", RUNS)
def test_real_submissions_run_on_postgresql(name, alien, real_data, cli, monkeypatch):
    (reader, owner), (count, rewards) = alien, RUNS[name]
    monkeypatch.setenv("ROSE_COPY_URL", owner)
    folder = real_data / "formats/bird-interact"
    files = ["--dataset", folder / "alien_tasks_public_fields.jsonl", "--knowledge", folder, "--databases", reader]
    with ModelServer(passing) as server:
        run = cli("episodes", real_data / "formats" / name, *files, *model_flags(server), "--json")
    assert run.out, run.err
    results = [result for result in run.json["results"] if result["db_id"] == "alien"]
    assert len(results) == count
    assert {r["status"] for r in run.json["results"] if r["db_id"] != "alien"} <= {"database-missing"}
    assert [
        (r["question_id"], r["reason"]) for r in results if (r["status"], r["stage"]) != ("no-gold", "prover")
    ] == []
    assert {call.stage for call in server.calls} == {"prover"}
    assert [episode["official"]["reward"] for episode in run.json["episodes"]] == rewards


def test_a_reward_credited_twice_is_reported(real_data):
    read = read_conversations(real_data / "formats/bird-interact/runs/c_interact_samples.json")
    assert [text for text in read.warnings if "records a reward" in text] == [
        "alien_8: the run records a reward of 1.4; its verdicts earn 0.7."
    ]
    assert not any("clarification turns" in case.question or "bird-coins" in case.question for case in read.cases)


def test_spider_multi_turn_files_pair_up(real_data):
    folder = real_data / "formats/spider"
    read = read_conversations(folder / "multi_turn_predict.txt", gold=folder / "multi_turn_gold.txt")
    assert (len(read.episodes), len(read.cases)) == (132, 322)
