"""Any server that speaks Chat Completions, such as DeepSeek, vLLM, Ollama or llama.cpp."""

import re

import httpx2
import openai

from rose.providers.bodies import decode
from rose.providers.chat import chat_body, read_chat
from rose.providers.completions import Completion
from rose.providers.failures import Failure, Remedy
from rose.providers.openai import sdk_failures
from rose.providers.requests import Request
from rose.providers.transport import http_client

_PLAIN_HEADERS = re.compile(r"host|accept.*|connection|content-.*|user-agent|x-stainless-.*")
# No two servers give this the same code.
_SCHEMA_WORDS = re.compile(r"json_schema|response_format")


class CompatibleProvider:
    def __init__(self, key: str, base_url: str | None) -> None:
        self._key = key
        client = http_client()
        client.event_hooks["request"].append(self._set_credentials)
        self._client = openai.AsyncOpenAI(api_key="unused", base_url=base_url, max_retries=0, http_client=client)

    async def complete(self, request: Request) -> Completion:
        body = chat_body(request)
        try:
            with sdk_failures():
                response = await self._client.chat.completions.with_raw_response.create(
                    model=body["model"], messages=body["messages"], extra_body=body
                )
        except Failure as failure:
            rejected = failure.remedy in (Remedy.GIVE_UP, Remedy.STOP)
            if rejected and "json_schema" in body["response_format"] and _SCHEMA_WORDS.search(failure.problem):
                mend = "If the server lacks json_schema, add --param structured_output=json_object."
                raise Failure(Remedy.STOP, failure.problem, mend=mend) from None
            raise
        return read_chat(request, decode(response.http_response.text))

    async def aclose(self) -> None:
        await self._client.close()

    async def _set_credentials(self, request: httpx2.Request) -> None:
        """The SDK adds headers from OPENAI_* variables, which are not for a third party to see."""
        for name in list(request.headers):
            if not _PLAIN_HEADERS.fullmatch(name):
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"
