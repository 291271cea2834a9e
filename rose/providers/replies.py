"""Finds the JSON object in a reply's text."""

import json
import re
from typing import Any

from rose.providers.requests import MalformedReply

# A thinking tag, or the start of something meant as JSON. Braces in prose, such as {x}, are neither.
_LANDMARK = re.compile(r"""</?think>|(?:\[\s*)?\{\s*(?:["']|\Z)""")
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
    while landmark := _LANDMARK.search(text, position):
        position = landmark.end()
        if landmark[0] == "<think>":
            thinking = True
        elif landmark[0] == "</think>":
            # Some chat templates put the opening tag in the prompt, so it may never have been seen.
            found.clear()
            thinking = broken = False
        else:
            try:
                value, position = _DECODER.raw_decode(text, landmark.start())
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
