"""Claude, through Anthropic's Messages API. Bedrock, Vertex AI and Anthropic's batches take the same messages."""

from typing import TYPE_CHECKING, Any

from rose.providers.exchange import Reply, Request, Tokens
from rose.providers.failures import connection_failure, http_failure, unexpected_body
from rose.providers.models import chosen, output_limit
from rose.providers.provider import COMMON_PARAMETERS, INTEGER, Completion, Provider, http_client
from rose.providers.reply_parsing import count_at, decode, list_at, text_at, value_at

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic, AsyncAnthropicBedrock, AsyncAnthropicVertex

CLAUDE_PARAMETERS = {**COMMON_PARAMETERS, "thinking_budget": INTEGER}
CLAUDE_RESERVED_FIELDS = ("system", "output_config")

_CUT_SHORT = {"max_tokens", "model_context_window_exceeded", "schema_enforcement_failed", "pause_turn"}


class MessagesClient:
    def __init__(self, sdk_client: "AsyncAnthropic | AsyncAnthropicBedrock | AsyncAnthropicVertex") -> None:
        self._client = sdk_client
        self._messages = sdk_client.messages.with_raw_response

    async def complete(self, request: Request) -> Completion:
        import anthropic

        body = messages_body(request)
        required = {name: body.pop(name) for name in ("model", "max_tokens", "messages")}
        try:
            # The rest goes as extra_body, because the SDK has no argument for what only older models take.
            response = await self._messages.create(**required, extra_body=body)
        except anthropic.APIStatusError as error:
            raise http_failure(error.status_code, error.response.headers, error.body) from None
        except anthropic.APIError as error:
            raise connection_failure(error.__cause__ or error) from None
        return read_message(request, decode(response.http_response.text))

    async def aclose(self) -> None:
        await self._client.close()


def sdk_options() -> dict[str, Any]:
    """What each of the SDK's clients is given."""
    return {"max_retries": 0, "http_client": http_client(), "open_telemetry": False}


def without_version(base_url: str | None) -> str | None:
    """Users give a URL with or without /v1, and the SDK adds its own."""
    return base_url and base_url.rstrip("/").removesuffix("/v1")


def _connect(key: str, base_url: str | None) -> MessagesClient:
    from anthropic import AsyncAnthropic

    return MessagesClient(AsyncAnthropic(api_key=key, base_url=without_version(base_url), **sdk_options()))


PROVIDER = Provider(
    _connect,
    key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    parameters=CLAUDE_PARAMETERS,
    reserved_fields=CLAUDE_RESERVED_FIELDS,
    price_id="anthropic",
    batch_format="messages",
    position=3,
)


def messages_body(request: Request) -> dict[str, Any]:
    from anthropic import transform_schema

    model = request.model
    schema = transform_schema({"title": request.stage, **request.schema})  # the API refuses bounds on numbers
    output: dict[str, Any] = {"format": {"type": "json_schema", "schema": schema}}
    if effort := model.parameters.get("reasoning_effort"):
        output["effort"] = effort
    body = {
        "model": model.name,
        "max_tokens": output_limit(model),
        # Only the fixed text is marked: writing to the cache costs extra, and no other request repeats the case.
        "system": [{"type": "text", "text": request.instructions, "cache_control": {"type": "ephemeral"}}],
        "messages": [{"role": "user", "content": request.content}],
        "output_config": output,
        **chosen(model, "temperature", "top_p"),
    }
    if (budget := model.parameters.get("thinking_budget")) is not None:
        body["thinking"] = {"type": "enabled", "budget_tokens": budget} if budget else {"type": "disabled"}
    return {**body, **model.parameters.get("extra_body", {})}


def read_message(request: Request, body: Any) -> Completion:
    """Raises `AttemptError` if the body is not a message."""
    if not isinstance(value_at(body, "content"), list):
        raise unexpected_body(body)
    cached = count_at(body, "usage", "cache_read_input_tokens")
    written = count_at(body, "usage", "cache_creation_input_tokens")
    tokens = Tokens(
        input=count_at(body, "usage", "input_tokens") + cached + written,  # Claude counts the three apart
        cached=cached,
        output=count_at(body, "usage", "output_tokens"),
        cache_written=written,
    )
    text = "".join(text_at(block, "text") for block in list_at(body, "content") if text_at(block, "type") == "text")
    stop = text_at(body, "stop_reason")
    return Completion(
        Reply(text, text_at(body, "model") or request.model.name, tokens),
        truncated=stop in _CUT_SHORT,
        refusal=(text_at(body, "stop_details", "explanation") or "no reason given") if stop == "refusal" else "",
    )
