"""One server and two workers on PostgreSQL and Redis. The tests share them, and each leaves them fit for the next."""

import json
import os
from collections import Counter
from pathlib import Path

import httpx2
import pytest
from redis import Redis

from support.deployment import Deployment
from support.faults import HeldModel, garden_cases, query, results_of, steady, submit
from support.model_server import Answer, Fault
from support.scenes import PLANTS, Scene, model_flags
from support.servers import PostgresServer, RedisServer, free_port, wait_until

CONCURRENCY = 4


class Cluster(Deployment):
    def __init__(self, folder, postgres, redis, model):
        self.postgres, self.redis, self.model = postgres, redis, model
        self.databases = Scene(folder, PLANTS).databases
        flags = "--databases", self.databases, "--lease", 3, "--concurrency", CONCURRENCY, "--price", "1,1"
        super().__init__(folder, *flags, *model_flags(model), store_url=postgres.new_database(), redis_url=redis.url)

    def dismiss(self):
        self.staff(0)  # one that is still starting has no handler for the signal yet
        workers = self.living()
        for worker in workers:
            worker.terminate()
        assert [worker.wait(60) for worker in workers] == [0] * len(workers), self.logs()

    def ask(self, sql):
        return query(self.store_url, sql)

    def readiness(self):
        return self.client().get("/readyz").status_code


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with (
        PostgresServer() as postgres,
        RedisServer() as redis,
        HeldModel() as model,
        Cluster(tmp_path_factory.mktemp("cluster"), postgres, redis, model) as cluster,
    ):
        yield cluster


@pytest.fixture
def cluster(shared):
    shared.model.reset()
    shared.staff(2)
    return shared


@pytest.fixture(scope="module")
def calm(shared, real_data):
    """A real submission, with its results and its calls when nothing goes wrong."""
    cases = json.loads((real_data / "minidev/submissions/gpt-4o.json").read_text())
    for db_id in {case["db_id"] for case in cases}:
        with (real_data / "databases" / db_id / f"{db_id}.sqlite").open("rb") as file:
            shared.admin.post("/v1/databases", files={"file": file}).raise_for_status()
    shared.model.reset()
    shared.staff(2)
    run = shared.finished(submit(shared.admin, cases))
    assert run["summary"]["scored"] == len(cases)
    assert 0 < run["summary"]["rose"] < 100
    return cases, run, verdicts(shared, run["id"]), set(shared.model.paid())


def verdicts(cluster, run_id):
    names = "position", "question_id", "status", "score", "ex"
    return [[result[name] for name in names] for result in results_of(cluster, run_id)]


def kill_a_worker(cluster):
    cluster.living()[0].kill()


def stop_a_worker(cluster):
    worker = cluster.living()[0]
    worker.terminate()
    wait_until(lambda: "worker stopping" in cluster.log_of(worker))
    cluster.model.go_on()
    assert worker.wait(60) == 0


def kill_the_server(cluster):
    cluster.server.kill()
    cluster.server.wait()
    cluster.model.go_on()
    cluster.start_server()


def empty_redis(cluster):
    with Redis.from_url(cluster.redis.url) as redis:
        redis.flushall()
        wait_until(lambda: redis.exists("rose:stream") and redis.xlen("rose:stream"))  # the chunks are offered again


def restart_redis(cluster):
    cluster.redis.stop()
    assert cluster.readiness() == 503
    cluster.redis.start()
    wait_until(lambda: cluster.readiness() == 200)


def restart_postgres(cluster):
    def complaints():
        return cluster.logs().count("cannot offer work")

    cluster.postgres.stop()
    assert cluster.readiness() == 503
    before = complaints()
    cluster.model.go_on()  # the paid replies arrive while the store is away
    wait_until(lambda: complaints() >= before + 4)
    cluster.postgres.start()
    wait_until(lambda: cluster.readiness() == 200)


@pytest.mark.parametrize(
    ("fault", "workers_lost", "most_paid_again"),
    [
        (kill_the_server, 0, 0),
        (empty_redis, 0, 2 * CONCURRENCY),
        (restart_redis, 0, 2 * CONCURRENCY),
        (restart_postgres, 0, 0),
        (stop_a_worker, 1, 0),
        (kill_a_worker, 1, CONCURRENCY),
    ],
)
def test_a_fault_in_mid_run_changes_no_result(calm, cluster, fault, workers_lost, most_paid_again):
    cases, calm_run, calm_verdicts, requests = calm
    model = cluster.model
    cluster.ask("TRUNCATE replies, results")
    model.reset(hold_after=len(requests) // 3)
    run_id = submit(cluster.admin, cases)
    model.wait_for_held(2 * CONCURRENCY)  # so both workers are in it
    wait_until(lambda: cluster.ask("SELECT count(*) FROM replies") >= len(model.paid()) - len(model.held))
    fault(cluster)
    model.go_on()
    run = cluster.finished(run_id)

    again = model.paid() - Counter(requests)
    print(f"{fault.__name__}: {again.total()} of {len(requests)} calls paid again")
    assert verdicts(cluster, run_id) == calm_verdicts
    assert (run["summary"], run["signature"]) == (calm_run["summary"], calm_run["signature"])
    assert run["finished_cases"] == len(cases)
    assert again <= Counter(model.held)
    assert again.total() <= most_paid_again
    assert len(cluster.living()) == 2 - workers_lost
    if not most_paid_again:
        assert cluster.ask(f"SELECT max(attempts) FROM run_cases WHERE run_id = '{run_id}'") == 1
        assert run["usage"]["calls"] == len(model.calls)


def test_workers_share_a_spending_cap(cluster):
    cap, cases = 0.1, garden_cases(120, "capped")
    cluster.model.reset(lambda call: Answer(steady(call), tokens=(500, 0, 1500)), hold_after=0)
    client = cluster.new_client("submitter", cap_usd=cap)
    run_id = submit(client, cases)
    wait_until(lambda: cluster.ask(f"SELECT count(*) FROM run_cases WHERE run_id = '{run_id}' AND attempts > 0") > 40)
    cluster.model.go_on()
    cluster.finished(run_id)

    spent = 0.002 * len(cluster.model.calls)
    assert 0 < spent <= cap
    assert client.get("/v1/me").json()["spent_usd"] == pytest.approx(spent)
    statuses = Counter(result["status"] for result in results_of(cluster, run_id))
    assert statuses["budget-spent"] == len(cases) - len(cluster.model.calls)


def test_a_small_run_passes_a_huge_one_and_cancelling_stops_the_calls(cluster):
    model = cluster.model
    model.reset(hold_after=0)
    huge = submit(cluster.admin, garden_cases(3000, "huge"))
    model.wait_for_held(2 * CONCURRENCY)
    small = submit(cluster.admin, garden_cases(3, "small"))
    model.go_on()
    assert cluster.finished(small)["summary"]["scored"] == 3
    model.reset(hold_after=0)
    assert cluster.admin.get(f"/v1/runs/{huge}").json()["finished_cases"] < 1500

    model.wait_for_held(2 * CONCURRENCY)
    cluster.admin.post(f"/v1/runs/{huge}/cancel").raise_for_status()
    wait_until(lambda: all("run abandoned" in cluster.log_of(worker) for worker in cluster.living()))
    model.go_on()
    cluster.finished(submit(cluster.admin, garden_cases(3, "later")))
    assert sum("huge" in call.content for call in model.calls) <= 3 * CONCURRENCY


def test_a_bad_provider_key_stops_the_run_and_retry_works_afterwards(cluster):
    cluster.model.reset(lambda call: Fault(401))
    run_id = submit(cluster.admin, garden_cases(100, "refused"))
    assert cluster.finished(run_id)["summary"]["unscored"] == 100
    assert len(cluster.model.calls) <= 2 * CONCURRENCY

    cluster.model.reset()
    cluster.admin.post(f"/v1/runs/{run_id}/retry").raise_for_status()
    assert cluster.finished(run_id)["summary"]["scored"] == 100


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="reads /proc")
def test_an_idle_worker_sleeps(cluster):
    def cpu_seconds():
        fields = Path(f"/proc/{cluster.living()[0].pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    before, start = cpu_seconds(), os.times().elapsed
    wait_until(lambda: os.times().elapsed > start + 2)
    share = (cpu_seconds() - before) / (os.times().elapsed - start)
    print(f"idle: {share:.1%} of a core")
    assert share < 0.25  # processor time, which a loaded machine does not raise


def test_a_case_that_kills_workers_is_given_up_alone(cluster):
    def deadly(call):
        if "poisoned 3?" in call.content:
            cluster.living()[0].kill()
        return Answer(steady(call), delay=0.2)

    def ended():
        if not cluster.living():
            cluster.start_worker()
        return cluster.admin.get(f"/v1/runs/{run_id}").json()["summary"]

    cluster.dismiss()
    cluster.model.reset(deadly)
    run_id = submit(cluster.admin, garden_cases(12, "poisoned"))
    wait_until(ended, 240)
    unscored = {each["position"]: each["status"] for each in results_of(cluster, run_id) if each["score"] is None}
    assert unscored == {3: "worker-error"}
    assert sum("poisoned 3?" in call.content for call in cluster.model.calls) == 4


def test_workers_share_a_rate_limit_and_stop_cleanly_without_redis(shared):
    def calls_by_worker():
        pages = [httpx2.get(f"http://127.0.0.1:{port}/metrics").text for port in ports]
        return [float(page.partition("\nrose_model_calls_total ")[2].split()[0]) for page in pages]

    cluster, model, ports = shared, shared.model, [free_port(), free_port()]
    cluster.dismiss()
    for port in ports:
        cluster.start_worker("--calls-per-minute", 6, "--metrics-port", port)
    cluster.staff(2)
    model.reset(hold_after=0)
    capped = cluster.new_client("submitter", cap_usd=1000)  # so that each call that is due shows as a reservation
    run_id = submit(capped, garden_cases(200, "slowly"))
    model.wait_for_held(6)  # more than one worker's concurrency
    wait_until(lambda: cluster.ask("SELECT count(*) FROM reservations") >= 2 * CONCURRENCY)  # the others are due

    assert calls_by_worker() == [0, 0]
    assert len(model.held) == 6

    workers = cluster.living()
    cluster.redis.stop()
    try:
        for worker in workers:
            worker.terminate()
        wait_until(lambda: all("worker stopping" in cluster.log_of(worker) for worker in workers))
        model.go_on()
        assert [worker.wait(60) for worker in workers] == [0, 0], cluster.logs()
        cluster.start_worker()  # a worker may also start before Redis does
        cluster.staff(1)
    finally:
        cluster.redis.start()
    assert cluster.finished(run_id)["summary"]["scored"] == 200
    assert len(model.calls) == 200
    assert cluster.ask(f"SELECT max(attempts) FROM run_cases WHERE run_id = '{run_id}'") == 1
