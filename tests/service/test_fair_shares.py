"""One key's slow queries hold up no other key. No slow query ever ends here, so whoever waited for one would fail."""

import json
import os
import re
import select
import signal
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import duckdb
import pytest

from rose.execution.children import CORES
from rose.runs.processes import WORTH_PROCESSES
from support.deployment import Deployment
from support.scenes import ENDLESS, PLANTS, record
from support.servers import RedisServer, descendants, wait_until

NAMES = "SELECT name FROM plant"


def endless(count):
    return [f"{ENDLESS} WHERE i > {number}" for number in range(count)]


def question(text, **fields):
    return {"db_id": "garden", "question": text, "gold_sql": NAMES} | fields


class Hog:
    """A curator's key, whose requests are sent whole before the test goes on."""

    def __init__(self, deployment, exits):
        self._deployment, self._exits, self._sockets = deployment, exits, []
        secret = deployment.new_key("curator")["secret"]
        self.client, self._bearer = deployment.client(secret), f"Bearer {secret}"
        self.client.post("/sign-in", data={"token": self._read_token(), "key": secret})
        self._token = self._read_token()

    def _read_token(self):
        return re.search(r'name="token" value="(\w+)"', self.client.get("/sign-in").text)[1]

    def send(self, path, body):
        self._post(path, json.dumps(body), {"Authorization": self._bearer, "Content-Type": "application/json"})

    def send_form(self, path, fields):
        cookie = "; ".join(f"{name}={value}" for name, value in self.client.cookies.items())
        headers = {"Cookie": cookie, "Content-Type": "application/x-www-form-urlencoded"}
        self._post(path, urlencode(fields | {"token": self._token}), headers)

    def _post(self, path, body, headers):
        connection = self._exits.enter_context(closing(HTTPConnection("127.0.0.1", self._deployment.port)))
        connection.request("POST", path, body, headers)
        self._sockets.append(connection.sock)

    @property
    def answered(self):
        return [each.recv(1000) for each in select.select(self._sockets, [], [], 0)[0]]


def sql_processes(process, *, own=False):
    """With `own`, those of its examining processes are left out."""
    found = []
    for pid in descendants(process.pid):
        with suppress(OSError):
            if own and f"\nPPid:\t{process.pid}\n" not in Path(f"/proc/{pid}/status").read_text():
                continue
            found += [pid] * (b"sqlite_child" in Path(f"/proc/{pid}/cmdline").read_bytes())
    return found


def end_children(deployment):
    """A killed service would leave them to run for their whole time limit."""
    for process in (deployment.server, *deployment.workers):
        process.send_signal(signal.SIGSTOP)
        for pid in descendants(process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


@pytest.fixture
def service(request, garden):
    with duckdb.connect(garden.folder / "shed.duckdb") as connection:
        connection.execute(PLANTS)
    with ExitStack() as exits:
        settings = {"ROSE_DB_SHED": f"duckdb:///{garden.folder}/shed.duckdb"}
        if request.param == "distributed":
            settings["store_url"] = request.getfixturevalue("postgres").new_database()
            settings["redis_url"] = exits.enter_context(RedisServer()).url
        flags = "--databases", garden.databases, "--timeout", 300
        deployment = exits.enter_context(Deployment(garden.folder, *flags, **settings))
        exits.callback(end_children, deployment)
        yield deployment, Hog(deployment, exits), deployment.new_client("curator")


def passed(deployment, client, cases):
    return deployment.finished(client.post("/v1/runs", json={"cases": cases}).json()["id"])["summary"]["passed"]


@pytest.mark.parametrize("service", ["embedded"], indirect=True)
def test_five_requests_of_eight_endless_candidates_hold_up_nobody(service):
    deployment, hog, other = service
    for number in range(5):
        hog.send("/v1/candidates", question(f"Slow {number}?", candidates=endless(8)))
    wait_until(lambda: len(sql_processes(deployment.server)) >= min(CORES, 40))
    assert other.post("/v1/score", json=record(f"{NAMES} ORDER BY id", NAMES)).json()["score"] == 1
    assert hog.answered == []


@pytest.mark.parametrize("service", ["embedded", "distributed"], indirect=True)
def test_no_route_holds_up_any_route_of_another_key(service):
    deployment, hog, other = service
    deployment.admin.post("/v1/connections", json={"db_id": "shed", "url_variable": "ROSE_DB_SHED"}).raise_for_status()
    for name, golds in (("slow", endless(40)), ("quick", [NAMES])):
        file = json.dumps([question(f"{name} {n}?", gold_sql=sql, question_id=n) for n, sql in enumerate(golds)])
        other.post("/v1/datasets", data={"name": name}, files={"file": ("d.json", file)}).raise_for_status()

    # The large run fills the worker's slots and its examining processes, and the others fill the queue behind it.
    large = [record(sql, NAMES, f"Slow {n}?", n) for n, sql in enumerate(endless(max(WORTH_PROCESSES, 32 * CORES)))]
    queued = [hog.client.post("/v1/runs", json={"cases": cases}).json()["id"] for cases in (large, large[:40])]
    queued.append(hog.client.post("/v1/audits", json={"dataset": "slow"}).json()["id"])
    wait_until(lambda: len(sql_processes((*deployment.workers, deployment.server)[0])) >= min(CORES, 8))

    # The server's own turns are then all taken, by this request or by the queued work.
    hog.send("/v1/candidates", question("Slow?", candidates=endless(64)))
    wait_until(lambda: len(sql_processes(deployment.server, own=True)) >= min(CORES, 8))
    for sql in endless(45):  # more than any pool of threads has
        hog.send("/v1/score", record(sql, NAMES))
        hog.send("/v1/rewards", question("Slow?", rollouts=[f"<action>confirm_answer</action><answer>{sql}</answer>"]))
        hog.send("/v1/datasets/slow/1/decisions", edit := {"question_id": 0, "action": "edit", "sql": f"{sql} + 1"})
        hog.send_form("/datasets/slow/1", edit)
    for _ in range(45):  # these wait for a turn even to open their database
        hog.send("/v1/score", record(NAMES, NAMES, db_id="shed"))

    for db_id in ("garden", "shed"):
        assert other.post("/v1/score", json=record(NAMES, NAMES, db_id=db_id)).json()["score"] == 1
    voted = other.post("/v1/candidates", json=question("Which?", candidates=[NAMES, "SELECT 1"]))
    assert voted.json()["pass_at_k"]["rose"] == 1
    decision = {"question_id": 0, "action": "edit", "sql": f"{NAMES} ORDER BY id"}
    assert other.post("/v1/datasets/quick/1/decisions", json=decision).status_code == 201
    assert passed(deployment, other, [record(NAMES, NAMES, "Queued?")]) == 1
    many = [record(NAMES, NAMES, "Many?", n) for n in range(WORTH_PROCESSES)]
    assert passed(deployment, other, many) == WORTH_PROCESSES
    audit = deployment.finished(other.post("/v1/audits", json={"dataset": "quick"}).json()["id"])
    assert audit["summary"]["scored"] == 1
    assert deployment.client().get("/sign-in").status_code == 200

    assert hog.answered == []
    assert [other.get(f"/v1/runs/{run_id}").json()["finished_cases"] for run_id in queued] == [0, 0, 0]
