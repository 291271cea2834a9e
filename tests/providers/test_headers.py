"""A gateway's headers reach that gateway, and go nowhere else."""

import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose.errors import InputError
from rose.providers.failures import http_failure
from rose.providers.headers import GatewayHeaders
from support.deployment import Deployment
from support.model_server import Fault, ModelServer, in_turn
from support.scenes import model_flags, passing, record

GOOD = {"reason": "Fine.", "verdict": "correct"}
PASS = "gateway-pass-1234"


@pytest.fixture
def headers(monkeypatch):
    return lambda entries: monkeypatch.setenv("ROSE_HEADERS", json.dumps(entries))


def test_only_their_own_server_gets_them(each, headers, caplog):
    caplog.set_level(logging.DEBUG)
    with ModelServer(in_turn(GOOD)) as gateway:
        headers({gateway.url: {"X-Pass": PASS, "Authorization": f"Basic {PASS}"}})
        assert each.ask(each.live_source(gateway.url), "a") == ["correct"]
        assert each.live(in_turn(GOOD), "b") == ["correct"]
    sent = gateway.calls[0].headers
    assert (sent["x-pass"], sent["authorization"]) == (PASS, f"Basic {PASS}")
    assert PASS not in str(each.server.calls)
    assert caplog.text and PASS not in caplog.text


def test_a_redirect_takes_them_nowhere(each, headers):
    with ModelServer(in_turn(GOOD)) as other:
        origin = other.url.removesuffix("/v1")
        with ModelServer(lambda call: Fault(307, "", {"location": origin + call.path})) as gateway:
            headers({gateway.url: {"X-Pass": PASS}})
            [result] = each.ask(each.live_source(gateway.url), "a")
    assert "HTTP 307" in result.reason
    assert other.calls == []


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://gate.example/team/v1/messages", {"a": "team", "b": "all"}),
        ("https://GATE.example:443/team", {"a": "team", "b": "all"}),
        ("https://gate.example/teams", {"a": "all", "b": "all"}),
        ("http://gate.example/team", {}),
        ("https://gate.example:8443/team", {}),
        ("https://gate.example.other.example/team", {}),
        ("https://other.example/gate.example/team", {}),
    ],
)
def test_which_urls_an_entry_covers(headers, url, expected):
    headers({"https://gate.example/team/": {"A": "team"}, "https://gate.example": {"a": "all", "B": " all\n"}})
    assert GatewayHeaders().for_url(url) == expected


def test_a_denial_says_when_none_were_sent(bench, headers):
    headers({"https://gate.example": {"X-Pass": PASS}})
    bench.live(in_turn(Fault(401)))
    assert "No URL in ROSE_HEADERS matches" in bench.source.stopped


def test_a_gateway_that_echoes_them_gets_them_into_no_output(garden, cli, headers, home, tmp_path):
    def script(call):
        echo = {"error": {"message": f"Got {call.headers['x-pass']}, so {PASS}."}}
        faults = {"Two?": Fault(400, echo), "Three?": Fault(200, {"error": echo["error"] | {"code": 400}})}
        return next((fault for word, fault in faults.items() if word in call.content), passing(call))

    cases = [record("SELECT 1", "SELECT 2", word, word) for word in ("One?", "Two?", "Three?")]
    with ModelServer(script) as server:
        headers({server.url: {"X-Pass": f"Bearer {PASS}"}})
        command = ["score", *garden.arguments(cases), *model_flags(server), "--json"]
        runs = [cli(*command), cli(*command, "--batch-out", tmp_path / "batch.jsonl")]
        headers({})
        runs.append(cli(*command, "--dry-run"))
    assert [result["reason"].count("[key]") for result in runs[0].json["results"]] == [0, 2, 2]
    assert runs[0].json["signature"] == runs[2].json["signature"]
    written = [path.read_bytes() for path in (tmp_path / "batch.jsonl", *home.glob("store.sqlite*"))]
    assert PASS not in str(runs) + str(written)


def test_a_service_sends_them_and_keeps_them_to_itself(garden, tmp_path):
    def script(call):
        return passing(call) if call.headers.get("x-pass") == PASS else Fault(401)

    with ModelServer(script) as server:
        environment = {"ROSE_HEADERS": json.dumps({server.url: {"X-Pass": PASS}})}
        with Deployment(tmp_path, "--databases", garden.databases, *model_flags(server), **environment) as service:
            queued = service.admin.post("/v1/runs", json={"cases": [record("SELECT 1", "SELECT 2")]}).json()
            run = service.finished(queued["id"])
            judges = service.admin.get("/v1/judges").text
    assert run["summary"]["rose"] == 100 and server.url in judges
    stored = [path.read_bytes() for path in tmp_path.glob("server/store.sqlite*")]
    assert stored and PASS not in str([run, judges, service.logs(), stored])


@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=8), st.sampled_from(["", "Bearer "]))
def test_any_echoed_value_is_hidden(token, scheme):
    failure = http_failure(400, {}, {"error": {"message": f"\u00ab{token}\u00bb \u00ab{scheme}{token}\u00bb"}})
    assert "\u00ab[key]\u00bb \u00ab[key]\u00bb" in failure.describe(scheme + token)


@pytest.mark.parametrize(
    "text",
    [
        "X-Pass: secret",
        '{"X-Pass": "secret"}',
        '["secret"]',
        '{"secret": {"X-Pass": "secret"}}',
        '{"https://user:secret@gate.example": {}}',
        '{"https://gate.example": {"X-Pass: secret": ""}}',
        '{"https://gate.example": {"X-Pass": "secret\\nX-Other: 1"}}',
        '{"https://gate.example": {"X-Pass": "secret’"}}',
        '{"https://gate.example": {"X-Pass": ["secret"]}}',
        '{"https://gate.example": {"X-Pass": ""}}',
        '{"https://gate.example": {"Host": "secret"}}',
    ],
)
def test_a_mistake_is_refused_and_not_quoted(bench, monkeypatch, text):
    monkeypatch.setenv("ROSE_HEADERS", text)
    with pytest.raises(InputError, match="ROSE_HEADERS") as refusal:
        bench.live(in_turn(GOOD))
    assert "secret" not in str(refusal.value)
