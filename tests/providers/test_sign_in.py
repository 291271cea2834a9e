"""With no key, each cloud's own chain of credentials is used. Every chain here ends at a dummy."""

import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from rose.errors import InputError
from rose.providers import find_provider
from rose.providers.endpoints import find_endpoint
from support.model_server import Fault, ModelServer, in_turn
from support.scenes import passing, record

GOOD = {"reason": "Fine.", "verdict": "correct"}


@pytest.fixture
def keyless(bench, monkeypatch):
    for name in ("bedrock", "vertex", "azure"):
        monkeypatch.setenv(find_provider(name).key_variables[0], "")  # as CI systems pass an absent secret
    return bench


class TokenHandler(BaseHTTPRequestHandler):
    """Issues numbered tokens, in a form that Google's and Azure's libraries both read."""

    def do_POST(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        issuer = self.server
        issuer.asked.append(self.path)
        body = {"error": "invalid_grant", "error_description": "The account is closed."}
        if len(issuer.asked) <= issuer.supply:
            life = {"expires_in": issuer.seconds, "expires_on": int(time.time()) + issuer.seconds}
            body = {"access_token": f"issued-token-{len(issuer.asked)}", **life}
        self.send_response(400 if "error" in body else 200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST

    def log_message(self, *arguments):
        """Keeps test output quiet."""


@pytest.fixture(scope="module")
def private_key():
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(*form).decode()


@pytest.fixture
def issuer(keyless, private_key, monkeypatch):
    """A token service, named by a Google service account's file and as an Azure app's managed identity."""
    with HTTPServer(("127.0.0.1", 0), TokenHandler) as server:
        server.asked, server.seconds, server.supply = [], 3600, 100
        url = f"http://127.0.0.1:{server.server_port}/token"
        account = {"type": "service_account", "project_id": "orchard", "client_email": "judge@orchard.example"}
        account |= {"private_key": private_key, "token_uri": url}
        Path(os.environ["GOOGLE_APPLICATION_CREDENTIALS"]).write_text(json.dumps(account))
        monkeypatch.delenv("GOOGLE_CLOUD_PROJECT")
        monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
        monkeypatch.setenv("IDENTITY_ENDPOINT", url)
        monkeypatch.setenv("IDENTITY_HEADER", "dummy")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def echo(call):
    tokens = [value for value in call.headers.values() if "issued-token" in value]
    return GOOD if call.content == "good" else Fault(400, {"message": f"Got {tokens}"})


@pytest.mark.parametrize("provider", ["vertex-claude", "vertex-gemini", "azure"])
def test_one_token_serves_many_calls_and_is_not_repeated(keyless, issuer, provider):
    good, echoed = keyless.use(provider).live(echo, ["good", "echoed"])
    assert good == "correct" and "[key]" in echoed.reason and "issued-token" not in echoed.reason
    assert {call.headers["authorization"] for call in keyless.server.calls} == {"Bearer issued-token-1"}
    assert len(issuer.asked) == 1
    if provider == "azure":
        assert "cognitiveservices.azure.com" in issuer.asked[0]
    else:
        assert "/projects/orchard/locations/global/" in keyless.server.calls[0].path


@pytest.mark.parametrize("provider", ["vertex-claude", "vertex-gemini", "azure"])
def test_a_token_is_renewed_until_the_cloud_refuses_and_then_the_run_stops(keyless, issuer, provider):
    issuer.seconds, issuer.supply = -1, 3
    results = keyless.use(provider).live(in_turn(GOOD), "abcde", concurrency=1)
    assert [call.headers["authorization"][-7:] for call in keyless.server.calls] == ["token-2", "token-3"]
    assert results.count("correct") == 2
    assert "cannot sign in" in keyless.source.stopped


def test_bedrock_signs_with_a_profile_and_takes_its_region(keyless, monkeypatch):
    keys = "aws_access_key_id = DUMMYID\naws_secret_access_key = dummy\naws_session_token = issued-token\n"
    Path(os.environ["AWS_CONFIG_FILE"]).write_text(f"[profile team]\nregion = eu-north-1\n{keys}")
    monkeypatch.setenv("AWS_PROFILE", "team")
    monkeypatch.delenv("AWS_REGION")
    good, echoed = keyless.use("bedrock").live(echo, ["good", "echoed"])
    assert good == "correct" and "[key]" in echoed.reason and "issued-token" not in echoed.reason
    headers = keyless.server.calls[0].headers
    assert headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=DUMMYID/")
    assert "/eu-north-1/bedrock/" in headers["authorization"]
    assert headers["x-amz-security-token"] == "issued-token"


@pytest.mark.parametrize(
    ("judge", "changes", "words"),
    [
        ("anthropic/m", {"ANTHROPIC_API_KEY": ""}, "Set ANTHROPIC_API_KEY"),
        ("bedrock/claude-1", {}, "no credentials were found. Set a valid key in AWS_BEARER_TOKEN_BEDROCK, or"),
        ("bedrock/claude-1", {"AWS_PROFILE": "absent"}, "(absent) could not be found"),
        ("bedrock/claude-1", {"AWS_BEARER_TOKEN_BEDROCK": "dummy", "AWS_REGION": ""}, "Set AWS_REGION"),
        ("vertex/m", {}, "gcloud auth application-default login"),
        ("vertex/m", {"CLOUDSDK_AUTH_ACCESS_TOKEN": "dummy", "GOOGLE_CLOUD_PROJECT": ""}, "Set GOOGLE_CLOUD_PROJECT"),
        ("azure/m", {}, "AZURE_OPENAI_API_KEY, or sign in"),
        ("azure/m", {"AZURE_TOKEN_CREDENTIALS": "Other"}, "AZURE_TOKEN_CREDENTIALS"),
    ],
)
def test_what_is_missing_is_named_before_any_call(keyless, garden, cli, monkeypatch, judge, changes, words):
    for name, value in changes.items():
        monkeypatch.setenv(name, value)
    with ModelServer(passing) as server:
        run = cli("score", *garden.arguments([record("SELECT 1")]), "--judge", judge, "--base-url", server.url)
        with pytest.raises(InputError) as refusal:  # as a service does when it starts
            find_endpoint(judge.partition("/")[0], server.url).load()
    assert (run.code, run.out, server.calls) == (2, "", [])
    assert words in " ".join(run.err.split()) and words in str(refusal.value)


@pytest.mark.parametrize(("provider", "modules"), [("bedrock", ["boto3", "botocore"]), ("azure", ["azure.identity"])])
def test_only_signing_in_needs_the_extra(bench, monkeypatch, provider, modules):
    for module in modules:
        monkeypatch.setitem(sys.modules, module, None)
    assert bench.use(provider).live(in_turn(GOOD), "a") == ["correct"]
    monkeypatch.delenv(find_provider(provider).key_variables[0])
    [result] = bench.live(in_turn(GOOD), "b")
    assert f"pip install 'rose-sql[{provider}]'" in result.reason
    assert bench.server.calls == []
