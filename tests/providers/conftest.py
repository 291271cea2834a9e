import asyncio
import os
import socket
from dataclasses import replace

import pytest

from rose.providers import find_provider, provider_names
from rose.providers.caller import Caller
from rose.providers.exchange import MalformedReply, Request, Unanswered
from rose.providers.live import LiveSource, Retries
from rose.providers.models import parse_model
from rose.providers.reply_parsing import json_object
from support.model_server import ModelServer

SCHEMA = {
    "type": "object",
    "properties": {"reason": {"type": "string"}, "verdict": {"enum": ["correct", "incorrect"]}},
    "required": ["reason", "verdict"],
    "additionalProperties": False,
}

# A model for each way in which a provider can be called.
MODELS = {
    "openai": "openai/judge-1",
    "google": "google/judge-1",
    "anthropic": "anthropic/judge-1",
    "bedrock": "bedrock/claude-1",
    "vertex-claude": "vertex/claude-1",
    "vertex-gemini": "vertex/judge-1",
    "azure": "azure/judge-1",
    "compatible": "compatible/judge-1",
}


class MemoryStore(dict):
    def put(self, request, reply):
        return self.setdefault(request.key, reply)


class Bench:
    """Asks for verdicts on one store, and keeps the parts of the latest run for inspection."""

    def __init__(self):
        self.store = MemoryStore()
        self.use("compatible")

    def use(self, provider, **parameters):
        self.model = parse_model(MODELS.get(provider, provider), parameters)
        return self

    def request(self, content):
        return Request(self.model, "prover", "Judge it.", content, SCHEMA)

    @staticmethod
    def parse(text):
        verdict = json_object(text).get("verdict")
        if verdict not in ("correct", "incorrect"):
            raise MalformedReply("there is no verdict")
        return verdict

    def live_source(self, url, *, retries=None, **options):
        retries = replace(Retries(first_wait_seconds=0.001), **(retries or {}))
        options = {"concurrency": 8, "price": None, **options}
        return LiveSource(self.model, base_url=url, retries=retries, **options)

    def live(self, script, contents=("case",), **options):
        with ModelServer(script) as self.server:
            return self.ask(self.live_source(self.server.url, **options), contents)

    def ask(self, source, contents):
        """A verdict or an `Unanswered` for each content, all asked at once."""
        self.source = source
        caller = Caller(self.store, source)
        self.usage = caller.usage

        async def one(content):
            try:
                return (await caller.ask(self.request(content), self.parse))[0]
            except Unanswered as unanswered:
                return unanswered

        async def every():
            try:
                async with asyncio.timeout(60):
                    return await asyncio.gather(*map(one, contents))
            finally:
                await caller.aclose()

        return asyncio.run(every())


@pytest.fixture(autouse=True)
def no_real_credentials(home, tmp_path, monkeypatch):
    """Ends each cloud's chain of credentials before it reaches a home folder or a metadata service."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "AWS_", "AZURE_", "CLOUD", "IDENTITY_", "MSI_")):
            monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("no_proxy", "*")

    # Should an SDK find another way out, it is stopped here and the test fails.
    strays, resolve, connect = [], socket.getaddrinfo, socket.socket.connect

    def check(host):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strays.append(host)
            raise OSError("tests stay on loopback")

    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest, **more: check(host) or resolve(host, *rest, **more))
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: check(address[0]) or connect(self, address))
    yield
    assert not strays


@pytest.fixture
def bench(no_real_credentials, monkeypatch):
    for name in provider_names():
        variable = find_provider(name).key_variables[0]
        monkeypatch.setenv(variable, f"secret-{variable}")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "garden")
    return Bench()


@pytest.fixture(params=MODELS)
def each(request, bench):
    """The bench, once for each provider."""
    return bench.use(request.param)
