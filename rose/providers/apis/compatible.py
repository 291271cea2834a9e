"""Any server that speaks Chat Completions, such as DeepSeek, vLLM, Ollama or llama.cpp."""

import re
from typing import TYPE_CHECKING

from rose.providers.apis.openai import sdk_failures
from rose.providers.chat import chat_body, read_chat
from rose.providers.failures import AttemptError, Remedy
from rose.providers.provider import COMMON_PARAMETERS, INTEGER, Completion, Parameter, Provider, http_client
from rose.providers.replies import decode
from rose.providers.requests import Request

if TYPE_CHECKING:
    import httpx2

_PLAIN_HEADERS = re.compile(r"host|accept.*|connection|content-.*|user-agent|x-stainless-.*")
# Servers share no error code for a lack of structured output, so it is recognised by these words.
_SCHEMA_WORDS = re.compile(r"json_schema|response_format")

_STRUCTURED_OUTPUT = Parameter(
    "json_schema or json_object",
    lambda value: value in ("json_schema", "json_object"),
    lambda value: None if value == "json_schema" else value,  # the default
)


class CompatibleClient:
    def __init__(self, key: str, base_url: str | None) -> None:
        import openai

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
        except AttemptError as failure:
            rejected = failure.remedy in (Remedy.GIVE_UP, Remedy.STOP)
            if rejected and "json_schema" in body["response_format"] and _SCHEMA_WORDS.search(failure.problem):
                advice = "If the server lacks json_schema, add --param structured_output=json_object."
                raise AttemptError(Remedy.STOP, failure.problem, advice=advice) from None
            raise
        return read_chat(request, decode(response.http_response.text))

    async def aclose(self) -> None:
        await self._client.close()

    async def _set_credentials(self, request: "httpx2.Request") -> None:
        """The SDK adds headers from OPENAI_* variables, which are not for a third party to see."""
        for name in list(request.headers):
            if not _PLAIN_HEADERS.fullmatch(name):
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"


PROVIDER = Provider(
    CompatibleClient,
    key_variables=("ROSE_COMPATIBLE_API_KEY",),  # its own, so that a third party never gets the OpenAI key
    sdk="openai",
    needs_key=False,
    needs_base_url=True,
    parameters={**COMMON_PARAMETERS, "seed": INTEGER, "structured_output": _STRUCTURED_OUTPUT},
    output_limit=4096,  # local servers often have a small context, which must hold the prompt as well
    position=99,
)
