"""`rose serve` with nothing else."""

import json
import re
from collections import Counter

import pytest

from support.deployment import Deployment
from support.faults import HeldModel, garden_cases, query, submit
from support.scenes import model_flags
from support.servers import wait_until


def test_a_run_outlives_a_kill_a_shutdown_and_the_end_of_grace(garden, tmp_path):
    def stop(*, patiently):
        stops = service.logs().count("worker stopping")
        service.server.terminate()
        wait_until(lambda: service.logs().count("worker stopping") > stops)
        if patiently:
            model.go_on()
        assert service.server.wait(60) == 0

    def attempts():
        return query(service.store_url, "SELECT sum(attempts) FROM run_cases WHERE status = 'waiting'")

    def replies():
        return query(service.store_url, "SELECT count(*) FROM replies")

    settings = {"ROSE_ADMIN_KEY": "", "ROSE_DATABASES": str(garden.databases), "ROSE_CONCURRENCY": "3"}
    with HeldModel() as model, Deployment(tmp_path, *model_flags(model), **settings) as service:
        (key,) = re.findall(r"rose_[\w-]{43}", service.logs())
        service.admin.headers["Authorization"] = f"Bearer {key}"
        assert f"listening on http://127.0.0.1:{service.port}" in service.logs()
        assert service.client().get("/readyz").status_code == 200

        model.reset(hold_after=0)
        run_id = submit(service.admin, garden_cases(60, "durable"))
        model.wait_for_held(3)
        stop(patiently=True)
        assert (len(model.calls), replies(), attempts()) == (3, 3, 0)

        model.reset(hold_after=0)
        service.environment["ROSE_GRACE"] = "0.2"
        service.start_server()
        model.wait_for_held(3)
        stop(patiently=False)
        assert (len(model.calls), replies(), attempts()) == (3, 3, 0)

        model.reset(hold_after=20)
        service.start_server()
        model.wait_for_held(3)
        wait_until(lambda: replies() == 3 + len(model.calls) - 3)
        service.server.kill()
        service.server.wait()
        model.go_on()
        service.start_server()
        run = service.finished(run_id)

        assert (run["state"], run["finished_cases"], run["summary"]["scored"]) == ("done", 60, 60)
        assert len(model.paid()) == 60 - 3
        assert model.paid() - Counter(set(model.paid())) == Counter(model.held)
        assert re.findall(r"rose_[\w-]{43}", service.logs()) == [key]
        lines = [line for line in service.logs().splitlines() if not line.startswith(("ROSE is", "The admin key"))]
        assert {json.loads(line)["level"] for line in lines} == {"info"}


@pytest.mark.parametrize(
    ("command", "variable", "value", "named"),
    [
        ("serve", "ROSE_LEASE", "0", "--lease"),
        ("serve", "ROSE_PORT", "many", "--port"),
        ("serve", "ROSE_REDIS_URL", "localhost", "ROSE_REDIS_URL"),
        ("worker", "ROSE_REDIS_URL", "redis://127.0.0.1:1/0", "ROSE_STORE_URL"),
        ("worker", "ROSE_LEASE", "5", "needs Redis"),
    ],
)
def test_a_bad_setting_is_refused_by_name(cli, monkeypatch, command, variable, value, named):
    monkeypatch.setenv(variable, value)
    run = cli(command)
    assert run.code == 2
    assert named in run.err
