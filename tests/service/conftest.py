"""One long-lived service of each kind. Tests share them, so each uses names and questions of its own."""

import json
import uuid

import pytest

from rose.store.store import Store
from support.deployment import Deployment
from support.model_server import ModelServer
from support.scenes import PLANTS, Scene, passing, record
from support.servers import RedisServer

FLAGS = ("--max-request", 64, "--max-unpacked", 5)


class Api:
    """A deployment with a key of each role, the database garden, and a scripted judge that has a price."""

    def __init__(self, deployment, scene, model):
        self.deployment, self.scene, self.model = deployment, scene, model
        self.url, self.admin, self.new_client = deployment.url, deployment.admin, deployment.new_client
        self.submitter, self.curator = self.new_client("submitter"), self.new_client("curator")
        self.judge = self.add_judge("scripted")

    @staticmethod
    def ok(response):
        assert response.is_success, response.text
        return response.json()

    @staticmethod
    def refused(response, status=422):
        """The fields that the problem document names."""
        assert response.status_code == status, response.text
        assert response.headers["content-type"] == "application/problem+json"
        problem = response.json()
        assert problem["status"] == status and problem["title"] and problem["detail"]
        return {error["field"] for error in problem["errors"]}

    @staticmethod
    def secret(client):
        return client.headers["authorization"].removeprefix("Bearer ")

    @staticmethod
    def file(content, name="file.json"):
        return {"file": (name, content if isinstance(content, str | bytes) else json.dumps(content))}

    def add_judge(self, name):
        body = {"model": f"compatible/{name}", "base_url": self.model.url, "price": [1, 1]}
        return self.ok(self.admin.post("/v1/judges", json=body))["name"]

    def publish(self, name, records, **form):
        return self.ok(self.curator.post("/v1/datasets", data={"name": name, **form}, files=self.file(records)))

    def start(self, client=None, **body):
        response = (client or self.submitter).post("/v1/runs", json=body)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def finished(self, run_id):
        return self.deployment.finished(run_id, 60)

    def run(self, client=None, **body):
        return self.finished(self.start(client, **body))

    def results(self, run_id, **filters):
        return self.ok(self.admin.get(f"/v1/runs/{run_id}/results", params=filters))["items"]

    def store(self):
        return Store(self.deployment.store_url)

    def restore_official_judge(self):
        while self.admin.post("/v1/promotions/rollback", json={}).is_success:
            pass


def _serve(factory, **urls):
    scene = Scene(factory.mktemp("service"), PLANTS)
    deployment = Deployment(scene.folder, "--databases", scene.databases, *FLAGS, **urls)
    with ModelServer(passing) as model, deployment:
        yield Api(deployment, scene, model)


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    yield from _serve(tmp_path_factory)


@pytest.fixture(scope="session")
def distributed(tmp_path_factory, postgres):
    with RedisServer() as redis:
        yield from _serve(tmp_path_factory, store_url=postgres.new_database(), redis_url=redis.url)


@pytest.fixture(params=["embedded", "distributed"])
def api(request):
    api = request.getfixturevalue(request.param)
    yield api
    api.model.script = passing


@pytest.fixture
def unique():
    return f"u{uuid.uuid4().hex[:12]}"


@pytest.fixture
def cases(unique):
    """Right, right but for the order of columns, broken, and on an absent database. No result of theirs is cached."""
    gold = "SELECT name, bed FROM plant"
    predictions = [gold, "SELECT bed, name FROM plant", "SELECT nothing FROM plant", gold]
    made = [record(sql, gold, f"Which plants grow where? ({unique}, {n})", n) for n, sql in enumerate(predictions)]
    made[3]["db_id"] = unique
    return made
