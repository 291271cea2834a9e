"""Claude and Gemini on Google Cloud's Vertex AI. The model's name chooses the SDK."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from rose.providers.apis import anthropic, google
from rose.providers.exchange import Request
from rose.providers.failures import AttemptError, Remedy, sign_in_failure
from rose.providers.provider import Completion, Provider, setting

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


class VertexClient:
    def __init__(self, key: str, base_url: str | None) -> None:
        from anthropic import AsyncAnthropicVertex

        credentials, own_project = _sign_in(key)
        project = setting("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID") or own_project
        if not project:
            raise AttemptError(Remedy.STOP, "the vertex provider needs a project", "Set GOOGLE_CLOUD_PROJECT.")
        region = setting("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION") or "global"
        root = anthropic.without_version(base_url)
        claude = AsyncAnthropicVertex(
            credentials=credentials,
            project_id=project,
            region=region,
            base_url=root and f"{root}/v1",
            **anthropic.sdk_options(),
        )
        self._claude = anthropic.MessagesClient(claude)
        self._gemini = google.GeminiClient(
            root, "v1", vertexai=True, credentials=credentials, project=project, location=region
        )

    async def complete(self, request: Request) -> Completion:
        with _sign_in_failures():  # the SDKs renew the token
            return await (self._claude if request.model.name.startswith("claude") else self._gemini).complete(request)

    async def aclose(self) -> None:
        await self._claude.aclose()
        await self._gemini.aclose()


PROVIDER: Provider = replace(
    google.PROVIDER,
    client=VertexClient,
    key_variables=("CLOUDSDK_AUTH_ACCESS_TOKEN",),
    sign_in="set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`",
    parameters=anthropic.CLAUDE_PARAMETERS,  # Gemini takes them all
    reserved_fields=(*anthropic.CLAUDE_RESERVED_FIELDS, *google.PROVIDER.reserved_fields),
    batch_format=None,
    position=5,
)


def _sign_in(token: str) -> tuple[Any, str | None]:
    """Credentials that hold a token, and their project if they name one."""
    from google.auth import default
    from google.auth.transport.requests import Request as Transport
    from google.oauth2.credentials import Credentials

    if token:
        return Credentials(token), None  # type: ignore[no-untyped-call]
    with _sign_in_failures():
        credentials, project = default(scopes=[_SCOPE])
        credentials.refresh(Transport())  # type: ignore[no-untyped-call]
    return credentials, project


@contextmanager
def _sign_in_failures() -> Iterator[None]:
    from google.auth.exceptions import GoogleAuthError, TransportError

    try:
        yield
    except GoogleAuthError as error:
        passing = isinstance(error, TransportError) or error.retryable
        raise sign_in_failure("Google Cloud", error.args[0] if error.args else error, passing=passing) from None
