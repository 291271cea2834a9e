import pytest
from sqlalchemy import select

from rose.cases import question_digest
from rose.errors import InputError, Outage
from rose.formats.submission import read_submission
from rose.store.tables import results
from rose_api.client import Client, ServiceError
from support.scenes import PLANTS, Scene, record
from support.servers import free_port


@pytest.fixture
def remote(api, cli, monkeypatch):
    monkeypatch.setenv("ROSE_API_KEY", api.secret(api.submitter))
    return lambda *arguments: cli("score", *arguments, "--server", api.url)


def comparable(run):
    report = run.json
    for result in report["results"]:
        if result["status"] == "database-missing":
            del result["reason"]  # names the folder or the service
    return report


def test_the_typed_client(api, cases, unique, garden):
    with Client(api.url, api.secret(api.curator)) as client:
        assert client.score(cases[1]).score == 1
        assert client.score(cases[1] | {"predicted_sql": "SELECT '\ud800'"}).score == 0
        run = client.wait(client.submit(read_submission(cases).cases, judge=api.judge, name="ours").id)
        assert (run.name, run.summary.passed, run.summary.unscored) == ("ours", 2, 1)
        assert [result.position for result in client.results(run.id, score=1)] == [0, 1]
        assert client.result(run.id, 0).exchanges[0].stage == "refuter"
        assert client.upload_databases(garden.path, unique)[0].db_id == unique
        assert client.wait(client.retry(run.id).id).summary.unscored == 0
        assert client.upload_dataset(unique, garden.write(cases), hidden=False).version == 1
        assert client.cancel(client.submit_file(garden.write(cases), unique).id).dataset == unique
        with pytest.raises(ServiceError, match="no such run") as refusal:
            client.run("absent")
        assert (refusal.value.status, isinstance(refusal.value, Outage)) == (404, False)


@pytest.mark.parametrize("route", ["score", "run", "upload", "command", "rescore"])
def test_stored_timeouts_are_run_again_on_request(api, remote, unique, garden, route):
    case = record("SELECT name FROM plant", "SELECT name FROM plant", unique)
    api.publish(unique, [case])
    with Client(api.url, api.secret(api.curator)) as client:
        first = client.wait(client.submit_file(garden.write([case]), unique, name="ours").id)
        with api.store() as store, store.writing() as connection:  # as if the machine had been slower then
            stored = results.c.question == question_digest(read_submission([case]).cases[0])
            timeout = connection.scalar(select(results.c.result).where(stored)) | {"status": "prediction-timeout"}
            connection.execute(results.update().where(stored).values(result=timeout | {"score": 0}))

        def rescored(**choices):
            board = api.ok(api.curator.post("/v1/leaderboards", json={"name": unique, "dataset": unique}))["id"]
            return api.ok(api.curator.post(f"/v1/leaderboards/{board}/rescore", json=choices))["runs"]["ours"]

        def passed(again):
            if route == "score":
                return client.score(case, retry_timeouts=again).score
            if route == "command":
                return remote(garden.write([case]), "--json", *["--retry-timeouts"] * again).json["summary"]["passed"]
            if route == "rescore":
                return client.wait(rescored(retry_timeouts=again)).summary.passed
            submit, given = (client.submit, [case]) if route == "run" else (client.submit_file, garden.write([case]))
            return client.wait(submit(given, retry_timeouts=again).id).summary.passed

        assert [first.summary.passed, passed(False), passed(True), passed(False)] == [1, 0, 1, 1]


def test_the_client_says_what_is_wrong_with_its_settings():
    with pytest.raises(InputError, match="ROSE_API_KEY"):
        Client("http://127.0.0.1")
    with pytest.raises(InputError, match="is not a URL"):
        Client("127.0.0.1", "key")
    with Client(f"http://127.0.0.1:{free_port()}", "key", patience=0) as client, pytest.raises(ServiceError) as outage:
        client.run("any")
    assert isinstance(outage.value, Outage)


@pytest.mark.parametrize(
    ("count", "flags", "code"),
    [(3, ["--timeout", 5], 0), (3, ["--fail-under", 90], 1), (4, ["--now", "2020-02-03"], 3), (0, [], 2)],
)
def test_a_remote_run_is_like_a_local_one(api, cli, remote, cases, garden, count, flags, code):
    arguments = [garden.write(cases[:count]), *flags, "--json"]
    here, there = cli("score", *arguments, "--databases", api.scene.databases), remote(*arguments)
    assert (here.code, there.code) == (code, code)
    assert code == 2 or comparable(here) == comparable(there)


def test_mini_dev_keeps_its_repeated_ids(api, cli, remote, real_data, tmp_path):
    """All 500 positions are sent. Only one small database is offered, to keep this quick."""
    bird, name = real_data / "formats/bird", "thrombosis_prediction"
    (tmp_path / f"{name}.sqlite").write_bytes((real_data / "databases" / name / f"{name}.sqlite").read_bytes())
    # The repeated questions are on financial.
    (tmp_path / "financial.sqlite").write_bytes(Scene(tmp_path, PLANTS).path.read_bytes())
    with Client(api.url, api.secret(api.curator)) as client:
        for path in tmp_path.glob("*.sqlite"):
            client.upload_databases(path)
    arguments = [bird / "predict_mini_dev_gpt-4_sqlite.json", "--dataset", bird / "mini_dev_sqlite.json"]
    arguments += ["--gold", bird / "mini_dev_sqlite_gold.sql", "--now", "2024-01-01", "--json"]
    here, there = cli("score", *arguments, "--databases", tmp_path), remote(*arguments)
    assert here.code == there.code == 3
    assert [result["question_id"] for result in there.json["results"]].count(137) == 2
    assert comparable(here) == comparable(there)


def test_a_stored_dataset_hidden_or_not(api, cli, remote, cases, unique, garden):
    api.publish(unique, cases[:3])
    predictions = garden.write([case["predicted_sql"] for case in cases[:3]], "predictions.json")
    local = ["--dataset", garden.write(cases[:3]), "--databases", api.scene.databases]
    here = cli("score", predictions, *local, "--json").json
    assert remote(predictions, "--dataset", f"{unique}@1", "--json").json == here
    api.publish(unique, cases[:3], hidden=True)
    there = remote(predictions, "--dataset", unique, "--json").json
    assert (there["signature"], there["summary"]["rose"]) == (here["signature"], here["summary"]["rose"])
    assert there["results"] == []
    reports = [part for kind in ("html", "junit", "markdown") for part in (f"--{kind}", garden.folder / kind)]
    gated = remote(predictions, "--dataset", unique, "--fail-under", 90, *reports)
    assert gated.code == 1 and "66.67" in gated.out and "hidden" in gated.err


def test_refusals_exit_with_2(remote, cases, garden, monkeypatch):
    path = garden.write(cases)
    for flags, message in [
        (["--judge", "nobody"], "is no judge"),
        (["--max-cost", 1], "a service takes only"),
        (["--dataset", "absent"], "no dataset absent"),
        (["--dataset", garden.folder / "absent.json"], "absent.json"),
    ]:
        run = remote(path, *flags)
        assert run.code == 2 and message in run.err, run.err
    monkeypatch.setenv("ROSE_API_KEY", "rose_wrong")
    run = remote(path)
    assert run.code == 2 and "401" in run.err and "rose_wrong" not in run.err


def test_a_sample_of_a_log_has_symptoms_and_no_score(remote, garden, unique):
    queries = ["SELECT nothing FROM plant", "SELECT bed FROM plant"] * 2
    log = garden.write([record(sql, None, f"Which beds? ({unique}, {n})", n) for n, sql in enumerate(queries)])
    report = remote(log, "--judge", "offline", "--sample", "3", "--json").json
    assert (report["summary"]["cases"], report["summary"]["rose"], report["sample"]["drawn_from"]) == (3, None, 4)
    assert (set(report["summary"]["symptoms"]), len(report["review"])) == ({"does-not-run", "repeated-rows"}, 3)
