"""A deployment on Azure OpenAI, through Chat Completions, which every region and most gateways serve."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from rose.providers.apis import compatible
from rose.providers.exchange import Request
from rose.providers.failures import missing_extra, sign_in_failure
from rose.providers.provider import WORD, Completion, Provider

_KEY = "AZURE_OPENAI_API_KEY"
_SCOPE = "https://cognitiveservices.azure.com/.default"


class AzureClient(compatible.CompatibleClient):
    def __init__(self, key: str, base_url: str | None) -> None:
        self._token = None if key else _sign_in()
        url = (base_url or "").rstrip("/")
        super().__init__(key, url if url.endswith("/v1") else f"{url.removesuffix('/openai')}/openai/v1")

    async def complete(self, request: Request) -> Completion:
        if self._token:
            self._key = await asyncio.to_thread(self._token)
        return await super().complete(request)


PROVIDER: Provider = replace(
    compatible.PROVIDER,
    client=AzureClient,
    key_variables=(_KEY,),
    sign_in="sign in to Microsoft Entra ID, as with `az login`",
    url_variable="AZURE_OPENAI_ENDPOINT",
    parameters={**compatible.PROVIDER.parameters, "verbosity": WORD},
    output_limit=8192,
    price_id="azure",
    chat_limit_field="max_completion_tokens",  # its reasoning models refuse the older name
    position=6,
)


def _sign_in() -> Callable[[], str]:
    """Returns a function that gives a token from Azure's chain of credentials, and renews it when it is due."""
    try:
        from azure.core.exceptions import AzureError, ClientAuthenticationError
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider
    except ImportError:
        raise missing_extra("azure", _KEY) from None
    try:
        current = get_bearer_token_provider(DefaultAzureCredential(), _SCOPE)
    except ValueError as error:  # a malformed AZURE_* variable
        raise sign_in_failure("Azure", error) from None

    def token() -> str:
        try:
            return current()
        except AzureError as error:
            raise sign_in_failure("Azure", error, passing=not isinstance(error, ClientAuthenticationError)) from None

    token()
    return token
