"""The Chat Completions format, which compatible servers and batch files share."""

import json
from typing import Any

from rose.providers import find_provider
from rose.providers.failures import unexpected_body
from rose.providers.models import output_limit
from rose.providers.provider import Completion
from rose.providers.replies import count_at, list_at, text_at, value_at
from rose.providers.requests import Reply, Request, Tokens


def strict_schema(request: Request) -> dict[str, Any]:
    return {"name": request.stage, "strict": True, "schema": dict(request.schema)}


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
    )
    text = text_at(message, "content") or "".join(parts)
    finish = text_at(choice, "finish_reason")
    return Completion(
        Reply(text, text_at(body, "model") or request.model.name, tokens),
        truncated=finish == "length",
        refusal=text_at(message, "refusal") or (finish if finish == "content_filter" else ""),
    )
