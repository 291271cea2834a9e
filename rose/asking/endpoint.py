"""A system behind an HTTP endpoint. Each question is posted to it as JSON."""

import asyncio
import json
import re
import time
from typing import Any

import httpx2

from rose.asking.answers import MOST_BYTES, TOO_LONG, Outcome, too_late
from rose.errors import Outage
from rose.providers.failures import requested_wait
from rose.providers.headers import HEADERS_VARIABLE, GatewayHeaders
from rose.providers.urls import check_url

KEY_ADVICE = f'A key goes in {HEADERS_VARIABLE}, as in {{"URL": {{"Authorization": "Bearer ..."}}}}'
WAITS = (0.5, 1.0, 2.0, 4.0)  # seconds before each new attempt at a question that the system has not taken
_LONGEST_WAIT, _CONNECT_SECONDS = 60, 10
_NOT_TAKEN = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_SECRET, _SHORTEST_KEY = re.compile(r"auth|key|token|secret|cookie|password|signature"), 8
_BUSY = (429, 503)
_SAY_NOTHING_OF_THE_ANSWER = (401, 407, 429)
_TURNED_AWAY = (*range(300, 400), 400, 403, 404, 405, 415, 422, 502, 503, 504)


class Endpoint:
    def __init__(self, url: str, timeout: float) -> None:
        check_url(url, "--system")
        self.identity: object = url
        self.version = ""  # an endpoint does not tell
        self._url, self._timeout = url, timeout
        self._headers = GatewayHeaders().for_url(url)
        self._client: httpx2.AsyncClient

    async def open(self) -> None:
        timeout = httpx2.Timeout(None, connect=min(_CONNECT_SECONDS, self._timeout / 2))
        # A connection that the server has closed meanwhile would pass for its crash, so none is used twice.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        self._client = httpx2.AsyncClient(headers=self._headers, timeout=timeout, limits=limits)

    async def widen(self, concurrency: int) -> None:
        """Each call makes its own connection."""

    async def ask(self, question: dict[str, Any]) -> Outcome:
        """Raises Outage if the question cannot be put to the system."""
        waits = list(WAITS)
        while True:
            started = time.perf_counter()
            try:
                async with asyncio.timeout(self._timeout):
                    response, text = await self._post(question)
            except TimeoutError:
                return too_late(self._timeout)
            except _NOT_TAKEN as error:
                if not waits:
                    raise Outage(f"{self._url} cannot be reached ({self._told(error)})") from None
                await asyncio.sleep(waits.pop(0))
            except OverflowError:
                return Outcome(time.perf_counter() - started, error=TOO_LONG)
            except httpx2.HTTPError as error:
                problem = f"its reply broke off ({self._told(error)})"
                return Outcome(time.perf_counter() - started, error=problem, turned_away=True)
            else:
                if response.status_code not in _BUSY or not waits:
                    return self._outcome(response, text, time.perf_counter() - started)
                usual, asked = waits.pop(0), requested_wait(response.headers)
                await asyncio.sleep(usual if asked is None else min(asked, _LONGEST_WAIT))

    async def _post(self, question: dict[str, Any]) -> tuple[httpx2.Response, str]:
        body = bytearray()
        async with self._client.stream("POST", self._url, json=question) as response:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MOST_BYTES:
                    raise OverflowError
        return response, body.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")

    def _outcome(self, response: httpx2.Response, text: str, seconds: float) -> Outcome:
        status, kind = response.status_code, response.headers.get("content-type", "").lower()
        if not response.is_success:
            problem = f"answered HTTP {status} {self._told(text)[:200]}".strip()
            if status in _SAY_NOTHING_OF_THE_ANSWER:
                mend = "Lower --system-concurrency" if status == 429 else KEY_ADVICE
                raise Outage(f"{self._url} {problem.rstrip('.')}. {mend}")
            advice = f". {KEY_ADVICE}" * (status == 403 and not self._headers)
            return Outcome(seconds, error=f"it {problem}{advice}", turned_away=status in _TURNED_AWAY)
        start = text.lstrip()[:1]
        if start == "<" or "event-stream" in kind:  # such as a page to sign in
            return Outcome(seconds, error="it sent a page or a stream, and not JSON or text", turned_away=True)
        is_json = "json" in kind or start in ("{", '"')
        return Outcome(seconds, json=self._without_keys(text if is_json else json.dumps(text)))

    def _told(self, what: object) -> str:
        return " ".join(self._without_keys(str(what)).split()) or type(what).__name__ * isinstance(what, Exception)

    def _without_keys(self, text: str) -> str:
        """A server may quote the request. Other headers, such as a tenant's name, may rightly be in the SQL."""
        for name, value in self._headers.items():
            if _SECRET.search(name) and len(key := value.split()[-1]) >= _SHORTEST_KEY:
                text = text.replace(key, "[key]")
        return text

    async def aclose(self) -> None:
        await self._client.aclose()
