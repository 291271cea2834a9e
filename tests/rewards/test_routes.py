import json

import pytest

from support.deployment import Deployment
from support.model_server import Fault, ModelServer
from support.scenes import PLANTS, Scene

GOLD = "SELECT name FROM plant WHERE bed = 'north'"
TASK = {"db_id": "garden", "question": "Which plants are in the north bed?", "gold_sql": GOLD}
LABEL = {"data_source": "garden", "ground_truth": {"target": GOLD}}
USED = {"plant": ["name", "bed"]}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("rewards"), PLANTS)
    with Deployment(scene.folder, "--databases", scene.databases) as deployment:
        yield deployment.admin


def sample(messages, label=LABEL):
    return {"prompt": TASK["question"], "response": "\n".join(each["content"] for each in messages), "label": label}


def test_a_group(client, rollout):
    body = TASK | {"rollouts": [rollout(GOLD, USED), rollout("SELECT height FROM plant", USED)]}
    right, wrong = client.post("/v1/rewards", json=body).json()["rewards"]
    assert (right["total"], wrong["total"], right["proposal"]["message"]) == (1.35, 0.3, 2)
    assert right["advantage"] == pytest.approx(0.5**0.5, abs=1e-4)
    rewards = client.post("/v1/rewards?schema_rule=totalmatch&schema_weight=1", json=body).json()["rewards"]
    assert [each["total"] for each in rewards] == [2.1, 1.3]


@pytest.mark.parametrize("label", [LABEL, json.dumps(LABEL)])
def test_slime_gets_a_bare_number(client, rollout, label):
    assert client.post("/v1/rewards/slime", json=sample(rollout(GOLD, USED), label)).text == "1.35"


@pytest.mark.parametrize(
    "change", [{"rollouts": []}, {"rollouts": [3]}, {"db_id": "absent"}, {"gold_schema": {"a": 1}}, {"gold_sql": None}]
)
def test_refusals(client, rollout, change):
    assert client.post("/v1/rewards", json=TASK | {"rollouts": [rollout(GOLD, USED)]} | change).status_code == 422


def test_a_failing_judge_is_no_zero(client, rollout):
    with ModelServer(lambda call: Fault(401)) as server:
        judge = {"model": "compatible/scripted", "base_url": server.url}
        name = client.post("/v1/judges", json=judge).json()["name"]
        body = sample(rollout("SELECT name FROM plant", USED))
        assert client.post("/v1/rewards/slime", params={"judge": name}, json=body).status_code == 503
