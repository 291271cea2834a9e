"""Reads response bodies, of which no part can be trusted to be present or of the right type."""

import json
from typing import Any

from rose.phrases import encodable


def decode(text: str) -> Any:
    """The JSON value, or else the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def value_at(body: Any, *path: str | int) -> Any:
    for step in path:
        if isinstance(body, dict):
            body = body.get(step)
        elif isinstance(body, list) and isinstance(step, int) and step < len(body):
            body = body[step]
        else:
            return None
    return body


def text_at(body: Any, *path: str | int) -> str:
    value = value_at(body, *path)
    return encodable(value) if isinstance(value, str) else ""


def count_at(body: Any, *path: str | int) -> int:
    value = value_at(body, *path)
    return value if type(value) is int and 0 < value < 2**31 else 0


def list_at(body: Any, *path: str | int) -> list[Any]:
    value = value_at(body, *path)
    return value if isinstance(value, list) else []
