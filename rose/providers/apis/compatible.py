"""Any server that speaks Chat Completions, such as DeepSeek, vLLM, Ollama or llama.cpp. Batch files use it too."""

import json
import re
from dataclasses import replace
from typing import Any

from rose.providers import find_provider
from rose.providers.apis.openai import sdk_failures, strict_schema
from rose.providers.exchange import Reply, Request, Tokens
from rose.providers.failures import AttemptError, Remedy, unexpected_body
from rose.providers.headers import is_plain
from rose.providers.models import output_limit
from rose.providers.provider import COMMON_PARAMETERS, INTEGER, Completion, Parameter, Provider, http_client
from rose.providers.reply_parsing import count_at, decode, list_at, text_at, value_at

# Servers share no error code for a lack of structured output, so it is recognised by these words.
_SCHEMA_WORDS = re.compile(r"json_schema|response_format")
_SCHEMA_ADVICE = "If the server lacks json_schema, add --param structured_output=json_object."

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
        client.event_hooks["request"].insert(0, self._set_credentials)  # a gateway's headers are added after it
        self._client = openai.AsyncOpenAI(api_key="unused", base_url=base_url, max_retries=0, http_client=client)

    async def complete(self, request: Request) -> Completion:
        body = chat_body(request)
        sent_schema = "json_schema" in body["response_format"]
        try:
            with sdk_failures():
                response = await self._client.chat.completions.with_raw_response.create(
                    model=body["model"], messages=body["messages"], extra_body=body
                )
        except AttemptError as failure:
            rejected = failure.remedy in (Remedy.GIVE_UP, Remedy.STOP)
            if rejected and sent_schema and _SCHEMA_WORDS.search(failure.problem):
                raise replace(failure, remedy=Remedy.STOP, advice=_SCHEMA_ADVICE) from None
            raise
        completion = read_chat(request, decode(response.http_response.text))
        return replace(completion, schema_advice=_SCHEMA_ADVICE if sent_schema else "Try a more capable model.")

    async def aclose(self) -> None:
        await self._client.close()

    async def _set_credentials(self, request: Any) -> None:
        """The SDK adds headers from OPENAI_* variables, which are not for a third party to see."""
        for name in list(request.headers):
            if not is_plain(name):
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"


PROVIDER = Provider(
    CompatibleClient,
    key_variables=("ROSE_COMPATIBLE_API_KEY",),  # its own, so that a third party never gets the OpenAI key
    needs_key=False,
    needs_base_url=True,
    parameters={**COMMON_PARAMETERS, "seed": INTEGER, "structured_output": _STRUCTURED_OUTPUT},
    output_limit=4096,  # local servers often have a small context, which must hold the prompt as well
    position=99,
)


def chat_body(request: Request) -> dict[str, Any]:
    model = request.model
    settings = dict(model.parameters)
    settings.pop("max_output_tokens", None)
    extra = settings.pop("extra_body", {})
    instructions = request.instructions
    response_format = {"type": "json_schema", "json_schema": strict_schema(request)}
    if settings.pop("structured_output", None) == "json_object":
        schema = json.dumps(dict(request.schema))
        instructions += f"\n\nReply with one JSON object that follows this JSON Schema:\n{schema}"
        response_format = {"type": "json_object"}
    return {
        "model": model.name,
        "messages": [
            {"role": "system", "content": instructions},
            {"role": "user", "content": request.content},
        ],
        "response_format": response_format,
        find_provider(model.provider).chat_limit_field: output_limit(model),
        **settings,
        **extra,
    }


def read_chat(request: Request, body: Any) -> Completion:
    """Raises `AttemptError` if the body is not a chat completion."""
    choice = value_at(body, "choices", 0)
    message = value_at(choice, "message")
    if not isinstance(message, dict):
        raise unexpected_body(body)
    parts = (text_at(part, "text") for part in list_at(message, "content") if text_at(part, "type") == "text")
    tokens = Tokens(
        input=count_at(body, "usage", "prompt_tokens"),
        cached=count_at(body, "usage", "prompt_tokens_details", "cached_tokens"),
        output=count_at(body, "usage", "completion_tokens"),
        cache_written=count_at(body, "usage", "prompt_tokens_details", "cache_write_tokens"),
    )
    text = text_at(message, "content") or "".join(parts)
    finish = text_at(choice, "finish_reason")
    return Completion(
        Reply(text, text_at(body, "model") or request.model.name, tokens),
        truncated=finish == "length",
        refusal=text_at(message, "refusal") or (finish if finish == "content_filter" else ""),
    )
