"""The HTTP settings that both SDKs are given."""

import httpx2

from rose.providers.failures import Failure, connection_failure


def http_client() -> httpx2.AsyncClient:
    """A client that leaves limits to the retry loop; google-genai's own holds only 100 connections."""
    return httpx2.AsyncClient(
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        timeout=httpx2.Timeout(None, connect=15),
    )


def transport_failure(error: BaseException) -> Failure:
    unsent = httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError
    return connection_failure(error, sent=not isinstance(error, unsent))
