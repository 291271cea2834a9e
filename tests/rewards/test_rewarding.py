import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from rose import InputError
from rose.rewards import Rewarder, UnscoredError
from support.model_server import Fault, ModelServer
from support.scenes import model_flags, passing

GOLD = "SELECT name FROM plant WHERE bed = 'north'"
QUESTION = "Which plants are in the north bed?"
TASK = {"db_id": "garden", "question": QUESTION, "gold_sql": GOLD}
USED = {"plant": ["name", "bed"]}


def test_a_group_of_eight(real_data, rollout, cli, tmp_path):
    source = "FROM superhero s JOIN publisher p ON s.publisher_id = p.id"
    gold = f"SELECT count(*) {source} WHERE p.publisher_name = 'DC Comics'"
    with_cte = (
        "WITH dc AS (SELECT id FROM publisher WHERE publisher_name = 'DC Comics') "
        "SELECT count(*) FROM superhero WHERE publisher_id IN (SELECT id FROM dc)"
    )
    exact = {"superhero": ["publisher_id"], "publisher": ["id", "publisher_name"]}
    rollouts = [  # with the answer, format and schema rewards that each is due
        (rollout(gold, exact), 1, 0.1, 1),
        (rollout(with_cte, exact, fence="'''"), 1, 0.1, 1),
        (rollout(gold, exact | {"colour": ["id"]}), 1, 0.1, 0),
        (rollout(gold, exact)[2:], 1, 0, 1),  # never explores
        (rollout(gold.replace("DC", "Marvel"), exact), 0.2, 0.1, 0),
        (rollout("SELECT count(*) FROM heroes", exact, "Error: no such table: heroes"), 0, 0.1, 0),
        (rollout("SELECT count(* FROM", exact, 'Error: near "FROM": syntax error'), 0, 0, 0),
        (rollout(gold, exact)[:-1], 0, 0, 0),  # never answers
    ]
    prompt = [
        {"role": "system", "content": "Four phases."},
        {"role": "user", "content": "How many heroes has DC Comics?"},
    ]
    truth = {"target": [gold], "schema": {"tables": list(exact), "columns": exact}}
    row = {"instance_id": "dc", "prompt": prompt, "reward_model": {"data_source": "superhero", "ground_truth": truth}}
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    (tmp_path / "out").mkdir()
    written = [
        {"instance_id": "dc", "rollout_idx": index, "conversation": each[0], "final_messages": prompt + each[0]}
        for index, each in enumerate(rollouts)
    ]
    (tmp_path / "out/dc.json").write_text(json.dumps(written))

    databases = real_data / "databases"
    run = cli("rewards", tmp_path / "out", "--dataset", tmp_path / "rows.jsonl", "--databases", databases, "--json")
    (group,) = run.json["groups"]
    rewards = group["rewards"]
    assert [(each["answer"], each["format"], each["schema"]) for each in rewards] == [each[1:] for each in rollouts]
    # Answer plus format sums to 4.7, and its squares to 4.73. Three of eight proposals earn 1.
    deviation = ((4.73 - 4.7**2 / 8) / 7) ** 0.5
    advantages = [(each - 4.7 / 8) / deviation for each in (1.1, 1.1, 1.1, 1, 0.3, 0.1, 0, 0)]
    assert [each["advantage"] for each in rewards] == pytest.approx(advantages, abs=1e-4)
    up, down = 1.20761, -0.72457  # 5/8 and -3/8 over the root of 15/56
    assert [each["schema_advantage"] for each in rewards] == pytest.approx([up, up, down, up] + [down] * 4, abs=1e-4)

    del truth["schema"]  # the gold SQL implies the same
    with Rewarder(databases) as rewarder:
        assert [each.total for each in rewarder.group(row, written)] == [1.35, 1.35, 1.1, 1.25, 0.3, 0.1, 0, 0]


def test_trainers(garden, rollout):
    right, wrong = rollout(GOLD, USED), rollout("SELECT height FROM plant", USED)
    text = "\n".join(message["content"] for message in right)
    label = {"data_source": "garden", "ground_truth": {"target": GOLD}}
    sample = SimpleNamespace(prompt=QUESTION, response=text, label=label)
    with Rewarder(garden.databases) as rewarder:
        columns = {"prompts": [QUESTION] * 3, "reward_model": [label] * 3, "trainer_state": object()}
        assert rewarder.trl(completions=[wrong, text, ""], **columns) == [0.3, 1.35, 0]
        with ThreadPoolExecutor(4) as threads:
            scores = list(threads.map(lambda _: rewarder.verl("garden", text, GOLD, {"question": QUESTION}), range(4)))
        end = text.index("</schema>") + len("</schema>")
        assert scores == [{"score": 1.35, "answer": 1, "format": 0.1, "schema": 1, "proposal_end": end}] * 4
        assert asyncio.run(rewarder.slime(None, sample)) == 1.35
        assert asyncio.run(rewarder.slime(None, [sample, sample])) == [1.35, 1.35]
        with pytest.raises(InputError, match="question"):
            rewarder.verl("garden", text, GOLD)
        with pytest.raises(UnscoredError, match="gold-error"):
            rewarder.group(TASK | {"gold_sql": "SELECT absent FROM plant"}, [right])
    with pytest.raises(InputError, match="closed"):
        rewarder.group(TASK, [right])


def test_a_wrong_gold_costs_nothing_and_verdicts_are_shared(garden, rollout):
    task = TASK | {"gold_sql": GOLD.replace("north", "south")}
    with (
        ModelServer(passing) as server,
        Rewarder(garden.databases, judge="compatible/scripted", base_url=server.url) as rewarder,
    ):
        rewards = rewarder.group(task, [rollout(GOLD, USED), rollout(GOLD.lower(), USED)] * 4)
    assert {(each.answer, each.ex, each.advantage) for each in rewards} == {(1, 0, 0)}
    assert [call.stage for call in server.calls] == ["prover", "refuter"]


def test_a_failing_judge_raises_until_it_is_back(garden, rollout):
    rollouts = [rollout("SELECT name FROM plant", USED)]
    with (
        ModelServer(lambda call: Fault(401)) as server,
        Rewarder(garden.databases, judge="compatible/scripted", base_url=server.url) as rewarder,
    ):
        with pytest.raises(UnscoredError, match="judge-error"):
            rewarder.group(TASK, rollouts)
        server.script = passing
        assert rewarder.group(TASK, rollouts)[0].answer == 1


def test_the_command_refuses_and_fails_loudly(garden, rollout, cli):
    messages = rollout("SELECT name FROM plant", USED)
    run = cli("rewards", *garden.arguments([TASK]))
    assert run.code == 2
    assert "record 1: there is no rollout" in run.err
    with ModelServer(lambda call: Fault(401)) as server:
        flags = [*model_flags(server), "--json"]
        run = cli("rewards", *garden.arguments([TASK | {"messages": messages}]), *flags)
    assert (run.code, run.out) == (3, "")
