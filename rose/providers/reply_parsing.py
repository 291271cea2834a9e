"""Reads what a server sent: the JSON object in a reply's text, and the parts of a response's body.

No part can be trusted to be present or of the right type.
"""

import json
import re
from typing import Any

from rose.phrases import encodable
from rose.providers.exchange import MalformedReply

# A thinking tag, or the start of something meant as JSON. Braces in prose, such as {x}, are neither.
_MARKER = re.compile(r"""</?think>|(?:\[\s*)?\{\s*(?:["']|\Z)""")
_DECODER = json.JSONDecoder(strict=False)  # models put raw line breaks in strings


def json_object(text: str) -> dict[str, Any]:
    """The one object that follows any thinking, whatever prose or fences surround it.

    Each JSON value is stepped over whole, so tags, fences and braces in its strings mean nothing.

    Raises:
        MalformedReply: There is no such object, or more than one, or some JSON is broken.
    """
    found: list[Any] = []
    thinking = broken = False
    position = 0
    while marker := _MARKER.search(text, position):
        position = marker.end()
        if marker[0] == "<think>":
            thinking = True
        elif marker[0] == "</think>":
            # Some chat templates put the opening tag in the prompt, so it may never have been seen.
            found.clear()
            thinking = broken = False
        else:
            try:
                value, position = _DECODER.raw_decode(text, marker.start())
                found.append(_encodable(value))
            except json.JSONDecodeError as error:
                broken = True
                position = max(position, error.pos)
            except (RecursionError, ValueError) as error:
                raise MalformedReply("the reply's JSON is too deep or holds too long a number") from error
    if thinking:
        raise MalformedReply("the reply ends before its thinking does")
    if broken:
        raise MalformedReply("the reply's JSON is broken or cut short")
    if not found or not isinstance(found[0], dict):
        raise MalformedReply("the reply holds no JSON object with any field")
    # One of them could be quoted from the text being judged, so none is preferred.
    if any(other != found[0] for other in found[1:]):
        raise MalformedReply("the reply holds several different JSON objects")
    return found[0]


def _encodable(value: Any) -> Any:
    """JSON can spell half of a surrogate pair, which could be neither stored nor printed."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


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
