"""An HTTP endpoint as the system."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rose.asking import endpoint

KEY = "dummy-key-0123456789"


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(endpoint, "WAITS", (0, 0))


@contextmanager
def serving(reply):
    """`reply` takes the question's id and the headers. It gives a status, a type and a body, or None to hang up."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(json.loads(self.rfile.read(int(self.headers["content-length"])))["question_id"])
            if given := reply(asked[-1], self.headers):
                with suppress(ConnectionError):
                    self.send_response(given[0])
                    self.send_header("content-type", given[1])
                    self.end_headers()
                    self.wfile.write(given[2].encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/ask", asked
        finally:
            server.shutdown()


def answered(value):
    return 200, "application/json", json.dumps(value)


def test_an_endpoint_gets_its_key_and_each_failure_costs_one_case(project, monkeypatch, home):
    project.questions(9)
    release, busy = threading.Event(), [(429, "text/plain", "Slow down")]

    def reply(number, headers):
        assert headers["authorization"] == f"Bearer {KEY}"
        return [
            lambda: (403, "text/plain", "Not that question"),
            lambda: answered({"sql": project.gold}),
            lambda: (200, "text/plain", project.gold),
            lambda: busy.pop() if busy else answered(project.gold),
            lambda: (500, "text/plain", str(headers)),
            lambda: None,
            lambda: (200, "application/json", '{"sql": '),
            lambda: answered({"error": headers["authorization"]}),
            lambda: release.wait() and None,
        ][number]()

    with serving(reply) as (url, asked):
        monkeypatch.setenv("ROSE_HEADERS", json.dumps({url: {"Authorization": f"Bearer {KEY}"}}))
        run = project.run("--json", "--system-timeout", 1, "--save-answers", "answers.json", system=url)
        release.set()
    statuses = [result["status"] for result in run.json["results"]]
    assert statuses == ["system-error", *["ok"] * 3, *["system-error"] * 4, "system-timeout"]
    assert (run.json["summary"]["passed"], asked) == (3, [0, 1, 2, 3, 3, 4, 5, 6, 7, 8])
    files = [file for file in project.folder.rglob("*") if file.is_file()]
    assert home / "store.sqlite" in files and "[key]" in run.out
    assert not any(KEY.encode() in text for text in [(run.out + run.err).encode(), *(f.read_bytes() for f in files)])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ((401, "text/plain", "No key"), "ROSE_HEADERS"),
        ((403, "text/plain", "No key"), "ROSE_HEADERS"),
        ((404, "text/plain", "No route"), "404 No route"),
        ((503, "text/plain", ""), "503"),
        ((200, "text/html", "<h1>Sign in</h1>"), "a page"),
        (None, "broke off"),
    ],
)
def test_an_endpoint_that_takes_no_question_is_bad_input(project, given, cause):
    project.questions(20)
    with serving(lambda *_: given) as (url, asked):
        run = project.run(system=url)
    assert (run.code, run.out) == (2, "") and cause in run.err and max(asked) < 5


def test_an_endpoint_that_is_down_is_bad_input(project):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        run = project.run(system=f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert (run.code, run.out) == (2, "") and "cannot be reached" in run.err


def test_a_key_that_expires_stops_the_run_and_the_same_command_resumes(project):
    expired = [(401, "text/plain", "Expired")]
    with serving(lambda number, _: expired.pop() if number and expired else answered(project.gold)) as (url, asked):
        first, second = (project.run("--fail-under", 100, system=url) for _ in range(2))
    assert (first.code, first.out, second.code, asked) == (3, "", 0, [0, 1, 1, 2])
    assert "1 of 3 answers are saved" in first.err


def test_an_endpoint_holds_a_conversation_and_a_wrong_key_is_no_score(project, cli):
    project.questions(1)
    answers = iter(["SELECT 1", project.gold])
    command = "interact", project.dataset, "--databases", project.garden.databases, "--no-ask", "--json", "--system"
    with serving(lambda *_: (200, "text/plain", next(answers))) as (url, _):
        assert cli(*command, url).json["summary"]["reward"] == 0.5
    with serving(lambda *_: (403, "text/plain", "No.")) as (url, _):
        assert cli(*command, url).code == 2
