"""What each provider sends through its real SDK, and what it reads back."""

import subprocess
import sys
import threading

import pytest

from rose.errors import InputError
from rose.providers import find_provider
from rose.providers.budget import SpendingCap
from rose.providers.exchange import Tokens
from rose.providers.prices import FlatPrice
from rose.providers.usage import Usage
from support.model_server import Answer, Fault, ModelServer, completion_body

GOOD = {"reason": "Fine.", "verdict": "correct"}
LOOPBACK = "http://127.0.0.1:9/v1"  # never called


def good(call):
    return GOOD


def test_a_reply_is_read_and_priced(each):
    answer = Answer(GOOD, model="judge-1-0601", tokens=(1000, 400, 51))
    assert each.live(lambda call: answer, price=FlatPrice(1, 10)) == ["correct"]
    [call] = each.server.calls
    assert (call.model, call.stage, call.instructions, call.content) == (each.model.name, "prover", "Judge it.", "case")
    assert each.usage == Usage(
        calls=1,
        input_tokens=1000,
        cached_tokens=400,
        output_tokens=51,
        cost_usd=pytest.approx(0.00151),
        models={"judge-1-0601": 1},
    )


def test_text_that_utf8_cannot_carry_is_still_sent(each):
    assert each.live(good, ["café \udc96"]) == ["correct"]
    assert each.server.calls[0].content == "café ?"


@pytest.mark.parametrize("provider", ["openai", "google", "anthropic", "compatible"])  # the clouds use these SDKs
def test_hundreds_of_calls_are_in_flight(bench, provider):
    together = threading.Barrier(300, timeout=50)

    def script(call):
        together.wait()
        return GOOD

    assert bench.use(provider).live(script, map(str, range(300)), concurrency=300) == ["correct"] * 300
    assert bench.server.peak == 300


def test_concurrency_is_a_limit(bench):
    bench.live(lambda call: Answer(GOOD, delay=0.02), map(str, range(12)), concurrency=3)
    assert len(bench.server.calls) == 12
    assert bench.server.peak <= 3


def test_openai_request(bench):
    bench.use("openai", reasoning_effort="low", verbosity="low", extra_body={"service_tier": "flex"}).live(good)
    [call] = bench.server.calls
    schema = {"type": "json_schema", "name": "prover", "strict": True, "schema": bench.request("").schema}
    assert call.headers["authorization"] == "Bearer secret-OPENAI_API_KEY"
    assert call.body == {
        "model": "judge-1",
        "instructions": "Judge it.",
        "input": "case",
        "text": {"format": schema, "verbosity": "low"},
        "max_output_tokens": 8192,
        "reasoning": {"effort": "low"},
        "store": False,
        "service_tier": "flex",
    }


def test_google_request(bench, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY")
    monkeypatch.setenv("GOOGLE_API_KEY", "the-other-key\n")
    extra = {"generationConfig": {"topK": 5}}
    bench.use("google", temperature=0, seed=7, reasoning_effort="low", extra_body=extra).live(good)
    [call] = bench.server.calls
    config = call.body["generationConfig"]
    assert call.headers["x-goog-api-key"] == "the-other-key"
    assert list(config.pop("responseJsonSchema")["properties"]) == ["reason", "verdict"]
    assert list(config.pop("thinkingConfig").values()) == ["LOW"]
    assert config == {
        "temperature": 0,
        "seed": 7,
        "topK": 5,
        "maxOutputTokens": 8192,
        "responseMimeType": "application/json",
    }


def test_compatible_request(bench):
    bench.use("compatible", temperature=0, seed=7, extra_body={"top_k": 5}).live(good)
    [call] = bench.server.calls
    assert call.headers["authorization"] == "Bearer secret-ROSE_COMPATIBLE_API_KEY"
    assert call.body["response_format"]["json_schema"]["strict"] is True
    assert [call.body[name] for name in ("max_tokens", "temperature", "seed", "top_k")] == [4096, 0, 7, 5]


def test_anthropic_request(bench):
    parameters = {"reasoning_effort": "low", "thinking_budget": 2000, "temperature": 1, "max_output_tokens": 64000}
    bench.use("anthropic", **parameters, extra_body={"service_tier": "auto"}).live(good)
    [call] = bench.server.calls
    assert (call.path, call.headers["authorization"]) == ("/v1/messages", "Bearer secret-ANTHROPIC_API_KEY")
    schema = {"title": "prover", **bench.request("").schema}
    assert list(call.body["output_config"]["format"]["schema"]["properties"]) == ["reason", "verdict"]
    assert call.body == {
        "model": "judge-1",
        "max_tokens": 64000,
        "system": [{"type": "text", "text": "Judge it.", "cache_control": {"type": "ephemeral"}}],
        "messages": [{"role": "user", "content": "case"}],
        "output_config": {"format": {"type": "json_schema", "schema": schema}, "effort": "low"},
        "thinking": {"type": "enabled", "budget_tokens": 2000},
        "temperature": 1,
        "service_tier": "auto",
    }


def test_claudes_three_counts_of_input_are_added_up(bench):
    body = completion_body("messages", "judge-1", Answer(GOOD))
    body["usage"] |= {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
    bench.use("anthropic").live(lambda call: Fault(200, body))
    [reply] = bench.store.values()
    assert reply.tokens == Tokens(input=321, cached=20, output=20, cache_written=300)


def test_a_reply_that_claude_could_not_keep_to_the_schema_is_not_used(bench):
    body = completion_body("messages", "judge-1", Answer(GOOD)) | {"stop_reason": "schema_enforcement_failed"}
    [result] = bench.use("anthropic").live(lambda call: Fault(200, body))
    assert result.status == "judge-error"


VERTEX = "/v1/projects/garden/locations/europe-west1/publishers"


@pytest.mark.parametrize(
    ("spec", "given", "path"),
    [
        ("anthropic/claude-1", "/team/", "/team/v1/messages"),
        ("bedrock/eu.anthropic.claude-1-v1:0", "", "/model/eu.anthropic.claude-1-v1:0/invoke"),
        ("bedrock/arn:aws:bedrock:r:1:profile/a", "", "/model/arn:aws:bedrock:r:1:profile%2Fa/invoke"),
        ("vertex/claude-1", "", f"{VERTEX}/anthropic/models/claude-1:rawPredict"),
        ("vertex/claude-1", "/v1", f"{VERTEX}/anthropic/models/claude-1:rawPredict"),
        ("vertex/gemini-1", "", f"{VERTEX}/google/models/gemini-1:generateContent"),
        ("vertex/gemini-1", "/v1", f"{VERTEX}/google/models/gemini-1:generateContent"),
        *(("azure/judge", given, "/openai/v1/chat/completions") for given in ("/", "/openai", "/openai/v1/")),
    ],
)
def test_where_a_request_goes_and_with_which_key(bench, monkeypatch, spec, given, path):
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west1")
    with ModelServer(good) as server:
        assert bench.use(spec).ask(bench.live_source(server.url.removesuffix("/v1") + given), ["case"]) == ["correct"]
    [call] = server.calls
    assert call.path == path
    secrets = [value for value in call.headers.values() if "secret" in value]
    assert secrets == [f"Bearer secret-{find_provider(bench.model.provider).key_variables[0]}"]


def test_azure_request(bench, monkeypatch):
    with pytest.raises(InputError, match="AZURE_OPENAI_ENDPOINT"):
        bench.use("azure", reasoning_effort="low").live_source(None)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer openai\nX-Gateway: openai")
    with ModelServer(good) as server:
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
        assert bench.ask(bench.live_source(None), ["case"]) == ["correct"]
    [call] = server.calls
    assert call.headers["authorization"] == "Bearer secret-AZURE_OPENAI_API_KEY" and "x-gateway" not in call.headers
    assert call.body["response_format"]["json_schema"]["strict"] is True
    assert (call.body["max_completion_tokens"], call.body["reasoning_effort"]) == (8192, "low")


def test_a_compatible_server_gets_nothing_meant_for_openai(bench, monkeypatch):
    monkeypatch.delenv("ROSE_COMPATIBLE_API_KEY")
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-organisation")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer secret\nX-Gateway: secret")
    assert bench.live(good) == ["correct"]
    headers = bench.server.calls[0].headers
    assert "authorization" not in headers
    assert "secret" not in str(headers)


def test_a_server_without_json_schema_is_served_by_json_object(bench):
    def script(call):
        if call.body["response_format"] == {"type": "json_object"}:
            return GOOD
        return Fault(400, {"error": {"message": "This response_format type is unavailable now"}})

    bench.live(script)
    assert "--param structured_output=json_object" in bench.source.stopped
    assert bench.use("compatible", structured_output="json_object").live(script) == ["correct"]
    [call] = bench.server.calls
    assert '"enum": ["correct", "incorrect"]' in call.instructions
    assert "structured_output" not in call.body


@pytest.mark.parametrize(
    ("provider", "variable"),
    [("openai", "OPENAI_API_KEY"), ("google", "GEMINI_API_KEY"), ("anthropic", "ANTHROPIC_API_KEY")],
)
@pytest.mark.parametrize("key", [" ", "secret\nkey", "secret’"])
def test_a_missing_or_damaged_key_is_refused(bench, monkeypatch, provider, variable, key):
    monkeypatch.setenv(variable, key)
    with pytest.raises(InputError, match=variable) as refusal:
        bench.use(provider).live_source(LOOPBACK)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        None,
        "",
        "localhost:8000",
        "ftp://localhost",
        "http://",
        "http://localhost:port",
        "http://[::1",
        "http://local host",
        "http://user:secret@localhost",
        "http://localhost/v1?key=secret",
    ],
)
def test_a_bad_base_url_is_refused(bench, url):
    with pytest.raises(InputError, match="--base-url") as refusal:
        bench.live_source(url)
    assert "secret" not in str(refusal.value)


def test_settings_that_cannot_work_are_refused(bench):
    with pytest.raises(InputError, match="--price"):
        bench.live_source(LOOPBACK, budget=SpendingCap(1))
    with pytest.raises(InputError, match="--concurrency"):
        bench.live_source(LOOPBACK, concurrency=0)


def test_importing_loads_no_sdk():
    program = (
        "import sys, rose.providers.batch, rose.providers.caller, rose.providers.live\n"
        "print(sorted({'openai', 'anthropic', 'google.genai', 'genai_prices', 'httpx2'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_listing_the_providers_is_light_enough_for_help_texts():
    program = (
        "import sys, rose.providers; print(rose.providers.model_forms())\n"
        "print(sorted({'openai', 'google.genai', 'httpx2', 'sqlglot', 'sqlalchemy', 'pydantic'} & set(sys.modules)))"
    )
    forms, loaded = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert forms.startswith("openai/MODEL, ") and forms.endswith(" or compatible/MODEL")
    assert loaded == "[]"
