"""Gemini models, through google-genai."""

from typing import Any

from rose.providers.exchange import Reply, Request, Tokens
from rose.providers.failures import AttemptError, Remedy, connection_failure, http_failure, unexpected_body
from rose.providers.models import chosen, output_limit
from rose.providers.provider import COMMON_PARAMETERS, INTEGER, Completion, Provider, http_client
from rose.providers.reply_parsing import count_at, decode, list_at, text_at, value_at

_CUT_SHORT = {"MAX_TOKENS", "CONTINUATION"}
_BLOCKED = {"SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR"}


class GeminiClient:
    def __init__(self, base_url: str | None, api_version: str | None = None, **account: Any) -> None:
        from google.genai import Client, types

        self._http = http_client()
        options = types.HttpOptions(
            base_url=base_url,
            api_version=api_version,
            httpx_async_client=self._http,
            retry_options=types.HttpRetryOptions(attempts=1),
        )
        self._client = Client(http_options=options, **account)

    async def complete(self, request: Request) -> Completion:
        import httpx2
        from google.genai import errors

        try:
            response = await self._client.aio.models.generate_content(
                model=request.model.name, contents=request.content, config=_config(request)
            )
        except errors.APIError as error:
            raise http_failure(error.code, error.response.headers, error.details) from None
        except httpx2.HTTPError as error:
            raise connection_failure(error) from None
        except ValueError as error:  # a model name that the SDK refuses, or an error body that is not text
            raise AttemptError(Remedy.GIVE_UP, f"google-genai failed: {error}") from None
        raw = response.sdk_http_response
        return _read(request, decode(raw.body if raw and raw.body else ""))

    async def aclose(self) -> None:
        await self._client.aio.aclose()
        self._client.close()
        await self._http.aclose()


PROVIDER = Provider(
    lambda key, base_url: GeminiClient(base_url, vertexai=False, api_key=key),
    key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    parameters={**COMMON_PARAMETERS, "seed": INTEGER, "thinking_budget": INTEGER},
    reserved_fields=("contents", "maxOutputTokens", "candidateCount"),
    settings_field="generationConfig",
    price_id="google",
    position=2,
)


def _config(request: Request) -> Any:
    from google.genai import types

    model = request.model
    thinking = chosen(model, "thinking_budget")
    if effort := model.parameters.get("reasoning_effort"):
        thinking["thinking_level"] = effort.upper()
    return types.GenerateContentConfig(
        system_instruction=request.instructions,
        response_mime_type="application/json",
        response_json_schema={"title": request.stage, **request.schema},
        max_output_tokens=output_limit(model),
        thinking_config=types.ThinkingConfig(**thinking) if thinking else None,
        http_options=types.HttpOptions(**chosen(model, "extra_body")),
        # Either would let the SDK make further calls, outside the budget.
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        automatic_continuation=False,
        should_return_http_response=True,  # the SDK's own parsing raises all sorts of errors on junk
        **chosen(model, "temperature", "top_p", "seed"),
    )


def _read(request: Request, body: Any) -> Completion:
    candidate = value_at(body, "candidates", 0)
    blocked = text_at(body, "promptFeedback", "blockReason")
    usage = value_at(body, "usageMetadata")
    if not (isinstance(candidate, dict) or blocked or usage):
        raise unexpected_body(body)
    tokens = Tokens(
        input=count_at(usage, "promptTokenCount"),
        cached=count_at(usage, "cachedContentTokenCount"),
        output=count_at(usage, "candidatesTokenCount") + count_at(usage, "thoughtsTokenCount"),
    )
    parts = list_at(candidate, "content", "parts")
    text = "".join(text_at(part, "text") for part in parts if not value_at(part, "thought"))
    finish = text_at(candidate, "finishReason")
    return Completion(
        Reply(text, text_at(body, "modelVersion") or request.model.name, tokens),
        truncated=finish in _CUT_SHORT,
        refusal=blocked or (finish if finish in _BLOCKED else ""),
    )
