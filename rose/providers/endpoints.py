"""Where a provider is and which key it gets. Checking them needs no SDK."""

import os
from dataclasses import dataclass, field
from importlib import import_module
from urllib.parse import urlsplit

from rose.errors import InputError
from rose.providers import find_provider
from rose.providers.failures import KEY_ADVICE, AttemptError
from rose.providers.provider import Provider, ProviderClient

_URL_ADVICE = "Give one such as http://localhost:8000/v1."


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: Provider
    base_url: str | None
    key: str = field(repr=False)

    def describe(self, failure: AttemptError) -> str:
        variables = " or ".join(self.provider.key_variables)
        return failure.describe(self.key).replace(KEY_ADVICE, f"Set a valid key in {variables}.")

    def connect(self) -> ProviderClient:
        return self.provider.client(self.key, self.base_url)

    def load(self) -> None:
        """Imports the provider's SDK ahead of the first call, since that takes a second or more."""
        if self.provider.sdk:
            import_module(self.provider.sdk)


def find_endpoint(name: str, base_url: str | None) -> Endpoint:
    provider = find_provider(name)
    if base_url is not None:
        check_base_url(base_url)
    elif provider.needs_base_url:
        raise InputError(f"a {name} model needs its server's URL", source="--base-url", mend=_URL_ADVICE)
    for variable in provider.key_variables:
        if key := os.environ.get(variable, "").strip():
            if not key.isascii() or not key.isprintable():
                raise InputError("the key holds a character that no key has", source=variable)
            return Endpoint(provider, base_url, key)
    if provider.needs_key:
        raise InputError(f"the {name} provider needs an API key", mend=f"Set {' or '.join(provider.key_variables)}.")
    return Endpoint(provider, base_url, "")


def check_base_url(url: str) -> None:
    """Messages leave the URL out, since it may hold a secret."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise InputError("this is not an http or https URL", source="--base-url", mend=_URL_ADVICE)
    if "@" in parts.netloc or parts.query or parts.fragment:
        problem = "the URL may not hold credentials, a query or a fragment"
        raise InputError(problem, source="--base-url", mend="Keys belong in the environment.")
