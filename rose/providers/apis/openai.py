"""OpenAI's models, through the Responses API."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rose.providers.exchange import Reply, Request, Tokens
from rose.providers.failures import connection_failure, http_failure, unexpected_body
from rose.providers.models import chosen, output_limit
from rose.providers.provider import COMMON_PARAMETERS, WORD, Completion, Provider, http_client
from rose.providers.reply_parsing import count_at, decode, list_at, text_at, value_at


class OpenAIClient:
    def __init__(self, key: str, base_url: str | None) -> None:
        import openai

        self._client = openai.AsyncOpenAI(api_key=key, base_url=base_url, max_retries=0, http_client=http_client())

    async def complete(self, request: Request) -> Completion:
        with sdk_failures():
            # Raw, because the SDK's objects are not validated and a body may be anything.
            response = await self._client.responses.with_raw_response.create(**_arguments(request))
        return _read(request, decode(response.http_response.text))

    async def aclose(self) -> None:
        await self._client.close()


PROVIDER = Provider(
    OpenAIClient,
    key_variables=("OPENAI_API_KEY",),
    parameters={**COMMON_PARAMETERS, "verbosity": WORD},
    price_id="openai",
    chat_limit_field="max_completion_tokens",  # its reasoning models refuse the older name
    position=1,
)


@contextmanager
def sdk_failures() -> Iterator[None]:
    """Turns the openai package's errors into `AttemptError`."""
    import openai

    try:
        yield
    except openai.APIStatusError as error:
        raise http_failure(error.status_code, error.response.headers, error.body) from None
    except openai.APIError as error:
        raise connection_failure(error.__cause__ or error) from None


def strict_schema(request: Request) -> dict[str, Any]:
    return {"name": request.stage, "strict": True, "schema": dict(request.schema)}


def _arguments(request: Request) -> dict[str, Any]:
    model = request.model
    arguments = {
        "model": model.name,
        "instructions": request.instructions,
        "input": request.content,
        "text": {"format": {"type": "json_schema", **strict_schema(request)}, **chosen(model, "verbosity")},
        "max_output_tokens": output_limit(model),
        "store": False,
        **chosen(model, "temperature", "top_p", "extra_body"),
    }
    if effort := model.parameters.get("reasoning_effort"):
        arguments["reasoning"] = {"effort": effort}
    return arguments


def _read(request: Request, body: Any) -> Completion:
    if value_at(body, "error") or not isinstance(value_at(body, "output"), list):
        raise unexpected_body(body)
    messages = [item for item in list_at(body, "output") if text_at(item, "type") == "message"]
    parts = list_at(messages[-1], "content") if messages else []  # earlier ones are commentary
    tokens = Tokens(
        input=count_at(body, "usage", "input_tokens"),
        cached=count_at(body, "usage", "input_tokens_details", "cached_tokens"),
        output=count_at(body, "usage", "output_tokens"),
        cache_written=count_at(body, "usage", "input_tokens_details", "cache_write_tokens"),
    )
    text = "".join(text_at(part, "text") for part in parts)
    refusal = "".join(text_at(part, "refusal") for part in parts)
    reason = text_at(body, "incomplete_details", "reason")
    return Completion(
        Reply(text, text_at(body, "model") or request.model.name, tokens),
        truncated=text_at(body, "status") == "incomplete",
        refusal=refusal or (reason if reason == "content_filter" else ""),
    )
