import asyncio
from dataclasses import replace

import pytest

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


class MemoryStore(dict):
    def put(self, request, reply):
        return self.setdefault(request.key, reply)


class Bench:
    """Asks for verdicts on one store, and keeps the parts of the latest run for inspection."""

    def __init__(self):
        self.store = MemoryStore()
        self.use("compatible")

    def use(self, provider, **parameters):
        self.model = parse_model(f"{provider}/judge-1", parameters)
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


@pytest.fixture
def bench(home, monkeypatch):
    for variable in ("OPENAI_API_KEY", "GEMINI_API_KEY", "ROSE_COMPATIBLE_API_KEY"):
        monkeypatch.setenv(variable, f"secret-{variable}")
    return Bench()


@pytest.fixture(params=["openai", "google", "compatible"])
def each(request, bench):
    """The bench, once for each provider."""
    return bench.use(request.param)
