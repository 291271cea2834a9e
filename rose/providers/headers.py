"""The headers that a gateway asks for, and a record of the secrets that a call carried.

A gateway's headers live only in the environment, under the URL that they are meant for. Each is added
as a request leaves, where no SDK can log it, and a judge with another URL never gets it.
"""

import json
import os
import re
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from rose.errors import InputError
from rose.providers.urls import check_url

HEADERS_VARIABLE = "ROSE_HEADERS"

_ADVICE = 'Write it like {"https://gateway.example.com": {"X-Gateway-Key": "..."}}.'
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SET_BY_HTTP = re.compile(r"host|connection|transfer-encoding|content-(length|type|encoding)")
_PLAIN = re.compile(r"host|accept.*|connection|content-.*|user-agent|x-stainless-.*")
_PORTS = {"http": 80, "https": 443}


@dataclass(slots=True)
class Sent:
    """What left with one call. The SDKs' errors do not tell, and a cloud's token is known only to its SDK."""

    secrets: list[str] = field(default_factory=list, repr=False)
    unmatched: bool = False  # there are gateway headers, but none for this call's URL


current_call: ContextVar[Sent] = ContextVar("current_call")


class GatewayHeaders:
    """What the environment holds now. Raises `InputError` if that is malformed, and quotes none of it."""

    def __init__(self) -> None:
        try:
            given = json.loads(os.environ.get(HEADERS_VARIABLE, "").strip() or "{}")
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict) or not all(isinstance(headers, dict) for headers in given.values()):
            raise InputError(
                "this is not a JSON object of URLs and their headers", source=HEADERS_VARIABLE, mend=_ADVICE
            )
        entries = []
        for number, (url, headers) in enumerate(given.items(), 1):
            check_url(url, HEADERS_VARIABLE, f"URL {number}")
            for position, (name, value) in enumerate(headers.items(), 1):
                if problem := _problem(name, value):
                    raise InputError(
                        problem, source=HEADERS_VARIABLE, record=f"URL {number}, header {position}", mend=_ADVICE
                    )
            entries.append((_steps(url), {name.lower(): value.strip() for name, value in headers.items()}))
        self._entries = sorted(entries, key=lambda entry: len(entry[0]))  # so that the longer URL wins

    def for_url(self, url: str) -> dict[str, str]:
        """The headers of every entry that has this URL's scheme, host and port, and a path that leads to it."""
        steps = _steps(url)
        matching = (headers for prefix, headers in self._entries if steps[: len(prefix)] == prefix)
        return {name: value for headers in matching for name, value in headers.items()}

    async def add_to(self, request: Any) -> None:
        """The HTTP client's last hook."""
        headers = self.for_url(str(request.url))
        request.headers.update(headers)
        sent = current_call.get(Sent())
        sent.secrets += [value for name, value in request.headers.items() if name in headers or not is_plain(name)]
        sent.unmatched = bool(self._entries) and not headers


def is_plain(name: str) -> bool:
    """Whether a header, named in lower case, says nothing of who is calling."""
    return bool(_PLAIN.fullmatch(name))


def _problem(name: str, value: Any) -> str | None:
    if not _NAME.fullmatch(name):
        return "the name holds a character that no header's name has"
    if _SET_BY_HTTP.fullmatch(name.lower()):
        return f"ROSE sets {name} itself"
    if not (isinstance(value, str) and value.strip() and value.isascii() and value.strip().isprintable()):
        return "the value must be one line of ASCII text, and not empty"
    return None


def _steps(url: str) -> list[object]:
    parts = urlsplit(url)
    host = (parts.hostname or "").encode("idna")
    return [parts.scheme, host, parts.port or _PORTS.get(parts.scheme), *filter(None, parts.path.split("/"))]
